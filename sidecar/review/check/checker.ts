import { addTo } from '../../base/groups.js';
import type { KindName, ReviewEvent } from '../kinds/list.js';
import type { Subject } from '../model/subject.js';
import type { Step } from '../steps/step.js';
import type { StepOptions, Steps } from '../steps/steps.js';
import { Coverage } from './coverage.js';
import { Flags } from './flags.js';
import type { Detector, NotEvaluated } from './rule.js';

/** Shows a run to the detectors, and keeps their flags. */
export class Checker {
  readonly flags = new Flags();
  readonly coverage = new Coverage();
  /** For the `Steps` that is to feed it. */
  readonly stepOptions: StepOptions;
  private readonly detectorsByKind = new Map<KindName, Detector[]>();

  constructor(readonly detectors: Detector[]) {
    for (const detector of detectors) for (const kind of detector.kinds) addTo(this.detectorsByKind, kind, detector);
    this.stepOptions = {
      kinds: [...this.detectorsByKind.keys()],
      unfolded: true,
      onEvent: (event, step, isWrappers) => isWrappers || this.see(event, step),
    };
  }

  /** Call it after each reading of the evidence. */
  judge(steps: Steps, completeUpTo: number): void {
    for (const detector of this.detectors)
      for (const hit of detector.judge?.(steps, completeUpTo) ?? []) this.flags.add(hit);
  }

  notEvaluated(subject: Subject): NotEvaluated[] {
    const refused = this.detectors.flatMap(({ notEvaluated = [] }) => notEvaluated);
    const rules = this.detectors.flatMap(({ rules }) => rules);
    const others = rules.filter(({ id }) => !refused.some(({ rule, file }) => rule === id && !file));
    return [...refused, ...this.coverage.notEvaluated(subject, others)];
  }

  private see(event: ReviewEvent, step: Step | undefined): void {
    if (event.kind === 'gap') this.coverage.add(event);
    for (const detector of this.detectorsByKind.get(event.kind) ?? [])
      for (const hit of detector.see?.(event, step) ?? []) this.flags.add(hit);
  }
}
