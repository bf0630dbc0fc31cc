// Compares MCP-red's log with the steps, while the run goes on.
import { dirname } from 'node:path';
import type { ToolCallEvent } from '../../kinds/tool-call/find.js';
import { own } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Hit } from '../rule.js';
import { Alignment } from './align.js';
import type { Claim, Outcome } from './claim.js';
import type { Comparer } from './compare.js';
import { Hits } from './hits.js';
import { McpCalls } from './mcp-calls.js';
import { isDoubtful, mayBeUnrecorded } from './missing.js';
import { TimedPairs } from './timed.js';

export class LogCheck {
  /** Some of its lines cannot be read. */
  isDamaged = false;
  private readonly calls = new McpCalls();
  private readonly pairs: TimedPairs;
  private readonly hits: Hits;
  private readonly folders = new Set<string>();
  /** What a gap may explain. It is looked at again when the evidence has ended. */
  private readonly doubtful: Outcome[] = [];
  /** Calls with no step, until a later call has one: the recorder may be away. */
  private readonly waiting: (Outcome & { type: 'no-step' })[] = [];

  constructor(private readonly comparer: Comparer) {
    this.pairs = new TimedPairs(comparer);
    this.hits = new Hits(comparer, own("MCP-red's log"));
  }

  see(event: ToolCallEvent): void {
    this.folders.add(dirname(event.at.file));
    const claim = this.calls.ofLog(event);
    if (claim) this.pairs.add(claim);
  }

  *judge(completeUpTo: number): Generator<Hit> {
    const { pairs, waiting, doubtful } = this;
    const outcomes: Outcome[] = [];
    for (const outcome of pairs.advance(completeUpTo)) (outcome.type === 'no-step' ? waiting : outcomes).push(outcome);
    const isFinal = completeUpTo === Infinity;
    while (waiting[0] && (isFinal || waiting[0].interval[1] < pairs.agreedAt)) outcomes.push(waiting.shift()!);
    for (const outcome of isFinal ? [...doubtful.splice(0), ...outcomes, ...this.rest()] : outcomes) {
      if (this.isCertain(outcome)) yield* this.hits.of(outcome);
      else doubtful.push(outcome);
    }
  }

  private rest(): Outcome[] {
    const { comparer, pairs } = this;
    const isLogged = (step: Step): boolean => this.folders.has(comparer.subject.find(step.session)?.mcpSide ?? '');
    const steps = comparer.steps.list.filter((step) => step.delimitedBy !== 'unplaced' && isLogged(step));
    const claims = pairs.unplaced.splice(0).sort((a, b) => a.event.time - b.event.time);
    const free = steps.filter(({ ref }) => !pairs.taken.has(ref));
    for (const { ref } of free) pairs.taken.add(ref);
    // Without the steps that have been paired, order says little, so a call's own time bounds what it is set against.
    return new Alignment(claims, free, comparer, true).outcomes;
  }

  private isCertain(outcome: Outcome): boolean {
    const { subject } = this.comparer;
    if (outcome.type === 'no-step') return this.shouldHaveRun(outcome.claim);
    if (outcome.type !== 'no-claim') return !isDoubtful(subject, outcome.step);
    // MCP-red logs a call when it ends.
    return !this.isDamaged && !outcome.step.isUnfinished && outcome.step.parent?.delimitedBy !== 'one-shot';
  }

  private shouldHaveRun(claim: Claim): boolean {
    const { comparer } = this;
    const { subject } = comparer;
    const { time, until = time, session } = claim.event;
    if (claim.isUncertain || comparer.isInput(claim)) return false;
    // A session that was opened in an earlier run is recorded there.
    if (session === null && !claim.isOneShot && !this.calls.wasOpened(claim.sessionId)) return false;
    if (subject.evidence.layout === 'session' && session === null) return false;
    const isAfterHarvest = subject.evidence.labs.length === 0 && comparer.sessions.lastAt < time;
    return !isAfterHarvest && !mayBeUnrecorded(comparer, claim, [time, until]);
  }
}
