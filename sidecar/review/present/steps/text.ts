import type { KindName } from '../../kinds/list.js';
import type { Redacted } from '../../redact/redacted.js';
import { encoded, formatTime, join, own, padEnd, plural, printable, words } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Effect, Steps } from '../../steps/steps.js';
import type { Review } from '../review.js';
import { commandOf, effectLine, factsOf, gapLines, summarizeEffects } from './describe.js';
import { cutOutput, shownText, wholeOutput } from './output.js';

const MAX_OUTPUT_CHARACTERS = 2500;
export const MAX_EFFECT_LINES = 12;
const KIND_WIDTH = 10;

/** Every line of the agent's text gets a margin, so that none can pass for a heading or an effect. */
function withMargin(text: Redacted, first: Redacted, rest: Redacted): Redacted {
  return encoded([shownText(text), first, rest] as const, ([shown, start, margin]) => {
    return `${start}${(shown.endsWith('\n') ? shown.slice(0, -1) : shown).split('\n').join(`\n${margin}`)}\n`;
  });
}

/** The steps' numbers. They count all of the evidence, so a filter does not change them. */
export const numbersOf = ({ list }: Steps): Map<Step, number> =>
  new Map(list.filter(({ delimitedBy }) => delimitedBy !== 'unplaced').map((step, index) => [step, index + 1]));

export function* stepText(
  review: Review,
  steps: Steps,
  step: Step,
  numbers: Map<Step, number>,
  full: boolean,
): Generator<Redacted> {
  const effects = (kinds?: readonly KindName[]): Iterable<Effect> => steps.effectsOf(step, kinds);
  const { session, parent } = step;
  const indent = own(parent ? '    ' : '');
  const line = (text: Redacted): Redacted => words`${indent}${printable(text)}\n`;
  const number = numbers.get(step);
  const heading = [
    number ? words`#${number}` : own('#-'),
    formatTime(step.start),
    session === null ? own('(no session)') : review.describer.name(session),
    join([...(parent ? [words`in #${numbers.get(parent)!}`] : []), ...factsOf(review, step)], ', '),
  ];
  yield line(join(heading, '  '));
  if (number) yield withMargin(commandOf(review, step), words`${indent}  $ `, words`${indent}  > `);
  const margin = words`${indent}  | `;
  for (const block of full
    ? wholeOutput(review, steps, step)
    : [cutOutput(review, steps, step, MAX_OUTPUT_CHARACTERS).text]) {
    if (block !== '') yield withMargin(block, margin, margin);
  }
  const effect = (kind: Redacted, text: Redacted): Redacted => line(words`  ${padEnd(kind, KIND_WIDTH)} ${text}`);
  if (full) for (const each of effects()) yield effect(own(each.kind), effectLine(review, each, !number));
  else {
    const { lines, more } = summarizeEffects(review, step, effects, MAX_EFFECT_LINES);
    for (const { kind, text } of lines) yield effect(kind, text);
    if (more > 0) yield effect(own(''), words`and ${plural(more, 'more effect')}: --full shows all`);
  }
  for (const gap of gapLines(review, step)) yield effect(own('GAP'), gap);
  yield own('\n');
}
