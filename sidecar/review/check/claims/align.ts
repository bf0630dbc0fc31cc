// Pairs claims with steps by their commands, their results and their order. It needs no clock.
import { addTo } from '../../../base/groups.js';
import { sha256 } from '../../../evidence/signature.js';
import { firstIndex } from '../../../base/sorted.js';
import { CLOCK_ALLOWANCE_MS } from '../../kinds/tool-call/attribution.js';
import type { Step } from '../../steps/step.js';
import { lengthOf } from '../../steps/text-store.js';
import type { Claim, Outcome } from './claim.js';
import { isLineOf } from './commands.js';
import type { Comparer } from './compare.js';
import { FreeSteps } from './free-steps.js';
import { squeezed, withoutControls } from './lines.js';
import { StepIndex } from './step-index.js';

/** How many steps with its command a claim's result is compared with, besides those whose output is just the same. */
const MAX_TRIED = 8;
/** How much output is compared in vain, in all, before only a claim's likeliest step and those just the same are tried. */
const MAX_TRIED_BYTES = 64 * 1024 * 1024;
/** How many steps, between those of its neighbours, a claim that has none of its own is compared with. */
const MAX_NEARBY = 256;

/** Indexes of steps. Both ends are exclusive. */
type Bounds = [after: number, before: number];

/** The places in `values` of a longest rising run, which need not be adjacent. */
function longestRising(values: (number | undefined)[]): Set<number> {
  const [ends, before] = [[] as number[], new Map<number, number | undefined>()];
  values.forEach((value, place) => {
    if (value === undefined) return;
    const length = firstIndex(ends, (end) => values[end]! >= value);
    before.set(place, ends[length - 1]);
    ends[length] = place;
  });
  const run = new Set<number>();
  for (let place = ends.at(-1); place !== undefined; place = before.get(place)) run.add(place);
  return run;
}

const digestOf = (text: string): string => sha256(squeezed(withoutControls(text)));

export class Alignment {
  /** For each claim, the index of its step. */
  private readonly paired: (number | undefined)[];
  private readonly taken = new Set<number>();
  private readonly free = new FreeSteps((index) => this.taken.has(index));
  private readonly index: StepIndex;
  private readonly candidates: number[][];
  private readonly byOutput = new Map<number[], Map<string, number[]>>();
  /** What to add to a claim's time to get its step's. It takes in time zones. */
  private offset = 0;
  private bytesInVain = 0;
  readonly outcomes: Outcome[] = [];

  constructor(
    private readonly claims: Claim[],
    private readonly steps: Step[],
    private readonly comparer: Comparer,
    /** A claim is said to have run another command only if that started at its time, or later if it was queued. */
    private readonly trustsTimes = false,
  ) {
    this.paired = claims.map(() => undefined);
    this.index = new StepIndex(steps, comparer);
    this.candidates = claims.map((claim) => this.index.candidatesOf(claim));
    this.pairUnique();
    // A call that failed may not have run, so it must not take the step of the call that tried again.
    for (const isUncertain of [false, true])
      for (const mustAgree of [true, false])
        for (const isInOrder of [true, false]) this.pairRepeated(isUncertain, mustAgree, isInOrder);
    this.settle();
  }

  private pair(place: number, index: number): void {
    this.paired[place] = index;
    this.taken.add(index);
  }

  private pairUnique(): void {
    const wanted = new Map<number, number>();
    const counts = new Map<number[], number>();
    for (const list of this.candidates) counts.set(list, (counts.get(list) ?? 0) + 1);
    for (const [list, count] of counts) for (const index of list) wanted.set(index, (wanted.get(index) ?? 0) + count);
    const offsets: number[] = [];
    this.candidates.forEach(([index, other], place) => {
      if (index === undefined || other !== undefined || wanted.get(index) !== 1) return;
      this.pair(place, index);
      const { time } = this.claims[place]!;
      if (time !== undefined) offsets.push(this.steps[index]!.start - time);
    });
    this.offset = offsets.sort((a, b) => a - b)[offsets.length >> 1] ?? 0;
  }

  /** For each claim, the steps of the nearest claims on either side that are paired in order. */
  private bounds(): Bounds[] {
    const inOrder = longestRising(this.paired);
    let [after, before] = [-1, this.steps.length];
    const bounds = this.paired.map((index, place): Bounds => [inOrder.has(place) ? (after = index!) : after, 0]);
    for (let place = bounds.length - 1; place >= 0; place--)
      bounds[place]![1] = inOrder.has(place) ? (before = this.paired[place]!) : before;
    return bounds;
  }

  private pairRepeated(isUncertain: boolean, mustAgree: boolean, isInOrder: boolean): void {
    const bounds = this.bounds();
    let previous = -1;
    this.claims.forEach((claim, place) => {
      if (this.paired[place] === undefined && (claim.isUncertain ?? false) === isUncertain) {
        const within: Bounds = isInOrder ? bounds[place]! : [-1, this.steps.length];
        const near = (list: number[]): number[] => this.freeIn(list, within, this.expected(claim, previous));
        const index = mustAgree ? this.agreeing(place, near) : near(this.candidates[place]!)[0];
        if (index !== undefined) this.pair(place, index);
      }
      previous = this.paired[place] ?? previous;
    });
  }

