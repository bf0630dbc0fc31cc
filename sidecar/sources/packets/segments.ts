import type { Digest } from '../../evidence/schema.js';
import type { EvidenceFile } from '../../store/file.js';
import type { Count } from '../../store/losses.js';
import type { Shelf } from '../../store/shelf.js';
import type { Storage } from '../../store/storage.js';
import { timeMsOf, type Batch } from './stream.js';

export interface Segment {
  name: string;
  size: number;
  digest(): Digest;
  count: Count;
  fromMs: number;
  toMs: number;
}

export interface RingPlan {
  segmentBytes: number;
  nextName(): string;
  header(): Buffer;
  /** Whether these finished segments leave no room for another. */
  isFull(finished: readonly Segment[]): boolean;
}

/** A ring of pcap files, each valid alone. When full, it keeps the first and drops the oldest of the rest. */
export class SegmentRing {
  /** The packets that the ring holds. */
  written = 0;
  private current?: { name: string; file: EvidenceFile; count: number; fromMs: number; toMs: number };

  constructor(
    private readonly shelf: Shelf,
    private readonly storage: Storage,
    private readonly plan: RingPlan,
    private readonly finished: Segment[] = [],
  ) {}

  /** Writes the records from index `from` up to `to`. */
  append(batch: Batch, from: number, to: number): void {
    const { bytes, offsets } = batch;
    while (from < to) {
      const room = (): number => this.plan.segmentBytes - this.current!.file.size;
      const fits = this.current && (this.current.count === 0 || offsets[from + 1]! - offsets[from]! <= room());
      const segment = fits || (this.storage.status.state !== 'full' && this.rotate()) ? this.current : undefined;
      let end = to;
      while (segment && end > from + 1 && offsets[end]! - offsets[from]! > room()) end--;
      if (segment && this.storage.append([segment.file, [bytes.subarray(offsets[from], offsets[end])]])) {
        if (segment.count === 0) segment.fromMs = timeMsOf(batch, from);
        segment.toMs = timeMsOf(batch, end - 1);
        segment.count += end - from;
        this.written += end - from;
      } else this.shelf.lose({ source: 'packets', reason: this.storage.refusal, count: end - from });
      from = end;
    }
  }

  /** Starts the next segment. */
  rotate(): boolean {
    if (this.current) {
      const { file, ...segment } = this.current;
      this.shelf.finish(segment.name);
      this.finished.push({ ...segment, size: file.size, digest: () => file.digest() });
    }
    while (this.finished.length > 1 && this.plan.isFull(this.finished)) {
      const { name, digest, count, fromMs, toMs } = this.finished.splice(1, 1)[0]!;
      this.shelf.drop(name, digest());
      this.shelf.lose({ source: 'packets', reason: 'ring-full', count, fromMs, toMs });
      if (count !== 'unknown') this.written -= count;
    }
    const name = this.plan.nextName();
    const file = this.shelf.create(name, this.plan.header());
    this.current = file && { name, file, count: 0, fromMs: 0, toMs: 0 };
    return file !== undefined;
  }
}
