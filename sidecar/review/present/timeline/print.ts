import { plural } from '../../../base/amounts.js';
import { locate, type Evidence } from '../../../evidence/locate.js';
import { printable, printableJson } from '../../../base/printable.js';
import { readActivity } from '../../analysis/activity.js';
import type { Row } from '../../analysis/row.js';
import { formatTime, shorten } from '../format.js';
import { warn, writeOut } from '../output.js';
import type { Redactor } from '../../redact/redactor.js';
import { openSubject } from '../../model/subject.js';
import { sessionNamer } from '../summary.js';
import { notesOf, TIE_WORDS } from './describe.js';
import { selectionOf, type Filter } from './filter.js';

const MAX_SESSION_WIDTH = 40;
/** `--json` has the rest. */
const MAX_TEXT_CHARACTERS = 2000;

function* textLines(rows: Iterable<Row>, evidence: Evidence, redactor: Redactor): Generator<string> {
  const nameOf = sessionNamer(evidence, redactor);
  const longest = evidence.sessions.reduce((width, { label }) => Math.max(width, nameOf(label).length), 0);
  const widths = [24, Math.min(MAX_SESSION_WIDTH, Math.max('SESSION'.length, longest)), 6, 8, 10];
  const line = (...cells: string[]): string =>
    `${printable(cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '))}\n`;
  yield line('TIME', 'SESSION', 'TIE', 'SOURCE', 'KIND', 'WHAT');
  for (const row of rows) {
    const notes = notesOf(row, nameOf);
    const what = shorten(row.text, MAX_TEXT_CHARACTERS) + (notes.length > 0 ? `  (${notes.join(', ')})` : '');
    const session = row.session ? nameOf(row.session) : row.candidates ? '?' : '-';
    yield line(formatTime(row.time), session, TIE_WORDS[row.tie], row.source, row.kind, what);
  }
}

function* jsonLines(rows: Iterable<Row>, evidence: Evidence, redactor: Redactor): Generator<string> {
  const labelOf = sessionNamer({ ...evidence, runs: [] }, redactor);
  for (const row of rows) {
    const times = { time: formatTime(row.time), until: row.until && formatTime(row.until) };
    const labels = { session: row.session && labelOf(row.session), candidates: row.candidates?.map(labelOf) };
    yield `${printableJson({ ...row, ...times, ...labels })}\n`;
  }
}

export async function printTimeline(path: string, options: Filter & { json?: boolean }): Promise<void> {
  const { evidence, redactor } = openSubject(locate(path));
  const selection = selectionOf(evidence, options);
  const { rows, hiddenGaps } = readActivity(evidence, redactor, selection);
  await writeOut((options.json ? jsonLines : textLines)(rows, evidence, redactor));
  const doubts = selection.search?.doubts() ?? [];
  if (doubts.length > 0) warn(`--path may have missed some changes: ${doubts.join('; ')}. See timeline --kind file`);
  if (hiddenGaps > 0) warn(`the filter hides ${plural(hiddenGaps, 'gap')} in this evidence: see timeline --kind gap`);
}
