// The lines that `watch` prints, as text and as JSON.
import type { Flag } from '../../check/flags.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, formatDuration, formatTime, jsonLine, own, printable, shorten, words } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import { flagJson } from '../check/describe.js';
import { flagText } from '../check/text.js';
import { commandOf, endingOf } from '../steps/describe.js';
import type { News } from './follower.js';

const MAX_COMMAND_CHARACTERS = 300;

export type Context = Pick<News, 'run' | 'review'>;

export interface Lines {
  start(context: Context, step: Step): Redacted;
  end(context: Context, step: Step): Redacted;
  flag(context: Context, flag: Flag): Redacted;
  altered(what: Redacted): Redacted;
}

/** The agent's text comes last and stays on one line, so that it cannot pass for anything else. */
function stepLine({ review }: Context, step: Step, state: Redacted): Redacted {
  const session = step.session === null ? own('(no session)') : review.describer.text(step.session);
  const command = shorten(commandOf(review, step), MAX_COMMAND_CHARACTERS);
  return words`${printable(words`${formatTime(step.start)}  ${session}  ${state}  $ ${command}`)}\n`;
}

export const TEXT_LINES: Lines = {
  start: (context, step) => stepLine(context, step, own('started')),
  end: (context, step) =>
    stepLine(context, step, words`${endingOf(context.review, step)}, ${formatDuration(step.end - step.start)}`),
  flag: ({ review }, flag) => flagText(review, flag),
  altered: (what) => words`ALTERED  ${printable(what)}\n`,
};

function stepFields({ run, review }: Context, step: Step) {
  const { describer } = review;
  return {
    run: describer.text(run),
    ref: code(step.ref),
    session: step.session === null ? null : describer.text(step.session),
    start: formatTime(step.start),
    command: commandOf(review, step),
    parent: step.parent && code(step.parent.ref),
  };
}

export const JSON_LINES: Lines = {
  start: (context, step) => jsonLine({ type: own('start'), ...stepFields(context, step) }),
  end: (context, step) =>
    jsonLine({
      type: own('end'),
      ...stepFields(context, step),
      end: formatTime(step.end),
      exit: context.review.describer.exit(step.exit ?? undefined) ?? null,
      unfinished: step.isUnfinished || undefined,
    }),
  flag: ({ run, review }, flag) =>
    jsonLine({ type: own('flag'), run: review.describer.text(run), ...flagJson(review, flag) }),
  altered: (text) => jsonLine({ type: own('altered'), text }),
};
