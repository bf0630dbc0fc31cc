// Pairs MCP-red's calls with steps by their times, as they come. Each decision is due at a time that the call sets, and
// looks only at steps that had ended by then, so a run gives the same pairs whether it is followed or read at once.
import { firstIndex } from '../../../base/sorted.js';
import { CLOCK_ALLOWANCE_MS } from '../../kinds/tool-call/attribution.js';
import type { Step } from '../../steps/step.js';
import type { Claim, Outcome } from './claim.js';
import { isSameCommand } from './commands.js';
import type { Comparer } from './compare.js';
import { FreeSteps } from './free-steps.js';
import { StepIndex } from './step-index.js';

/** A call that fits no step waits this long, for the parallel calls that may own the steps of its time. */
const SETTLING_MS = 30_000;
/** How long MCP-red may take to write a call's line, by the two clocks. */
const WRITING_MS = 1000;
const MAX_TRIED = 8;

const endOf = ({ event }: Claim): number => event.until ?? event.time;

export class TimedPairs {
  /** The refs of the steps that have been paired. */
  readonly taken = new Set<string>();
  /** What time cannot place: calls that were queued or failed, and those made while the clocks may have differed. */
  readonly unplaced: Claim[] = [];
  /** The end of the latest call that had a step at its own time. */
  agreedAt = -Infinity;
  private readonly due: { at: number; claim: Claim; isLast: boolean }[] = [];
  /** Of the steps so far. It is made only if a call fits no step of its time. */
  private indexed: { index: StepIndex; free: FreeSteps } | undefined;

  constructor(private readonly comparer: Comparer) {}

  add(claim: Claim): void {
    if (claim.isTyped || claim.isUncertain) this.unplaced.push(claim);
    else this.schedule(claim, CLOCK_ALLOWANCE_MS + WRITING_MS, false);
  }

  *advance(completeUpTo: number): Generator<Outcome> {
    this.indexed = undefined;
    while (this.due[0] && this.due[0].at <= completeUpTo) {
      const { claim, isLast } = this.due.shift()!;
      const outcome = isLast ? this.settle(claim) : this.tryToPair(claim);
      if (outcome && 'step' in outcome) this.taken.add(outcome.step.ref);
      if (outcome) yield outcome;
      else if (isLast) this.unplaced.push(claim);
      else this.schedule(claim, SETTLING_MS, true);
    }
  }

  private schedule(claim: Claim, delay: number, isLast: boolean): void {
    const at = endOf(claim) + delay;
    const isLater = (other: TimedPairs['due'][number]): boolean =>
      (other.at - at || other.claim.event.time - claim.event.time || Number(other.claim.event.ref > claim.event.ref)) >
      0;
    this.due.splice(firstIndex(this.due, isLater), 0, { at, claim, isLast });
  }

  /** The free steps that started and ended at the time of the call, the nearest to its start first. */
  private *stepsAt(claim: Claim): Generator<Step> {
    const { list } = this.comparer.steps;
    const { time } = claim.event;
    const [from, to] = [time - CLOCK_ALLOWANCE_MS, endOf(claim) + CLOCK_ALLOWANCE_MS];
    // A step starts after its call does, so one that started before is taken for as far off as the call is long.
    const lead = endOf(claim) - time;
    let next = firstIndex(list, ({ start }) => start >= time);
    for (let previous = next - 1; ;) {
      const [later, earlier] = [list[next]?.start ?? Infinity, list[previous]?.start ?? -Infinity];
      if (later > to && earlier < from) return;
      const step =
        earlier < from || (later <= to && later - time <= time - earlier + lead) ? list[next++]! : list[previous--]!;
      const isItsKind = step.delimitedBy === 'one-shot' || step.delimitedBy === 'marks';
      const isFree = isItsKind && !step.isUnfinished && step.end <= to && !this.taken.has(step.ref);
      if (isFree && this.comparer.mayBeOf(claim, step)) yield step;
    }
  }

  private tryToPair(claim: Claim): Outcome | undefined {
    let tried = 0;
    for (const step of this.stepsAt(claim)) {
      if (!isSameCommand(claim, step)) continue;
      if (this.comparer.agrees(claim, step)) {
        this.agreedAt = endOf(claim);
        return { type: 'same-command', claim, step };
      }
      if (++tried === MAX_TRIED) break;
    }
    return undefined;
  }

  private settle(claim: Claim): Outcome | undefined {
    const [from, to] = [claim.event.time, endOf(claim)];
    if (this.agreedAt < from - SETTLING_MS) return undefined;
    const near = [...this.stepsAt(claim)];
    const same = near.find((step) => isSameCommand(claim, step));
    if (same) return { type: 'same-command', claim, step: same };
    // The clocks may have just moved apart.
    if (this.earliestFreeStart(claim) <= to + SETTLING_MS - CLOCK_ALLOWANCE_MS) return undefined;
    const other = near.find(({ start }) => start >= from && start <= to);
    if (other) return { type: 'other-command', claim, step: other };
    return near.length > 0 ? undefined : { type: 'no-step', claim, interval: [from, to] };
  }

  /** When the earliest free step with its command started. */
  private earliestFreeStart(claim: Claim): number {
    const { list } = this.comparer.steps;
    const { index, free } = (this.indexed ??= {
      index: new StepIndex(list, this.comparer),
      free: new FreeSteps((each) => this.taken.has(list[each]!.ref)),
    });
    const [first] = free.between(index.candidatesOf(claim), -1, list.length, 1);
    return first === undefined ? Infinity : list[first]!.start;
  }
}
