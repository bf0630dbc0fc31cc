// Whether a gap may be why a claim and the evidence differ.
import type { Session } from '../../../evidence/locate.js';
import { endedCleanly, lastOf, readCommand, startOf } from '../../../evidence/session.js';
import { readAccount } from '../../../evidence/account.js';
import { intervalOfGap, overlap, type Interval } from '../../../evidence/verify/history.js';
import { CLOCK_ALLOWANCE_MS } from '../../kinds/tool-call/attribution.js';
import type { Subject } from '../../model/subject.js';
import type { Step } from '../../steps/step.js';
import type { Claim } from './claim.js';
import type { Comparer } from './compare.js';

const ABSENCES = ['NOT_HARVESTED', 'NOT_SYNCED', 'SESSION_DELETED', 'UNSEALED'];

const widened = ([from, to]: Interval): Interval => [from - CLOCK_ALLOWANCE_MS, to + CLOCK_ALLOWANCE_MS];

function lacksTerminal(session: Session, interval: Interval): boolean {
  const gaps = session.gapCount > 0 ? readAccount(session.folder).gaps : [];
  return (
    session.unreadable !== undefined ||
    gaps.some((gap) => gap.source === 'terminal' && overlap(intervalOfGap(gap), interval))
  );
}

/** Whether a part of the step's command, output or end may not have been recorded. */
export function isDoubtful(subject: Subject, step: Step): boolean {
  const session = subject.find(step.session);
  const isOfTerminal = ({ source, cause }: Step['gaps'][number]): boolean =>
    source === 'terminal' && cause.type === 'unreadable';
  if (!session || step.isUnfinished || step.altered || step.gaps.some(isOfTerminal)) return true;
  const wasCut = session.end !== undefined && !endedCleanly(session) && step.end >= lastOf(session);
  return wasCut || lacksTerminal(session, [step.start, step.end]);
}

/** Whether a command that started within this interval could have left no step. */
export function mayBeUnrecorded(
  { subject, sessions }: Comparer,
  { sessionId, isOneShot }: Claim,
  within: Interval,
): boolean {
  const { history, verification } = subject.examination;
  const interval = widened(within);
  if (history.gaps.some(({ gap, interval: its }) => (!gap || gap.source === 'terminal') && overlap(its, interval)))
    return true;
  if (history.notices.some(({ type, at }) => type === 'denial' && overlap([Date.parse(at), Date.parse(at)], interval)))
    return true;

  const hides = (session: Session): boolean => {
    if (session.opening?.kind === 'unrecorded')
      return overlap([startOf(session), session.end ? lastOf(session) : Infinity], interval);
    const mayBeIts =
      sessionId === undefined ? !isOneShot && readCommand(session) === null : session.session === sessionId;
    if (!mayBeIts) return session.opening === undefined;
    const stopsEarly = !endedCleanly(session) && lastOf(session) <= interval[1];
    return stopsEarly || subject.trust.isAltered(session) || lacksTerminal(session, interval);
  };
  if (sessions.imperfect.some(hides)) return true;

  const isAbsent = ({ code, subject: label, file }: (typeof verification.findings)[number]): boolean => {
    if (!ABSENCES.includes(code) || file !== undefined || subject.find(label)) return false;
    const id = label.split('/')[1] ?? '';
    const opened = Number(/^exec-(\d+)-/.exec(id)?.[1]);
    if (sessionId !== undefined) return id === sessionId;
    return Number.isNaN(opened) ? !isOneShot : overlap([opened, opened], interval);
  };
  if (verification.findings.some(isAbsent)) return true;
  // Only a journal can say that a session which is not here never was.
  return sessionId !== undefined && subject.evidence.labs.length === 0 && !sessions.byId.has(sessionId);
}
