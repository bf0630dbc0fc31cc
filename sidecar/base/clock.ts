export const clock = {
  wallMs: (): number => Date.now(),
  /** CLOCK_MONOTONIC, which all threads share and no step of the wall clock disturbs. */
  monotonicUs(): number {
    const [seconds, nanoseconds] = process.hrtime();
    return seconds * 1e6 + Math.floor(nanoseconds / 1000);
  },
};

export const iso = (wallMs: number = clock.wallMs()): string => new Date(wallMs).toISOString();

const TICK_MS = 100;

/**
 * Calls `expire` after `limitMs` in which this thread was running. A plain timer would fire as soon as the thread
 * came back from a stall of its own, before it had read what arrived meanwhile.
 */
export class Watchdog {
  private waitedMs = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(limitMs: number, expire: () => void) {
    this.timer = setInterval(() => {
      this.waitedMs += TICK_MS;
      if (this.waitedMs < limitMs) return;
      this.cancel();
      expire();
    }, TICK_MS);
  }

  feed(): void {
    this.waitedMs = 0;
  }

  cancel(): void {
    clearInterval(this.timer);
  }
}

/** The promise's value, or undefined once `limitMs` has passed without one. */
export function within<T>(limitMs: number, promise: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const watchdog = new Watchdog(limitMs, () => resolve(undefined));
    promise.then(resolve, reject).finally(() => watchdog.cancel());
  });
}

/** Audit stamps a call from a clock that lags by up to a scheduler tick. */
export const COARSE_MS = 10;
