import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CaptureError } from '../../base/errors.js';
import { isRunning } from '../../linux/host.js';
import { auditStatus, type AuditStatus } from '../../linux/kernel.js';
import { coalesced } from '../sources/coalesced.js';
import { ruleDigests } from '../sources/spool/rule-digests.js';
import { SPOOL, type WitnessStatus } from '../sources/spool/status.js';
import { isOurs, muteRules, removeRules, untilRulesRest } from './auditctl.js';
import { Auditd } from './auditd.js';
import { readKernel, refuseSecondWitness } from './causes.js';
import { changesIn, type Change } from './changes.js';
import { Copier } from './copier.js';
import { causeOf, hostChanged, type Duty, type DutyContext, type Predecessor } from './duty.js';
import { Epoch } from './epoch.js';
import { hostDaemonStarting, hostLog } from './host-auditd.js';
import { applySettings, restoreSettings } from './kernel-settings.js';
import { auditMemory, memoryFolder } from './memory.js';
import { KERNEL_LOG, otherReaders, readersWarning } from './readers.js';
import { listUsableRules, Rules } from './rules.js';
import { AUDIT_LOG } from './spool.js';
import { UndoList } from './undo.js';

type Status = WitnessStatus['audit'];

const LOCKED = 2;
const HOST_START_MS = 1500;
const CHECKS_BETWEEN_RULE_CHECKS = 5;

const ownLog = (): string => join(auditMemory(), SPOOL.audit);

/** Keeps the labs' rules in the kernel, and their records coming into the spool. */
export class AuditDuty implements Duty<Status> {
  private readonly undo: UndoList;
  private readonly rules: Rules;
  private readonly epoch: Epoch;
  private readonly ensureRules = coalesced(() => this.repairRules());
  private own?: Auditd;
  private hostPid?: number;
  private copier?: Copier;
  private readers: string[] = [];
  private phase: 'new' | 'serving' | 'handed-over' | 'stopped' = 'new';
  private failure?: unknown;
  private checks = 0;

  constructor(private readonly context: DutyContext) {
    this.undo = new UndoList(context.settings.spool);
    this.rules = new Rules(this.undo, context.log);
    this.epoch = new Epoch(context.publish);
  }

  /** Readies a daemon to replace that of a witness that is leaving. Gives a function to call until that one has gone. */
  async prepare(): Promise<() => void> {
    const { pid } = readKernel();
    this.copier = this.createCopier(ownLog(), false);
    this.own = await Auditd.held(ownLog(), this.context.log);
    // Its socket is sure to be closed only once it has been reaped.
    return () => void (existsSync(`/proc/${pid}`) || this.own?.release());
  }

  async start(predecessor?: Predecessor<Status>): Promise<void> {
    const kernel = readKernel();
    if (kernel.enabled === LOCKED) {
      const remedy = 'take "-e 2" out of the host\'s rules, and reboot';
      throw new CaptureError('locked', `the audit configuration is locked: ${remedy}`);
    }
    refuseSecondWitness();
    await this.undo.read();
    this.phase = 'serving';
    const followsHost = isRunning(kernel.pid) && kernel.pid !== this.own?.pid;
    if (followsHost && this.copier) throw (this.failure = hostChanged());
    const log = followsHost ? hostLog(this.context.settings, kernel) : ownLog();
    const copier = (this.copier ??= this.createCopier(log, followsHost));
    const { status, handedOver } = predecessor ?? {};
    const continues =
      status?.followsHost === followsHost &&
      (handedOver ? !followsHost || copier.continueFrom(status.position) : await copier.resume());
    if (followsHost) this.hostPid = kernel.pid;
    else await this.startDaemon(log, kernel, continues);
    const isUnbroken = (await this.rules.ensure()) && continues && kernel.enabled !== 0;
    // A predecessor's shortfall may have hidden calls that no sidecar has heard of yet.
    if (isUnbroken && (!status.cause || this.rules.shortfall)) this.epoch.inherit(status.epoch);
    this.poll();
    this.findReaders();
    copier.start();
    if (followsHost) this.context.log.info("following the host's auditd");
  }

  status(): Status {
    const { readers, failure } = this;
    const { lost, backlogLimit } = auditStatus();
    const common = { epoch: this.epoch.value, lost, backlogLimit, readers };
    if (failure) return { ...common, cause: causeOf(failure) };
    return {
      ...common,
      followsHost: this.hostPid !== undefined,
      rules: ruleDigests(),
      ...(this.rules.shortfall && { cause: this.rules.shortfall, partial: true }),
      ...(this.phase === 'handed-over' && { position: this.copier!.position }),
    };
  }

