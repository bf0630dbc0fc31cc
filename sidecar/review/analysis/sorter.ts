import { ValueSorter } from './value-sorter.js';

/** By UTF-16 code units, whatever the locale. */
export const compareTexts = (a: string, b: string): number => (a === b ? 0 : a < b ? -1 : 1);

/** An order that does not depend on which value came first. It is slow, and is for ties that are rare. */
export const compareContents = (a: unknown, b: unknown): number => compareTexts(JSON.stringify(a), JSON.stringify(b));

/** A `ValueSorter` that sorts by a key, and then by content. */
export class Sorter<Value> {
  private readonly entries: ValueSorter<{ key: string; value: Value }>;

  constructor(maxHeldBytes?: number) {
    this.entries = new ValueSorter(
      (a, b) => compareTexts(a.key, b.key) || compareContents(a.value, b.value),
      maxHeldBytes,
    );
  }

  add(key: string, value: Value): void {
    this.entries.add({ key, value });
  }

  /** It can be read once. */
  *sorted(): Generator<Value, undefined> {
    for (const { value } of this.entries.sorted()) yield value;
  }
}

/** A key that sorts as the time in milliseconds does, to the microsecond. */
export const timeKey = (time: number): string => `${Math.max(0, Math.round(time * 1000))}`.padStart(20, '0');
