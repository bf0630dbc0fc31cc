import { formatBytes } from '../../base/amounts.js';
import { locate, type Session } from '../../evidence/locate.js';
import { isComplete, lastOf, readCommand, sessionFiles, startOf } from '../../evidence/session.js';
import { printable, printableJson } from '../../base/printable.js';
import { formatDuration, shorten } from './format.js';
import type { Redactor } from '../redact/redactor.js';
import { openSubject } from '../model/subject.js';
import { commandOf, sessionNamer, stateOf } from './summary.js';

const HEADINGS = ['START (UTC)', 'SESSION', 'DURATION', 'EXIT', 'SIZE', 'STATE', 'COMMAND'];
const RIGHT_ALIGNED = ['DURATION', 'SIZE'];
/** One long id should not push every other line apart. */
const MAX_COLUMN_WIDTH = 64;
const MAX_COMMAND_CHARACTERS = 200;

const sizeOf = ({ seal, folder }: Session): number =>
  seal?.bytes ?? [...sessionFiles(folder).values()].reduce((sum, size) => sum + size, 0);

function recordOf(session: Session, redactor: Redactor): object {
  const { opening, end } = session;
  const command = readCommand(session);
  return {
    run: redactor.text(session.run),
    session: redactor.text(session.session),
    attempt: session.attempt,
    folder: redactor.text(session.folder),
    kind: opening?.kind ?? null,
    start: opening?.openedAt ?? null,
    durationMs: lastOf(session) - startOf(session),
    command: command ? redactor.text(command) : null,
    end: end ?? null,
    bytes: sizeOf(session),
    complete: isComplete(session),
    state: stateOf(session),
    gaps: session.gapCount,
  };
}

function* table(rows: string[][]): Generator<string> {
  const widthOf = (column: number): number =>
    rows.reduce((width, cells) => Math.min(MAX_COLUMN_WIDTH, Math.max(width, cells[column]!.length)), 0);
  const widths = HEADINGS.map((_heading, column) => widthOf(column));
  const pad = (cell: string, column: number): string =>
    RIGHT_ALIGNED.includes(HEADINGS[column]!) ? cell.padStart(widths[column]!) : cell.padEnd(widths[column]!);
  for (const cells of rows) yield `${printable(cells.map(pad).join('  ').trimEnd())}\n`;
}

/** A line for each session, in the order in which they opened. */
export function* listSessions(path: string, json: boolean): Generator<string> {
  const { evidence, redactor } = openSubject(locate(path));
  if (json) {
    for (const session of evidence.sessions) yield `${printableJson(recordOf(session, redactor))}\n`;
    return;
  }
  const nameOf = sessionNamer(evidence, redactor);
  const rows = evidence.sessions.map((session) => [
    session.opening?.openedAt.slice(0, 19).replace('T', ' ') ?? '?',
    nameOf(session.label),
    formatDuration(Math.max(0, lastOf(session) - startOf(session))),
    `${session.end?.signal ?? session.end?.code ?? '-'}`,
    formatBytes(sizeOf(session)),
    stateOf(session),
    shorten(commandOf(session, redactor), MAX_COMMAND_CHARACTERS),
  ]);
  yield* table([HEADINGS, ...rows]);
}
