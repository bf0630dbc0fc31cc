import { LOGIN_UIDS } from '../../store/identity.js';
import { AT_FDCWD, OPEN, WALK_FLAGS } from '../../../formats/audit/open-flags.js';
import { SEND_CALLS, syscallName } from '../../../formats/audit/syscalls.js';

export const KEYS = {
  exec: 'aptl_exec',
  net: 'aptl_net',
  fs: 'aptl_fs',
  folder: 'aptl_dir',
  fork: 'aptl_fork',
  exit: 'aptl_exit',
  /** Calls that matter only for the host pids in their records. */
  pid: 'aptl_pid',
  signal: 'aptl_signal',
  /** Calls that take control of another process. */
  trace: 'aptl_trace',
  /** Rules that only spare the kernel the others. */
  skip: 'aptl_skip',
} as const;

const words = (text: string): string[] => text.split(' ');
// Numbers stand for calls that older auditctl cannot name. syscalls.ts has their names.
const [OPENAT2, CLONE3, PIDFD_SEND_SIGNAL] = ['437', '435', '424'];
const CHANGES = words(
  'truncate ftruncate fallocate renameat renameat2 unlinkat mkdirat mknodat linkat symlinkat fchmod fchmodat fchown ' +
    'fchownat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr utimensat 452 463 466 469',
);
/** After one of these, a path may lead to another file, or a file may change without an audited call. */
const PATH_BYPASSES = words('chroot mount pivot_root 429 425 open_by_handle_at memfd_create');
const OLD_CHANGES = words('creat rename unlink mkdir rmdir mknod link symlink chmod chown lchown utimes futimesat');
const CHANGES_32 = [...OLD_CHANGES, ...words('truncate64 ftruncate64 chown32 fchown32 lchown32 412')];

interface Abi {
  /** AUDIT_ARCH_* of linux/audit.h, in hex. */
  id: string;
  /** It has open, fork and vfork. */
  hasOldCalls: boolean;
  changes: string[];
  /** i386 has no accept of its own, and may reach every socket call through socketcall. */
  socketcall?: boolean;
}

const ABIS: Record<string, Record<32 | 64, Abi>> = {
  x64: {
    64: { id: 'c000003e', hasOldCalls: true, changes: [...OLD_CHANGES, 'utime'] },
    32: { id: '40000003', hasOldCalls: true, changes: [...CHANGES_32, 'utime'], socketcall: true },
  },
  arm64: {
    64: { id: 'c00000b7', hasOldCalls: false, changes: [] },
    32: { id: '40000028', hasOldCalls: true, changes: CHANGES_32 },
  },
};

const numbersOf = ({ id }: Abi): Map<string | undefined, number> =>
  new Map(Array.from({ length: 512 }, (_, number) => [syscallName(id, String(number)), number]));

/** AF_INET, AF_INET6 and AF_PACKET. */
const FAMILIES = [2, 10, 17];
/** socket, bind, connect, listen and accept are 1 to 5, and accept4 is 18. */
const SOCKETCALLS = ['a0<=5', 'a0=18'];
/** ENETUNREACH, EHOSTUNREACH, and the EPERM of a firewall. A send that ends so leaves no packet. */
const UNSENT = [-101, -113, -1];
const CLONE_THREAD = 0x10000;
/** Go's scheduler sends it to its own threads all the time. A process that has no handler ignores it. */
const SIGURG = 23;
/** PTRACE_ATTACH and PTRACE_SEIZE. */
const ATTACHES = [16, 0x4206];
/** FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR, as chattr uses them. Neither needs a file to be open for writing. */
const FLAG_IOCTLS = { 64: [0x40086602, 0x401c5820], 32: [0x40046602, 0x401c5820] };
/** Frequent calls that no rule here matches, and that no security module refuses. */
const HARMLESS = words('close dup3 lseek brk munmap rt_sigaction rt_sigprocmask rt_sigreturn futex ppoll pselect6');
const OLD_HARMLESS = words('dup2 poll select epoll_wait');
/** fcntl's commands up to this one copy a descriptor, or get or set its close-on-exec flag, or get its flags. */
const F_GETFL = 3;

export interface Rule {
  key: string;
  bits: 32 | 64;
  /** auditctl's arguments. */
  line: string;
  /** The same with each call's number, for an auditctl that does not know a name. */
  numbered: string;
}

