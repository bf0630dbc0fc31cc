import { clock } from '../../../base/clock.js';
import { timeOf, type AuditEvent } from '../../../formats/audit/assemble.js';
import { actorOf } from '../audit/actor.js';
import { KEYS } from '../audit/rules.js';
import type { SourceContext } from '../source.js';
import { readWitnessStatus, type WitnessStatus } from '../spool/status.js';
import type { Cause } from '../state.js';
import { Accounting, UNACCOUNTED } from './accounting.js';
import { AuditLog } from './audit-log.js';
import { Markers } from './markers.js';
import { MarkerSchedule } from './marker-schedule.js';
import { backlogOf, RECORD_WAIT_US } from './proof.js';
import type { UidConflicts } from './uid-conflicts.js';
import type { KernelGap, KernelState } from './state.js';
import type { KernelListener } from './view.js';

const TICKS_BETWEEN_SWEEPS = 10;
/** Fewer of the host's records than this never make an early marker worth while. */
const MIN_HOST_RECORDS = 1000;

export const NO_MARKER: Cause = {
  reason: 'no-canary',
  detail: 'an audited call did not reach the spool: see the witness\'s log, and remove any "never,task" audit rule',
};
const AUDIT_GAP: Cause = {
  reason: 'no-audit',
  detail: 'audit records were lost, so a process may be unknown when it ends',
};

export const withoutAudit = ({ detail }: Cause): Cause => ({
  reason: 'no-audit',
  detail: `accounting cannot be tied to sessions without audit: ${detail}`,
});

/** Reads both of the spool's logs, and proves each complete up to a marker. */
export class SpoolReader {
  readonly log: AuditLog;
  readonly accounting: Accounting;
  readonly schedule: MarkerSchedule;
  witness: WitnessStatus;
  listener?: KernelListener;
  /** Who else on the host gets the audit records, as the witness last reported. */
  otherReaders?: string[];
  private readonly markers: Markers;
  private hasReceivedMarker = false;
  private ticks = 0;

  constructor(
    private readonly context: SourceContext,
    private readonly states: { audit: KernelState; pacct: KernelState },
    conflicts: UidConflicts,
  ) {
    this.witness = readWitnessStatus(context.settings.spool);
    this.markers = new Markers((text) => conflicts.mark(text));
    this.schedule = new MarkerSchedule(this.markers);
    this.accounting = new Accounting(context, states.pacct, {
      ownerOf: (ses) => this.log.router.ownerOf(ses),
      status: () => this.checkWitness().pacct,
      exited: (pid) => this.listener?.exited(pid),
    });
    this.log = new AuditLog(context, states.audit, this.markers, {
      sawProcess: (pid, ses, atMs) => this.accounting.addProcess(pid, ses, atMs),
      sawSignalled: (pid, ses, atMs) => this.accounting.addProcess(pid, ses, atMs, true),
      call: (owner, event) => {
        this.noteExit(event);
        this.listener?.call(owner, event);
      },
      marker: (nonce, pid) => {
        const text = conflicts.receive(nonce);
        if (text !== undefined) this.receive(text, pid);
      },
      gap: (gap) => this.reportGap(gap),
    });
  }

  /** Why the witness audits only some of the calls. */
  get partialCause(): Cause | undefined {
    return this.witness.audit.partial ? this.witness.audit.cause : undefined;
  }

  /** Reads one batch of each log. Returns false when there is nothing more for now. */
  step(isAwaited: boolean): boolean {
    if (isAwaited && this.schedule.isDue('awaited')) this.send();
    const hasRead = this.log.pull();
    const hasSettled = this.markers.arrived.length > 0 && this.settle();
    const hasAccounted = this.accounting.pull();
    this.schedule.noteRead(hasRead, hasSettled);
    if (this.schedule.isLate && !this.outage) this.noteDelay(NO_MARKER);
    else if (!hasAccounted && this.accounting.isLate && !this.outage && !this.witness.pacct.cause)
      this.states.pacct.noteDelay(UNACCOUNTED);
    return hasRead || hasAccounted;
  }

  tick(): void {
    const { audit, pacct } = this.states;
    this.checkWitness();
    const isActive = audit.delayedForMs > 0 || this.isActive();
    if (this.schedule.isDue(isActive ? 'active' : audit.hasFault || pacct.hasFault ? 'faulty' : 'idle')) this.send();
    if (!pacct.presumedOk) this.accounting.tickInOutage();
    if (++this.ticks % TICKS_BETWEEN_SWEEPS === 0) this.sweep();
  }

