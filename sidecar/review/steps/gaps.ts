import { firstIndex } from '../../base/sorted.js';
import type { GapEvent } from '../kinds/gap/find.js';
import type { Step } from './step.js';

function insertGap({ gaps }: Step, gap: GapEvent): void {
  let at = firstIndex(gaps, ({ time }) => time >= gap.time);
  for (; gaps[at]?.time === gap.time; at++) {
    const other = gaps[at]!;
    const isSame = other.source === gap.source && other.cause.type === gap.cause.type;
    if (!isSame || (other.session === null) === (gap.session === null)) continue;
    // The journal repeats what the sessions of that time have, and theirs is kept.
    if (gap.session) gaps[at] = gap;
    return;
  }
  gaps.splice(at, 0, gap);
}

/** Gives gaps to the steps that they touch. While gaps come in time order, it passes over the steps only once. */
export class GapPlacer {
  private readonly byStart: Step[];
  private time = -Infinity;
  /** The steps before this one had started by `time`, and those in `open` had not ended. */
  private next = 0;
  private open: Step[] = [];

  /** The steps must not change while it is in use. */
  constructor(steps: Step[]) {
    this.byStart = steps.toSorted((a, b) => a.start - b.start);
  }

  /** Returns the steps that it touches. A gap with no end lasts to `openUntil`. */
  add(gap: GapEvent, openUntil: number): Step[] {
    const touched = this.touchedBy(gap, openUntil);
    for (const step of touched) insertGap(step, gap);
    return touched;
  }

  private touchedBy({ cause, time, until, session }: GapEvent, openUntil: number): Step[] {
    // Nothing says in which part of a session a file is damaged or altered.
    if (cause.type === 'unreadable' || cause.type === 'finding') return session === null ? [] : this.byStart;
    if (cause.type === 'denied') return [];
    const to = until ?? (cause.type === 'recorded' ? Math.max(time, openUntil) : time);
    const steps = this.openAt(time).concat(this.byStart.slice(this.next, this.startedBy(to)));
    return steps.filter(({ start, end, isUnfinished }) => start <= to && (time <= end || (isUnfinished && session)));
  }

  private openAt(time: number): Step[] {
    if (time < this.time) [this.next, this.open] = [0, []];
    const started = this.byStart.slice(this.next, this.startedBy(time));
    this.time = time;
    this.next += started.length;
    return (this.open = this.open.concat(started).filter(({ end, isUnfinished }) => time <= end || isUnfinished));
  }

  private startedBy(time: number): number {
    return firstIndex(this.byStart, ({ start }) => start > time);
  }
}

export function removeGap(gap: GapEvent, steps: Step[]): void {
  for (const { gaps } of steps) if (gaps.includes(gap)) gaps.splice(gaps.indexOf(gap), 1);
}
