import type { Redacted } from '../../../redact/redacted.js';
import { commandLine, formatTime, own, words } from '../../../redact/words.js';
import type { Step } from '../../../steps/step.js';
import type { Cap } from '../data/common.js';
import type { Material } from '../material.js';
import { shareOf } from '../share.js';

export const STORY_LIMITS = {
  stepOutputBytes: 128_000_000,
  /** Less what the file holds already. Past it, the longest outputs are cut. */
  fileOutputBytes: 200_000_000,
  /** What is kept of an output that is cut. */
  mostKeptCharacters: 2_000_000,
  leastKeptCharacters: 4000,
  stepEffects: 100_000,
  runEffects: 500_000,
  leastKeptEffects: 20,
};

/** How much one step may have: its share of `total`, between `least` and `most`. */
export function allowanceOf(
  sizes: number[],
  { total, least, most }: Record<'total' | 'least' | 'most', number>,
): number {
  const capped = sizes.map((size) => Math.min(size, most));
  return Math.min(most, Math.max(least, shareOf(capped, total)));
}

export function capOf({ review, path }: Material, { session, start }: Step, says: Redacted): Cap {
  const time = formatTime(start);
  const only = session === null ? own('') : words` --session=${commandLine([review.describer.text(session)])}`;
  return { says, command: words`aptl-capture steps ${path} --full${only} --since ${time} --until ${time}` };
}
