export type Coalesced<T> = (() => Promise<T>) & { busy(): boolean };

/**
 * Wraps `task` so that its runs never overlap. Each call gets the result of a run that starts after that call, and
 * calls that wait together share one run. `task` must not reject: every later call would fail with its error.
 */
export function coalesced<T>(task: () => Promise<T>): Coalesced<T> {
  let last: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  let runs = 0;
  const start = (): Promise<T> => {
    next = undefined;
    return task().finally(() => runs--);
  };
  const call = (): Promise<T> => {
    if (!next) {
      runs++;
      last = next = last.then(start);
    }
    return next;
  };
  return Object.assign(call, { busy: () => runs > 0 });
}
