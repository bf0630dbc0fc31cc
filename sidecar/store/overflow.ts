import type { EvidenceFile } from './file.js';
import type { Storage } from './storage.js';
import type { Unowned } from './unowned.js';

/** MCP-red copies `_audit/` and `_proc-acct/` after every command. Two segments of this size stay under 256 KiB. */
const SEGMENT_BYTES = 120 * 1024;

/** Writes one kernel source's unowned records, and moves all but its newest two segments to the archive. */
export class Overflow {
  private current?: { name: string; file: EvidenceFile };

  constructor(
    private readonly source: 'audit' | 'pacct',
    private readonly unowned: Unowned,
    private readonly storage: Storage,
  ) {}

  /** Segments end between records. */
  append(records: Uint8Array[]): void {
    for (let start = 0; start < records.length;) {
      const file = this.fileWithRoomFor(records[start]!.length);
      let end = start + 1;
      let room = file ? SEGMENT_BYTES - file.size - records[start]!.length : Infinity;
      while (end < records.length && (room -= records[end]!.length) >= 0) end++;
      if (!file || !this.storage.append([file, records.slice(start, end)])) {
        this.unowned.lose({ source: this.source, reason: this.storage.refusal, count: end - start });
      }
      start = end;
    }
  }

  private fileWithRoomFor(length: number): EvidenceFile | undefined {
    if (this.current && this.current.file.size + length <= SEGMENT_BYTES) return this.current.file;
    if (this.storage.status.state === 'full') return undefined;
    if (this.current) this.unowned.finish(this.current.name);
    for (const name of this.unowned.segments(this.source).slice(0, -1)) this.unowned.archive(name);
    const name = this.unowned.nextName(this.source);
    const file = this.unowned.create(name);
    this.current = file && { name, file };
    return file;
  }
}
