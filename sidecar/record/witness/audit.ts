import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CaptureError } from '../../base/errors.js';
import { isRunning } from '../../linux/host.js';
import { auditStatus, type AuditStatus } from '../../linux/kernel.js';
import { coalesced } from '../sources/coalesced.js';
import { ruleDigests } from '../sources/spool/rule-digests.js';
import { SPOOL, type WitnessStatus } from '../sources/spool/status.js';
import { excludeEventEnds, isOurs, muteRules, removeRules, untilRulesStopChanging } from './auditctl.js';
import { Auditd } from './auditd.js';
import { readKernel, assertOnlyWitness } from './causes.js';
import { changesIn, type Change } from './changes.js';
import { Copier } from './copier.js';
import { causeOf, hostChanged, type Facility, type FacilityContext, type Predecessor } from './facility.js';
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
export class AuditFacility implements Facility<Status> {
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

  constructor(private readonly context: FacilityContext) {
    this.undo = new UndoList(context.settings.spool);
    this.rules = new Rules(this.undo, context.log);
    this.epoch = new Epoch(context.publish);
  }

  /**
   * Starts a paused auditd, to replace that of a witness that is leaving. Call the result repeatedly: it lets the new
   * daemon go on once the old one has gone.
   */
  async prepare(): Promise<() => void> {
    const { pid } = readKernel();
    this.copier = this.createCopier(ownLog(), false);
    this.own = await Auditd.startPaused(ownLog(), this.context.log);
    // The old daemon's socket is sure to be closed only once the process has been reaped.
    return () => void (existsSync(`/proc/${pid}`) || this.own?.release());
  }

  async start(predecessor?: Predecessor<Status>): Promise<void> {
    const kernel = readKernel();
    if (kernel.enabled === LOCKED) {
      const remedy = 'take "-e 2" out of the host\'s rules, and reboot';
      throw new CaptureError('locked', `the audit configuration is locked: ${remedy}`);
    }
    assertOnlyWitness();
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
    // If the predecessor audited only some calls and this witness audits all, a sidecar may not have heard of that gap
    // yet.
    if (isUnbroken && (!status.cause || this.rules.partialCause)) this.epoch.inherit(status.epoch);
    this.poll();
    this.findReaders();
    copier.start();
    await excludeEventEnds(!followsHost);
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
      ...(this.rules.partialCause && { cause: this.rules.partialCause, partial: true }),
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
    await this.own?.killWhenIdle();
    if (!(await this.copier!.stop())) this.epoch.renew();
    this.phase = 'handed-over';
  }

  /** Stops the labs' records before the daemon, so that none reaches the kernel log or a daemon of the host's. */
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
      if (this.failure) await untilRulesStopChanging(HOST_START_MS);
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

  /**
   * Records that the witness's own log loses show as missing serials. A host's log may lack serials anyway, so there
   * the epoch has to change.
   */
  private createCopier(log: string, followsHost: boolean): Copier {
    const { epoch, context } = this;
    const onGap = (): void => (followsHost ? epoch.renew() : context.log.warn('dropped records for lack of memory'));
    const inspect = (records: Buffer): Promise<void> => this.reactTo(changesIn(records));
    const paths = { log, spool: context.settings.spool, notes: memoryFolder('.') };
    return new Copier({ format: AUDIT_LOG, ...paths, epoch, inspect, onGap }, context.log);
  }

  /** The epoch changes after the repair, so that a sidecar's gap lasts until then. */
  private async reactTo(changes: Change[]): Promise<void> {
    const has = (wanted: Change['kind']): boolean => changes.some(({ kind }) => kind === wanted);
    if (has('daemon-refused') && this.own) this.failure ??= hostDaemonStarting();
    // A witness that stops turns auditing off itself.
    if (has('disabled') && this.phase !== 'stopped' && auditStatus().enabled === 0) this.failure ??= hostChanged();
    const isHidden = this.rules.mayHaveHidden(changes);
    if (has('rule')) await this.ensureRules();
    if (isHidden || has('disabled') || has(this.own ? 'daemon-refused' : 'log-resumed')) this.epoch.renew();
  }

  private async repairRules(): Promise<void> {
    if (this.phase !== 'serving' || this.failure) return;
    const { partialCause } = this.rules;
    const isUnbroken = await this.rules.ensure().catch((error) => void (this.failure ??= error));
    if (!isUnbroken || partialCause !== this.rules.partialCause) this.epoch.renew();
    if (isUnbroken === false && this.own) await excludeEventEnds(true);
  }

  private findReaders(): void {
    this.addReaders(otherReaders(this.hostPid));
  }

  /** A reader that has left has still seen records, so the list only grows. */
  private addReaders(found: string[]): void {
    if (found.every((name) => this.readers.includes(name))) return;
    this.readers = [...new Set([...this.readers, ...found])];
    this.context.log.warn({ readers: this.readers }, readersWarning(this.readers));
  }
}
