export type Coalesced<T> = (() => Promise<T>) & { busy(): boolean };

/** Callers share a run of `task` that starts after their call, once `gather` has settled. Runs never overlap. */
export function coalesced<T>(task: () => Promise<T>, gather?: () => Promise<unknown>): Coalesced<T> {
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
      last = next = last.then(gather).then(start);
    }
    return next;
  };
  return Object.assign(call, { busy: () => runs > 0 });
}
