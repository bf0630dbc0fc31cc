import { clock } from '../../../base/clock.js';
import type { Markers } from './markers.js';

/**
 * The time between markers. A host's own auditd stores them too, so an idle lab sends few. `resend` is for one that the
 * kernel may have dropped, and `awaited` for one that is on its way but was sent before a caller asked.
 */
const PERIODS_MS = { active: 90, faulty: 490, resend: 500, idle: 5000, awaited: 20, least: 2 };
/** How long a marker may take while nothing is read at all, and while records come but it is not settled. */
const LATE_MS = { silent: 2000, unsettled: 8000 };
/** A longer time between two reads is this thread's own stall, and does not count against the spool. */
const MAX_READ_INTERVAL_MS = 150;

/** Says when to send a marker, and when one is late. */
export class MarkerSchedule {
  /** When a caller last asked for a proof. */
  askedUs = -Infinity;
  private readUs = clock.monotonicUs();
  private silentMs = 0;
  private unsettledMs = 0;

  constructor(private readonly markers: Markers) {}

  get isLate(): boolean {
    return this.silentMs >= LATE_MS.silent || this.unsettledMs >= LATE_MS.unsettled;
  }

  /** Whether a marker has been on its way for longer than is normal. */
  get isWaiting(): boolean {
    return this.unsettledMs >= PERIODS_MS.resend;
  }

  /** Called after each read of the spool. */
  noteRead(hasRead: boolean, hasSettled: boolean): void {
    const { areAwaited, arrived } = this.markers;
    const nowUs = clock.monotonicUs();
    const elapsedMs = Math.min((nowUs - this.readUs) / 1000, MAX_READ_INTERVAL_MS);
    this.readUs = nowUs;
    this.silentMs = hasRead || !areAwaited ? 0 : this.silentMs + elapsedMs;
    this.unsettledMs = hasSettled || (!areAwaited && arrived.length === 0) ? 0 : this.unsettledMs + elapsedMs;
  }

  isDue(situation: 'awaited' | 'active' | 'faulty' | 'idle'): boolean {
    const [now, { last, areAwaited }] = [clock.monotonicUs(), this.markers];
    if (!last) return true;
    const ageMs = (now - last.sent.us) / 1000;
    if (situation === 'awaited' && last.sent.us < this.askedUs) return !areAwaited || ageMs >= PERIODS_MS.awaited;
    if (areAwaited) return ageMs >= PERIODS_MS.resend;
    if (situation !== 'awaited') return ageMs >= PERIODS_MS[situation];
    // What was missing at one marker has usually come a moment later, so the first retries are quick.
    return ageMs >= Math.min(Math.max((now - this.askedUs) / 2000, PERIODS_MS.least), PERIODS_MS.active);
  }
}