  /** Why the witness gives no audit records at all. */
  private get outage(): Cause | undefined {
    return this.witness.audit.partial ? undefined : this.witness.audit.cause;
  }

  private isActive(): boolean {
    const { log, markers, witness } = this;
    // If less than a full queue passes between two markers, a seal need not wait for the witness's next report.
    const recordsSinceMarker = log.events.queued - (markers.last?.queuedBefore ?? 0);
    return (
      log.isActive ||
      markers.arrived.length > 0 ||
      recordsSinceMarker > Math.max(backlogOf(witness) / 4, MIN_HOST_RECORDS) ||
      log.proof.hasWitnessChanged(witness) ||
      log.proof.missingSinceUs < Infinity ||
      (this.states.pacct.attached.size > 0 && !witness.pacct.cause && this.accounting.hasUnreadExit())
    );
  }

  private checkWitness(): WitnessStatus {
    this.witness = readWitnessStatus(this.context.settings.spool);
    this.log.events.followsHost = this.witness.audit.followsHost ?? this.log.events.followsHost;
    this.otherReaders = this.witness.audit.readers ?? this.otherReaders;
    if (this.outage) this.noteDelay(this.outage);
    else if (this.witness.pacct.cause) this.states.pacct.noteDelay(this.witness.pacct.cause);
    return this.witness;
  }

  private noteDelay(cause: Cause): void {
    this.states.audit.noteDelay(cause);
    this.states.pacct.noteDelay(withoutAudit(cause), cause.reason);
  }

  private send(): void {
    this.checkWitness();
    if (this.outage) return;
    this.log.isActive = false;
    this.markers.send(this.witness, this.log.events.queued);
  }

  private receive(text: string, pid: number): void {
    const { proof, events, now } = this.log;
    // All that follows this boot's first marker is of this boot.
    if (!this.hasReceivedMarker && proof.seen?.bootId !== this.context.volume.identity.bootId && proof.seen)
      events.restartSerials();
    this.hasReceivedMarker = true;
    this.markers.receive(text, pid, now, events.queued);
  }

  private settle(): boolean {
    const { audit } = this.states;
    this.checkWitness();
    const settled = this.outage ? [] : this.log.proof.settle(this.witness);
    this.log.write();
    if (settled.length === 0) return false;
    if (!audit.presumedOk && !this.partialCause)
      for (const open of audit.attached) this.accounting.reportUnknownProcesses(open, AUDIT_GAP);
    audit.markerSettled(settled.at(-1)!.sent, this.partialCause);
    this.log.save();
    this.accounting.expectMarkers(settled, this.witness.pacct);
    return true;
  }

  private reportGap(gap: KernelGap): void {
    const { audit, pacct } = this.states;
    // An outage's own gap already says that calls went unaudited in it.
    const toMs = gap.count === 'unknown' && !audit.presumedOk ? Date.parse(audit.status.since) : gap.toMs;
    if (toMs !== gap.toMs && toMs! <= audit.proven.ms) return;
    for (const affected of audit.report({ ...gap, toMs }))
      this.accounting.reportUnknownProcesses(affected, AUDIT_GAP, audit.proven.ms);
    // Processes of unrecorded logins and of jobs may be unknown too.
    pacct.reportToLab({ ...AUDIT_GAP, count: 'unknown', fromMs: audit.proven.ms, toMs });
  }

  private noteExit(event: AuditEvent): void {
    const { pid, ses, key } = actorOf(event);
    if (key === KEYS.exit) this.accounting.expectExit({ pid, ses, atMs: timeOf(event), noticedUs: this.log.now.us });
  }

  /**
   * Gives up on logins that wait for their wrapper's marker, but only while nothing is late, or nothing more can come.
   */
  private sweep(): void {
    const { log } = this;
    const { audit } = this.states;
    const isDown = !audit.givesRecords;
    if (isDown) log.events.release(clock.monotonicUs() - RECORD_WAIT_US);
    if (isDown || (!this.schedule.isWaiting && audit.delayedForMs === 0)) {
      log.claims.sweep(audit.proven.us);
      log.router.sweep();
      log.write();
    }
    log.sync();
  }
}
