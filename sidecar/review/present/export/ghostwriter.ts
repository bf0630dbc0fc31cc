// Ghostwriter's operation log. An upload is read as ISO-8859-1, and a spreadsheet may read UTF-8, so the file is ASCII.
import { stringify } from 'csv-stringify/sync';
import type { Redacted } from '../../redact/redacted.js';
import { code, encoded, htmlText, join, listSome, own, plural, slice, words } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import type { Review } from '../review.js';
import { commandOf, factsOf, gapLines, summarizeEffects } from '../steps/describe.js';
import { numbersOf } from '../steps/text.js';
import { importableTime, printableLines } from './escapes.js';
import { fitLines, fitOutput, greatest } from './fit.js';
import type { RunFormat } from './format.js';
import { involvedIn, tagsOf } from './involved.js';
import { overviewOf, verdictLine, type Overview } from './overview.js';

const COLUMNS = [
  ...(['entry_identifier', 'start_date', 'end_date', 'source_ip', 'dest_ip', 'tool', 'user_context'] as const),
  ...(['command', 'description', 'output', 'comments', 'operator_name', 'tags'] as const),
];
/** Python's reader refuses a whole file if one cell is over 131,072. */
const MAX_CELL_BYTES = 128_000;
const FORMULA = /^(?:\t|\s*[=+\-@])/;
/** With the `u` flag, the search would take several times as long. */
const NOT_ASCII = /[^\0-\x7f](?:(?<=[\ud800-\udbff])[\udc00-\udfff])?/g;

type Row = Partial<Record<(typeof COLUMNS)[number], Redacted>>;

function escapeCharacter(character: string): string {
  const hex = character.codePointAt(0)!.toString(16);
  return hex.length > 4 ? `\\U${hex.padStart(8, '0')}` : `\\u${hex.padStart(4, '0')}`;
}

/** A cell that Ghostwriter shows as it is. */
const plain = (text: Redacted): Redacted =>
  encoded(printableLines(text), (all) =>
    all
      .replace(/\[… ([\d,]+ \w+ left out) …\]/g, '[... $1 ...]')
      .replace(NOT_ASCII, escapeCharacter)
      .replace(FORMULA, "'$&"),
  );

const paragraphOf = (line: Redacted): Redacted =>
  words`<p>${encoded(htmlText(line), (text) => text.replace(NOT_ASCII, (character) => `&#${character.codePointAt(0)};`))}</p>`;

/** A cell that Ghostwriter shows as HTML, as it does `description` and `comments`. */
function rich(lines: Redacted[]): Redacted {
  // A list that is too long is tried at many lengths.
  const paragraphs: Redacted[] = [];
  const render = (some: Redacted[]): Redacted =>
    join(
      some.map((line, index) =>
        line === lines[index] ? (paragraphs[index] ??= paragraphOf(line)) : paragraphOf(line),
      ),
      '',
    );
  return fitLines(lines, MAX_CELL_BYTES, render) ?? render([words`${plural(lines.length, 'line')} left out`]);
}

function commandCell(command: Redacted): Redacted {
  const cut = (half: number): Redacted => {
    const count = plural(command.length - 2 * half, 'character');
    return plain(words`${slice(command, 0, half)}\n[… ${count} left out …]\n${slice(command, command.length - half)}`);
  };
  const whole = plain(command);
  if (whole.length <= MAX_CELL_BYTES) return whole;
  const most = Math.floor(Math.min(command.length - 1, MAX_CELL_BYTES) / 2);
  return cut(greatest(most, (half) => cut(half).length <= MAX_CELL_BYTES));
}

function overviewRow(overview: Overview): Row {
  const { id, what, name, start, end, verdict, summary, findings, gaps } = overview;
  return {
    entry_identifier: words`verdict-${id}`,
    ...{ start_date: importableTime(start), end_date: importableTime(end) },
    ...{ tool: own('aptl-capture'), operator_name: own('aptl-capture') },
    description: rich([verdictLine(overview), words`${what} ${name}`, summary]),
    comments: rich([...findings, ...gaps.map((gap) => words`GAP ${gap}`)]),
    tags: words`verdict,${verdict}`,
  };
}

function* stepRows(review: Review, steps: Steps): Generator<Row> {
  const numbers = numbersOf(steps);
  const mainPrograms = new Map<Step | undefined, Redacted | undefined>();
  for (const step of steps.list) {
    const { session, parent } = step;
    const { sources, destinations, programs, users } = involvedIn(review, step, steps.effectsOf(step));
    const tool = plain(listSome(programs, ', ') || (mainPrograms.get(parent) ?? own('')));
    mainPrograms.set(step, programs[0] ?? mainPrograms.get(parent));
    const number = numbers.get(step);
    const facts = [
      ...(number ? [words`Step ${number}`] : []),
      ...(parent ? [words`entered in step ${numbers.get(parent)!}`] : []),
      session === null ? own('no session') : words`session ${review.describer.name(session)}`,
      ...factsOf(review, step),
    ];
    const { lines } = summarizeEffects(review, step, (kinds) => steps.effectsOf(step, kinds), Infinity);
    yield {
      entry_identifier: code(step.ref),
      ...{ start_date: importableTime(step.start), end_date: importableTime(step.end) },
      ...{ source_ip: listSome(sources, ', '), dest_ip: listSome(destinations, ', ') },
      ...{ tool, user_context: listSome(users, ', '), command: commandCell(commandOf(review, step)) },
      description: rich([join(facts, ', '), ...lines.map(({ kind, text }) => words`${kind}: ${text}`)]),
      output: fitOutput(review, steps, step, MAX_CELL_BYTES, plain),
      comments: rich(gapLines(review, step).map((gap) => words`GAP ${gap}`)),
      operator_name: own(number ? 'agent' : ''),
      tags: join(tagsOf(step), ','),
    };
  }
}

const csvLine = (cells: Redacted[]): Redacted =>
  encoded(cells, (all) => stringify([all], { quoted: true, record_delimiter: 'windows' }));

function* lines(review: Review): Generator<Redacted> {
  const steps = review.steps();
  const overview = overviewOf(review, steps);
  const lineOf = (row: Row): Redacted => csvLine(COLUMNS.map((column) => row[column] ?? own('')));
  yield words`${join(COLUMNS.map(own), ',')}\r\n`;
  yield lineOf(overviewRow(overview));
  for (const row of stepRows(review, steps)) yield lineOf(row);
}

export const ghostwriter: RunFormat = { ofRun: (review) => ({ text: lines(review) }) };
