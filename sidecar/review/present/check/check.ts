import type { Verdict } from '../../../evidence/verify/findings.js';
import { Checker } from '../../check/checker.js';
import type { Flag } from '../../check/flags.js';
import type { Detector, NotEvaluated } from '../../check/rule.js';
import type { Steps } from '../../steps/steps.js';
import type { Review } from '../review.js';

export interface Checked {
  review: Review;
  steps: Steps;
  checker: Checker;
  /** In time order. */
  flags: Flag[];
  notEvaluated: NotEvaluated[];
  /** That of `verify`, or `incomplete` if a part of intact evidence could not be read. */
  verdict: Verdict;
}

/** Checks evidence that has ended. */
export function checkRun(review: Review, detectors: Detector[], keepsEffects = false): Checked {
  const checker = new Checker(detectors);
  const steps = review.steps({ ...checker.stepOptions, keepsEffects });
  checker.judge(steps, Infinity);
  const { verdict } = review.subject.examination.verification;
  return {
    ...{ review, steps, checker },
    flags: checker.flags.list.toSorted((a, b) => a.time - b.time),
    notEvaluated: checker.notEvaluated(review.subject),
    verdict: verdict === 'intact' && checker.coverage.hasUnreadable ? 'incomplete' : verdict,
  };
}
