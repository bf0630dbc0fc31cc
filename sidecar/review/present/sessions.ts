// What `ls`, the report and the verbs of one session say of a session.
import type { Session } from '../../evidence/locate.js';
import { endedCleanly } from '../../evidence/session.js';
import type { Describer } from '../kinds/describer.js';
import { describeSession } from '../kinds/session/describe.js';
import { sessionEvent } from '../kinds/session/find.js';
import type { Trust } from '../model/trust.js';
import type { Redacted } from '../redact/redacted.js';
import { own, plural } from '../redact/words.js';

export const commandOf = (session: Session, describer: Describer): Redacted =>
  describeSession(sessionEvent(session), describer).text;

/** What keeps a session from being complete, if anything does. */
export function shortfallOf(session: Session, trust: Trust): Redacted | undefined {
  const { unreadable, seal, gapCount, end } = session;
  if (unreadable) return own('unreadable');
  if (trust.isAltered(session)) return own('altered');
  if (!seal) return own('open');
  if (!endedCleanly(session)) return own(end!.reason);
  if (trust.isUnsynced(session)) return own('not synced');
  return gapCount > 0 ? plural(gapCount, 'gap') : undefined;
}

export const stateOf = (session: Session, trust: Trust): Redacted => shortfallOf(session, trust) ?? own('complete');
