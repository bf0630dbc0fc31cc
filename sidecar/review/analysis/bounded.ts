/** Bounds a map or a set, whose entries are in the order in which they were added. */
export function dropOlderHalf<Key>(entries: Map<Key, unknown> | Set<Key>, most: number): void {
  if (entries.size > most) for (const key of [...entries.keys()].slice(0, most / 2)) entries.delete(key);
}

/** A map that forgets the eighth of its entries that were used longest ago, once it has more than `most`. */
export class RecentMap<Key, Value> {
  private readonly entries = new Map<Key, { value: Value; usedAt: number }>();
  private uses = 0;

  constructor(private readonly most: number) {}

  get size(): number {
    return this.entries.size;
  }

  /** This does not count as a use. */
  get(key: Key): Value | undefined {
    return this.entries.get(key)?.value;
  }

  /** Sets the entry, and counts as a use of it. */
  use(key: Key, value: Value): Value {
    const entry = this.entries.get(key);
    if (entry) {
      entry.value = value;
      entry.usedAt = this.uses++;
    } else if (this.entries.set(key, { value, usedAt: this.uses++ }).size > this.most) {
      const oldestFirst = [...this.entries].sort((a, b) => a[1].usedAt - b[1].usedAt);
      for (const [old] of oldestFirst.slice(0, Math.ceil(this.most / 8))) this.entries.delete(old);
    }
    return value;
  }

  delete(key: Key): void {
    this.entries.delete(key);
  }
}
