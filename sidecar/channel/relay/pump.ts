import { EAGAIN, EINTR } from '../../linux/libc.js';
import type { Poller } from '../../linux/poller.js';
import type { Carrier } from './carriers.js';
import type { Ending } from './ends.js';

/** The most that one stream moves before the others get a turn. */
const MAX_TURN_STEPS = 16;
const MAX_TURN_BYTES = 512 * 1024;

export interface PumpHooks {
  /** Whether `length` bytes may be delivered now. If not, `retry` is called when they may. */
  admit(length: number, retry: () => void): boolean;
  /** Called after each read, before its bytes are delivered. */
  taken?(): void;
  delivered(length: number): void;
  /** Says whether the pump now waits for its destination to become writable. */
  blocked(waiting: boolean): void;
  /** A call was cut short, perhaps by the interrupter, because a peer had made the descriptor blocking. */
  mayHaveBlocked?(): void;
  ended(ending: Ending): void;
}

/** Moves bytes through one carrier until a call would block, as edge-triggered events require. */
export class Pump {
  private stopped = false;
  private queued = false;
  private bytesLeftToDrain?: number;

  constructor(
    readonly carrier: Carrier,
    private readonly poller: Poller,
    private readonly hooks: PumpHooks,
  ) {}

  /** From now on, the stream ends as soon as there is nothing to read, or after `limit` more bytes. */
  drain(limit: number): void {
    this.bytesLeftToDrain ??= limit;
    this.run();
  }

  stop(): void {
    this.stopped = true;
  }

  end(ending: Ending): void {
    if (this.stopped) return;
    this.stop();
    this.hooks.ended(ending);
  }

  /** Returns the bytes that it delivered. */
  run(): number {
    let bytes = 0;
    for (let steps = 0; steps < MAX_TURN_STEPS && bytes < MAX_TURN_BYTES; steps++) {
      const count = this.stopped || this.queued ? 0 : this.step();
      if (count === 0) return bytes;
      bytes += count;
    }
    this.runLater();
    return bytes;
  }

  private runLater(): void {
    this.queued = true;
    this.poller.later(this.resume);
  }

  /** An interrupted call says nothing of its descriptor. That may be ready, and no second event would come for it. */
  private retryInterrupted(): 0 {
    this.hooks.mayHaveBlocked?.();
    this.runLater();
    return 0;
  }

  private readonly resume = (): void => {
    this.queued = false;
    this.run();
  };

  /** Returns the bytes delivered, or 0 when there is nothing to do before the next event. */
  private step(): number {
    if (this.carrier.pending === 0 && !this.take()) return 0;
    if (!this.hooks.admit(this.carrier.pending, this.resume)) {
      this.queued = true;
      return 0;
    }
    const count = this.carrier.deliver();
    if (count === -EINTR) return this.retryInterrupted();
    if (count > 0) this.hooks.delivered(count);
    else if (count !== -EAGAIN) this.end('broken');
    if (this.stopped) return 0;
    const waiting = count < 0 || this.carrier.pending > 0;
    this.hooks.blocked(waiting);
    if (waiting) this.hooks.mayHaveBlocked?.();
    return Math.max(count, 0);
  }

  private take(): boolean {
    const draining = this.bytesLeftToDrain !== undefined;
    const count = draining && this.bytesLeftToDrain! <= 0 ? 0 : this.carrier.take();
    if (count > 0) {
      if (draining) this.bytesLeftToDrain! -= count;
      this.hooks.taken?.();
      return true;
    }
    if (count === -EINTR) this.retryInterrupted();
    else if (draining || count !== -EAGAIN) this.end('eof');
    return false;
  }
}