function rulesOf(abi: Abi, bits: 32 | 64): Rule[] {
  const numbers = numbersOf(abi);
  const writer =
    (action: string, first = '') =>
    (key: string, calls: string[], ...filters: string[]): Rule => {
      const fields = [`auid>=${LOGIN_UIDS.first}`, `auid<=${LOGIN_UIDS.last}`, ...filters];
      const lineOf = (list: (string | number)[]): string =>
        `-A ${action},exit${first} -F arch=b${bits} -S ${list.join(',')} -F ${fields.join(' -F ')} -k ${key}`;
      return { key, bits, line: lineOf(calls), numbered: lineOf(calls.map((call) => numbers.get(call) ?? call)) };
    };
  // After `arch`, auditctl 4 adds calls of its own to a perm rule, and 4.0 then refuses those that arm64 lacks.
  const [always, never, whenWriting] = [writer('always'), writer('never'), writer('always', ' -F perm=wa')];
  const opens = abi.hasOldCalls ? ['openat', 'open'] : ['openat'];
  const harmless = [...HARMLESS, ...(abi.hasOldCalls ? OLD_HARMLESS : [])];
  const changing = OPEN.create | OPEN.truncate;
  // Each rule is put before those above it, and the first that matches decides.
  return [
    always(KEYS.fs, [...CHANGES, ...abi.changes, ...PATH_BYPASSES, OPENAT2]),
    always(KEYS.exec, words('execve execveat')),
    always(KEYS.folder, opens, 'filetype=dir', 'success=1'),
    never(KEYS.folder, ['openat'], `a2&=${WALK_FLAGS}`, `a0!=0x${AT_FDCWD.toString(16)}`, 'euid!=0', 'obj_uid=0'),
    whenWriting(KEYS.fs, opens),
    always(KEYS.fs, ['openat'], `a2&${changing}`),
    ...(abi.hasOldCalls ? [always(KEYS.fs, ['open'], `a1&${changing}`)] : []),
    // The null device, by what was opened and not by its name.
    never(KEYS.fs, opens, 'filetype=character', 'devmajor=1', 'devminor=3', 'success=1'),
    ...FLAG_IOCTLS[bits].map((request) => always(KEYS.fs, ['ioctl'], `a1=${request}`)),
    always(KEYS.exit, ['exit_group']),
    always(KEYS.fork, ['clone', CLONE3, ...(abi.hasOldCalls ? words('fork vfork') : [])]),
    never(KEYS.fork, ['clone'], `a0&${CLONE_THREAD}`),
    // The first call of each child that glibc forks.
    always(KEYS.pid, ['set_robust_list']),
    // A signal's record names each process that it was meant for, also where the kernel refused it.
    always(KEYS.signal, ['kill', 'tkill', 'rt_sigqueueinfo', PIDFD_SEND_SIGNAL], 'a1!=0'),
    always(KEYS.signal, words('tgkill rt_tgsigqueueinfo'), 'a2!=0', `a2!=${SIGURG}`),
    ...ATTACHES.map((request) => always(KEYS.trace, ['ptrace'], `a0=${request}`)),
    always(KEYS.trace, ['process_vm_writev']),
    always(KEYS.net, words(`connect bind listen accept4${abi.socketcall ? '' : ' accept'}`)),
    ...UNSENT.map((result) => always(KEYS.net, SEND_CALLS, `exit=${result}`)),
    ...FAMILIES.map((family) => always(KEYS.net, ['socket'], `a0=${family}`)),
    ...(abi.socketcall ? SOCKETCALLS.map((calls) => always(KEYS.net, ['socketcall'], calls)) : []),
    // Without a match, the kernel tries every rule at the end of every call.
    ...(bits === 64 ? [never(KEYS.skip, ['fcntl'], `a1<=${F_GETFL}`), never(KEYS.skip, harmless)] : []),
  ];
}

/** The rules go first in the kernel's list, the 64-bit ones ahead, and match only the labs' login uids. */
export const rulesFor = (arch: string): Rule[] =>
  ([32, 64] as const).flatMap((bits) => (ABIS[arch] ? rulesOf(ABIS[arch][bits], bits) : []));

/** The start of a rule that suppresses records of the labs'. Rules of the exclude list can have no key. */
export const EXCLUDE_LABS = `never,exclude -F auid>=${LOGIN_UIDS.first} -F auid<=${LOGIN_UIDS.last}`;
/** The kernel ends each event with an EOE record, which costs auditd as much as any other, and which it never logs. */
export const EXCLUDE_EVENT_ENDS = `${EXCLUDE_LABS} -F msgtype=EOE`;
