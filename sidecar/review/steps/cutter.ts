import { firstIndex } from '../../base/sorted.js';
import type { ByteRange } from './text-store.js';

/** Leaves some parts out of any range. */
export class Cutter {
  private readonly cuts: ByteRange[];

  constructor(cuts: ByteRange[]) {
    this.cuts = [];
    for (const [start, end] of cuts.toSorted(([a], [b]) => a - b)) {
      const last = this.cuts.at(-1);
      if (last && start <= last[1]) last[1] = Math.max(last[1], end);
      else this.cuts.push([start, end]);
    }
  }

  /** What is left of a range. */
  keep(start: number, end: number): ByteRange[] {
    const { cuts } = this;
    const kept: ByteRange[] = [];
    let at = start;
    for (let index = firstIndex(cuts, ([, cutEnd]) => cutEnd > start); at < end; index++) {
      const [cutStart, cutEnd] = cuts[index] ?? [end, end];
      if (cutStart > at) kept.push([at, Math.min(cutStart, end)]);
      at = cutEnd;
    }
    return kept;
  }
}
