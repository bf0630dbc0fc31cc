import { clock, iso } from '../../../base/clock.js';
import type { GapReport } from '../../store/gap-log.js';
import type { Recording } from '../../store/recording.js';
import type { SourceContext } from '../source.js';
import { SourceState, type Cause, type SourceClock, type SourceStatus } from '../state.js';
import { moment } from './markers.js';
import type { Moment } from './serials.js';

/**
 * How long records may be delayed for each reason before that counts as an outage. Any other reason is an outage at
 * once.
 */
const DELAY_LIMITS_MS: Record<string, number | undefined> = {
  'no-witness': 2000,
  'no-auditd': 10_000,
  'no-canary': 10_000,
};

/**
 * A hand-over between witnesses takes less than this. Health does not show so short a delay, since policy would end
 * sessions for it.
 */
const HAND_OVER_MS = 250;

export type KernelGap = Pick<GapReport, 'reason' | 'count' | 'detail' | 'fromMs' | 'toMs' | 'isShared'>;

/**
 * A source's state with a third value between ok and an outage: delayed. Health is then degraded, but no gap is written
 * if all the records come in the end.
 */
export class KernelState extends SourceState {
  /** All that happened before this is in the evidence or in a gap. */
  proven: Moment;
  /** `isShown` says whether health shows the delay. */
  private delay?: { cause: Cause; since: Moment; isShown: boolean };
  /** When a fault was last noticed. Only a marker that is sent after it can end a delay or an outage. */
  private lastFaultUs = -Infinity;

  constructor(
    source: 'audit' | 'pacct',
    sourceClock: SourceClock,
    private readonly lab: SourceContext,
  ) {
    super(source, sourceClock, lab);
    this.proven = { us: -Infinity, ms: clock.wallMs() };
  }

  get hasFault(): boolean {
    return !this.ok || this.delay !== undefined;
  }

  get isLate(): boolean {
    return this.delay?.isShown ?? false;
  }

  get delayedForMs(): number {
    return this.delay ? (clock.monotonicUs() - this.delay.since.us) / 1000 : 0;
  }

  override get status(): SourceStatus {
    if (!this.delay?.isShown) return super.status;
    const { cause, since } = this.delay;
    return { state: 'degraded', reason: cause.reason, cause: cause.detail, since: iso(since.ms) };
  }

  /** Whether a marker that was sent after this time, and after the last fault, has been settled. */
  covers(sinceUs: number): boolean {
    return this.proven.us >= Math.max(sinceUs, this.lastFaultUs);
  }

  /** Starts or continues a delay. It becomes an outage once it has lasted longer than the limit for `limitOf`. */
  noteDelay(cause: Cause, limitOf = cause.reason): void {
    if (!this.ok || this.delayedForMs >= (DELAY_LIMITS_MS[limitOf] ?? 0)) return this.fail(cause);
    const earlier = this.delay;
    this.lastFaultUs = clock.monotonicUs();
    const isShown = this.isLate || limitOf === 'no-canary' || this.delayedForMs >= HAND_OVER_MS;
    this.delay = { cause, since: earlier?.since ?? moment(), isShown };
    if (!isShown || (earlier?.isShown && earlier.cause.reason === cause.reason)) return;
    this.lab.log.warn({ source: this.source, ...cause }, 'source is late');
    this.lab.stateChanged();
  }

  /** A seal cannot wait any longer, so its session must get a gap unless a later marker still comes in time. */
  stopWaiting(cause: Cause): void {
    if (this.ok) this.noteDelay(this.delay?.cause ?? cause, 'no-canary');
  }

  override fail(cause: Cause, isPartial = false): void {
    this.delay = undefined;
    if (!isPartial) this.lastFaultUs = clock.monotonicUs();
    super.fail(cause, isPartial);
  }

  /**
   * Called when the marker that was sent then has been settled. With `partialCause`, only some calls are audited at all.
   */
  markerSettled(sent: Moment, partialCause?: Cause): void {
    this.proven = sent;
    const isOver = sent.us >= this.lastFaultUs;
    if (isOver && partialCause) return this.fail(partialCause, true);
    if (isOver || this.ok) this.prove(sent.ms);
    const wasLate = this.isLate;
    if (isOver) this.delay = undefined;
    if (!isOver || !wasLate) return;
    this.lab.log.info({ source: this.source }, 'source has caught up');
    this.lab.stateChanged();
  }

  /**
   * Reports a gap since the last proof, to the lab and to the sessions that were open in it. Returns those sessions.
   */
  report(gap: KernelGap): Recording[] {
    const { toMs } = gap;
    const affected = [...this.attached].filter(({ opening }) => Date.parse(opening.openedAt) <= (toMs ?? Infinity));
    this.onGap?.();
    this.reportToLab(gap);
    for (const recording of affected) this.reportTo(recording, { ...gap, isShared: true });
    return affected;
  }

  reportToLab({ fromMs = this.proven.ms, ...gap }: KernelGap): void {
    this.lab.volume.unowned.reportGap({ source: this.source, ...gap, fromMs });
  }

  reportTo(recording: Recording, { fromMs = this.proven.ms, ...gap }: KernelGap): void {
    recording.reportGap({
      source: this.source,
      ...gap,
      fromMs: Math.max(fromMs, Date.parse(recording.opening.openedAt)),
    });
  }

  override detach(recording: Recording): void {
    if (this.delay && this.attached.has(recording)) this.reportTo(recording, { ...this.delay.cause, count: 'unknown' });
    super.detach(recording);
  }
}
