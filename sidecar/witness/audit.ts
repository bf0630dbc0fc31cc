import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { CaptureError, codeOf } from '../errors.js';
import { auditStatus, type AuditStatus } from '../linux/kernel.js';
import { randomHex } from '../linux/process.js';
import type { Logger } from '../log.js';
import type { Settings } from '../settings.js';
import { auditRules, KEYS } from '../sources/audit/rules.js';
import { wholeLines } from '../sources/spool/follower.js';
import { SPOOL, type WitnessStatus } from '../sources/spool/status.js';
import { Auditd, isRunning } from './auditd.js';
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

async function auditctl(lines: string[]): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'aptl-rules-'));
  writeFileSync(join(folder, 'rules'), `${lines.join('\n')}\n`, { mode: 0o600 });
  const { failed, stderr, code } = await execa('auditctl', ['-R', join(folder, 'rules')], { reject: false });
  rmSync(folder, { recursive: true });
  if (failed)
    throw new CaptureError(
      'auditctl-failed',
      `auditctl failed (${code ?? stderr}): the witness needs the auditd package`,
    );
}

/** Only rules with our keys go: `-D` alone would take the host's too. */
const removeRules = (): Promise<unknown> =>
  Promise.all(Object.values(KEYS).map((key) => execa('auditctl', ['-D', '-k', key], { reject: false })));

function readKernel(): AuditStatus {
  try {
    return auditStatus();
  } catch (error) {
    if (codeOf(error) === 'EPERM') {
      throw new CaptureError(
        'no-permission',
        "the kernel refuses audit control: give the witness AUDIT_CONTROL and the host's PID namespace",
      );
    }
    if (codeOf(error) === 'ECONNREFUSED') {
      throw new CaptureError(
        'rootless',
        'audit is out of reach from a user namespace: use a rootful engine without userns-remap',
      );
    }
    throw new CaptureError(
      'no-kernel-audit',
      'this kernel has no audit: use one with CONFIG_AUDITSYSCALL, booted without audit=0',
    );
  }
}

/** Keeps the labs' rules in the kernel, and their records coming into the spool. */
export class AuditDuty implements Duty<WitnessStatus['audit']> {
  private readonly undo: UndoList;
  private own?: Auditd;
  private host?: { pid: number; mirror: Mirror };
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
    this.changed = true;
    await removeRules();
    const spool = join(this.settings.spool, SPOOL.audit);
    if (isRunning(kernel.pid)) return this.followHost(kernel, spool);
    await this.undo.record({ audit: this.undo.changes.audit ?? kernel });
    this.own = new Auditd(spool, this.log);
    await auditctl([...settingLines({ ...BACKLOG, enabled: 1 }), ...auditRules(process.arch)]);
  }

  status(): WitnessStatus['audit'] {
    const { pid, lost } = auditStatus();
    const epoch = `${this.epoch}-${pid}`;
    if (pid !== 0 && pid === (this.host?.pid ?? this.own?.service.pid)) return { epoch, lost };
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
    return (await execa('auditctl', ['-l', '-k', KEYS.exec], { reject: false })).stdout?.includes(KEYS.exec);
  }

  async stop(): Promise<void> {
    if (!this.changed) return;
    await removeRules();
    this.host?.mirror.stop();
    await this.own?.service.stop();
    // A host's auditd that has started since then has made the settings its own.
    if (this.undo.changes.audit && !isRunning(auditStatus().pid)) await auditctl(settingLines(this.undo.changes.audit));
    this.undo.clear();
  }

  private async followHost({ pid, enabled }: AuditStatus, spool: string): Promise<void> {
    const { hostRoot, hostAuditLog } = this.settings;
    const host = join(hostRoot, hostAuditLog);
    if (!existsSync(host)) {
      const remedy = 'set APTL_CAPTURE_HOST_AUDIT_LOG to its log, and mount that in the witness';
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
    await auditctl(auditRules(process.arch));
    this.log.info("following the host's auditd");
  }
}
