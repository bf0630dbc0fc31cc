import { formatBytes } from '../amounts.js';
import type { Session } from '../evidence/locate.js';
import { isComplete, sessionFiles } from '../evidence/session.js';
import { printable, printableJson } from '../printable.js';
import { formatDuration, shorten } from './format.js';
import type { Redactor } from './redact/redact.js';
import { openSubject } from './subject.js';
import { commandOf, lastOf, sessionNamer, startOf, stateOf } from './summary.js';

const HEADINGS = ['START (UTC)', 'SESSION', 'DURATION', 'EXIT', 'SIZE', 'STATE', 'COMMAND'];
const RIGHT_ALIGNED = ['DURATION', 'SIZE'];
/** One long id should not push every other line apart. */
const MAX_COLUMN_WIDTH = 64;
const MAX_COMMAND_CHARACTERS = 200;

function sizeOf({ manifest, folder }: Session): number {
  const sizes = manifest ? Object.values(manifest.files).map(({ size }) => size) : [...sessionFiles(folder).values()];
  return sizes.reduce((sum, size) => sum + size, 0);
}

function recordOf(session: Session, redactor: Redactor): object {
  const { opening, end } = session;
  return {
    run: redactor.text(session.run),
    session: redactor.text(session.session),
    attempt: session.attempt,
    folder: redactor.text(session.folder),
    kind: opening?.kind ?? null,
    start: opening?.openedAt ?? null,
    durationMs: lastOf(session) - startOf(session),
    command: opening?.command ? redactor.text(opening.command) : null,
    end: end ?? null,
    bytes: sizeOf(session),
    complete: isComplete(session),
    state: stateOf(session),
    gaps: session.gaps.length,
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
export function listSessions(path: string, json: boolean): Iterable<string> {
  const { evidence, redactor } = openSubject(path);
  if (json) return evidence.sessions.map((session) => `${printableJson(recordOf(session, redactor))}\n`);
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
  return table([HEADINGS, ...rows]);
}
