import { existsSync, readFileSync, statfsSync } from 'node:fs';
import { release } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { codeOf } from '../../errors.js';
import { auditStatus, type AuditStatus } from '../../linux/kernel.js';
import type { Settings } from '../../settings.js';
import { rootPath } from '../root.js';
import { nodeIsPortable } from '../stage.js';

export interface Engine {
  version: string;
  rootless: boolean;
  /** It runs under another kernel than this one: on a remote host, or in Docker Desktop's machine. */
  elsewhere: boolean;
  compose: boolean;
}

export interface Disk {
  path: string;
  freeBytes: number;
  totalBytes: number;
}

/** What `doctor` learns of a host. Learning it changes nothing there. */
export interface HostFacts {
  isRoot: boolean;
  kernel: string;
  /** A string says why there is none. */
  engine: Engine | string;
  programs: string[];
  labRootCached: boolean;
  nodeIsPortable: boolean;
  inHostPidNamespace: boolean;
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

const ENGINE_LIMIT_MS = 5000;
const PROGRAMS = ['apt-get', 'mmdebstrap', 'nsenter', 'ssh', 'ssh-keygen', 'unshare'];
const NETLINK_AUDIT = '9';

export async function gatherFacts(settings: Settings): Promise<HostFacts> {
  const { engine, dataFolder } = await askEngine();
  const audit = askAudit();
  const auditdMounts = typeof audit === 'string' ? '' : readable(`/proc/${audit.pid}/mountinfo`);
  const folders = (process.env.PATH ?? '').split(delimiter);
  return {
    isRoot: process.getuid?.() === 0,
    kernel: release(),
    engine,
    programs: PROGRAMS.filter((name) => folders.some((folder) => existsSync(join(folder, name)))),
    labRootCached: existsSync(rootPath()),
    nodeIsPortable: nodeIsPortable(),
    // Kernel threads are visible in the first PID namespace alone. Where /proc hides other users, nothing is known.
    inHostPidNamespace: readable('/proc/2/comm') === 'kthreadd\n' || readable('/proc/1/comm') === '',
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

async function askEngine(): Promise<{ engine: Engine | string; dataFolder?: string }> {
  const docker = execa({ reject: false, timeout: ENGINE_LIMIT_MS, stdin: 'ignore' });
  const [info, compose] = await Promise.all([
    docker`docker info --format ${'{{json .}}'}`,
    docker`docker compose version`,
  ]);
  if (info.code === 'ENOENT') return { engine: 'the docker command is not installed' };
  const answer = (info.stdout.startsWith('{') ? JSON.parse(info.stdout) : {}) as Partial<{
    ServerVersion: string;
    ServerErrors: string[];
    SecurityOptions: string[];
    KernelVersion: string;
    DockerRootDir: string;
  }>;
  if (!answer.ServerVersion) return { engine: answer.ServerErrors?.[0] ?? 'the engine does not answer' };
  const elsewhere = answer.KernelVersion !== release() || /^(ssh|tcp):/.test(process.env.DOCKER_HOST ?? '');
  const rootless = answer.SecurityOptions?.includes('name=rootless') ?? false;
  return {
    engine: { version: answer.ServerVersion, rootless, elsewhere, compose: !compose.failed },
    dataFolder: elsewhere ? undefined : answer.DockerRootDir,
  };
}

function askAudit(): HostFacts['audit'] {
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

/** Many of these files are absent on one host and root's alone on another. */
function readable(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
