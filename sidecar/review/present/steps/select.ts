import type { PathSearch } from '../../kinds/file/path-search.js';
import type { Step } from '../../steps/step.js';
import type { Effect, Steps } from '../../steps/steps.js';
import type { Review } from '../review.js';
import { selectionOf, type Filter } from '../timeline/filter.js';

/**
 * The session and the times choose steps. The other options choose effects, and keep the steps that have any. Each option is
 * checked before the evidence is read.
 */
export function stepSelector(
  review: Review,
  filter: Filter,
): { select(steps: Steps): Generator<Step>; search?: PathSearch; readsEffects: boolean } {
  const { sessions, since, until, ...ofEffects } = filter;
  const byStep = selectionOf(review, { sessions, since, until });
  const { kinds, hosts, ports, paths } = ofEffects;
  const byEffect = (kinds ?? hosts ?? ports ?? paths) && selectionOf(review, ofEffects);

  /** A step as the filters see an event. */
  const standIn = ({ session, start, end, host }: Step): Effect =>
    ({ kind: 'session', session, time: start, until: end, ...(host && { targets: [{ host, ports: [] }] }) }) as Effect;

  function isOffered(steps: Steps, step: Step): boolean {
    if (sessions !== undefined) for (const effect of steps.effectsOf(step)) if (byStep.accepts!(effect)) return true;
    return false;
  }

  function* select(steps: Steps): Generator<Step> {
    for (const step of steps.list) {
      if (!byStep.accepts!(standIn(step)) && !isOffered(steps, step)) continue;
      if (!byEffect) {
        yield step;
        continue;
      }
      const matches = (event: Effect): boolean => byEffect.kinds.includes(event.kind) && byEffect.accepts!(event);
      steps.filterEffects(step, byEffect.kinds, matches);
      const others = [...step.gaps, ...(step.toolCall && kinds ? [step.toolCall] : [])];
      const isOnHost = hosts !== undefined && step.host !== undefined && matches(standIn(step));
      if (step.effects.length > 0 || isOnHost || (kinds && others.some(matches))) yield step;
    }
  }
  return { select, search: byEffect?.search, readsEffects: Boolean(byEffect ?? sessions) };
}
