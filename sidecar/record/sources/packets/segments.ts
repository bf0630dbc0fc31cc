import type { Digest } from '../../../evidence/schema.js';
import type { EvidenceFile } from '../../store/file.js';
import type { Count } from '../../store/gap-log.js';
import type { EvidenceFolder } from '../../store/evidence-folder.js';
import type { Storage } from '../../store/storage.js';

export interface Segment {
  name: string;
  size: number;
  digest(): Digest;
  count: Count;
  fromMs: number;
  toMs: number;
}

export interface Plan {
  segmentBytes: number;
  /** Makes room for the next segment, and creates it. */
  begin(): { name: string; file: EvidenceFile | undefined };
  finished(segment: Segment): void;
}

/** Removes the oldest segment but the first, and returns it. */
export function dropSecond(shelf: EvidenceFolder, finished: Segment[]): Segment {
  const segment = finished.splice(1, 1)[0]!;
  const { name, count, fromMs, toMs } = segment;
  shelf.drop(name, segment.digest());
  shelf.reportGap({ source: 'packets', reason: 'ring-full', count, fromMs, toMs });
  return segment;
}

/** Gathers records, and writes them to a series of pcap files that are each valid alone. */
export class PcapWriter {
  /** The packets that it has written. */
  written = 0;
  /** The number of the last packet that it was given, since several of a packet's owners can share it. */
  lastPacket = -1;
  /** Whether `commit` is due. */
  isWaiting = false;
  private current?: { name: string; file: EvidenceFile; count: number; fromMs: number; toMs: number };
  private pieces: Buffer[] = [];
  /** The records that lie side by side and are not yet a piece, and then the totals of all that wait. */
  private readonly run = { bytes: undefined as Buffer | undefined, start: 0, end: 0 };
  private readonly waiting = { bytes: 0, count: 0, fromMs: 0.5, toMs: 0.5 };
  private isRefused = false;

  constructor(
    readonly shelf: EvidenceFolder,
    private readonly storage: Storage,
    private readonly plan: Plan,
  ) {}

  /** Of the segment that is open. */
  get size(): number {
    return this.current?.file.size ?? 0;
  }

  /** The bytes must stay as they are until `commit`. */
  add(bytes: Buffer, start: number, end: number, atMs: number): void {
    const { run, waiting, current } = this;
    const isEmpty = current?.count === 0 && waiting.count === 0;
    const fits = current && (isEmpty || current.file.size + waiting.bytes + end - start <= this.plan.segmentBytes);
    if (!fits && !this.isRefused) {
      this.write();
      this.isRefused = this.storage.status.state === 'full' || !this.rotate();
    }
    if (run.bytes !== bytes || run.end !== start) {
      this.endRun();
      run.bytes = bytes;
      run.start = start;
    }
    run.end = end;
    if (waiting.count++ === 0) waiting.fromMs = atMs;
    waiting.toMs = atMs;
    waiting.bytes += end - start;
  }

  commit(): void {
    this.write();
    this.isRefused = this.isWaiting = false;
  }

  /** Starts the next segment. */
  rotate(): boolean {
    this.finish();
    const { name, file } = this.plan.begin();
    this.current = file && { name, file, count: 0, fromMs: 0, toMs: 0 };
    return file !== undefined;
  }

  finish(): void {
    if (!this.current) return;
    const { file, ...segment } = this.current;
    this.current = undefined;
    this.shelf.finish(segment.name);
    this.plan.finished({ ...segment, size: file.size, digest: () => file.digest() });
  }

  private endRun(): void {
    const { bytes, start, end } = this.run;
    if (bytes) this.pieces.push(bytes.subarray(start, end));
    this.run.bytes = undefined;
  }

  private write(): void {
    const { current, waiting } = this;
    const { count, fromMs, toMs } = waiting;
    if (count === 0) return;
    this.endRun();
    if (current && !this.isRefused && this.storage.append([current.file, this.pieces])) {
      if (current.count === 0) current.fromMs = fromMs;
      current.toMs = toMs;
      current.count += count;
      this.written += count;
    } else this.shelf.reportGap({ source: 'packets', reason: this.storage.refusal, count, fromMs });
    this.pieces = [];
    waiting.bytes = waiting.count = 0;
  }
}