  private agreeing(place: number, near: (list: number[]) => number[]): number | undefined {
    const agrees = (index: number): boolean => this.comparer.agrees(this.claims[place]!, this.steps[index]!);
    const [first, ...others] = near(this.candidates[place]!);
    if (first === undefined || agrees(first)) return first;
    if (others.length === 0) return undefined;
    const tried = [...near(this.withSameOutput(place)), ...(this.bytesInVain < MAX_TRIED_BYTES ? others : [])];
    const index = tried.find(agrees);
    if (index === undefined) for (const each of tried) this.bytesInVain += lengthOf(this.steps[each]!.output);
    return index;
  }

  /** Where its step should be: at its time, if that falls among the steps, or else after the previous claim's. */
  private expected({ time = NaN }: Claim, previous: number): number {
    const { steps } = this;
    const at = time + this.offset;
    if (!(at >= (steps[0]?.start ?? NaN) && at <= steps.at(-1)!.start)) return previous + 1;
    const next = firstIndex(steps, ({ start }) => start >= at);
    return next > 0 && at - steps[next - 1]!.start < steps[next]!.start - at ? next - 1 : next;
  }

  /** A few free steps of a list: those from `expected` on, and then those before it. */
  private freeIn(list: number[], [after, before]: Bounds, expected: number): number[] {
    const middle = Math.min(Math.max(expected, after + 1), before);
    const { free } = this;
    return [
      ...free.between(list, middle - 1, before, MAX_TRIED / 2),
      ...free.between(list, middle, after, MAX_TRIED / 2),
    ];
  }

  private withSameOutput(place: number): number[] {
    const list = this.candidates[place]!;
    const [output] = this.claims[place]!.outputs();
    if (!output) return [];
    if (!this.byOutput.has(list)) {
      const groups = new Map<string, number[]>();
      for (const index of list) {
        const digest = digestOf(this.comparer.outputOf(this.steps[index]!) ?? '');
        addTo(groups, digest, index);
      }
      this.byOutput.set(list, groups);
    }
    return this.byOutput.get(list)!.get(digestOf(output.text)) ?? [];
  }

  private isInTime({ event: { time, until = time }, isTyped }: Claim, { start }: Step): boolean {
    const at = start - (isTyped ? 0 : this.offset);
    return (
      !this.trustsTimes || (at >= time - CLOCK_ALLOWANCE_MS && (isTyped === true || at <= until + CLOCK_ALLOWANCE_MS))
    );
  }

  private settle(): void {
    const { claims, steps, outcomes, comparer } = this;
    const bounds = this.bounds();
    const nearby = (claim: Claim, [after, before]: Bounds): number[] =>
      this.free.between(this.index.allowedBy(claim), after, before, MAX_NEARBY);
    const unpaired: number[] = [];
    claims.forEach((claim, place) => {
      const index = this.paired[place];
      if (index !== undefined) return void outcomes.push({ type: 'same-command', claim, step: steps[index]! });
      // With no marks, each line of a call is a step of its own.
      const isLine = (step: Step): boolean => ['prompt', 'input'].includes(step.delimitedBy) && isLineOf(claim, step);
      const lines = claim.command.trim().includes('\n')
        ? nearby(claim, bounds[place]!).filter((each) => isLine(steps[each]!))
        : [];
      for (const line of lines) this.taken.add(line);
      if (lines.length === 0) unpaired.push(place);
    });
    for (const place of unpaired) {
      const [claim, [after, before]] = [claims[place]!, bounds[place]!];
      const free = nearby(claim, [after, before]).filter(
        (index) => !isClosing(steps[index]!) && this.isInTime(claim, steps[index]!),
      );
      const expected = this.expected(claim, after);
      const index =
        claim.isUncertain && !claim.isTyped ? undefined : (free.find((each) => each >= expected) ?? free.at(-1));
      const interval: [number, number] = [steps[after]?.start ?? -Infinity, steps[before]?.start ?? Infinity];
      if (index === undefined || comparer.isInput(claim)) {
        // After a key such as Tab, the shell reads another command than was typed.
        if (index !== undefined && /[\0-\t\v-\x1f]/.test(claim.command)) this.taken.add(index);
        outcomes.push({ type: 'no-step', claim, interval });
        continue;
      }
      this.taken.add(index);
      outcomes.push({ type: 'other-command', claim, step: steps[index]! });
    }
    steps.forEach(
      (step, index) => this.taken.has(index) || isClosing(step) || outcomes.push({ type: 'no-claim', step }),
    );
  }
}

/** MCP-red and other clients close a shell by typing this. */
const isClosing = ({ command, delimitedBy }: Step): boolean =>
  delimitedBy !== 'marks' && delimitedBy !== 'one-shot' && /^(?:exit|logout)$/.test(command.trim());
