// What `replay` and `export` share.
import { CaptureError } from '../../base/errors.js';
import { sessionOf, sessionsAround, type Session } from '../../evidence/locate.js';
import { lastOf, startOf } from '../../evidence/session.js';
import { forOption } from '../../options/parser.js';
import { parseTimeInSession } from '../../options/time.js';
import { Subject } from '../model/subject.js';
import { own, words } from '../redact/words.js';
import { warn } from './output.js';
import type { Review } from './review.js';
import { shortfallOf } from './sessions.js';

/** The one session at `path`, which must have been recorded. */
export async function openRecording(
  path: string,
  alone = true,
  keyFile?: string,
): Promise<{ subject: Subject; session: Session }> {
  const subject = await Subject.open(path, { alone, keyFile });
  const session = sessionOf(subject.evidence);
  if (session.opening?.kind === 'unrecorded') {
    throw new CaptureError('NOT_RECORDED', `${session.label} has no terminal or packets: timeline shows its commands`);
  }
  return { subject, session };
}

export function warnIfIncomplete(review: Review, session: Session): void {
  const { evidence, trust } = review.subject;
  const shortfall = shortfallOf(session, trust);
  if (!shortfall) return;
  const channel = session.opening?.channel;
  const next = sessionsAround(evidence).find(
    ({ opening, attempt }) => channel && opening?.channel === channel && attempt > session.attempt,
  );
  const { describer } = review;
  const remedy = next ? words`it goes on in ${describer.text(next.folder)}` : own('verify says what is missing');
  warn(words`${describer.text(session.label)} is not complete (${shortfall}): ${remedy}`);
}

/** The microseconds into a session that a time names, from the end of its first millisecond to the end of its last. */
export function parseMoment(option: string, text: string, session: Session): { fromUs: number; toUs: number } {
  const start = startOf(session);
  const parse = forOption(option, (time) => parseTimeInSession(time, start, lastOf(session)), 'BAD_FILTER');
  const { from, to } = parse(text);
  return { fromUs: (from - start + 1) * 1000 - 1, toUs: (to - start + 1) * 1000 - 1 };
}
