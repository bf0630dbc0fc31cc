import { own } from '../../redact/words.js';
import type { Effect } from '../../steps/steps.js';
import { rowOf } from '../rows.js';
import type { Material } from './material.js';

/** As `timeline` has it, but an effect is late when it came after its step, and not after its session. */
export function effectRowOf(
  { review, describe }: Material,
  effect: Effect,
  namesActor: boolean,
): ReturnType<typeof rowOf> {
  const timely = effect.late ? { ...effect, late: undefined } : effect;
  const row = rowOf(timely, review.describer, namesActor, describe(effect));
  if (effect.late) row.notes.push(own('after the step had ended'));
  return row;
}
