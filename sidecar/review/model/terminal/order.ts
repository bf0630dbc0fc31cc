/** Merges two sequences, and keeps the order of each. */
export function* merged<Item>(
  first: Iterable<Item>,
  second: Iterable<Item>,
  timeOf: (item: Item) => number,
): Generator<Item> {
  const others = second[Symbol.iterator]();
  let other = others.next();
  for (const item of first) {
    for (; !other.done && timeOf(other.value) < timeOf(item); other = others.next()) yield other.value;
    yield item;
  }
  for (; !other.done; other = others.next()) yield other.value;
}
