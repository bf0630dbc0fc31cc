import { firstIndex } from '../../base/sorted.js';

/** Things that are each due at some time. Those of one time keep their order. */
export class Waiting<Item extends { until: number }> {
  private items: Item[] = [];
  /** How many of the first have been taken. Removing each at once would move all the others. */
  private taken = 0;

  add(item: Item): void {
    const { items } = this;
    const isLast = items.length === this.taken || items[items.length - 1]!.until <= item.until;
    if (isLast) return void items.push(item);
    const place = firstIndex(items, ({ until }) => until > item.until);
    items.splice(Math.max(place, this.taken), 0, item);
  }

  /** The first, if it was due before this time. */
  take(time: number): Item | undefined {
    const item = this.items[this.taken];
    if (!item || item.until >= time) return undefined;
    if (++this.taken * 2 > this.items.length) [this.items, this.taken] = [this.items.slice(this.taken), 0];
    return item;
  }
}
