import { clock } from '../../../base/clock.js';
import { timeOf, type AuditEvent } from '../../../formats/audit/assemble.js';
import { field, numberOf, recordOf } from '../../../formats/audit/fields.js';
import { KEYS } from '../audit/rules.js';
import type { SourceContext } from '../source.js';
import { readWitnessStatus, type WitnessStatus } from '../spool/status.js';
import type { Cause } from '../state.js';
import { Accounting, UNACCOUNTED } from './accounting.js';
import { AuditLog } from './audit-log.js';
import { Canaries } from './canaries.js';
import { Pace } from './pace.js';
import { backlogOf, PATIENCE_US } from './proof.js';
import type { Rivals } from './rivals.js';
import type { KernelLoss, KernelState } from './state.js';
import type { KernelListener } from './view.js';

const TICKS_BETWEEN_SWEEPS = 10;
const LEAST_CROWD = 1000;
const EXIT_KEY = `"${KEYS.exit}"`;

export const NO_CANARY: Cause = {
  reason: 'no-canary',
  detail: 'an audited call did not reach the spool: see the witness\'s log, and remove any "never,task" audit rule',
};
const UNTIED: Cause = {
  reason: 'no-audit',
  detail: 'audit records were lost, so a process may be unknown when it ends',
};

export const withoutAudit = ({ detail }: Cause): Cause => ({
  reason: 'no-audit',
  detail: `accounting cannot be tied to sessions without audit: ${detail}`,
});

/** Reads both of the spool's logs, and proves each complete up to a canary. */
export class SpoolReader {
  readonly log: AuditLog;
  readonly accounting: Accounting;
  readonly pace: Pace;
  witness: WitnessStatus;
  listener?: KernelListener;
  /** As the witness last gave them. */
  otherReaders?: string[];
  private readonly canaries: Canaries;
  private hasHeard = false;
  private ticks = 0;

  constructor(
    private readonly context: SourceContext,
    private readonly states: { audit: KernelState; pacct: KernelState },
    rivals: Rivals,
  ) {
    this.witness = readWitnessStatus(context.settings.spool);
    this.canaries = new Canaries((text) => rivals.mark(text));
    this.pace = new Pace(this.canaries);
    this.accounting = new Accounting(context, states.pacct, {
      ownerOf: (ses) => this.log.router.ownerOf(ses),
      status: () => this.checkWitness().pacct,
      exited: (pid) => this.listener?.exited(pid),
    });
    this.log = new AuditLog(context, states.audit, this.canaries, {
      tie: (pid, ses, atMs) => this.accounting.tie(pid, ses, atMs),
      signalled: (pid, ses, atMs) => this.accounting.tie(pid, ses, atMs, true),
      call: (owner, event) => {
        this.noteExit(event);
        this.listener?.call(owner, event);
      },
      canary: (nonce, pid) => {
        const text = rivals.hear(nonce);
        if (text !== undefined) this.receive(text, pid);
      },
      lost: (loss) => this.lose(loss),
    });
  }

  /** Why the witness audits only some of the calls. */
  get shortfall(): Cause | undefined {
    return this.witness.audit.partial ? this.witness.audit.cause : undefined;
  }

  /** Reads one batch of each log. Returns false when there is nothing more for now. */
  step(isAwaited: boolean): boolean {
    if (isAwaited && this.pace.isDue('awaited')) this.send();
    const hasRead = this.log.pull();
    const hasSettled = this.canaries.arrived.length > 0 && this.settle();
    const hasAccounted = this.accounting.pull();
    this.pace.look(hasRead, hasSettled);
    if (this.pace.isLate && !this.outage) this.doubt(NO_CANARY);
    else if (!hasAccounted && this.accounting.isLate && !this.outage && !this.witness.pacct.cause)
      this.states.pacct.doubt(UNACCOUNTED);
    return hasRead || hasAccounted;
  }

  tick(): void {
    const { audit, pacct } = this.states;
    this.checkWitness();
    const isActive = audit.doubtedForMs > 0 || this.isActive();
    if (this.pace.isDue(isActive ? 'active' : audit.isTroubled || pacct.isTroubled ? 'troubled' : 'idle')) this.send();
    if (!pacct.presumedOk) this.accounting.idle();
    if (++this.ticks % TICKS_BETWEEN_SWEEPS === 0) this.sweep();
  }

