// Timesketch's JSONL. OpenSearch gives a field the type of its first value, and refuses a line that has another.
import { Sorter, timeKey } from '../../analysis/sorter.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, join, jsonLine, own, printable, shorten, slice, words } from '../../redact/words.js';
import type { Json, JsonObject } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import type { Review } from '../review.js';
import { describe, jsonOf, rowOf } from '../rows.js';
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

/** A step by its place in the list, or an event with the ref of its step. */
type Entry = { index: number } | { event: ReviewEvent; step?: string };

/** A number, a truth value, a text or a list of those. Anything deeper becomes its JSON, so no key is the agent's. */
function flat(value: Json, isInList = false): Json {
  if (typeof value === 'string') return shorten(printableLines(value), MAX_FIELD_CHARACTERS);
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  if (!Array.isArray(value) || isInList) return flat(slice(jsonLine(value), 0, -1));
  return value.length > 0 ? value.map((each: Json) => flat(each, true)) : undefined;
}

/** A key that is made anew has to be looked up among all strings, for each line. */
const fieldNames: Record<string, Record<string, string>> = {};
const fieldName = (kind: string, name: string): string =>
  ((fieldNames[kind] ??= {})[name] ??= `${kind.replaceAll('-', '_')}_${name}`);

/** `particular` has the fields of one kind. They get its name, since two kinds can give a name to values of two types. */
function line(
  kind: Redacted,
  time: number,
  meaning: Redacted,
  message: Redacted,
  common: JsonObject,
  particular: JsonObject = {},
): Redacted {
  const all: Record<string, Json> = {
    message: flat(message),
    datetime: importableTime(time),
    timestamp_desc: meaning,
    data_type: words`aptl:${kind}`,
  };
  for (const name in common) if (common[name] !== undefined) all[name] = flat(common[name]);
  for (const name in particular)
    if (name !== 'exit' && particular[name] !== undefined) all[fieldName(kind, name)] = flat(particular[name]);
  return jsonLine(all);
}

const messageOf = (label: Redacted, text: Redacted, notes: Redacted[]): Redacted => {
  const start = words`${label}: ${shorten(text, MAX_MESSAGE_CHARACTERS)}`;
  return printable(notes.length > 0 ? words`${start}  (${join(notes, ', ')})` : start);
};

function overviewLine(overview: Overview): Redacted {
  const { what, name, start, verdict, summary, findings } = overview;
  const message = printable(words`${verdictLine(overview)} ${what} ${name}`);
  const tag = [own('verdict'), verdict];
  return line(own('verdict'), start, own('Evidence Start'), message, { tag, verdict, summary, findings });
}

function stepLine(review: Review, steps: Steps, step: Step, number: number | undefined): Redacted {
  const { describer } = review;
  const command = commandOf(review, step);
  const exit = describer.exit(step.exit ?? undefined);
  const { sources, destinations } = involvedIn(review, step, steps.effectsOf(step, NETWORK_KINDS));
  const message = number
    ? messageOf(words`Step ${number}`, command, factsOf(review, step))
    : own('Output, effects or gaps that are not placed in any step');
  return line(own('step'), step.start, own('Step Start'), message, {
    tag: tagsOf(step),
    ...{ ref: code(step.ref), step: number && code(step.ref), until: importableTime(step.end) },
    session: step.session === null ? null : describer.text(step.session),
    ...{ src_ip: sources, dest_ip: destinations, exit_code: exit?.code, signal: exit?.signal },
    step_number: number,
    step_parent: step.parent && code(step.parent.ref),
    step_command: number && command,
    step_output: cutOutput(review, steps, step, MAX_OUTPUT_CHARACTERS).text || undefined,
    step_gaps: gapLines(review, step),
  });
}

function eventLine({ describer }: Review, event: ReviewEvent, step: string | undefined): Redacted {
  const kind = own(event.kind);
  const description = describe(event, describer);
  const { fields } = description;
  const { text, notes } = rowOf(event, describer, true, description);
  const { ref, until, source, session, tie, basis, candidates, server } = jsonOf(event, describer, { text });
  const exit = describer.exit('exit' in event ? event.exit : undefined);
  const { client, targets } = endsOf(event);
  const actor = describer.actor(event.actor);
  const tag = [kind];
  if (event.late) tag.push(own('late'));
  if (event.altered || fields?.error === 'altered') tag.push(own('altered'));
  const common = {
    tag,
    ref,
    step: step === undefined ? undefined : code(step),
    until,
    source,
    session,
    tie,
    basis,
    candidates,
    src_ip: client === undefined ? undefined : [code(client)],
    dest_ip: targets.map(({ host }) => code(host)),
    exit_code: exit?.code,
    signal: exit?.signal,
    actor_pid: actor?.pid,
    actor_command: actor?.command,
    server,
  };
  return line(kind, event.time, own('Event Time'), messageOf(kind, text, notes), common, fields);
}

function* lines(review: Review): Generator<Redacted> {
  const entries = new Sorter<Entry>();
  const givenGaps = new Set<string>();
  let count = 0;
  const onEvent = (event: ReviewEvent, step?: Step): void => {
    if (event.kind === 'gap') givenGaps.add(event.ref);
    entries.add(`${timeKey(event.time)} 1 ${timeKey(count++)}`, { event, step: step?.ref });
  };
  const steps = review.steps({ onEvent });
  // Damage to a recording is found only when it is read for steps.
  for (const gap of gapsOf(steps)) if (!givenGaps.has(gap.ref)) onEvent(gap);
  steps.list.forEach(({ start }, index) => entries.add(`${timeKey(start)} 0 ${timeKey(index)}`, { index }));
  const numbers = numbersOf(steps);
  yield overviewLine(overviewOf(review, steps));
  for (const entry of entries.sorted()) {
    if ('event' in entry) yield eventLine(review, entry.event, entry.step);
    else yield stepLine(review, steps, steps.list[entry.index]!, numbers.get(steps.list[entry.index]!));
  }
}

export const timesketch: RunFormat = { ofRun: (review) => ({ text: lines(review) }) };
