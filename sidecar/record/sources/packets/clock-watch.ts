import { clock } from '../../../base/clock.js';

const STEP_MS = 100;
/** For so long after a step, packets and calls from its two sides can still meet. */
const AFTER_STEP_US = 3_000_000;

/** The wall clock less the monotonic one. A thread that loses the CPU between the two readings reads them again. */
export function clockOffsetMs(): number {
  const [beforeUs, wallMs, afterUs] = [clock.monotonicUs(), clock.wallMs(), clock.monotonicUs()];
  return afterUs - beforeUs > 5000 ? clockOffsetMs() : wallMs - afterUs / 1000;
}

/** Calls are matched to packets by the wall clock, which can step. */
export class ClockWatch {
  private offsetMs = clockOffsetMs();
  private steppedUs = -Infinity;

  constructor(private readonly stepped: (isBack: boolean) => void) {}

  /** Returns whether the clock has stepped in the last few seconds. */
  check(): boolean {
    const [beforeMs, offsetMs] = [this.offsetMs, clockOffsetMs()];
    this.offsetMs = offsetMs;
    if (Math.abs(offsetMs - beforeMs) > STEP_MS) {
      this.steppedUs = clock.monotonicUs();
      this.stepped(offsetMs < beforeMs);
    }
    return clock.monotonicUs() - this.steppedUs < AFTER_STEP_US;
  }
}
