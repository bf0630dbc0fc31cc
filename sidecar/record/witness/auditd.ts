import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { CaptureError, unlessMissing } from '../../base/errors.js';
import { argumentsOf, auditSockets } from '../../linux/host.js';
import { auditStatus } from '../../linux/kernel.js';
import { lease, type Lease } from '../../linux/lease.js';
import type { Logger } from '../../base/log.js';
import { wholeLinesLength } from '../../formats/lines.js';
import { Service, type Child } from '../supervisor/service.js';
import { memoryFolder } from './memory.js';
import { sizeOf } from './spool.js';

/** Starts the name of the configuration's folder, which shows in auditd's command line. */
const AUDITD_FOLDER = 'aptl-auditd-';
/** auditd's own rotation bounds its log, whatever becomes of the witness. The copier may hold one more file open. */
const MEMORY = { fileMib: 4, files: 12 };
const HUNG_AFTER_CHECKS = 3;
const ABSENCE_LIMIT_MS = 5000;
const QUIET_LIMIT_MS = 50;
const PAUSE_LIMIT_MS = 500;

export const isOfWitness = (pid: number): boolean => argumentsOf(pid).some((word) => word.includes(AUDITD_FOLDER));

function writeConfiguration(logFile: string): string {
  const folder = memoryFolder(`${AUDITD_FOLDER}settings`);
  const settings = {
    log_file: logFile,
    log_format: 'RAW',
    // Each record is still written at once. This only spares the fsync.
    flush: 'NONE',
    max_log_file: MEMORY.fileMib,
    num_logs: MEMORY.files,
    max_log_file_action: 'ROTATE',
    // A boost needs SYS_NICE.
    priority_boost: 0,
    space_left: 2,
    admin_space_left: 1,
    // Any other action suspends logging for good, or halts the host.
    ...Object.fromEntries(
      ['space_left', 'admin_space_left', 'disk_full', 'disk_error'].map((on) => [`${on}_action`, 'IGNORE']),
    ),
    // No plugin, so that nothing is passed on to syslog or a SIEM.
    plugin_dir: memoryFolder('no-plugins'),
  };
  const text = Object.entries(settings).map(([name, value]) => `${name} = ${value}\n`);
  writeFileSync(join(folder, 'auditd.conf'), text.join(''), { mode: 0o600 });
  return folder;
}

/** A daemon that was killed while writing a long record leaves half of it, and the next daemon would append to that. */
function dropCutRecord(logFile: string): void {
  const bytes = unlessMissing(() => readFileSync(logFile));
  if (bytes && wholeLinesLength(bytes) < bytes.length) truncateSync(logFile, wholeLinesLength(bytes));
}

/** The witness's own auditd. */
export class Auditd {
  /** Whether the kernel has been without it since it first registered. */
  wasAbsent = false;
  private readonly service: Service;
  private registeredPid = 0;
  private absentSinceMs?: number;
  private endWith: NodeJS.Signals = 'SIGTERM';
  private lastSize = 0;
  private stuckChecks = 0;

  constructor(
    private readonly logFile: string,
    log: Logger,
    folder = writeConfiguration(logFile),
    private pause?: Lease,
  ) {
    // auditd leaves our process group. One that outlived a killed witness would pass for the host's.
    const command = ['--pdeathsig', 'KILL', 'auditd', '-n', '-s', 'nochange', '-c', folder];
    const start = (): Child => {
      dropCutRecord(logFile);
      return execa('setpriv', command, { stdio: 'ignore', reject: false });
    };
    this.service = new Service({ name: 'auditd', start, terminate: (child) => child.kill(this.endWith) }, log);
  }

  /**
   * Starts an auditd that blocks on opening its configuration until `release`. It can then register within a
   * millisecond or two.
   */
  static async startPaused(logFile: string, log: Logger): Promise<Auditd | undefined> {
    const folder = writeConfiguration(logFile);
    const pause = lease(join(folder, 'auditd.conf'));
    const auditd = pause && new Auditd(logFile, log, folder, pause);
    const deadlineMs = performance.now() + PAUSE_LIMIT_MS;
    while (pause && !pause.isAwaited() && performance.now() < deadlineMs) await sleep(2);
    return auditd;
  }

  release(): void {
    this.pause?.end();
    this.pause = undefined;
  }

  get pid(): number | undefined {
    return this.service.pid;
  }

  /** Takes the pid that the kernel sends to, and says whether that is this daemon. */
  poll(kernelPid: number): boolean {
    if (kernelPid === this.pid) {
      this.wasAbsent ||= this.registeredPid !== 0 && this.registeredPid !== kernelPid;
      [this.registeredPid, this.absentSinceMs] = [kernelPid, undefined];
      return true;
    }
    // The kernel has given up on it, and auditd never registers twice.
    if (this.registeredPid === this.pid) this.service.killHung();
    if (performance.now() - (this.absentSinceMs ??= performance.now()) > ABSENCE_LIMIT_MS)
      throw new CaptureError('no-auditd', "auditd is not running: see the witness's log");
    return false;
  }

  async untilRegistered(): Promise<void> {
    while (!this.poll(auditStatus().pid)) await sleep(2);
  }

  /** Called once a second. Records that wait while the log stands still mean a hang. */
  killIfHung(): void {
    const size = sizeOf(this.logFile);
    this.stuckChecks = size === this.lastSize && this.hasUnreadRecords() ? this.stuckChecks + 1 : 0;
    this.lastSize = size;
    if (this.stuckChecks === HUNG_AFTER_CHECKS) this.service.killHung();
  }

  /**
   * For a hand-over. After SIGTERM auditd discards records for 10 ms, and the record of its exit too. Killed while
   * idle, it loses none.
   */
  async killWhenIdle(): Promise<void> {
    const deadlineMs = performance.now() + QUIET_LIMIT_MS;
    for (let size = -1; performance.now() < deadlineMs; await sleep(2)) {
      const before = size;
      size = sizeOf(this.logFile);
      if (size === before && !this.hasUnreadRecords()) break;
    }
    this.endWith = 'SIGKILL';
    await this.stop();
  }

  async stop(): Promise<void> {
    // auditd ignores SIGTERM until it has registered.
    if (this.pause) this.endWith = 'SIGKILL';
    await this.service.stop();
    this.release();
  }

  private hasUnreadRecords(): boolean {
    return auditSockets('self').some(({ port, unreadBytes }) => port === this.pid && unreadBytes > 0);
  }
}
