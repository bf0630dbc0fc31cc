import { clock } from '../clock.js';
import type { Poller } from '../linux/poller.js';

/** This many wake-ups in a row, each so soon after the last, are a stream and not an echo or a prompt. */
const STREAM_WAKES = 8;
const STREAM_GAP_US = 1000;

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

  woke(): void {
    const nowUs = clock.monotonicUs();
    this.wakes = nowUs - this.lastUs < STREAM_GAP_US ? this.wakes + 1 : 0;
    this.lastUs = nowUs;
    if (this.wakes < STREAM_WAKES) return;
    this.rest(true);
    this.poller.shortly(() => this.rest(false));
  }
}