  /** Why the witness gives no audit records at all. */
  private get outage(): Cause | undefined {
    return this.witness.audit.partial ? undefined : this.witness.audit.cause;
  }

  private isActive(): boolean {
    const { log, canaries, witness } = this;
    // Canaries that are less than a full queue apart spare a seal the wait for the witness's next report.
    const crowd = log.events.queued - (canaries.last?.queuedBefore ?? 0);
    return (
      log.isActive ||
      canaries.arrived.length > 0 ||
      crowd > Math.max(backlogOf(witness) / 4, LEAST_CROWD) ||
      log.proof.hasNews(witness) ||
      log.proof.missingSinceUs < Infinity ||
      (this.states.pacct.attached.size > 0 && !witness.pacct.cause && this.accounting.hasUnreadExit())
    );
  }

  private checkWitness(): WitnessStatus {
    this.witness = readWitnessStatus(this.context.settings.spool);
    this.log.events.followsHost = this.witness.audit.followsHost ?? this.log.events.followsHost;
    this.otherReaders = this.witness.audit.readers ?? this.otherReaders;
    if (this.outage) this.doubt(this.outage);
    else if (this.witness.pacct.cause) this.states.pacct.doubt(this.witness.pacct.cause);
    return this.witness;
  }

  private doubt(cause: Cause): void {
    this.states.audit.doubt(cause);
    this.states.pacct.doubt(withoutAudit(cause), cause.reason);
  }

  private send(): void {
    this.checkWitness();
    if (this.outage) return;
    this.log.isActive = false;
    this.canaries.send(this.witness, this.log.events.queued);
  }

  private receive(text: string, pid: number): void {
    const { proof, events, now } = this.log;
    // All that follows this boot's first canary is of this boot.
    if (!this.hasHeard && proof.seen?.bootId !== this.context.volume.identity.bootId && proof.seen)
      events.restartSerials();
    this.hasHeard = true;
    this.canaries.receive(text, pid, now, events.queued);
  }

  private settle(): boolean {
    const { audit } = this.states;
    this.checkWitness();
    const settled = this.outage ? [] : this.log.proof.settle(this.witness);
    this.log.write();
    if (settled.length === 0) return false;
    if (!audit.presumedOk && !this.shortfall) for (const open of audit.attached) this.accounting.untie(open, UNTIED);
    audit.pass(settled.at(-1)!.sent, this.shortfall);
    this.log.save();
    this.accounting.follow(settled, this.witness.pacct);
    return true;
  }

  private lose(loss: KernelLoss): void {
    const { audit, pacct } = this.states;
    // An outage's own gap already says that calls went unaudited in it.
    const toMs = loss.count === 'unknown' && !audit.presumedOk ? Date.parse(audit.status.since) : loss.toMs;
    if (toMs !== loss.toMs && toMs! <= audit.proven.ms) return;
    for (const touched of audit.report({ ...loss, toMs })) this.accounting.untie(touched, UNTIED, audit.proven.ms);
    // A login that no session holds, or a job, has lost its processes too.
    pacct.reportToLab({ ...UNTIED, count: 'unknown', fromMs: audit.proven.ms, toMs });
  }

  private noteExit(event: AuditEvent): void {
    if (field(recordOf(event, 'SYSCALL')!, 'key') !== EXIT_KEY) return;
    const [pid, ses, atMs] = [numberOf(event, 'pid'), numberOf(event, 'ses'), timeOf(event)];
    this.accounting.expectExit({ pid, ses, atMs, noticedUs: this.log.now.us });
  }

  /** A login that waits for its marker is given up only while nothing is late, or nothing more can come. */
  private sweep(): void {
    const { log } = this;
    const { audit } = this.states;
    const isDown = !audit.givesRecords;
    if (isDown) log.events.release(clock.monotonicUs() - PATIENCE_US);
    if (isDown || (!this.pace.isWaiting && audit.doubtedForMs === 0)) {
      log.claims.sweep(audit.proven.us);
      log.router.sweep();
      log.write();
    }
    log.sync();
  }
}
