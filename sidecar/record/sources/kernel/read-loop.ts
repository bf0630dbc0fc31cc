import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { within } from '../../../base/clock.js';

/** The first waits block the thread, because an idle kernel delivers in about 0.1 ms, and a timer waits far longer. */
const SHORT_WAITS = 20;
const SHORT_WAIT_MS = 0.05;
const neverNotified = new Int32Array(new SharedArrayBuffer(4));

/** Runs `step` until it has nothing more to do and nobody waits for it. Steps never overlap, or run inside a caller. */
export class ReadLoop {
  private readonly waiters = new Map<() => boolean, (isDone: true) => void>();
  private isRunning = false;
  private waits = 0;

  /** `step` returns whether it made progress. */
  constructor(private readonly step: (isAwaited: boolean) => boolean) {}

  start(): void {
    if (!this.isRunning) void this.run();
  }

  /** Returns false if `isDone` does not hold within the limit. */
  async until(isDone: () => boolean, limitMs: number): Promise<boolean> {
    const done = new Promise<true>((resolve) => this.waiters.set(isDone, resolve));
    this.waits = 0;
    this.start();
    const result = await within(limitMs, done);
    this.waiters.delete(isDone);
    return result ?? false;
  }

  private async run(): Promise<void> {
    this.isRunning = true;
    // Callers of the same turn then share a marker.
    await nextTurn();
    for (;;) {
      const advanced = this.step(this.waiters.size > 0);
      for (const [isDone, resolve] of this.waiters) if (isDone() && this.waiters.delete(isDone)) resolve(true);
      if (advanced) await nextTurn();
      else if (this.waiters.size === 0) break;
      else if (this.waits++ < SHORT_WAITS) Atomics.wait(neverNotified, 0, 0, SHORT_WAIT_MS);
      else await sleep(this.waits < 3 * SHORT_WAITS ? 1 : 10);
    }
    this.isRunning = false;
  }
}
