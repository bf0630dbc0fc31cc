import * as z from 'zod';
import { clock } from '../../../base/clock.js';
import type { WitnessStatus } from '../spool/status.js';
import type { ArrivedMarker, Markers } from './markers.js';
import type { LabEvents, Missing } from './events.js';
import type { KernelGap } from './state.js';

/**
 * How long a missing serial is waited for. A process can lose the CPU between drawing a serial and queueing its last
 * record.
 */
export const RECORD_WAIT_US = 1_000_000;
/**
 * The size of the kernel's queue, for a witness that does not report it: what the witness sets, and the kernel's
 * default.
 */
const BACKLOGS = { own: 32_768, host: 64 };

/** What the witness last reported. Any change in it means a gap. */
export const LastReport = z.object({ bootId: z.string(), epoch: z.string(), lost: z.number().optional() });
export type LastReport = z.infer<typeof LastReport>;

const DETAILS = {
  'host-restarted': 'the host was started again, and the end of its last log may be missing',
  'witness-restarted': 'calls may have gone unaudited meanwhile',
  'kernel-lost': 'the count covers the whole host',
  'host-log-hole': "serials are missing from the host's log: its auditd lost these events, or its rules left them out",
  'spool-overrun': 'the spool was rotated or cut past the reader, and the count covers the whole host',
  'bad-record': 'the spool held lines that are no audit records: see whether its disk was full',
  'no-canary': 'a marker was not audited, so other calls may not have been',
} as const;
type Reason = keyof typeof DETAILS;

export const backlogOf = ({ audit }: WitnessStatus): number =>
  (audit.backlogLimit ?? BACKLOGS[audit.followsHost ? 'host' : 'own']) || Infinity;

/**
 * Decides when a marker proves the log complete. Records that were lost together can show in several ways, and get one
 * gap.
 */
export class Proof {
  /** Set when the reader has had to skip part of the spool. The serials say whether anything was in it. */
  skipped = false;
  private queuedBefore = 0;
  /** The end of the latest gap. A marker that went missing before it needs no other. */
  private gapEndUs = -Infinity;

  constructor(
    private readonly bootId: string,
    public seen: LastReport | undefined,
    private readonly events: LabEvents,
    private readonly markers: Markers,
    private readonly report: (gap: KernelGap) => void,
  ) {}

  get missingSinceUs(): number {
    return Math.min(this.events.missingSinceUs, this.markers.missingSinceUs);
  }

  hasWitnessChanged({ audit }: WitnessStatus): boolean {
    return this.seen?.bootId !== this.bootId || this.seen.epoch !== audit.epoch || this.seen.lost !== audit.lost;
  }

  /** Returns the markers that are now settled: each call that returned before one was sent is stored, or in a gap. */
  settle(witness: WitnessStatus): ArrivedMarker[] {
    const { arrived } = this.markers;
    const latest = arrived.at(-1);
    if (!latest) return [];
    this.events.releaseSingles();
    if (this.hasWitnessChanged(latest.witness)) {
      this.reportWitnessChange(latest);
      return this.take(arrived.length);
    }
    // The witness reports a change. Only a marker that is sent after it shows all the serials that went missing.
    if (this.hasWitnessChanged(witness)) return [];
    // While auditd is stalled nothing can arrive, so the wait for a missing serial counts only up to a marker that has
    // come through.
    this.expire(latest.sent.us - RECORD_WAIT_US, witness, 0);
    const { missingSinceUs } = this;
    const settled = arrived.findLastIndex(
      (marker) => marker.arrivedUs < missingSinceUs && this.isCounterCurrent(marker, witness),
    );
    if (missingSinceUs === Infinity) this.skipped = false;
    return this.take(settled + 1);
  }

  /**
   * Whether the `lost` counter, as last read, is good for this marker. A record that finds the kernel's queue full
   * draws no serial, so only that counter shows it. A full queue passes before the marker does: if fewer records
   * passed, the counter cannot have risen. Else the witness must read it again.
   */
  private isCounterCurrent({ queuedAfter, sent }: ArrivedMarker, witness: WitnessStatus): boolean {
    return queuedAfter - this.queuedBefore < backlogOf(witness) || witness.beatUs > sent.us;
  }

  private take(count: number): ArrivedMarker[] {
    const settled = this.markers.arrived.splice(0, count);
    this.queuedBefore = settled.at(-1)?.queuedBefore ?? this.queuedBefore;
    return settled;
  }

  private reportWitnessChange({ witness }: ArrivedMarker): void {
    const { seen, bootId } = this;
    const { epoch, lost } = witness.audit;
    this.seen = { bootId, epoch, lost };
    if (seen?.bootId === bootId && seen.epoch === epoch) {
      // The host can set the counter back to 0.
      const [before, now] = [seen.lost ?? lost ?? 0, lost ?? 0];
      return this.expire(Infinity, witness, now >= before ? now - before : now);
    }
    const missing = this.events.expire(Infinity);
    this.markers.expire(Infinity, (this.gapEndUs = clock.monotonicUs()));
    if (!seen) return;
    const reason = seen.bootId === bootId ? 'witness-restarted' : 'host-restarted';
    const known =
      reason === 'witness-restarted' && missing.count > 0 ? `, and ${missing.count} events are missing` : '';
    this.report({ reason, count: 'unknown', detail: DETAILS[reason] + known });
  }

  private expire(untilUs: number, witness: WitnessStatus, counted: number): void {
    const missing = this.events.expire(untilUs);
    const count = Math.max(counted, missing.count);
    if (count > 0)
      this.reportGap(this.reasonFor(missing, counted, witness), count, counted ? clock.wallMs() : missing.toMs);
    const toMs = this.markers.expire(untilUs, this.gapEndUs);
    if (toMs !== undefined) this.reportGap('no-canary', 'unknown', toMs);
  }

  private reasonFor({ hasBadRecord }: Missing, counted: number, { audit }: WitnessStatus): Reason {
    if (this.skipped) return 'spool-overrun';
    if (counted > 0) return 'kernel-lost';
    if (hasBadRecord) return 'bad-record';
    return audit.followsHost ? 'host-log-hole' : 'kernel-lost';
  }

  private reportGap(reason: Reason, count: KernelGap['count'], toMs: number): void {
    this.gapEndUs = Math.max(this.gapEndUs, clock.monotonicUs() - (clock.wallMs() - toMs) * 1000);
    this.report({ reason, count, detail: DETAILS[reason], toMs });
  }
}
