// Compares a transcript with the steps of a run that has ended. It may tell of other runs or sessions too.
import { basename, dirname } from 'node:path';
import { sessionsAround, type Session } from '../../../evidence/locate.js';
import { isRunId } from '../../../evidence/layout.js';
import { runAt, sessionsOf, subfolders, type Run } from '../../../evidence/runs.js';
import { lastOf, startOf } from '../../../evidence/session.js';
import { CLOCK_ALLOWANCE_MS } from '../../kinds/tool-call/attribution.js';
import { own } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Hit } from '../rule.js';
import { Alignment } from './align.js';
import type { Claim, Outcome } from './claim.js';
import type { Comparer } from './compare.js';
import { Hits } from './hits.js';
import { isDoubtful, mayBeUnrecorded } from './missing.js';
import type { Transcript } from './transcript.js';

/** How far outside a run's time a call may be, and still be taken for that run's. */
const MARGIN_MS = 60_000;

export class TranscriptCheck {
  private readonly otherRuns: Run[];
  private readonly outcomes: Outcome[];
  private readonly end: number;
  private elsewhere: Session[] | undefined;

  constructor(
    private readonly transcript: Transcript,
    private readonly comparer: Comparer,
  ) {
    const { evidence } = comparer.subject;
    const [run] = evidence.runs;
    const folders =
      run && (evidence.stateDir ?? evidence.labs[0]) && evidence.runs.length === 1
        ? subfolders(dirname(run.folder))
        : [];
    this.otherRuns = folders
      .filter((folder) => folder !== run!.folder && isRunId(basename(folder)))
      .map((folder) => runAt(folder, run!.harvested));
    this.end = Math.max(0, comparer.sessions.lastAt);
    const steps = comparer.steps.list.filter(({ delimitedBy }) => delimitedBy !== 'unplaced');
    this.outcomes = new Alignment(transcript.claims, steps, comparer).outcomes;
  }

  /** Runs of one task have many commands in common, so ids decide, or else times, and only then what agrees. */
  get isOfAnotherRun(): boolean {
    const { comparer, outcomes } = this;
    const { claims } = this.transcript;
    if (this.otherRuns.length === 0) return false;
    const ids = new Set(claims.flatMap(({ sessionId }) => (/^exec-\d+-/.test(sessionId ?? '') ? [sessionId] : [])));
    const { sessions } = comparer.subject;
    if (sessions.some(({ session }) => ids.has(session))) return false;
    if (ids.size > 0 && this.sessionsElsewhere().some(({ session }) => ids.has(session))) return true;
    const timed = claims.filter(({ hasZone }) => hasZone);
    if (timed.length > 0 && timed.every((claim) => this.isAtAnotherTime(claim))) return true;
    if (timed.length > 0 && this.countOnlyInRun(timed) * 2 > timed.length) return false;
    const agreeing = outcomes.filter(
      (each) => each.type === 'same-command' && comparer.agrees(each.claim, each.step),
    ).length;
    const steps = outcomes.filter((each) => 'step' in each).length;
    return agreeing * 2 <= Math.min(claims.length, steps);
  }

  *hits(): Generator<Hit> {
    const { comparer, outcomes } = this;
    const hits = new Hits(comparer, own('the transcript'), this.transcript.claims);
    const runOf = ({ session }: Step): string | undefined => comparer.subject.find(session)?.run;
    const told = new Set(outcomes.flatMap((each) => (each.type === 'same-command' ? [runOf(each.step)] : [])));
    const isTold = (step: Step): boolean => comparer.subject.evidence.runs.length < 2 || told.has(runOf(step));
    for (const outcome of outcomes) {
      if (outcome.type === 'no-claim') {
        if (this.needsClaim(outcome.step) && isTold(outcome.step)) yield* hits.of(outcome);
      } else if (outcome.type === 'no-step') {
        const { claim, interval } = outcome;
        const time = claim.hasZone ? claim.event.time : ([...interval, this.end].find(Number.isFinite) ?? 0);
        if (!claim.isUncertain && this.shouldHaveRun(claim, interval))
          yield* hits.of({ ...outcome, claim: { ...claim, event: { ...claim.event, time } } });
      } else if (
        outcome.type === 'other-command' &&
        !this.shouldHaveRun(outcome.claim, [outcome.step.start, outcome.step.start])
      ) {
        if (this.needsClaim(outcome.step)) yield* hits.of({ type: 'no-claim', step: outcome.step });
      } else if (!isDoubtful(comparer.subject, outcome.step)) yield* hits.of(outcome);
    }
  }

  /** How many of these calls were made in its time, and in no other run's. */
  private countOnlyInRun(claims: Claim[]): number {
    const { run } = this.comparer.subject.sessions[0] ?? {};
    const others = new Map<string, [number, number]>();
    for (const session of this.sessionsElsewhere()) {
      const [from, to] = others.get(session.run) ?? [Infinity, 0];
      if (session.run !== run)
        others.set(session.run, [Math.min(from, startOf(session)), Math.max(to, lastOf(session))]);
    }
    const intervals = [...others.values()];
    const isInOther = (time: number): boolean =>
      intervals.some(([from, to]) => time >= from - CLOCK_ALLOWANCE_MS && time <= to);
    return claims.filter((claim) => !this.isAtAnotherTime(claim) && !isInOther(claim.time!)).length;
  }

  private needsClaim({ parent }: Step): boolean {
    return !this.transcript.lacksFiles && parent?.delimitedBy !== 'one-shot';
  }

  private isAtAnotherTime({ time = NaN, hasZone }: Claim): boolean {
    return hasZone === true && (time < this.comparer.subject.from - MARGIN_MS || time > this.end + MARGIN_MS);
  }

  private shouldHaveRun(claim: Claim, interval: [number, number]): boolean {
    const { comparer } = this;
    const { subject } = comparer;
    if (comparer.isInput(claim) || mayBeUnrecorded(comparer, claim, interval)) return false;
    const named = (): Session[] =>
      this.sessionsElsewhere().filter(({ session }) => (claim.sessionId ?? session) === session);
    if (subject.evidence.layout === 'session')
      return comparer.sessions.byId.has(claim.sessionId ?? '') && !comparer.wasSent(claim, named());
    if (this.otherRuns.length === 0) return true;
    if (this.isAtAnotherTime(claim)) return false;
    return interval.every(Number.isFinite) || !comparer.wasSent(claim, named());
  }

  /** The sessions beside those that were asked about. */
  private sessionsElsewhere(): Session[] {
    const { subject } = this.comparer;
    return (this.elsewhere ??= [
      ...sessionsAround(subject.evidence).filter(({ label }) => !subject.find(label)),
      ...this.otherRuns.flatMap(sessionsOf),
    ]);
  }
}
