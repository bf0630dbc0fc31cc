// The system calls that make a container of the local lab. Namespaces, capabilities and the root folder belong to
// the calling thread, so everything that must see their effect has to run synchronously on the main thread.
import { closeSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { libc, must } from './libc.js';

const NAMESPACES = {
  mnt: 0x20000,
  cgroup: 0x2000000,
  uts: 0x4000000,
  ipc: 0x8000000,
  pid: 0x20000000,
  net: 0x40000000,
};
const MOUNT_FLAGS = { ro: 1, nosuid: 2, nodev: 4, noexec: 8, remount: 32, bind: 0x1000, rec: 0x4000, private: 0x40000 };
const CAPABILITIES = {
  CHOWN: 0,
  DAC_OVERRIDE: 1,
  FOWNER: 3,
  FSETID: 4,
  KILL: 5,
  SETGID: 6,
  SETUID: 7,
  SETPCAP: 8,
  NET_BIND_SERVICE: 10,
  NET_ADMIN: 12,
  NET_RAW: 13,
  SYS_CHROOT: 18,
  SYS_PACCT: 20,
  MKNOD: 27,
  AUDIT_WRITE: 29,
  AUDIT_CONTROL: 30,
  SETFCAP: 31,
};
const PR = { SET_PDEATHSIG: 1, CAPBSET_READ: 23, CAPBSET_DROP: 24, SET_NO_NEW_PRIVS: 38 };
const CAPABILITY_VERSION_3 = 0x20080522;
const MNT_DETACH = 2;
const F_SETFD = 2;

export type Namespace = keyof typeof NAMESPACES;
export type MountFlag = keyof typeof MOUNT_FLAGS;
export type Capability = keyof typeof CAPABILITIES;

const c = {
  unshare: libc('unshare', 'int', 'int'),
  setns: libc('setns', 'int', 'int', 'int'),
  mount: libc('mount', 'int', 'str', 'str', 'str', 'ulong', 'str'),
  umount2: libc('umount2', 'int', 'str', 'int'),
  pivotRoot: libc('pivot_root', 'int', 'str', 'str'),
  sethostname: libc('sethostname', 'int', 'str', 'size_t'),
  prctl: libc('prctl', 'int', 'int', 'ulong', 'ulong', 'ulong', 'ulong'),
  capset: libc('capset', 'int', 'void *', 'void *'),
  fcntl: libc('fcntl', 'int', 'int', 'int', 'long'),
  execve: libc('execve', 'int', 'str', 'const char **', 'const char **'),
};

function check(result: number, action: string): void {
  must(result, `cannot ${action}${result === -constants.errno.EPERM ? " without all of root's capabilities" : ''}`);
}

export function unshare(...kinds: Namespace[]): void {
  check(c.unshare(kinds.reduce((all, kind) => all | NAMESPACES[kind], 0)), `make a ${kinds.join(', ')} namespace`);
}

/** Runs `work` in the namespace behind `fd`, or in a new one. Children that it spawns stay there. */
export function inNamespace<T>(kind: 'net' | 'pid', fd: number | 'new', work: () => T): T {
  const own = openSync(`/proc/thread-self/ns/${kind}`, 'r');
  try {
    if (fd === 'new') unshare(kind);
    else check(c.setns(fd, NAMESPACES[kind]), `enter a ${kind} namespace`);
    return work();
  } finally {
    check(c.setns(own, NAMESPACES[kind]), `return to the host's ${kind} namespace`);
    closeSync(own);
  }
}

/** A network namespace that lasts as long as the descriptor, or a process in it. */
export const createNetworkNamespace = (): number =>
  inNamespace('net', 'new', () => openSync('/proc/thread-self/ns/net', 'r'));

/** `what` is a file system's type, or a path when the flags say `bind`. */
export function mount(what: string, target: string, flags: MountFlag[], options = ''): void {
  const bits = flags.reduce((all, flag) => all | MOUNT_FLAGS[flag], 0);
  check(c.mount(what, target, what, bits, options), `mount ${what} on ${target}`);
}

/** Makes the working folder the root, and leaves no way back to the old one. */
export function pivotToWorkingFolder(): void {
  check(c.pivotRoot('.', '.'), 'change the root');
  check(c.umount2('.', MNT_DETACH), 'detach the old root');
  process.chdir('/');
}

export function setHostname(name: string): void {
  check(c.sethostname(name, Buffer.byteLength(name)), 'set the host name');
}

export function signalOnParentDeath(signal: NodeJS.Signals): void {
  check(c.prctl(PR.SET_PDEATHSIG, constants.signals[signal], 0, 0, 0), 'follow the parent');
}

/** Root regains its bounding and inheritable sets at each exec, so those are the ones that must shrink. */
export function keepCapabilities(names: Capability[]): void {
  const kept = names.map((name) => CAPABILITIES[name]);
  for (let number = 0; c.prctl(PR.CAPBSET_READ, number, 0, 0, 0) >= 0; number++) {
    if (!kept.includes(number)) check(c.prctl(PR.CAPBSET_DROP, number, 0, 0, 0), 'drop a capability');
  }
  const words = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
  const mask = kept.reduce((all, number) => all | (1 << number), 0);
  check(c.capset(words(CAPABILITY_VERSION_3, 0), words(mask, mask, 0, 0, 0, 0)), 'set capabilities');
}

export function forbidNewPrivileges(): void {
  check(c.prctl(PR.SET_NO_NEW_PRIVS, 1, 0, 0, 0), 'forbid new privileges');
}

/** Replaces this process. */
export function exec(argv: string[], env: Record<string, string>): void {
  // Node marks its standard streams close-on-exec.
  for (const fd of [0, 1, 2]) check(c.fcntl(fd, F_SETFD, 0), 'keep a standard stream');
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  // koffi converts an array of strings, which the shared signature does not name.
  const list = (strings: string[]) => [...strings, null] as never;
  check(c.execve(argv[0]!, list(argv), list(variables)), `run ${argv[0]}`);
}
