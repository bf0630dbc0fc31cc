import type { Blocks } from './blocks.js';
import type { Busy, BusyInterval } from './data/common.js';

const MAX_INTERVALS = 20_000;

/** Counts events by their start. It joins neighbours as it fills, so its size does not grow with the run. */
export class BusyTimes {
  private intervals = new Map<number, BusyInterval>();
  private grainMs = 1;
  /** Counted from here, the keys are small integers, which a map finds sooner. */
  private origin?: number;

  add(start: number, end: number, count = 1): void {
    this.join(Math.floor(start), Math.floor(end), count);
    while (this.intervals.size > MAX_INTERVALS) {
      const finer = this.intervals.values();
      [this.intervals, this.grainMs] = [new Map(), this.grainMs * 2];
      for (const interval of finer) this.join(...interval);
    }
  }

  write(blocks: Blocks): Busy {
    return blocks.addJson([...this.intervals.values()], true);
  }

  private join(start: number, end: number, count: number): void {
    const key = Math.floor((start - (this.origin ??= start)) / this.grainMs);
    const known = this.intervals.get(key);
    if (!known) return void this.intervals.set(key, [start, end, count]);
    known[0] = Math.min(known[0], start);
    known[1] = Math.max(known[1], end);
    known[2] += count;
  }
}
