import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CaptureError } from '../errors.js';
import { auditStatus, type AuditStatus } from '../linux/kernel.js';
import { randomHex } from '../linux/process.js';
import type { Logger } from '../log.js';
import type { Settings } from '../settings.js';
import { wholeLines } from '../sources/spool/follower.js';
import { SPOOL, type WitnessStatus } from '../sources/spool/status.js';
import { changeSettings, countRules, loadRules, removeRules, type LoadedRules } from './auditctl.js';
import { Auditd, isRunning } from './auditd.js';
import { readKernel, refuseSecondWitness } from './causes.js';
import type { Duty } from './duty.js';
import { BOUNDS, mirror, type Mirror } from './spool.js';
import { UndoList } from './undo.js';

const LOCKED = 2;
/** A burst fits in the queue. When that is full, a call waits 10 ticks at most, and its record is then counted lost. */
const BACKLOG = { backlogLimit: 32_768, backlogWaitTime: 10 };
const CHECKS_BETWEEN_RULE_CHECKS = 5;

type KernelSettings = Pick<AuditStatus, 'enabled' | 'backlogLimit' | 'backlogWaitTime'>;

const settingLines = ({ enabled, backlogLimit, backlogWaitTime }: KernelSettings): string[] => [
  `-b ${backlogLimit}`,
  `--backlog_wait_time ${backlogWaitTime}`,
  `-e ${enabled}`,
];

/** Keeps the labs' rules in the kernel, and their records coming into the spool. */
export class AuditDuty implements Duty<WitnessStatus['audit']> {
  private readonly undo: UndoList;
  private own?: Auditd;
  private host?: { pid: number; mirror: Mirror };
  private rules?: LoadedRules;
  private epoch = randomHex(8);
  private changed = false;
  private checks = 0;

  constructor(
    private readonly settings: Settings,
    private readonly log: Logger,
  ) {
    this.undo = new UndoList(settings.spool);
  }

  async start(): Promise<void> {
    const kernel = readKernel();
    if (kernel.enabled === LOCKED) {
      throw new CaptureError(
        'locked',
        'the audit configuration is locked: take "-e 2" out of the host\'s rules, and reboot',
      );
    }
    refuseSecondWitness();
    this.changed = true;
    if ((await countRules()) > 0) await removeRules();
    const spool = join(this.settings.spool, SPOOL.audit);
    if (isRunning(kernel.pid)) return this.followHost(kernel, spool);
    await this.undo.record({ audit: this.undo.changes.audit ?? kernel });
    this.own = new Auditd(spool, this.log);
    await changeSettings(settingLines({ ...BACKLOG, enabled: 1 }), this.log);
    await this.load();
  }

  status(): WitnessStatus['audit'] {
    const { pid, lost } = auditStatus();
    const epoch = `${this.epoch}-${pid}`;
    const cause = this.rules?.shortfall;
    const others = { readers: this.host ? ['auditd'] : [], followsHost: this.host !== undefined };
    if (pid !== 0 && pid === (this.host?.pid ?? this.own?.service.pid))
      return { epoch, lost, ...others, ...(cause && { cause, partial: true }) };
    return { epoch, lost, cause: { reason: 'no-auditd', detail: "auditd is not running: see the witness's log" } };
  }

  async check(): Promise<boolean> {
    this.own?.killIfHung();
    this.host?.mirror.copy();
    const { pid, enabled } = auditStatus();
    if (enabled === 0 || (this.host ? pid !== this.host.pid : isRunning(pid) && pid !== this.own?.service.pid))
      return false;
    // A host's own tools replace all rules when they reload theirs.
    if (++this.checks % CHECKS_BETWEEN_RULE_CHECKS !== 0) return true;
    return (await countRules()) >= this.rules!.count;
  }

  async stop(): Promise<void> {
    if (!this.changed) return;
    await removeRules();
    this.host?.mirror.stop();
    await this.own?.service.stop();
    // A host's auditd that has started since then has made the settings its own.
    if (this.undo.changes.audit && !isRunning(auditStatus().pid))
      await changeSettings(settingLines(this.undo.changes.audit), this.log);
    this.undo.clear();
  }

  private async load(): Promise<void> {
    this.rules = await loadRules(this.log);
    if (this.rules.shortfall) this.log.warn(this.rules.shortfall, 'recording only some calls');
  }

  private async followHost({ pid, enabled }: AuditStatus, spool: string): Promise<void> {
    const { hostRoot, hostAuditLog } = this.settings;
    const host = join(hostRoot, hostAuditLog);
    if (!existsSync(host)) {
      const remedy = 'set APTL_CAPTURE_HOST_AUDIT_LOG to its log, and mount that in the witness (APTL_MOUNTS=host)';
      throw new CaptureError(
        'host-log-missing',
        `the host runs an audit daemon, and there is no ${hostAuditLog}: ${remedy}`,
      );
    }
    if (enabled === 0)
      throw new CaptureError('host-disabled', "the host's auditd has auditing off: run `auditctl -e 1`");
    this.host = {
      pid,
      mirror: mirror({ host, spool }, BOUNDS.audit, { whole: wholeLines }, () => (this.epoch = randomHex(8))),
    };
    await this.load();
    this.log.info("following the host's auditd");
  }
}
