import * as z from 'zod';
import { clock } from '../../../base/clock.js';
import type { WitnessStatus } from '../spool/status.js';
import type { ArrivedCanary, Canaries } from './canaries.js';
import type { LabEvents, Missing } from './events.js';
import type { KernelLoss } from './state.js';

/** How long a process may be put off between drawing a serial and queueing its last record. */
export const PATIENCE_US = 1_000_000;
/** For a witness that does not give the limit: what it sets itself, and the kernel's default. */
const BACKLOGS = { own: 32_768, host: 64 };

/** What the witness last reported, from which a change is a loss. */
export const Seen = z.object({ bootId: z.string(), epoch: z.string(), lost: z.number().optional() });
export type Seen = z.infer<typeof Seen>;

const DETAILS = {
  'host-restarted': 'the host was started again, and the end of its last log may be missing',
  'witness-restarted': 'calls may have gone unaudited meanwhile',
  'kernel-lost': 'the count covers the whole host',
  'host-log-hole': "serials are missing from the host's log: its auditd lost these events, or its rules left them out",
  'spool-overrun': 'the spool was rotated or cut past the reader, and the count covers the whole host',
  'bad-record': 'the spool held lines that are no audit records: see whether its disk was full',
  'no-canary': 'a canary was not audited, so other calls may not have been',
} as const;
type Reason = keyof typeof DETAILS;

export const backlogOf = ({ audit }: WitnessStatus): number =>
  (audit.backlogLimit ?? BACKLOGS[audit.followsHost ? 'host' : 'own']) || Infinity;

/** Decides what each canary proves, and turns all the signs of one loss into one gap. */
export class Proof {
  /** Set when the reader has had to skip part of the spool. The serials say whether anything was in it. */
  skipped = false;
  private queuedBefore = 0;
  private lostUntilUs = -Infinity;

  constructor(
    private readonly bootId: string,
    public seen: Seen | undefined,
    private readonly events: LabEvents,
    private readonly canaries: Canaries,
    private readonly report: (loss: KernelLoss) => void,
  ) {}

  get missingSinceUs(): number {
    return Math.min(this.events.missingSinceUs, this.canaries.missingSinceUs);
  }

  hasNews({ audit }: WitnessStatus): boolean {
    return this.seen?.bootId !== this.bootId || this.seen.epoch !== audit.epoch || this.seen.lost !== audit.lost;
  }

  /** Returns the canaries that are now settled: each call that returned before one was sent is stored, or in a gap. */
  settle(witness: WitnessStatus): ArrivedCanary[] {
    const { arrived } = this.canaries;
    const latest = arrived.at(-1);
    if (!latest) return [];
    this.events.releaseSingles();
    if (this.hasNews(latest.witness)) {
      this.takeNews(latest);
      return this.take(arrived.length);
    }
    // Only a canary that is sent after a loss shows all of its holes.
    if (this.hasNews(witness)) return [];
    // A silent auditd proves nothing, so the wait for a hole counts only up to a canary that has come through.
    this.writeOff(latest.sent.us - PATIENCE_US, witness, 0);
    const { missingSinceUs } = this;
    const settled = arrived.findLastIndex(
      (canary) => canary.arrivedUs < missingSinceUs && this.isCounted(canary, witness),
    );
    if (missingSinceUs === Infinity) this.skipped = false;
    return this.take(settled + 1);
  }

  /**
   * A record that finds the kernel's queue full draws no serial, and only the counter shows its loss. A full queue
   * passes before the canary does, so if fewer records did, the counter cannot have risen. Else it must be read anew.
   */
  private isCounted({ queuedAfter, sent }: ArrivedCanary, witness: WitnessStatus): boolean {
    return queuedAfter - this.queuedBefore < backlogOf(witness) || witness.beatUs > sent.us;
  }

  private take(count: number): ArrivedCanary[] {
    const settled = this.canaries.arrived.splice(0, count);
    this.queuedBefore = settled.at(-1)?.queuedBefore ?? this.queuedBefore;
    return settled;
  }

  private takeNews({ witness }: ArrivedCanary): void {
    const { seen, bootId } = this;
    const { epoch, lost } = witness.audit;
    this.seen = { bootId, epoch, lost };
    if (seen?.bootId === bootId && seen.epoch === epoch) {
      // The host can set the counter back to 0.
      const [before, now] = [seen.lost ?? lost ?? 0, lost ?? 0];
      return this.writeOff(Infinity, witness, now >= before ? now - before : now);
    }
    const missing = this.events.writeOff(Infinity);
    this.canaries.writeOff(Infinity, (this.lostUntilUs = clock.monotonicUs()));
    if (!seen) return;
    const reason = seen.bootId === bootId ? 'witness-restarted' : 'host-restarted';
    const known =
      reason === 'witness-restarted' && missing.count > 0 ? `, and ${missing.count} events are missing` : '';
    this.report({ reason, count: 'unknown', detail: DETAILS[reason] + known });
  }

  private writeOff(untilUs: number, witness: WitnessStatus, counted: number): void {
    const missing = this.events.writeOff(untilUs);
    const count = Math.max(counted, missing.count);
    if (count > 0) this.lose(this.reasonFor(missing, counted, witness), count, counted ? clock.wallMs() : missing.toMs);
    const toMs = this.canaries.writeOff(untilUs, this.lostUntilUs);
    if (toMs !== undefined) this.lose('no-canary', 'unknown', toMs);
  }

  private reasonFor({ garbled }: Missing, counted: number, { audit }: WitnessStatus): Reason {
    if (this.skipped) return 'spool-overrun';
    if (counted > 0) return 'kernel-lost';
    if (garbled) return 'bad-record';
    return audit.followsHost ? 'host-log-hole' : 'kernel-lost';
  }

  private lose(reason: Reason, count: KernelLoss['count'], toMs: number): void {
    this.lostUntilUs = Math.max(this.lostUntilUs, clock.monotonicUs() - (clock.wallMs() - toMs) * 1000);
    this.report({ reason, count, detail: DETAILS[reason], toMs });
  }
}
