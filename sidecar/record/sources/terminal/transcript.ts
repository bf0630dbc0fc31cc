import { createHash, type Hash } from 'node:crypto';
import { clock } from '../../../base/clock.js';
import { FILES } from '../../../evidence/layout.js';
import { markLine, timingHeader, timingLine } from '../../../formats/terminal.js';
import type { ChunkKind as RelayedKind } from '../../../channel/relay/relay.js';
import type { Recording } from '../../store/recording.js';

export type ChunkKind = RelayedKind | 'resize';

/** Writes one session's terminal in script(1)'s advanced format. */
export class Transcript {
  private batch = { pieces: [] as Uint8Array[], bytes: 0, timing: '', marks: '' };
  /** The time of the last entry, and of the last that was written. A failed write's delay goes to the next entry. */
  private lastUs: number;
  private writtenUs: number;
  private stored = 0;
  /** The bytes past the size limit, of which only the count and hash are kept. */
  private excess?: { hash: Hash; count: number; fromMs: number };

  constructor(
    private readonly recording: Recording,
    openedUs: number,
    private readonly limit: number,
  ) {
    this.lastUs = this.writtenUs = openedUs;
    const { openedAt, kind, term, cols, rows } = recording.opening;
    const terminal = kind === 'pty' ? { TERM: term?.replace(/[^!-~]/g, '?') ?? '', COLUMNS: cols, LINES: rows } : {};
    const headers = Object.entries({ START_TIME: openedAt, ...terminal }).filter(([, value]) => value !== '');
    recording.create(FILES.typescript, Buffer.from(`Script started on ${openedAt}\n`));
    recording.create(FILES.timing, Buffer.from(headers.map(([name, value]) => timingHeader(name, value)).join('')));
    recording.create(FILES.marks);
  }

  /** `bytes` must stay valid until `commit`. */
  add(kind: ChunkKind, atUs: number, bytes: Buffer): void {
    const { batch } = this;
    if (kind === 'resize') {
      const size = { cols: bytes.readUInt16LE(0), rows: bytes.readUInt16LE(2) };
      if (!this.excess) batch.timing += timingLine({ kind, delayUs: this.delayTo(atUs), ...size });
      return;
    }
    const kept = Math.min(bytes.length, this.limit - this.stored - batch.bytes);
    if (kept < bytes.length) this.overflow(bytes.subarray(kept));
    if (kept === 0) return;
    const offset = (this.recording.files.get(FILES.typescript)?.size ?? 0) + batch.bytes;
    if (kind === 'error' || kind === 'hidden-input') batch.marks += markLine({ kind, offset, length: kept });
    const direction = kind.endsWith('input') ? 'input' : 'output';
    batch.timing += timingLine({ kind: direction, delayUs: this.delayTo(atUs), length: kept });
    batch.pieces.push(kept < bytes.length ? bytes.subarray(0, kept) : bytes);
    batch.bytes += kept;
  }

  commit(): void {
    const { pieces, bytes, timing, marks } = this.batch;
    if (timing === '') return;
    this.batch = { pieces: [], bytes: 0, timing: '', marks: '' };
    // Timing goes last: a live reader then finds all that an entry refers to.
    const written = this.recording.write(
      'terminal',
      bytes,
      [FILES.typescript, pieces],
      [FILES.marks, marks ? [Buffer.from(marks)] : []],
      [FILES.timing, [Buffer.from(timing)]],
    );
    if (written) [this.stored, this.writtenUs] = [this.stored + bytes, this.lastUs];
    else this.lastUs = this.writtenUs;
  }

  close(): void {
    if (!this.excess) return;
    const { hash, count, fromMs } = this.excess;
    const detail = `past APTL_CAPTURE_TERMINAL_LIMIT (${this.limit} bytes)`;
    this.recording.reportGap({
      source: 'terminal',
      reason: 'size-limit',
      count,
      fromMs,
      detail,
      sha256: hash.digest('hex'),
    });
  }

  private delayTo(atUs: number): number {
    const delayUs = Math.max(0, atUs - this.lastUs);
    this.lastUs += delayUs;
    return delayUs;
  }

  private overflow(bytes: Buffer): void {
    if (!this.excess) this.recording.reportGap({ source: 'terminal', reason: 'size-limit', count: 0, toMs: null });
    this.excess ??= { hash: createHash('sha256'), count: 0, fromMs: clock.wallMs() };
    this.excess.hash.update(bytes);
    this.excess.count += bytes.length;
  }
}
