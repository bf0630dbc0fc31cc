/** Bounds a map or a set, whose entries are in the order in which they were added. */
export function dropOlderHalf<Key>(entries: Map<Key, unknown> | Set<Key>, most: number): void {
  if (entries.size > most) for (const key of [...entries.keys()].slice(0, most / 2)) entries.delete(key);
}
