import type { Session } from '../../evidence/locate.js';
import { lastOf, readCommand, sessionBytes, startOf } from '../../evidence/session.js';
import { Subject } from '../model/subject.js';
import type { Redacted } from '../redact/redacted.js';
import { formatBytes, formatDuration, formatTime, jsonLine, own, shorten, words } from '../redact/words.js';
import { writeOut } from './output.js';
import { Review } from './review.js';
import { commandOf, shortfallOf, stateOf } from './sessions.js';
import { table, tableTime } from './table.js';

const HEADINGS = (['START (UTC)', 'SESSION', 'DURATION', 'EXIT', 'SIZE', 'STATE', 'COMMAND'] as const).map(own);
const RIGHT_ALIGNED = ['DURATION', 'SIZE'];
const MAX_COMMAND_CHARACTERS = 200;

const sizeOf = ({ seal, folder }: Session): number => seal?.bytes ?? sessionBytes(folder);
/** The clock can be set back during a session. */
const durationOf = (session: Session): number => Math.max(0, lastOf(session) - startOf(session));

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
      durationMs: durationOf(session),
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
  const { signal = null, code = null } = describer.exit(session.end) ?? {};
  return [
    tableTime(session.opening && startOf(session)),
    describer.name(session.label),
    formatDuration(durationOf(session)),
    signal ?? words`${code ?? own('-')}`,
    formatBytes(sizeOf(session)),
    stateOf(session, subject.trust),
    shorten(commandOf(session, describer), MAX_COMMAND_CHARACTERS),
  ];
}

/** A line for each session, in the order in which they opened. */
export async function listSessions(path: string, { json }: { json?: boolean }): Promise<void> {
  const review = new Review(await Subject.open(path, { alone: true }));
  const rows = (): Redacted[][] => review.subject.sessions.map((session) => cellsOf(session, review));
  await writeOut({ text: json ? jsonLines(review) : table(HEADINGS, rows(), RIGHT_ALIGNED) });
  review.warnIfAltered();
}
