import { clock, iso } from '../../base/clock.js';
import type { Logger } from '../../base/log.js';
import type { SourceName } from '../../evidence/layout.js';
import type { ClockContext } from '../../evidence/schema.js';
import type { Count, GapReport } from '../store/gap-log.js';
import type { Recording } from '../store/recording.js';
import type { Volume } from '../store/volume.js';

export interface Cause {
  /** A stable word, which gaps give as their reason. */
  reason: string;
  /** What is wrong, and the remedy. */
  detail: string;
}

export type SourceClock = Pick<ClockContext, 'domain' | 'clock' | 'resolutionUs'>;

export interface SourceStatus {
  state: 'ok' | 'degraded';
  reason: string | null;
  cause: string | null;
  since: string;
}

export interface StateContext {
  log: Logger;
  volume: Volume;
  /** A source has become degraded or ok, which policy must hear of even if it lasts only a moment. */
  stateChanged(): void;
}

/** The open sessions that a source serves. */
class AttachedSessions extends Set<Recording> {
  onAdd?: (recording: Recording) => void;

  override add(recording: Recording): this {
    if (!this.has(recording)) this.onAdd?.(recording);
    return super.add(recording);
  }
}

/**
 * Whether a source is proven to work. Each interval in which it is not, an outage, becomes a gap of every session that
 * is open in it.
 */
export class SourceState {
  readonly attached = new AttachedSessions();
  /** Called for each gap, and when an outage begins. */
  onGap?: () => void;
  private cause?: Cause = { reason: 'starting', detail: 'no marker has come through yet' };
  private sinceMs = clock.wallMs();
  /** Whether some records still come in this outage. */
  private isPartial = false;
  private provenAtMs?: number;
  /** Whether the journal has the start of an outage, and not its end. */
  private isInOutage = false;
  private hasStopped = false;

  constructor(
    readonly source: SourceName,
    readonly clock: SourceClock,
    private readonly context: StateContext,
  ) {
    context.volume.handedOver.set(source, this.sinceMs);
    this.attached.onAdd = (recording) => this.isInOutage && this.reportToSession(recording, this.outage(null));
  }

  get ok(): boolean {
    return !this.cause;
  }

  /** Whether the source is ok, or has not been tried yet. */
  get presumedOk(): boolean {
    return this.ok || this.cause!.reason === 'starting';
  }

  /** Whether a flush can bring records. A seal does not wait for a source that gives none. */
  get givesRecords(): boolean {
    return this.presumedOk || this.isPartial;
  }

  get status(): SourceStatus {
    const { reason = null, detail: cause = null } = this.cause ?? {};
    return { state: this.ok ? 'ok' : 'degraded', reason, cause, since: iso(this.sinceMs) };
  }

  /** A marker that was sent at `atMs` has come through. */
  prove(atMs: number): void {
    if (this.cause) {
      if (this.isInOutage) this.reportToAll(this.outage());
      this.isInOutage = false;
      [this.cause, this.sinceMs] = [undefined, clock.wallMs()];
      this.context.log.info({ source: this.source }, 'source is ok');
      this.context.stateChanged();
    }
    // The relay's last bytes from before one proof may still be on their way, so only the proof before it is certain.
    this.context.volume.handedOver.set(this.source, Math.min(this.provenAtMs ?? atMs, atMs));
    this.provenAtMs = atMs;
  }

  /**
   * Starts an outage, from the last proof: it may have begun at any time since. With `isPartial`, some records still
   * come.
   */
  fail(cause: Cause, isPartial = false): void {
    this.isPartial = isPartial;
    if (this.ok) this.sinceMs = this.provenAtMs!;
    const known = this.cause?.reason === cause.reason;
    this.cause = cause;
    if (known) return;
    if (this.isInOutage || this.hasStopped) this.onGap?.();
    else this.reportToAll(this.outage(null));
    this.isInOutage = !this.hasStopped;
    this.context.volume.handedOver.delete(this.source);
    this.context.log.warn({ source: this.source, ...cause }, 'source is degraded');
    this.context.stateChanged();
  }

  /** Reports a gap since the last proof, to the lab and to every open session. */
  lose(reason: string, count: Count, detail?: string): void {
    this.reportToAll({ source: this.source, reason, count, detail, fromMs: this.provenAtMs ?? this.sinceMs });
  }

  detach(recording: Recording): void {
    if (this.attached.delete(recording) && this.cause) this.reportToSession(recording, this.outage());
  }

  /** Called as the sidecar stops. An outage in which nothing can have been lost is withdrawn. */
  endOutage(lostNothing = false): void {
    if (lostNothing ? this.isInOutage : this.cause)
      this.reportToAll({ ...this.outage(), ...(lostNothing && { withdrawn: true }) });
    [this.isInOutage, this.hasStopped] = [false, true];
  }

  private outage(toMs?: null): GapReport {
    return { source: this.source, ...this.cause!, count: 'unknown', fromMs: this.sinceMs, toMs, isOutage: true };
  }

  private reportToAll(gap: GapReport): void {
    this.onGap?.();
    this.context.volume.unowned.reportGap(gap);
    for (const recording of this.attached) this.reportToSession(recording, gap);
  }

  private reportToSession(recording: Recording, gap: GapReport): void {
    recording.reportGap({
      ...gap,
      fromMs: Math.max(gap.fromMs!, Date.parse(recording.opening.openedAt)),
      isShared: true,
    });
  }
}
