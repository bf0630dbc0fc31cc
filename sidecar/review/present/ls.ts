import type { Session } from '../../evidence/locate.js';
import { lastOf, readCommand, sessionFiles, startOf } from '../../evidence/session.js';
import { Subject } from '../model/subject.js';
import type { Redacted } from '../redact/redacted.js';
import { formatBytes, formatDuration, formatTime, jsonLine, own, shorten, slice, words } from '../redact/words.js';
import { writeOut } from './output.js';
import { Review } from './review.js';
import { commandOf, shortfallOf, stateOf } from './sessions.js';
import { tableLine } from './table.js';

const HEADINGS = (['START (UTC)', 'SESSION', 'DURATION', 'EXIT', 'SIZE', 'STATE', 'COMMAND'] as const).map(own);
const RIGHT_ALIGNED = ['DURATION', 'SIZE'];
/** One long id should not push every other line apart. */
const MAX_COLUMN_WIDTH = 64;
const MAX_COMMAND_CHARACTERS = 200;

const sizeOf = ({ seal, folder }: Session): number =>
  seal?.bytes ?? [...sessionFiles(folder).values()].reduce((sum, size) => sum + size, 0);

function* jsonLines({ subject, redactor, describer }: Review): Generator<Redacted> {
  for (const session of subject.sessions) {
    const { opening, end } = session;
    const command = readCommand(session);
    yield jsonLine({
      run: describer.text(session.run),
      session: redactor.text(session.session),
      attempt: session.attempt,
      folder: redactor.text(session.folder),
      kind: opening ? own(opening.kind) : null,
      start: opening ? formatTime(startOf(session)) : null,
      durationMs: lastOf(session) - startOf(session),
      command: command ? redactor.text(command) : null,
      end: end ? { reason: own(end.reason), ...describer.exit(end) } : null,
      bytes: sizeOf(session),
      complete: shortfallOf(session, subject.trust) === undefined,
      state: stateOf(session, subject.trust),
      gaps: session.gapCount,
    });
  }
}

function cellsOf(session: Session, { subject, describer }: Review): Redacted[] {
  const start = formatTime(startOf(session));
  const { signal = null, code = null } = describer.exit(session.end) ?? {};
  return [
    session.opening ? words`${slice(start, 0, 10)} ${slice(start, 11, 19)}` : own('?'),
    describer.name(session.label),
    formatDuration(Math.max(0, lastOf(session) - startOf(session))),
    signal ?? words`${code ?? own('-')}`,
    formatBytes(sizeOf(session)),
    stateOf(session, subject.trust),
    shorten(commandOf(session, describer), MAX_COMMAND_CHARACTERS),
  ];
}

function table(review: Review): Redacted[] {
  const rows = [HEADINGS, ...review.subject.sessions.map((session) => cellsOf(session, review))];
  const widths = HEADINGS.slice(0, -1).map((heading, column) => {
    const widest = rows.reduce((width, cells) => Math.max(width, cells[column]!.length), 0);
    return Math.min(MAX_COLUMN_WIDTH, widest) * (RIGHT_ALIGNED.includes(heading) ? -1 : 1);
  });
  return rows.map((cells) => tableLine(cells, widths));
}

/** A line for each session, in the order in which they opened. */
export async function listSessions(path: string, { json }: { json?: boolean }): Promise<void> {
  const review = new Review(await Subject.open(path, { alone: true }));
  await writeOut({ text: json ? jsonLines(review) : table(review) });
  review.warnIfAltered();
}
