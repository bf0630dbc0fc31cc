import type { Redacted } from '../../redact/redacted.js';
import { code, formatTime, jsonLine, own, slice, words, type Json } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import type { Review } from '../review.js';
import { jsonOf } from '../rows.js';
import { commandOf } from './describe.js';
import { cutOutput, DEFAULT_OUTPUT_CHARACTERS, wholeOutput } from './output.js';

/** Without its line end, and without the `edge` characters at either end. */
const inner = (value: Json, edge: number): Redacted => slice(jsonLine(value), edge, -1 - edge);

/** One line of JSON, in pieces: an output or a list of effects can be larger than a string. */
export function* stepJson(review: Review, steps: Steps, step: Step, full: boolean): Generator<Redacted> {
  const { describer } = review;
  const { session, parent, host, toolCall } = step;
  const cut = full ? undefined : cutOutput(review, steps, step, DEFAULT_OUTPUT_CHARACTERS);
  const fields = {
    ref: code(step.ref),
    session: session === null ? null : describer.text(session),
    start: formatTime(step.start),
    end: formatTime(step.end),
    command: commandOf(review, step),
    exit: describer.exit(step.exit ?? undefined) ?? null,
    delimitedBy: own(step.delimitedBy),
    parent: parent && code(parent.ref),
    host: host === undefined ? undefined : code(host),
    witness: step.isOnlyInTerminal ? own('terminal') : undefined,
    unfinished: step.isUnfinished || undefined,
    altered: step.altered || undefined,
    unechoedLines: step.unechoedLines || undefined,
    omittedBytes: cut?.omittedBytes || undefined,
    toolCall: toolCall && jsonOf(toolCall, describer),
    gaps: step.gaps.map((gap) => jsonOf(gap, describer)),
  };
  yield words`{${inner(fields, 1)},"output":"`;
  for (const block of cut ? [cut.text] : wholeOutput(review, steps, step)) yield inner(block, 1);
  let separator = own('');
  yield own('","effects":[');
  for (const effect of steps.effectsOf(step)) {
    yield words`${separator}${inner(jsonOf(effect, describer), 0)}`;
    separator = own(',');
  }
  yield own(']}\n');
}
