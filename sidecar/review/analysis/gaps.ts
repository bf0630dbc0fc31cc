import { basename, relative } from 'node:path';
import { readAccount, type Account } from '../../evidence/account.js';
import type { OnUnreadable } from '../../evidence/readers/chunks.js';
import { JOURNAL_FILE } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import type { Gap } from '../../evidence/schema.js';
import { CLEAN_ENDS, lastOf, startOf } from '../../evidence/session.js';
import { sha256 } from '../../evidence/signature.js';
import { amountLost } from '../../evidence/verify/findings.js';
import type { Redactor } from '../redact/redactor.js';
import { captureRef } from '../present/summary.js';
import { UNTIED, type Emit, type Row } from './row.js';
import type { Scope } from './scope.js';

type Note = Pick<Row, 'source' | 'time' | 'until' | 'count'> & { error: string };

const MAX_PROBLEMS_A_FILE = 10;

/** Gives a row for whatever is missing from the evidence, or cannot be read. */
export class Problems {
  private readonly counts = new Map<string, number>();

  constructor(
    private readonly scope: Scope,
    private readonly redactor: Redactor,
    private readonly emit: Emit,
  ) {}

  note(note: Note, message: string, session?: Session): void {
    const text = this.redactor.text(message);
    const ref = `gap-${Math.round(note.time)}-${sha256([session && captureRef(session), note.source, text].join()).slice(0, 12)}`;
    this.emit({ ref, kind: 'gap', ...note, ...UNTIED, session: session?.label ?? null, text });
  }

  /** Names files apart from where the evidence is kept, so that every copy of it gives the same rows. */
  of(source: Row['source'], session?: Session): OnUnreadable {
    const last = session ?? this.scope.sessions.at(-1);
    const note = { source, time: last ? lastOf(last) : 0, error: 'unreadable' };
    return (file, problem) => {
      const count = (this.counts.get(file) ?? 0) + 1;
      this.counts.set(file, count);
      if (count > MAX_PROBLEMS_A_FILE + 1) return;
      const name = session ? relative(session.folder, file) : basename(file);
      this.note(note, `${name}: ${count > MAX_PROBLEMS_A_FILE ? 'more of it cannot be read' : problem}`, session);
    };
  }
}

function noteGap(problems: Problems, gap: Gap, session?: Session): void {
  const { source, reason, count, detail } = gap;
  const times = { time: Date.parse(gap.from), until: gap.to ? Date.parse(gap.to) : undefined };
  const note = { source, ...times, error: reason, count: count === 'unknown' ? undefined : count };
  problems.note(note, `${amountLost(gap)} lost: ${reason}${detail ? ` (${detail})` : ''}`, session);
}

function noteStep(problems: Problems, { at, stepMs }: Account['clockSteps'][number], session?: Session): void {
  const note = { source: 'journal', time: Date.parse(at), error: 'clock-step' } as const;
  problems.note(note, `the wall clock stepped by ${stepMs} ms: times before and after do not compare`, session);
}

function noteSession(problems: Problems, session: Session): void {
  const { end, seal, unreadable: problem } = session;
  const note = (error: string, text: string, time = lastOf(session)): void =>
    problems.note({ source: 'terminal', time, error }, text, session);
  if (session.gapCount > 0 || session.clockStepped) {
    const { gaps, clockSteps } = readAccount(session.folder);
    for (const gap of gaps) noteGap(problems, gap, session);
    for (const step of clockSteps) noteStep(problems, step, session);
  }
  if (problem) note('unreadable', problem);
  else if (!seal) note('unsealed', 'the session was still open when this copy was made');
  else if (end?.reason === 'unrecorded') note('unrecorded', 'this login bypassed the recorder', startOf(session));
  else if (end && !CLEAN_ENDS.includes(end.reason)) note(end.reason, `recording ended early: ${end.reason}`);
}

function noteJournal(problems: Problems, scope: Scope): void {
  const { history, relevance } = scope.journals;
  const { layout: extent, runs } = scope.evidence;
  for (const { span, gap, finding } of history.gaps) {
    if (!(extent === 'session' ? scope.covers(...span) : relevance.ofGap(span, gap))) continue;
    const note = { source: 'journal', time: span.findLast(Number.isFinite) ?? 0, error: 'journal' } as const;
    if (gap) noteGap(problems, gap);
    else problems.note(note, finding.message);
  }
  for (const end of history.ends) if (end?.damage) problems.of('journal')(JOURNAL_FILE, end.damage);
  for (const entry of history.notices) {
    const time = Date.parse(entry.at);
    if (entry.type === 'clock-step' && scope.covers(time)) noteStep(problems, entry);
    if (entry.type !== 'denial' || extent === 'session') continue;
    if (extent !== 'volume' && !runs.some(({ run }) => run === entry.run)) continue;
    const text = `${entry.run}/${entry.session} was refused, for lack of ${entry.missing.join(', ')}`;
    problems.note({ source: 'journal', time, error: 'denied' }, text);
  }
}

/** The losses that sessions and the journal declare. */
export function readGaps(scope: Scope, problems: Problems): void {
  for (const session of scope.sessions) noteSession(problems, session);
  noteJournal(problems, scope);
}
