import { firstIndex } from '../../../base/sorted.js';

/** Finds the steps of a list that are not yet paired, without passing each of the others again and again. */
export class FreeSteps {
  /** By list and way: from each place, how many in a row are known to be taken. */
  private readonly runs = new WeakMap<number[], Record<1 | -1, Int32Array>>();

  /** A step that is taken stays so. */
  constructor(private readonly isTaken: (index: number) => boolean) {}

  /** The first `most` that lie between two indexes, going from `from` to `to`. Both ends are exclusive. */
  between(list: number[], from: number, to: number, most: number): number[] {
    const way = from <= to ? 1 : -1;
    const found: number[] = [];
    let place = way > 0 ? firstIndex(list, (index) => index > from) : firstIndex(list, (index) => index >= from) - 1;
    for (; found.length < most; place += way) {
      const index = list[(place = this.firstFree(list, place, way))];
      if (index === undefined || (to - index) * way <= 0) break;
      found.push(index);
    }
    return found;
  }

  private firstFree(list: number[], start: number, way: 1 | -1): number {
    if (!this.runs.has(list))
      this.runs.set(list, { 1: new Int32Array(list.length), [-1]: new Int32Array(list.length) });
    const runs = this.runs.get(list)![way];
    const after = (place: number): number => place + way * (runs[place] || 1);
    let free = start;
    while (list[free] !== undefined && this.isTaken(list[free]!)) free = after(free);
    for (let place = start, next; place !== free; place = next) {
      next = after(place);
      runs[place] = Math.abs(free - place);
    }
    return free;
  }
}