  poll(): void {
    const { pid, enabled } = auditStatus();
    const isOtherDaemon = this.own ? !this.own.poll(pid) && isRunning(pid) : pid !== this.hostPid;
    if (enabled === 0 || isOtherDaemon) this.failure ??= hostChanged();
    this.failure ??= this.copier!.failure;
    if (this.own?.wasAbsent) this.addReaders([KERNEL_LOG]);
    if (this.failure) throw this.failure as Error;
  }

  check(): void {
    this.own?.killIfHung();
    this.findReaders();
    // In case the record of a change was lost, or waits behind a spool that has stalled.
    if (++this.checks % CHECKS_BETWEEN_RULE_CHECKS === 0) void this.ensureRules();
  }

  async handOver(): Promise<void> {
    if (this.ensureRules.busy()) await this.ensureRules();
    await this.own?.makeWay();
    if (!(await this.copier!.stop())) this.epoch.renew();
    this.phase = 'handed-over';
  }

  /** The labs' records end before the daemon does, so that none reaches the kernel log or a daemon of the host's. */
  async stop(): Promise<void> {
    if (this.phase === 'new') return void (await Promise.all([this.own?.stop(), this.copier?.stop()]));
    this.phase = 'stopped';
    try {
      // After a change by the host, its daemon may be waiting for our place, and will then load its own rules.
      if (!this.failure) await removeRules();
      else if (this.own) await muteRules();
      const before = this.undo.changes.audit;
      if (before) await restoreSettings(before, this.own?.pid, this.context.log);
    } finally {
      await this.own?.stop();
      if (this.failure) await untilRulesRest(HOST_START_MS);
      if (this.ensureRules.busy()) await this.ensureRules();
      await removeRules();
      await this.copier?.stop();
    }
    await this.undo.clear();
  }

  private async startDaemon(logFile: string, kernel: AuditStatus, isUrgent: boolean): Promise<void> {
    if (isUrgent || (await listUsableRules()).some(isOurs)) this.addReaders([KERNEL_LOG]);
    if (!this.undo.changes.audit) await this.undo.record({ audit: kernel });
    (this.own ??= new Auditd(logFile, this.context.log)).release();
    await this.own.untilRegistered();
    await applySettings(kernel, this.context.log);
  }

  /** What the witness's own log loses shows as a hole in the serials. A host's log may have holes of its own. */
  private createCopier(log: string, followsHost: boolean): Copier {
    const { epoch, context } = this;
    const onLoss = (): void => (followsHost ? epoch.renew() : context.log.warn('dropped records for lack of memory'));
    const inspect = (records: Buffer): Promise<void> => this.answer(changesIn(records));
    const paths = { log, spool: context.settings.spool, notes: memoryFolder('.') };
    return new Copier({ format: AUDIT_LOG, ...paths, epoch, inspect, onLoss }, context.log);
  }

  /** The epoch changes after the repair, so that a sidecar's gap lasts until then. */
  private async answer(changes: Change[]): Promise<void> {
    const has = (wanted: Change['kind']): boolean => changes.some(({ kind }) => kind === wanted);
    if (has('daemon-refused') && this.own) this.failure ??= hostDaemonStarting();
    if (has('disabled') && auditStatus().enabled === 0) this.failure ??= hostChanged();
    const isHidden = this.rules.mayHaveHidden(changes);
    if (has('rule')) await this.ensureRules();
    if (isHidden || has('disabled') || has(this.own ? 'daemon-refused' : 'log-resumed')) this.epoch.renew();
  }

  private async repairRules(): Promise<void> {
    if (this.phase !== 'serving' || this.failure) return;
    const { shortfall } = this.rules;
    const isUnbroken = await this.rules.ensure().catch((error) => void (this.failure ??= error));
    if (!isUnbroken || shortfall !== this.rules.shortfall) this.epoch.renew();
  }

  private findReaders(): void {
    this.addReaders(otherReaders(this.hostPid));
  }

  /** One that has left has still seen records, so the list only grows. */
  private addReaders(found: string[]): void {
    if (found.every((name) => this.readers.includes(name))) return;
    this.readers = [...new Set([...this.readers, ...found])];
    this.context.log.warn({ readers: this.readers }, readersWarning(this.readers));
  }
}
