import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { within } from '../../../base/clock.js';

/** An idle kernel delivers in about a tenth of a millisecond, far less than a timer's shortest wait. */
const SHORT_NAPS = 20;
const SHORT_NAP_MS = 0.05;
const nap = new Int32Array(new SharedArrayBuffer(4));

/** Runs `step` until it has nothing more to do and nobody waits for it. Steps never overlap, or run inside a caller. */
export class Pump {
  private readonly waiters = new Map<() => boolean, (isDone: true) => void>();
  private isRunning = false;
  private naps = 0;

  /** `step` returns whether it got anywhere. */
  constructor(private readonly step: (isAwaited: boolean) => boolean) {}

  start(): void {
    if (!this.isRunning) void this.run();
  }

  /** Returns false if `isDone` does not hold within the limit. */
  async until(isDone: () => boolean, limitMs: number): Promise<boolean> {
    const done = new Promise<true>((resolve) => this.waiters.set(isDone, resolve));
    this.naps = 0;
    this.start();
    const result = await within(limitMs, done);
    this.waiters.delete(isDone);
    return result ?? false;
  }

  private async run(): Promise<void> {
    this.isRunning = true;
    // Callers of the same turn then share a canary.
    await nextTurn();
    for (;;) {
      const advanced = this.step(this.waiters.size > 0);
      for (const [isDone, resolve] of this.waiters) if (isDone() && this.waiters.delete(isDone)) resolve(true);
      if (advanced) await nextTurn();
      else if (this.waiters.size === 0) break;
      else if (this.naps++ < SHORT_NAPS) Atomics.wait(nap, 0, 0, SHORT_NAP_MS);
      else await sleep(this.naps < 3 * SHORT_NAPS ? 1 : 10);
    }
    this.isRunning = false;
  }
}
