import { existsSync, statfsSync } from 'node:fs';
import { release } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { codeOf } from '../../errors.js';
import { inFirstNamespace, readable } from '../../linux/host.js';
import { auditStatus, type AuditStatus } from '../../linux/kernel.js';
import type { Settings } from '../../settings.js';
import { rootPath } from '../root.js';
import { nodeIsPortable } from '../stage.js';

export interface Disk {
  path: string;
  freeBytes: number;
  totalBytes: number;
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
  /** How many programs, such as journald, subscribe to every audit record. */
  auditListeners: number;
  hasAccounting: boolean;
  hostAuditLog?: string;
  hostPacct?: string;
  disks: Disk[];
}

const PROGRAMS = ['apt-get', 'mmdebstrap', 'nsenter', 'ssh', 'ssh-keygen', 'unshare'];
const NETLINK_AUDIT = '9';

export function linuxFacts(settings: Settings, dataFolder?: string): LinuxFacts {
  const audit = askAudit();
  const auditdMounts = typeof audit === 'string' ? '' : readable(`/proc/${audit.pid}/mountinfo`);
  const folders = (process.env.PATH ?? '').split(delimiter);
  return {
    isRoot: process.getuid?.() === 0,
    kernel: release(),
    programs: PROGRAMS.filter((name) => folders.some((folder) => existsSync(join(folder, name)))),
    labRootCached: existsSync(rootPath()),
    nodeIsPortable: nodeIsPortable(),
    inHostPidNamespace: inFirstNamespace('pid'),
    inHostUserNamespace: inFirstNamespace('user'),
    audit,
    auditdIsWitness: auditdMounts.includes(` ${settings.spool} `),
    auditRules: readable('/etc/audit/audit.rules'),
    auditListeners: countAuditListeners(readable('/proc/net/netlink')),
    hasAccounting: existsSync('/proc/sys/kernel/acct'),
    hostAuditLog: [settings.hostAuditLog].find(existsSync),
    hostPacct: [settings.hostPacct].find(existsSync),
    disks: [settings.spool, ...(dataFolder ? [dataFolder] : [])].map(diskOf),
  };
}

/** A row of /proc/net/netlink is: address, protocol, port, multicast groups, ... */
function countAuditListeners(table: string): number {
  const rows = table.split('\n').map((line) => line.split(/\s+/));
  return rows.filter(([, protocol, , groups]) => protocol === NETLINK_AUDIT && Number(`0x${groups}`) !== 0).length;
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
  const { bavail, blocks, bsize } = statfsSync(existing);
  return { path, freeBytes: bavail * bsize, totalBytes: blocks * bsize };
}
