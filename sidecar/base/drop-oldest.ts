/** Called after each addition, it keeps a map or a set to `most` entries. */
export function dropOldest<Key>(entries: Map<Key, unknown> | Set<Key>, most: number): void {
  if (entries.size > most) entries.delete(entries.keys().next().value!);
}
