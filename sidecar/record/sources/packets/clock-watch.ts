import { clock } from '../../../base/clock.js';
import { watchForSteps } from '../clocks.js';

/** For so long after a step, packets and calls from its two sides can still meet. */
const AFTER_STEP_US = 3_000_000;

/** Calls are matched to packets by the wall clock, which can step. */
export class ClockWatch {
  private readonly nextStepMs = watchForSteps();
  private steppedUs = -Infinity;

  constructor(private readonly stepped: (isBack: boolean) => void) {}

  /** Returns whether the clock has stepped in the last few seconds. */
  check(): boolean {
    const stepMs = this.nextStepMs();
    if (stepMs !== 0) {
      this.steppedUs = clock.monotonicUs();
      this.stepped(stepMs < 0);
    }
    return clock.monotonicUs() - this.steppedUs < AFTER_STEP_US;
  }
}
