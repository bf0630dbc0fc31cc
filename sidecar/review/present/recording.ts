import { CaptureError } from '../../base/errors.js';
import { locate, sessionOf, sessionsAround, type Evidence, type Session } from '../../evidence/locate.js';
import { startOf } from '../../evidence/session.js';
import { warn } from './output.js';
import { stateOf } from './summary.js';
import { parseTime } from './timeline/filter.js';

/** The one session at `path`, which must have been recorded. */
export function openRecording(path: string): { evidence: Evidence; session: Session } {
  const evidence = locate(path);
  const session = sessionOf(evidence);
  if (session.opening?.kind === 'unrecorded') {
    throw new CaptureError('NOT_RECORDED', `${session.label} has no terminal or packets: timeline shows its commands`);
  }
  return { evidence, session };
}

export function warnIfIncomplete(session: Session, evidence: Evidence): void {
  const state = stateOf(session);
  if (state === 'complete') return;
  const channel = session.opening?.channel;
  const next = sessionsAround(evidence).find(
    ({ opening, attempt }) => channel && opening?.channel === channel && attempt > session.attempt,
  );
  warn(
    `${session.label} is not complete (${state}): ${next ? `it goes on in ${next.folder}` : 'verify says what is missing'}`,
  );
}

/** Microseconds into a session, from a duration or from a time as `timeline` and `search` print it. */
export function parseMoment(option: string, text: string, session: Session): number {
  const duration = /^\d+(?:\.\d+)?$/.test(text) ? `+${text}s` : /^[\d.]+[a-z]/.test(text) ? `+${text}` : text;
  // Times are printed to the millisecond, and the whole of that millisecond is meant.
  return (parseTime(option, duration, startOf(session)) - startOf(session) + 1) * 1000 - 1;
}
