import { existsSync, statfsSync } from 'node:fs';
import { release } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { codeOf } from '../../base/errors.js';
import { accountsExits, inFirstNamespace, isRunning, readable } from '../../linux/host.js';
import { auditStatus, type AuditStatus } from '../../linux/kernel.js';
import type { Settings } from '../../options/settings.js';
import { readStatusFile } from '../../record/sources/spool/status.js';
import { isAccountedTo } from '../../record/witness/accton.js';
import { isOfWitness } from '../../record/witness/auditd.js';
import { otherReaders } from '../../record/witness/readers.js';
import { rootPath } from '../local/root.js';
import { nodeIsPortable } from '../local/runtime.js';

export interface Disk {
  path: string;
  freeBytes: number;
}

export interface LinuxFacts {
  isRoot: boolean;
  kernel: string;
  programs: string[];
  labRootCached: boolean;
  nodeIsPortable: boolean;
  inHostPidNamespace: boolean;
  inHostUserNamespace: boolean;
  /** `unreadable` is a kernel with audit that will not tell this process its state. */
  audit: AuditStatus | 'absent' | 'unreadable';
  /** The audit daemon is the witness of a lab that is running. */
  auditdIsWitness: boolean;
  auditRules: string;
  /** Who else gets every audit record, such as journald. */
  auditReaders: string[];
  shareHostAudit: boolean;
  hasAccounting: boolean;
  hostAuditLog?: string;
  /** `followed` is accounting to APTL_CAPTURE_HOST_PACCT, and `elsewhere` to any other file. */
  hostAccounting: 'none' | 'followed' | 'elsewhere' | 'unknown';
  disks: Disk[];
}

const PROGRAMS = ['apt-get', 'mmdebstrap', 'nsenter', 'ssh', 'ssh-keygen', 'unshare'];

export function linuxFacts(settings: Settings, dataFolder?: string): LinuxFacts {
  const audit = askAudit();
  const auditd = typeof audit !== 'string' && isRunning(audit.pid) ? audit.pid : undefined;
  const auditdIsWitness = auditd !== undefined && isOfWitness(auditd);
  const folders = (process.env.PATH ?? '').split(delimiter);
  return {
    isRoot: process.getuid?.() === 0,
    kernel: release(),
    programs: PROGRAMS.filter((name) => folders.some((folder) => existsSync(join(folder, name)))),
    labRootCached: existsSync(rootPath()),
    nodeIsPortable: nodeIsPortable(),
    inHostPidNamespace: inFirstNamespace('pid'),
    inHostUserNamespace: inFirstNamespace('user'),
    // The kernel keeps a dead daemon's pid until it next tries to send to it.
    audit: typeof audit === 'string' ? audit : { ...audit, pid: auditd ?? 0 },
    auditdIsWitness,
    auditRules: readable('/etc/audit/audit.rules'),
    auditReaders: otherReaders(auditdIsWitness ? undefined : auditd),
    shareHostAudit: settings.shareHostAudit,
    hasAccounting: existsSync('/proc/sys/kernel/acct'),
    hostAuditLog: [settings.hostAuditLog].find(existsSync),
    hostAccounting: hostAccounting(settings),
    disks: [settings.spool, ...(dataFolder ? [dataFolder] : [])].map(diskOf),
  };
}

function hostAccounting({ spool, hostPacct }: Settings): LinuxFacts['hostAccounting'] {
  if (readStatusFile(spool).pacct.own) return 'none';
  if (existsSync(hostPacct) && isAccountedTo(hostPacct)) return 'followed';
  const isOn = accountsExits();
  return isOn === undefined ? 'unknown' : isOn ? 'elsewhere' : 'none';
}

function askAudit(): LinuxFacts['audit'] {
  try {
    return auditStatus();
  } catch (error) {
    return codeOf(error) === 'EPROTONOSUPPORT' ? 'absent' : 'unreadable';
  }
}

/** The disk that holds `path`, or will. */
function diskOf(path: string): Disk {
  let existing = path;
  while (!existsSync(existing)) existing = dirname(existing);
  const { bavail, bsize } = statfsSync(existing);
  return { path, freeBytes: bavail * bsize };
}
