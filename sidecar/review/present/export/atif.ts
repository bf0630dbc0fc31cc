// Harbor's Agent Trajectory Interchange Format. Its readers refuse unknown keys, and Inspect Scout drops `extra`.
import { VERSION } from '../../../base/version.js';
import { sha256 } from '../../../evidence/signature.js';
import { captureRef } from '../../kinds/session/find.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, jsonLine, own, slice, words, type JsonObject } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Review } from '../review.js';
import { commandOf } from '../steps/describe.js';
import { whole, type Part } from './budget.js';
import { importableTime, printableLines } from './escapes.js';
import type { RunFormat } from './format.js';
import { MarkdownParts } from './markdown-parts.js';
import { verdictLine, type Overview } from './overview.js';

/** An object's JSON, without the brace that closes it. */
const opened = (fields: JsonObject): Redacted => slice(jsonLine(fields), 0, -2);

/** One JSON string, in pieces: an output can be larger than a string of ours. */
function* quoted(parts: Part[]): Generator<Redacted> {
  yield own('"');
  for (const piece of whole(parts)) yield slice(jsonLine(piece), 1, -2);
  yield own('"');
}

function* systemStep(id: number, time: number, message: Part[]): Generator<Redacted> {
  yield words`${opened({ step_id: id, timestamp: importableTime(time), source: own('system') })},"message":`;
  yield* quoted(message);
  yield own('}');
}

/** Phoenix keeps one result for each call, so one holds the output, the effects and the gaps. */
function* agentStep(review: Review, id: number, step: Step, content: Part[]): Generator<Redacted> {
  const { describer } = review;
  const { session, parent, toolCall } = step;
  const ref = code(step.ref);
  const call = {
    tool_call_id: ref,
    function_name: toolCall ? printableLines(describer.term(toolCall.tool)) : own('shell'),
    arguments: {
      command: printableLines(commandOf(review, step)),
      session: session === null ? null : printableLines(describer.name(session)),
    },
  };
  const fields = {
    ...{ step_id: id, timestamp: importableTime(step.start), source: own('agent'), message: own('') },
    tool_calls: [call],
    extra: {
      end: importableTime(step.end),
      exit: describer.exit(step.exit ?? undefined) ?? null,
      parent: parent && code(parent.ref),
    },
  };
  yield words`${opened(fields)},"observation":{"results":[${opened({ source_call_id: ref })},"content":`;
  yield* quoted(content);
  yield own('}]}}');
}

/** Scout drops a file whose id it has seen, so a later harvest of the same run gets another. */
function trajectoryId({ subject }: Review, { id, summary, findings }: Overview): Redacted {
  const state = [id, summary, findings, subject.sessions.map(captureRef)];
  return code(`aptl-${sha256(JSON.stringify(state)).slice(0, 32)}`);
}

function* trajectory(review: Review): Generator<Redacted> {
  const steps = review.steps();
  const markdown = new MarkdownParts(review, steps);
  const { overview } = markdown;
  const id = trajectoryId(review, overview);
  const origin = own("Recorded in the lab: it holds what the agent did, and none of the agent's prompts or reasoning.");
  const root = {
    schema_version: own('ATIF-v1.7'),
    // Phoenix makes the ids of its trace from this one.
    session_id: id,
    trajectory_id: id,
    agent: { name: own('aptl-capture'), version: review.describer.term(VERSION) },
    notes: words`${overview.what} ${printableLines(overview.name)}. ${verdictLine(overview)} ${origin}`,
  };
  yield words`${opened(root)},"steps":[\n`;
  yield* systemStep(1, overview.start, markdown.opening());
  for (const [index, step] of steps.list.entries()) {
    const content = [words`${markdown.title(step)}: ${markdown.facts(step)}`, ...markdown.results(step)];
    yield own(',\n');
    yield* markdown.numbers.has(step)
      ? agentStep(review, index + 2, step, content)
      : systemStep(index + 2, step.start, content);
  }
  yield own('\n]}\n');
}

export const atif: RunFormat = { ofRun: (review) => ({ text: trajectory(review) }) };
