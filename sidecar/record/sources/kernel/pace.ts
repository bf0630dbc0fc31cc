import { clock } from '../../../base/clock.js';
import type { Canaries } from './canaries.js';

/** A host's own auditd stores each canary too, so an idle lab sends few. The kernel may drop one like any record. */
const PERIODS_MS = { active: 90, troubled: 490, resent: 500, idle: 5000, shared: 20, least: 2 };
const LATE_MS = { silent: 2000, unsettled: 8000 };
/** A longer time between two looks is this thread's own stall, and says nothing of the spool. */
const LONGEST_LOOK_MS = 150;

/** Says when to send a canary, and when one is late. */
export class Pace {
  /** When a caller last asked for a proof. */
  askedUs = -Infinity;
  private lookedUs = clock.monotonicUs();
  private silentMs = 0;
  private unsettledMs = 0;

  constructor(private readonly canaries: Canaries) {}

  get isLate(): boolean {
    return this.silentMs >= LATE_MS.silent || this.unsettledMs >= LATE_MS.unsettled;
  }

  /** Whether a canary has been on its way for longer than it takes to see one. */
  get isWaiting(): boolean {
    return this.unsettledMs >= PERIODS_MS.resent;
  }

  /** Called after each look at the spool. */
  look(hasRead: boolean, hasSettled: boolean): void {
    const { areAwaited, arrived } = this.canaries;
    const elapsedMs = Math.min((-this.lookedUs + (this.lookedUs = clock.monotonicUs())) / 1000, LONGEST_LOOK_MS);
    this.silentMs = hasRead || !areAwaited ? 0 : this.silentMs + elapsedMs;
    this.unsettledMs = hasSettled || (!areAwaited && arrived.length === 0) ? 0 : this.unsettledMs + elapsedMs;
  }

  isDue(mood: 'awaited' | 'active' | 'troubled' | 'idle'): boolean {
    const [now, { last, areAwaited }] = [clock.monotonicUs(), this.canaries];
    if (!last) return true;
    const ageMs = (now - last.sent.us) / 1000;
    if (mood === 'awaited' && last.sent.us < this.askedUs) return !areAwaited || ageMs >= PERIODS_MS.shared;
    if (areAwaited) return ageMs >= PERIODS_MS.resent;
    if (mood !== 'awaited') return ageMs >= PERIODS_MS[mood];
    // What one canary leaves open is mostly settled a moment later.
    return ageMs >= Math.min(Math.max((now - this.askedUs) / 2000, PERIODS_MS.least), PERIODS_MS.active);
  }
}
