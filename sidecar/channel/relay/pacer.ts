import { clock } from '../../base/clock.js';
import type { Poller } from '../../linux/poller.js';

/** This many wake-ups in a row, each so soon after the last, are a stream and not an echo or a prompt. */
const STREAM_WAKES = 8;
const STREAM_GAP_US = 1000;
/** A PTY holds about 12 KiB. A writer that fills half of that in one rest would soon wait for it, so it gets none. */
const BULK_BYTES = 6 * 1024;
const WAKES_WITHOUT_REST = 1000;

/**
 * A terminal wakes its reader for every line, and each would cross the outer terminal and SSH by itself. While output
 * streams, this lets it gather between reads.
 */
export class Pacer {
  private wakes = 0;
  private lastUs = 0;

  constructor(
    private readonly poller: Poller,
    private readonly rest: (resting: boolean) => void,
  ) {}

  /** A key was pressed, and its echo must not wait. */
  reset(): void {
    this.wakes = 0;
  }

  /** `bytes` is what the wake-up found. */
  woke(bytes: number): void {
    const nowUs = clock.monotonicUs();
    this.wakes = nowUs - this.lastUs < STREAM_GAP_US ? this.wakes + 1 : 0;
    if (bytes >= BULK_BYTES) this.wakes = -WAKES_WITHOUT_REST;
    this.lastUs = nowUs;
    if (this.wakes < STREAM_WAKES) return;
    this.rest(true);
    this.poller.shortly(() => this.rest(false));
  }
}
