// Timesketch's JSONL. OpenSearch gives a field the type of its first value, and refuses a line that has another.
import { ValueSorter } from '../../analysis/value-sorter.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, formatTime, jsonLine, own, printable, shorten, slice, words } from '../../redact/words.js';
import type { Json } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import type { Review } from '../review.js';
import { describe, rowOf, serverOf, tieOf, withNotes } from '../rows.js';
import { commandOf, factsOf, gapLines } from '../steps/describe.js';
import { cutOutput } from '../steps/output.js';
import { numbersOf } from '../steps/text.js';
import { importableTime, printableLines } from './escapes.js';
import type { RunFormat } from './format.js';
import { endsOf, involvedIn, NETWORK_KINDS, tagsOf } from './involved.js';
import { gapsOf, overviewOf, verdictLine, type Overview } from './overview.js';

/** Lucene takes 32,766 bytes in one term, and a character takes up to three. */
const MAX_FIELD_CHARACTERS = 10_000;
const MAX_OUTPUT_CHARACTERS = 8000;
const MAX_MESSAGE_CHARACTERS = 2000;

/** A number, a truth value, a text or a list of those. Anything deeper becomes its JSON, so no key is the agent's. */
function flat(value: Json, isInList = false): Json {
  if (typeof value === 'string') return shorten(printableLines(value), MAX_FIELD_CHARACTERS);
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  if (!Array.isArray(value) || isInList) return flat(slice(jsonLine(value), 0, -1));
  return value.length > 0 ? value.map((each: Json) => flat(each, true)) : undefined;
}

/** Making a key anew for each line is slow. */
const fieldNames: Record<string, Record<string, string>> = {};
/** Two kinds can give one name to values of different types. */
const fieldName = (kind: string, name: string): string =>
  ((fieldNames[kind] ??= {})[name] ??= `${kind.replaceAll('-', '_')}_${name}`);

const messageOf = (label: Redacted, text: Redacted, notes: Redacted[]): Redacted =>
  printable(withNotes(words`${label}: ${shorten(text, MAX_MESSAGE_CHARACTERS)}`, notes));

function overviewLine(overview: Overview): Redacted {
  const { what, name, start, verdict, summary, findings } = overview;
  return jsonLine({
    message: flat(printable(words`${verdictLine(overview)} ${what} ${name}`)),
    datetime: importableTime(start),
    timestamp_desc: own('Evidence Start'),
    data_type: own('aptl:verdict'),
    tag: [own('verdict'), verdict],
    verdict,
    summary: flat(summary),
    findings: flat(findings),
  });
}

function stepLine(review: Review, steps: Steps, step: Step, number: number | undefined): Redacted {
  const { describer } = review;
  const command = commandOf(review, step);
  const exit = describer.exit(step.exit ?? undefined);
  const { sources, destinations } = involvedIn(review, step, steps.effectsOf(step, NETWORK_KINDS));
  const message = number
    ? messageOf(words`Step ${number}`, command, factsOf(review, step))
    : own('Output, effects or gaps that are not placed in any step');
  return jsonLine({
    message: flat(message),
    datetime: importableTime(step.start),
    timestamp_desc: own('Step Start'),
    data_type: own('aptl:step'),
    tag: tagsOf(step),
    ref: code(step.ref),
    step: number && code(step.ref),
    until: importableTime(step.end),
    session: step.session === null ? undefined : flat(describer.text(step.session)),
    src_ip: flat(sources),
    dest_ip: flat(destinations),
    exit_code: flat(exit?.code),
    signal: flat(exit?.signal),
    step_number: number,
    step_parent: step.parent && code(step.parent.ref),
    step_command: flat(number && command),
    step_output: flat(cutOutput(review, steps, step, MAX_OUTPUT_CHARACTERS).text || undefined),
    step_gaps: flat(gapLines(review, step)),
  });
}

function eventLine({ describer }: Review, event: ReviewEvent, step: string | undefined): Redacted {
  const kind = own(event.kind);
  const description = describe(event, describer);
  const { fields } = description;
  const { text, notes } = rowOf(event, describer, true, description);
  const { session, tie, basis, candidates } = tieOf(event, describer);
  const exit = describer.exit('exit' in event ? event.exit : undefined);
  const { client, targets } = endsOf(event);
  const actor = describer.actor(event.actor);
  const tag = [kind];
  if (event.late) tag.push(own('late'));
  if (event.altered || fields?.error === 'altered') tag.push(own('altered'));
  const line: Record<string, Json> = {
    message: flat(messageOf(kind, text, notes)),
    datetime: importableTime(event.time),
    timestamp_desc: own('Event Time'),
    data_type: words`aptl:${kind}`,
    tag,
    ref: code(event.ref),
    step: step === undefined ? undefined : code(step),
    until: event.until === undefined ? undefined : formatTime(event.until),
    source: own(event.source),
    session: flat(session),
    tie,
    basis: flat(basis),
    candidates: flat(candidates),
    src_ip: client === undefined ? undefined : [code(client)],
    dest_ip: targets.length > 0 ? targets.map(({ host }) => code(host)) : undefined,
    exit_code: flat(exit?.code),
    signal: flat(exit?.signal),
    actor_pid: actor?.pid,
    actor_command: flat(actor?.command),
    server: flat(serverOf(event, describer)),
  };
  for (const name in fields)
    if (name !== 'exit' && fields[name] !== undefined) line[fieldName(kind, name)] = flat(fields[name]);
  return jsonLine(line);
}

function* lines(review: Review): Generator<Redacted> {
  const rows = new ValueSorter<{ time: number; text: Redacted }>((a, b) => a.time - b.time);
  const givenGaps = new Set<string>();
  const onEvent = (event: ReviewEvent, step?: Step): void => {
    if (event.kind === 'gap') givenGaps.add(event.ref);
    rows.add({ time: event.time, text: eventLine(review, event, step?.ref) });
  };
  const steps = review.steps({ onEvent, mostFileChanges: 0 });
  // Damage to a recording is found only when it is read for steps.
  for (const gap of gapsOf(steps)) if (!givenGaps.has(gap.ref)) onEvent(gap);
  const numbers = numbersOf(steps);
  let next = 0;
  function* stepsUpTo(time: number): Generator<Redacted> {
    for (let step; (step = steps.list[next]) && step.start <= time; next++)
      yield stepLine(review, steps, step, numbers.get(step));
  }
  yield overviewLine(overviewOf(review, steps));
  for (const { time, text } of rows.sorted()) {
    yield* stepsUpTo(time);
    yield text;
  }
  yield* stepsUpTo(Infinity);
}

export const timesketch: RunFormat = { ofRun: (review) => ({ text: lines(review) }) };
