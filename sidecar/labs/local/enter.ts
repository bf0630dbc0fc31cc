import { existsSync, mkdirSync, readFileSync, statfsSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UNSET_ID } from '../../base/kernel-ids.js';
import { unlessMissing } from '../../base/errors.js';
import * as linux from '../../linux/namespaces.js';

export interface Bind {
  from: string;
  target: string;
  writable?: boolean;
}

/** What the lab sends to `lab-enter`. */
export interface Entry {
  labPid: number;
  /** Read-only folders that make the root, topmost first. */
  layers: string[];
  /** An empty folder for what the container writes to its root. */
  scratch: string;
  hostname: string;
  binds: Bind[];
  capabilities: linux.Capability[];
  mayGainPrivileges: boolean;
  onLabDeath: NodeJS.Signals;
  argv: string[];
  env: Record<string, string>;
}

const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty'];
const DEVICE_LINKS = {
  fd: '/proc/self/fd',
  stdin: '/proc/self/fd/0',
  stdout: '/proc/self/fd/1',
  stderr: '/proc/self/fd/2',
  ptmx: 'pts/ptmx',
};
/** Root can reach the host through these without any capability. Docker guards the same ones. */
const READ_ONLY = ['bus', 'fs', 'irq', 'sys', 'sysrq-trigger'].map((name) => `proc/${name}`);
const MASKED = [
  ...'acpi asound interrupts kcore keys latency_stats sched_debug scsi timer_list timer_stats'
    .split(' ')
    .map((name) => `proc/${name}`),
  'sys/firmware',
  'sys/devices/virtual/powercap',
];
const INERT: linux.MountFlag[] = ['nosuid', 'nodev', 'noexec'];
const OVERLAYFS_MAGIC = 0x794c7630;
const NO_LOGIN_UID = String(UNSET_ID);

/** Turns this process into a container's first process. The lab has chosen its PID and network namespaces. */
export function enterContainer(entry: Entry): void {
  linux.signalOnParentDeath(entry.onLabDeath);
  if (!readFileSync('/proc/self/status', 'utf8').includes(`\nPPid:\t${entry.labPid}\n`)) return;
  resetLoginUid();
  process.umask(0o022);
  linux.unshare('mnt', 'uts', 'ipc', 'cgroup');
  linux.setHostname(entry.hostname);
  linux.mount('none', '/', ['rec', 'private']);
  changeToNewRoot(entry);
  mountDevices();
  mountKernelViews();
  for (const { from, target, writable } of entry.binds) {
    bind(from, join('.', target), writable ? ['nodev', 'nosuid'] : ['nodev', 'nosuid', 'ro']);
  }
  linux.pivotToWorkingFolder();
  if (!entry.mayGainPrivileges) linux.forbidNewPrivileges();
  linux.keepCapabilities(entry.capabilities);
  linux.exec(entry.argv, entry.env);
}

/** The wrapper can set a login uid only where none is set, and a lab that was started from a login inherits one. */
function resetLoginUid(): void {
  const inherited = unlessMissing(() => readFileSync('/proc/self/loginuid', 'utf8')) ?? NO_LOGIN_UID;
  if (inherited !== NO_LOGIN_UID) writeFileSync('/proc/self/loginuid', NO_LOGIN_UID);
}

function changeToNewRoot({ layers, scratch }: Entry): void {
  // An overlay cannot write to another overlay, which is all that a build container has.
  if (statfsSync(scratch).type === OVERLAYFS_MAGIC) linux.mount('tmpfs', scratch, []);
  process.chdir(scratch);
  for (const folder of ['upper', 'work', 'root']) mkdirSync(folder);
  // Without `volatile`, the container's exit waits for a sync of the host's whole disk.
  linux.mount('overlay', 'root', ['nodev'], `lowerdir=${layers.join(':')},upperdir=upper,workdir=work,volatile`);
  process.chdir('root');
}

/** No device cgroup stops root's mknod, so every place that it can write is nodev and each device is a mount. */
function mountDevices(): void {
  mountNew('tmpfs', 'dev', INERT, 'mode=755,size=64m');
  for (const name of DEVICES) bind(`/dev/${name}`, `dev/${name}`, ['ro', 'nosuid']);
  for (const [name, target] of Object.entries(DEVICE_LINKS)) symlinkSync(target, `dev/${name}`);
  mountNew('devpts', 'dev/pts', ['nosuid', 'noexec'], 'newinstance,ptmxmode=666,mode=620,gid=5');
  mountNew('tmpfs', 'dev/shm', INERT, 'mode=1777,size=64m');
  mountNew('tmpfs', 'run', INERT, 'mode=755,size=64m');
}

function mountKernelViews(): void {
  mountNew('proc', 'proc', INERT);
  mountNew('sysfs', 'sys', [...INERT, 'ro']);
  for (const path of READ_ONLY.filter(existsSync)) bind(path, path, [...INERT, 'ro']);
  for (const path of MASKED.filter(existsSync)) {
    if (statSync(path).isDirectory()) linux.mount('tmpfs', path, [...INERT, 'ro']);
    else bind('/dev/null', path, ['ro']);
  }
}

function mountNew(type: string, target: string, flags: linux.MountFlag[], options?: string): void {
  mkdirSync(target, { recursive: true });
  linux.mount(type, target, flags, options);
}

function bind(from: string, target: string, flags: linux.MountFlag[]): void {
  const isFolder = statSync(from).isDirectory();
  mkdirSync(isFolder ? target : dirname(target), { recursive: true });
  if (!existsSync(target)) writeFileSync(target, '');
  linux.mount(from, target, ['bind']);
  // The kernel ignores every other flag in the call that makes a bind mount.
  linux.mount(from, target, ['remount', 'bind', ...flags]);
}
