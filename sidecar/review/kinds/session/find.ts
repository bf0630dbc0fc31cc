import { join } from 'node:path';
import { FILES, sessionFolder } from '../../../evidence/layout.js';
import type { Session } from '../../../evidence/locate.js';
import { lastOf, readCommand, startOf } from '../../../evidence/session.js';
import { sha256 } from '../../../evidence/signature.js';
import { ClosedSessions } from '../../analysis/closed-sessions.js';
import type { FindableKind } from '../../analysis/finder.js';
import { identified, type EventBase, type Exit } from '../../model/event.js';

export interface SessionEvent extends EventBase<'session'> {
  /** What SSH asked for. Null for an interactive shell, and absent where nothing recorded it. */
  command?: string | null;
  exit?: Exit;
}

const captureRefs = new WeakMap<Session, string>();

/** A session's name may be too long for an id, or look like a secret. This is neither. */
export function captureRef(session: Session): string {
  let ref = captureRefs.get(session);
  if (ref) return ref;
  captureRefs.set(
    session,
    (ref = `capture-${sha256(`${sessionFolder(session)} ${session.opening?.id}`).slice(0, 16)}`),
  );
  return ref;
}

export function sessionEvent(session: Session): SessionEvent {
  const { opening, end, folder, label } = session;
  return {
    kind: 'session',
    ref: captureRef(session),
    source: opening?.kind === 'unrecorded' ? 'audit' : 'terminal',
    at: { file: join(folder, FILES.events), offset: 0 },
    time: startOf(session),
    until: lastOf(session),
    ...identified(label, 'session-id'),
    command: opening && opening.kind !== 'unrecorded' ? readCommand(session) : undefined,
    exit: end && (end.code !== null || end.signal !== null) ? { code: end.code, signal: end.signal } : undefined,
  };
}

export const sessions: FindableKind<SessionEvent> = {
  find({ subject, selection: { unfolded } }, emit) {
    const closed = new ClosedSessions(subject);
    return {
      advance(completeUpTo) {
        for (const event of closed.take(completeUpTo, unfolded).map(sessionEvent))
          emit(unfolded ? { ...event, until: undefined, exit: undefined } : event);
      },
    };
  },
};
