import { clock } from '../../base/clock.js';
import type { Poller } from '../../linux/poller.js';

/** This many wake-ups in a row, each within `STREAM_INTERVAL_US` of the last, are a stream: no echo or prompt. */
const STREAM_WAKES = 8;
const STREAM_INTERVAL_US = 1000;
/** A PTY holds about 12 KiB. A writer that fills half of that between reads would soon block, so pausing stops. */
const BULK_BYTES = 6 * 1024;
const WAKES_WITHOUT_PAUSE = 1000;

/**
 * A terminal wakes its reader for every line, and each line would cross the outer terminal and SSH by itself. While
 * output streams, this pauses briefly after each read, so that the next one gets many lines.
 */
export class Pacer {
  private wakes = 0;
  private lastUs = 0;

  constructor(
    private readonly poller: Poller,
    private readonly setPaused: (paused: boolean) => void,
  ) {}

  /** A key was pressed, and its echo must not wait. */
  reset(): void {
    this.wakes = 0;
  }

  /** `bytes` is what the wake-up found. */
  woke(bytes: number): void {
    const nowUs = clock.monotonicUs();
    this.wakes = nowUs - this.lastUs < STREAM_INTERVAL_US ? this.wakes + 1 : 0;
    if (bytes >= BULK_BYTES) this.wakes = -WAKES_WITHOUT_PAUSE;
    this.lastUs = nowUs;
    if (this.wakes < STREAM_WAKES) return;
    this.setPaused(true);
    this.poller.shortly(() => this.setPaused(false));
  }
}
