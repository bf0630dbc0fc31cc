import { basename, dirname } from 'node:path';
import { locate, unownedFiles, type Evidence, type Session } from '../../evidence/locate.js';
import { endOf, startOf } from '../../evidence/session.js';
import { readJournals } from '../model/subject.js';
import { sessionsOf, type Row } from './row.js';

/** The wrapper's first audit events come before its session opens. */
const LOGIN_LEAD_MS = 10_000;

const overlapsOthers = ({ sessions }: Evidence): boolean =>
  sessions.some(({ seal }) => !seal || seal.overlapsOtherRuns);

/** Sessions that were not asked about, but whose connections may explain packets in the pcaps of those that were. */
function neighboursOf(evidence: Evidence, from: number, to: number): Session[] {
  const [run] = evidence.runs;
  if (!run || !(evidence.layout === 'session' || (evidence.layout === 'run' && overlapsOthers(evidence)))) return [];
  const around = evidence.stateDir ?? (run.harvested || evidence.labs.length === 0 ? run.folder : dirname(run.folder));
  const own = new Set(evidence.sessions.map(({ folder }) => folder));
  return locate(around).sessions.filter(
    (session) => !own.has(session.folder) && startOf(session) <= to && endOf(session) >= from,
  );
}

/** What was asked about, and the evidence around it that is needed to tell whose each record is. */
export class Scope {
  readonly sessions: Session[];
  readonly neighbours: Session[];
  readonly unowned: ReturnType<typeof unownedFiles>;
  readonly journals: ReturnType<typeof readJournals>;
  private readonly byLabel: Map<string, Session>;
  private readonly format1 = new Set<string>();
  private readonly bySes = new Map<number, Session[]>();
  private readonly boots: { time: number; bootId: string }[] = [];
  private readonly from: number;
  private readonly to: number;

  constructor(readonly evidence: Evidence) {
    this.sessions = evidence.sessions;
    this.byLabel = new Map(this.sessions.map((session) => [session.label, session]));
    const own = this.sessions.filter(({ opening }) => opening && opening.kind !== 'unrecorded');
    const spanning = own.length > 0 ? own : this.sessions;
    this.from = spanning.reduce((first, session) => Math.min(first, startOf(session)), Infinity);
    this.to = spanning.reduce((last, session) => Math.max(last, endOf(session)), 0);
    this.neighbours = neighboursOf(evidence, this.from, this.to);
    this.unowned = unownedFiles(evidence);
    this.journals = readJournals(evidence);

    for (const entry of this.journals.history.notices) {
      if (entry.type === 'boot') this.boots.push({ time: Date.parse(entry.at), bootId: entry.bootId });
    }
    for (const session of [...this.sessions, ...this.neighbours].sort((a, b) => startOf(a) - startOf(b))) {
      if (session.opening) this.boots.push({ time: startOf(session), bootId: session.opening.bootId });
      if (session.opening?.format !== 2) this.format1.add(session.label);
      if (session.auditSession === null) continue;
      this.bySes.set(session.auditSession, [...(this.bySes.get(session.auditSession) ?? []), session]);
    }
    this.boots.sort((a, b) => a.time - b.time);
    this.boots = this.boots.filter(({ bootId }, index, all) => bootId !== all[index - 1]?.bootId);
  }

  /** The files of `_pcap/`, less those that hold only what the jobs of other runs did. */
  get labCaptures(): string[] {
    const { layout: scope } = this.evidence;
    const runs = new Set(this.sessions.map(({ run }) => run));
    return this.unowned.packets.filter((path) => {
      const run = this.journals.history.segments.get(basename(path))?.run;
      return run === undefined || scope === 'volume' || runs.has(run);
    });
  }

  /** In format 1, a session's pcap holds all of Kali's traffic in its time. */
  holdsOnlyItsOwn(label: string): boolean {
    return !this.format1.has(label);
  }

  find(label: string | null): Session | undefined {
    return label === null ? undefined : this.byLabel.get(label);
  }

  /** The session that had this audit session number. The kernel counts from 1 again at each boot. */
  ownerOf(ses: number | undefined, time: number): Session | undefined {
    const bootId = (this.boots.findLast((boot) => boot.time <= time) ?? this.boots[0])?.bootId;
    const holders = this.bySes.get(ses ?? -1)?.filter(({ opening }) => opening?.bootId === bootId);
    return (
      holders?.findLast((session) => startOf(session) <= time) ??
      holders?.find((session) => startOf(session) <= time + LOGIN_LEAD_MS)
    );
  }

  /** Whether an interval touches the time that was asked about. */
  covers(from: number, to = from): boolean {
    const { layout: scope } = this.evidence;
    return scope === 'volume' || scope === 'runs' || (from <= this.to && to >= this.from);
  }

  /** What belongs to no session is shown for a run while it lasted, and for one session only if it is a gap. */
  includes(row: Row): boolean {
    const labels = sessionsOf(row);
    if (labels.length > 0) return labels.some((label) => this.byLabel.has(label));
    if (row.kind === 'gap') return true;
    return this.evidence.layout !== 'session' && (row.source === 'mcp' || this.covers(row.time, row.until));
  }
}
