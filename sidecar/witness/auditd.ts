import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { unlessMissing } from '../errors.js';
import type { Logger } from '../log.js';
import { Service } from '../supervisor/service.js';
import { BOUNDS, sizeOf } from './spool.js';

/** Starts the name of the configuration's folder, which shows in auditd's command line. */
export const AUDITD_FOLDER = 'aptl-auditd-';
const NETLINK_AUDIT = '9';
const HUNG_AFTER_CHECKS = 3;

function writeConfiguration(logFile: string): string {
  const folder = mkdtempSync(join(tmpdir(), AUDITD_FOLDER));
  const settings = {
    log_file: logFile,
    log_format: 'RAW',
    // Each record is still written at once. This only spares the fsync.
    flush: 'NONE',
    max_log_file: BOUNDS.audit.fileBytes / 1024 ** 2,
    num_logs: BOUNDS.audit.files,
    max_log_file_action: 'ROTATE',
    // A boost needs SYS_NICE.
    priority_boost: 0,
    space_left: 2,
    admin_space_left: 1,
    // Any other action suspends logging for good, or halts the host. The sidecar's canary notices a full disk.
    ...Object.fromEntries(
      ['space_left', 'admin_space_left', 'disk_full', 'disk_error'].map((on) => [`${on}_action`, 'IGNORE']),
    ),
    // No plugin, so that nothing is passed on to syslog or a SIEM.
    plugin_dir: mkdtempSync(join(folder, 'plugins-')),
  };
  const text = Object.entries(settings).map(([name, value]) => `${name} = ${value}\n`);
  writeFileSync(join(folder, 'auditd.conf'), text.join(''), { mode: 0o600 });
  return folder;
}

/** Whether the kernel has queued records on the audit socket of this process. */
function hasUnreadRecords(pid: number | undefined): boolean {
  return readFileSync('/proc/net/netlink', 'utf8')
    .split('\n')
    .map((line) => line.split(/ +/))
    .some(([, protocol, port, , unread]) => protocol === NETLINK_AUDIT && Number(port) === pid && Number(unread) > 0);
}

/** The kernel keeps a dead daemon's pid until it next tries to send to it. */
export const isRunning = (pid: number): boolean =>
  pid > 0 && /^State:\s+[^ZX]/m.test(unlessMissing(() => readFileSync(`/proc/${pid}/status`, 'utf8')) ?? '');

/** The witness's own auditd. */
export class Auditd {
  readonly service: Service;
  private lastSize = 0;
  private stuckChecks = 0;

  constructor(
    private readonly logFile: string,
    log: Logger,
  ) {
    const folder = writeConfiguration(logFile);
    // auditd leaves our process group. One that outlived a killed witness would pass for the host's.
    const command = ['--pdeathsig', 'KILL', 'auditd', '-n', '-s', 'nochange', '-c', folder];
    const start = () => execa('setpriv', command, { stdio: 'ignore', reject: false });
    this.service = new Service({ name: 'auditd', start }, log);
  }

  /** Called once a second. Records that wait while the log stands still mean a hang. */
  killIfHung(): void {
    const size = sizeOf(this.logFile);
    this.stuckChecks = size === this.lastSize && hasUnreadRecords(this.service.pid) ? this.stuckChecks + 1 : 0;
    this.lastSize = size;
    if (this.stuckChecks === HUNG_AFTER_CHECKS) this.service.killHung();
  }
}
