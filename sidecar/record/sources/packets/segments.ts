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

/** When a writer starts a new segment, and what happens then. */
export interface Rotation {
  segmentBytes: number;
  /** Makes room for the next segment, and creates it. */
  begin(): { name: string; file: EvidenceFile | undefined };
  finished(segment: Segment): void;
}

/** Removes the oldest segment but the first, reports a gap for it, and returns it. */
export function dropSecond(folder: EvidenceFolder, finished: Segment[]): Segment {
  const segment = finished.splice(1, 1)[0]!;
  const { name, count, fromMs, toMs } = segment;
  folder.drop(name, segment.digest());
  folder.reportGap({ source: 'packets', reason: 'ring-full', count, fromMs, toMs });
  return segment;
}

/** Gathers records, and writes them to a series of pcap files that are each valid alone. */
export class PcapWriter {
  /** The packets that it has written. */
  written = 0;
  /**
   * The number of the last packet that it was given. Several of a packet's owners can have one writer, which must store
   * it once.
   */
  lastPacket = -1;
  /** Whether `commit` is due. */
  isWaiting = false;
  private current?: { name: string; file: EvidenceFile; count: number; fromMs: number; toMs: number };
  private pieces: Buffer[] = [];
  /** The latest records that lie side by side in one buffer. They become one of `pieces`, and so one write. */
  private readonly adjacent = { bytes: undefined as Buffer | undefined, start: 0, end: 0 };
  /**
   * The totals of all the records that wait. The times start as fractions, so that V8 stores them without allocating.
   */
  private readonly waiting = { bytes: 0, count: 0, fromMs: 0.5, toMs: 0.5 };
  private isRefused = false;

  constructor(
    readonly folder: EvidenceFolder,
    private readonly storage: Storage,
    private readonly rotation: Rotation,
  ) {}

  /** Of the segment that is open. */
  get size(): number {
    return this.current?.file.size ?? 0;
  }

  /** The bytes must stay as they are until `commit`. */
  add(bytes: Buffer, start: number, end: number, atMs: number): void {
    const { adjacent, waiting, current } = this;
    const isEmpty = current?.count === 0 && waiting.count === 0;
    const fits = current && (isEmpty || current.file.size + waiting.bytes + end - start <= this.rotation.segmentBytes);
    if (!fits && !this.isRefused) {
      this.write();
      this.isRefused = this.storage.isFull || !this.rotate();
    }
    if (adjacent.bytes !== bytes || adjacent.end !== start) {
      this.endAdjacent();
      adjacent.bytes = bytes;
      adjacent.start = start;
    }
    adjacent.end = end;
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
    const { name, file } = this.rotation.begin();
    this.current = file && { name, file, count: 0, fromMs: 0, toMs: 0 };
    return file !== undefined;
  }

  finish(): void {
    if (!this.current) return;
    const { file, ...segment } = this.current;
    this.current = undefined;
    this.folder.finish(segment.name);
    this.rotation.finished({ ...segment, size: file.size, digest: () => file.digest() });
  }

  private endAdjacent(): void {
    const { bytes, start, end } = this.adjacent;
    if (bytes) this.pieces.push(bytes.subarray(start, end));
    this.adjacent.bytes = undefined;
  }

  private write(): void {
    const { current, waiting } = this;
    const { count, fromMs, toMs } = waiting;
    if (count === 0) return;
    this.endAdjacent();
    if (current && !this.isRefused && this.storage.append([current.file, this.pieces])) {
      if (current.count === 0) current.fromMs = fromMs;
      current.toMs = toMs;
      current.count += count;
      this.written += count;
    } else this.folder.reportGap({ source: 'packets', reason: this.storage.refusal, count, fromMs });
    this.pieces = [];
    waiting.bytes = waiting.count = 0;
  }
}
