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
class Attached extends Set<Recording> {
  onAdd?: (recording: Recording) => void;

  override add(recording: Recording): this {
    if (!this.has(recording)) this.onAdd?.(recording);
    return super.add(recording);
  }
}

/** Whether a source is proven to work. Each stretch in which it is not becomes a gap, for every session it touches. */
export class SourceState {
  readonly attached = new Attached();
  /** Called for each loss, and when an outage begins. */
  onLoss?: () => void;
  private cause?: Cause = { reason: 'starting', detail: 'no canary has come through yet' };
  private sinceMs = clock.wallMs();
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
    this.attached.onAdd = (recording) => this.isInOutage && this.tell(recording, this.outage(null));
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

  /** A canary that was sent at `atMs` has come through. */
  prove(atMs: number): void {
    if (this.cause) {
      if (this.isInOutage) this.tellAll(this.outage());
      this.isInOutage = false;
      [this.cause, this.sinceMs] = [undefined, clock.wallMs()];
      this.context.log.info({ source: this.source }, 'source is ok');
      this.context.stateChanged();
    }
    // The relay's last bytes may be on their way during one proof, but not during two.
    this.context.volume.handedOver.set(this.source, Math.min(this.provenAtMs ?? atMs, atMs));
    this.provenAtMs = atMs;
  }

  /** The outage counts from the last proof: nothing says when in between it began. A partial one still gives some records. */
  fail(cause: Cause, isPartial = false): void {
    this.isPartial = isPartial;
    if (this.ok) this.sinceMs = this.provenAtMs!;
    const known = this.cause?.reason === cause.reason;
    this.cause = cause;
    if (known) return;
    if (this.isInOutage || this.hasStopped) this.onLoss?.();
    else this.tellAll(this.outage(null));
    this.isInOutage = !this.hasStopped;
    this.context.volume.handedOver.delete(this.source);
    this.context.log.warn({ source: this.source, ...cause }, 'source is degraded');
    this.context.stateChanged();
  }

  /** A loss since the last proof that any open session may have suffered. */
  lose(reason: string, count: Count, detail?: string, fromMs = this.provenAtMs ?? this.sinceMs): void {
    this.tellAll({ source: this.source, reason, count, detail, fromMs });
  }

  /** Recording stopped for a moment, unnoticed. A known outage already covers that. */
  interrupted(reason: string): void {
    if (this.presumedOk) this.lose(reason, 'unknown');
  }

  detach(recording: Recording): void {
    if (this.attached.delete(recording) && this.cause) this.tell(recording, this.outage());
  }

  /** As the sidecar stops. An outage in which nothing can have been lost is withdrawn. */
  endOutage(lostNothing = false): void {
    if (lostNothing ? this.isInOutage : this.cause)
      this.tellAll({ ...this.outage(), ...(lostNothing && { withdrawn: true }) });
    [this.isInOutage, this.hasStopped] = [false, true];
  }

  private outage(toMs?: null): GapReport {
    return { source: this.source, ...this.cause!, count: 'unknown', fromMs: this.sinceMs, toMs, isOutage: true };
  }

  private tellAll(loss: GapReport): void {
    this.onLoss?.();
    this.context.volume.unowned.reportGap(loss);
    for (const recording of this.attached) this.tell(recording, loss);
  }

  private tell(recording: Recording, loss: GapReport): void {
    recording.reportGap({
      ...loss,
      fromMs: Math.max(loss.fromMs!, Date.parse(recording.opening.openedAt)),
      isShared: true,
    });
  }
}
