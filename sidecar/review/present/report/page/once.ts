/** Calls `make` once for each key, and keeps what it gives for as long as the key lives. */
export function onceFor<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new WeakMap<Key, Value>();
  return (key) => (made.has(key) ? made : made.set(key, make(key))).get(key)!;
}
