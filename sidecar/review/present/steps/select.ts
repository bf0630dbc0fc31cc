import type { PathSearch } from '../../kinds/file/path-search.js';
import type { Step } from '../../steps/step.js';
import type { Effect, Steps } from '../../steps/steps.js';
import type { Review } from '../review.js';
import { selectionOf, type Filter } from '../timeline/filter.js';

export interface SelectedStep {
  step: Step;
  /** It can be called more than once. */
  effects(): Iterable<Effect>;
}

export const everyStep = (steps: Steps): SelectedStep[] =>
  steps.list.map((step) => ({ step, effects: () => steps.effectsOf(step) }));

/**
 * The session and the times choose steps. The other options choose effects, and keep the steps that have any. Each option is
 * checked before the evidence is read.
 */
export function stepSelector(
  review: Review,
  filter: Filter,
): { select(steps: Steps): Generator<SelectedStep>; search?: PathSearch } {
  const { sessions, since, until, ...ofEffects } = filter;
  const byStep = selectionOf(review, { sessions, since, until });
  const { kinds, hosts, ports, paths } = ofEffects;
  const byEffect = (kinds ?? hosts ?? ports ?? paths) && selectionOf(review, ofEffects);

  /** A step as the filters see an event. */
  const standIn = ({ session, start, end, host }: Step): Effect =>
    ({ kind: 'session', session, time: start, until: end, ...(host && { targets: [{ host, ports: [] }] }) }) as Effect;

  function* select(steps: Steps): Generator<SelectedStep> {
    for (const selected of everyStep(steps)) {
      const { step } = selected;
      const isOffered = (): boolean =>
        sessions !== undefined && [...selected.effects()].some((effect) => byStep.accepts!(effect));
      if (!byStep.accepts!(standIn(step)) && !isOffered()) continue;
      if (!byEffect) {
        yield selected;
        continue;
      }
      const matches = (event: Effect): boolean => byEffect.kinds.includes(event.kind) && byEffect.accepts!(event);
      const kept = step.effects.filter((range) =>
        matches(steps.effectsOf({ ...step, effects: [range] }).next().value!),
      );
      const others = [...step.gaps, ...(step.toolCall && kinds ? [step.toolCall] : [])];
      const isOnHost = hosts !== undefined && step.host !== undefined && matches(standIn(step));
      if (kept.length > 0 || isOnHost || (kinds && others.some(matches)))
        yield { step, effects: () => steps.effectsOf({ ...step, effects: kept }) };
    }
  }
  return { select, search: byEffect?.search };
}
