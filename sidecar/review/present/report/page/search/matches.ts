// A run's matches: how many, which one the address names, and the way to the next.
import { computed, effect, signal } from '@preact/signals';
import type { RunData } from '../../data/run.js';
import { change, place } from '../place.js';
import { shownSteps, view } from './narrow.js';
import { currentMatch, foldedQuery } from './query.js';
import { Searcher } from './searcher.js';

export type Tally = {
  /** In the steps that are shown, and in the others. */
  total: number;
  hidden: number;
  /** The current match's place among `total`, from 1. */
  ordinal?: number;
  /** The share of the text that has been searched. */
  read: number;
  /** The address names a match that the run does not have. */
  isMissing: boolean;
};

const address = computed(() => place.value.match);
/** Then the reader has asked for a place, and a match does not take them from it. */
const isElsewhere = computed(() => place.value.step !== undefined || place.value.flag !== undefined);

export class Matches {
  private readonly searcher = signal<Searcher | undefined>(undefined);
  /** Counts the moves, since one may end where it began. */
  private readonly moves = signal(0);

  readonly failure = computed(() => this.searcher.value?.failure.value);
  readonly isReady = computed(() => this.searcher.value?.counts.value?.read === 1);

  private readonly answer = computed(() => {
    const answer = this.searcher.value?.counts.value;
    return foldedQuery.value !== '' && answer?.query === foldedQuery.value ? answer : undefined;
  });

  /** `REF.3` is that step's third match, whatever the filters and the other steps are. */
  private readonly named = computed(() => {
    const [, ref, nth] = /^(.+)\.([1-9]\d*)$/.exec(address.value ?? '') ?? [];
    return { step: ref ? this.run.story.steps.findIndex((step) => step.ref === ref) : -1, nth: Number(nth) };
  });

  readonly tally = computed((): Tally | undefined => {
    if (!this.answer.value) return undefined;
    const [{ counts, read }, { step, nth }] = [this.answer.value, this.named.value];
    const exists = nth <= (counts[step] ?? 0);
    let [total, ordinal]: [number, number?] = [0];
    for (const shown of shownSteps(this.run).value) {
      if (shown === step && exists) ordinal = total + nth;
      total += counts[shown]!;
    }
    const hidden = counts.reduce((sum, count) => sum + count, 0) - total;
    return { total, hidden, ordinal, read, isMissing: address.value !== undefined && !exists && read === 1 };
  });

  private readonly isAtMatch = computed(
    () => view.value === 'steps' && !isElsewhere.value && this.tally.value?.ordinal !== undefined,
  );

  constructor(private readonly run: RunData) {}

  /** Gives what stops it. */
  start(): () => void {
    const searcher = (this.searcher.value = new Searcher(this.run));
    const effects = [
      effect(() => searcher.count(foldedQuery.value)),
      effect(() => {
        const isWanted = view.value === 'steps' && !isElsewhere.value && address.value === undefined;
        if (isWanted && this.tally.value?.total) this.goTo(1);
      }),
      effect(() => {
        const [{ step, nth }] = [this.named.value, this.moves.value];
        if (!this.isAtMatch.value) return void (currentMatch.value = undefined);
        return searcher.locate(foldedQuery.value, step, nth, (match) => (currentMatch.value = match));
      }),
    ];
    return () => {
      for (const stop of effects) stop();
      searcher.stop();
      currentMatch.value = undefined;
    };
  }

  /** Past either end, it goes on at the other. */
  move(by: 1 | -1): void {
    const { total = 0, ordinal = by === 1 ? 0 : 1 } = this.tally.peek() ?? {};
    if (total === 0) return;
    this.goTo(((ordinal - 1 + by + total) % total) + 1);
    this.moves.value++;
  }

  private goTo(ordinal: number): void {
    const { counts } = this.answer.peek()!;
    let nth = ordinal;
    for (const step of shownSteps(this.run).peek()) {
      if (nth <= counts[step]!)
        return change({ match: `${this.run.story.steps[step]!.ref}.${nth}`, step: undefined, flag: undefined }, true);
      nth -= counts[step]!;
    }
  }
}
