import { signal } from '@preact/signals';
import { onceFor } from '../once.js';

export type Loading<Value> = { value?: Value; error?: string };

/** Loads once for each key, when it is first asked for. A component that asks is drawn again when that is done. */
export function loadedOnce<Key extends object, Value>(
  load: (key: Key) => Promise<Value>,
): (key: Key) => Loading<Value> {
  const stateOf = onceFor((key: Key) => {
    const state = signal<Loading<Value>>({});
    load(key).then(
      (value) => (state.value = { value }),
      (error: Error) => (state.value = { error: error.message }),
    );
    return state;
  });
  return (key) => stateOf(key).value;
}
