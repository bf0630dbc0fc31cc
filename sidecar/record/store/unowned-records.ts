import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { EvidenceFile } from './file.js';
import type { Storage } from './storage.js';
import type { Unowned } from './unowned.js';

const SEGMENT_BYTES = 120 * 1024;
/** MCP-red copies `_audit/` and `_proc-acct/` after every command, so each stays small. */
const FOLDER = { bytes: 2 * SEGMENT_BYTES, files: 8 };

interface Segment {
  name: string;
  size: number;
  /** While it may grow: its file, and the run whose records it takes. */
  open?: { file: EvidenceFile; run: string | undefined };
}

/** Writes one kernel source's records that no open session owns, a segment for each run, and archives the older ones. */
export class UnownedRecords {
  /** Oldest first. */
  private readonly segments: Segment[];

  constructor(
    private readonly source: 'audit' | 'pacct',
    private readonly unowned: Unowned,
    private readonly storage: Storage,
  ) {
    this.segments = unowned.segments(source).map((name) => ({ name, size: statSync(join(storage.root, name)).size }));
  }

  /**
   * A gap for records that cannot be stored begins at `fromMs`. `run` is known for a job that has outlived its session.
   * No record is split between segments.
   */
  append(records: Uint8Array[], run?: string, fromMs?: number): void {
    for (let start = 0; start < records.length;) {
      const segment = this.segmentWithRoomFor(records[start]!.length, run);
      let end = start + 1;
      let room = segment ? SEGMENT_BYTES - segment.size - records[start]!.length : Infinity;
      while (end < records.length && (room -= records[end]!.length) >= 0) end++;
      if (segment && this.storage.append([segment.open!.file, records.slice(start, end)])) {
        segment.size = segment.open!.file.size;
        this.archiveAllBut(segment);
      } else this.unowned.reportGap({ source: this.source, reason: this.storage.refusal, count: end - start, fromMs });
      start = end;
    }
  }

  private segmentWithRoomFor(length: number, run: string | undefined): Segment | undefined {
    const current = this.segments.find(({ open }) => open && open.run === run);
    if (current && current.size + length <= SEGMENT_BYTES) return current;
    if (this.storage.isFull) return undefined;
    if (current) this.finish(current);
    const name = this.unowned.nextName(this.source);
    const file = this.unowned.create(name, undefined, run);
    if (file) this.segments.push({ name, size: 0, open: { file, run } });
    return file && this.segments.at(-1);
  }

  private archiveAllBut(kept: Segment): void {
    const { segments } = this;
    while (segments.length > FOLDER.files || segments.reduce((sum, { size }) => sum + size, 0) > FOLDER.bytes) {
      const oldest = segments.find((segment) => segment !== kept);
      if (oldest) this.finish(oldest);
      if (!oldest || !this.unowned.archive(oldest.name)) return;
      segments.splice(segments.indexOf(oldest), 1);
    }
  }

  private finish(segment: Segment): void {
    if (segment.open) this.unowned.finish(segment.name);
    segment.open = undefined;
  }
}
