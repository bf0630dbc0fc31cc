import { clock, iso } from '../../../base/clock.js';
import type { GapReport } from '../../store/gap-log.js';
import type { Recording } from '../../store/recording.js';
import type { SourceContext } from '../source.js';
import { SourceState, type Cause, type SourceClock, type SourceStatus } from '../state.js';
import { moment } from './canaries.js';
import type { Moment } from './serials.js';

/** How long a cause may last before it counts as an outage. Any other is one at once. */
const DOUBT_LIMITS_MS: Record<string, number | undefined> = {
  'no-witness': 2000,
  'no-auditd': 10_000,
  'no-canary': 10_000,
};

/** A hand-over between witnesses is over in less. Policy would end sessions for it, if health showed it. */
const HAND_OVER_MS = 250;

export type KernelLoss = Pick<GapReport, 'reason' | 'count' | 'detail' | 'fromMs' | 'toMs' | 'isShared'>;

/** Adds doubt to a source's state: records are late, so health is degraded, but all of them may yet come. */
export class KernelState extends SourceState {
  /** All that happened before this is in the evidence or in a gap. */
  proven: Moment;
  private doubted?: { cause: Cause; since: Moment; isShown: boolean };
  /** Only a canary that is sent after this can end a doubt or an outage. */
  private troubleUs = -Infinity;

  constructor(
    source: 'audit' | 'pacct',
    sourceClock: SourceClock,
    private readonly lab: SourceContext,
  ) {
    super(source, sourceClock, lab);
    this.proven = { us: -Infinity, ms: clock.wallMs() };
  }

  get isTroubled(): boolean {
    return !this.ok || this.doubted !== undefined;
  }

  get isLate(): boolean {
    return this.doubted?.isShown ?? false;
  }

  get doubtedForMs(): number {
    return this.doubted ? (clock.monotonicUs() - this.doubted.since.us) / 1000 : 0;
  }

  override get status(): SourceStatus {
    if (!this.doubted?.isShown) return super.status;
    const { cause, since } = this.doubted;
    return { state: 'degraded', reason: cause.reason, cause: cause.detail, since: iso(since.ms) };
  }

  covers(sinceUs: number): boolean {
    return this.proven.us >= Math.max(sinceUs, this.troubleUs);
  }

  /** `limitOf` is the reason that says how long it may last. */
  doubt(cause: Cause, limitOf = cause.reason): void {
    if (!this.ok || this.doubtedForMs >= (DOUBT_LIMITS_MS[limitOf] ?? 0)) return this.fail(cause);
    const earlier = this.doubted;
    this.troubleUs = clock.monotonicUs();
    const isShown = this.isLate || limitOf === 'no-canary' || this.doubtedForMs >= HAND_OVER_MS;
    this.doubted = { cause, since: earlier?.since ?? moment(), isShown };
    if (!isShown || (earlier?.isShown && earlier.cause.reason === cause.reason)) return;
    this.lab.log.warn({ source: this.source, ...cause }, 'source is late');
    this.lab.stateChanged();
  }

  /** A seal cannot wait any longer, so its session must get a gap unless a later canary still comes in time. */
  giveUp(cause: Cause): void {
    if (this.ok) this.doubt(this.doubted?.cause ?? cause, 'no-canary');
  }

  override fail(cause: Cause, isPartial = false): void {
    this.doubted = undefined;
    if (!isPartial) this.troubleUs = clock.monotonicUs();
    super.fail(cause, isPartial);
  }

  /** A canary that was sent then has been settled. With a `shortfall`, only some calls are audited at all. */
  pass(sent: Moment, shortfall?: Cause): void {
    this.proven = sent;
    const isOver = sent.us >= this.troubleUs;
    if (isOver && shortfall) return this.fail(shortfall, true);
    if (isOver || this.ok) this.prove(sent.ms);
    const wasLate = this.isLate;
    if (isOver) this.doubted = undefined;
    if (!isOver || !wasLate) return;
    this.lab.log.info({ source: this.source }, 'source has caught up');
    this.lab.stateChanged();
  }

  /** A loss since the last proof. Returns the sessions that it can have touched. */
  report(loss: KernelLoss): Recording[] {
    const { toMs } = loss;
    const touched = [...this.attached].filter(({ opening }) => Date.parse(opening.openedAt) <= (toMs ?? Infinity));
    this.onLoss?.();
    this.reportToLab(loss);
    for (const recording of touched) this.reportTo(recording, { ...loss, isShared: true });
    return touched;
  }

  reportToLab({ fromMs = this.proven.ms, ...loss }: KernelLoss): void {
    this.lab.volume.unowned.reportGap({ source: this.source, ...loss, fromMs });
  }

  reportTo(recording: Recording, { fromMs = this.proven.ms, ...loss }: KernelLoss): void {
    recording.reportGap({
      source: this.source,
      ...loss,
      fromMs: Math.max(fromMs, Date.parse(recording.opening.openedAt)),
    });
  }

  override detach(recording: Recording): void {
    if (this.doubted && this.attached.has(recording))
      this.reportTo(recording, { ...this.doubted.cause, count: 'unknown' });
    super.detach(recording);
  }
}
