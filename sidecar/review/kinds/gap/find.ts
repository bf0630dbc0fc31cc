import { join } from 'node:path';
import { readAccount } from '../../../evidence/account.js';
import { FILES, JOURNAL_FILE } from '../../../evidence/layout.js';
import type { Session } from '../../../evidence/locate.js';
import type { Gap } from '../../../evidence/schema.js';
import { CLEAN_ENDS, lastOf, startOf } from '../../../evidence/session.js';
import { sha256 } from '../../../evidence/signature.js';
import type { Finding } from '../../../evidence/verify/findings.js';
import { ClosedSessions } from '../../analysis/closed-sessions.js';
import type { FindableKind } from '../../analysis/finder.js';
import { UNTIED, type EventBase } from '../../model/event.js';
import type { FoundGap, GapCause } from '../../model/gaps.js';
import type { Subject } from '../../model/subject.js';
import { captureRef } from '../session/find.js';
import { gapSentence } from './sentence.js';

/** Something that is missing from the evidence, or cannot be read or believed. */
export interface GapEvent extends EventBase<'gap'> {
  cause: GapCause;
}

/** What `verify` finds absent, where neither the session nor the journal says so. */
const ABSENCES: Finding['code'][] = ['NOT_HARVESTED', 'NOT_SYNCED', 'NO_SESSIONS'];

export function gapEvent({ source, time, until, cause, file, session }: FoundGap): GapEvent {
  // The hash leaves out where the evidence is kept, so that every copy of it gives the same ref.
  const hash = sha256([session && captureRef(session), source, gapSentence(cause)].join()).slice(0, 12);
  const ref = `gap-${Math.round(time)}-${hash}`;
  const owner = { ...UNTIED, session: session?.label ?? null };
  return { kind: 'gap', ref, source, at: { file, offset: 0 }, time, until, ...owner, cause };
}

const recorded = (gap: Gap): Omit<FoundGap, 'file'> => ({
  source: gap.source,
  time: Date.parse(gap.from),
  until: gap.to ? Date.parse(gap.to) : undefined,
  cause: { type: 'recorded', gap },
});

const clockStep = ({ at, stepMs }: { at: string; stepMs: number }): Omit<FoundGap, 'file'> => ({
  source: 'journal',
  time: Date.parse(at),
  cause: { type: 'clock-step', stepMs },
});

function endingOf({ end, seal, unreadable }: Session): GapCause | undefined {
  if (unreadable) return { type: 'unreadable', why: unreadable };
  if (!seal) return { type: 'unsealed' };
  if (end?.reason === 'unrecorded') return { type: 'unrecorded' };
  return end && !CLEAN_ENDS.includes(end.reason) ? { type: 'ended-early', reason: end.reason } : undefined;
}

function ofSession(session: Session): FoundGap[] {
  const account = session.gapCount > 0 || session.clockStepped ? readAccount(session.folder) : undefined;
  const found = [...(account?.gaps.map(recorded) ?? []), ...(account?.clockSteps.map(clockStep) ?? [])];
  const cause = endingOf(session);
  if (cause) found.push({ source: 'terminal', time: (cause.type === 'unrecorded' ? startOf : lastOf)(session), cause });
  return found.map((gap) => ({ ...gap, file: join(session.folder, FILES.events), session }));
}

function* ofJournal(subject: Subject): Generator<Omit<FoundGap, 'file'>> {
  const { history, relevance } = subject.examination;
  const { layout, runs } = subject.evidence;
  for (const { interval, gap, finding } of history.gaps) {
    if (!(layout === 'session' ? subject.covers(...interval) : relevance.ofGap(interval, gap))) continue;
    if (gap) yield recorded(gap);
    else
      yield { source: 'journal', time: interval.findLast(Number.isFinite) ?? 0, cause: { type: 'journal', finding } };
  }
  for (const entry of history.notices) {
    const time = Date.parse(entry.at);
    if (entry.type === 'clock-step' && subject.covers(time)) yield clockStep(entry);
    if (entry.type !== 'denial' || layout === 'session') continue;
    const { run, session, missing } = entry;
    if (layout === 'volume' || runs.some((own) => own.run === run))
      yield { source: 'journal', time, cause: { type: 'denied', run, session, missing } };
  }
}

function* ofVerification(subject: Subject): Generator<FoundGap> {
  const last = subject.sessions.at(-1);
  for (const finding of subject.examination.verification.findings) {
    const session = subject.find(finding.subject);
    const isAbsent = ABSENCES.includes(finding.code) || (finding.code === 'UNSEALED' && !session);
    if (finding.level !== 'altered' && !isAbsent) continue;
    const time = session ? startOf(session) : last ? lastOf(last) : 0;
    const file = session ? join(session.folder, finding.file ?? FILES.events) : subject.evidence.path;
    yield { source: 'journal', time, cause: { type: 'finding', finding }, file, session };
  }
}

export const gaps: FindableKind<GapEvent> = {
  showsUntied: () => true,
  find({ subject }, emit) {
    const closed = new ClosedSessions(subject);
    const given = new Set<string>();
    return {
      gap: (gap) => emit(gapEvent(gap)),
      advance(completeUpTo) {
        const isFinal = completeUpTo === Infinity;
        for (const session of closed.take(completeUpTo)) ofSession(session).map(gapEvent).forEach(emit);
        const file = join(subject.evidence.labs[0] ?? '', JOURNAL_FILE);
        const ofLab = [...ofJournal(subject)].map((gap) => ({ ...gap, file }));
        // A gap that goes on has no count yet.
        const ended = ofLab.filter(({ cause }) => isFinal || cause.type !== 'recorded' || cause.gap.to !== null);
        const fresh = [...ended, ...ofVerification(subject)].map(gapEvent).filter(({ ref }) => !given.has(ref));
        for (const event of fresh) given.add(event.ref);
        fresh.forEach(emit);
      },
    };
  },
};
