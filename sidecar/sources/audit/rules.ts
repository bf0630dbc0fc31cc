import { LOGIN_UIDS } from '../../store/identity.js';
import type { AuditEvent } from './assemble.js';
import { LOST_NAME, pathItemsOf } from './fields.js';
import { syscallName } from './syscalls.js';

/** `exit` only ties processes to their session, for accounting. Its events are not stored. */
export const KEYS = { exec: 'aptl_exec', net: 'aptl_net', fs: 'aptl_fs', exit: 'aptl_exit' } as const;

export const WATCHED_FOLDERS = ['/home/kali', '/tmp', '/root', '/etc'] as const;
const WATCHED = new RegExp(`^(?:${WATCHED_FOLDERS.join('|')})(?:/|$)`);

/** The kernel cannot select by a path in another mount namespace. A path that cannot be told is kept. */
export function touchesWatchedPath(event: AuditEvent): boolean {
  // overlayfs adds nameless items for its own layers.
  const named = pathItemsOf(event).filter(({ name }) => name);
  return named.length === 0 || named.some(({ name, path }) => !path || name === LOST_NAME || WATCHED.test(path));
}

const words = (text: string): string[] => text.split(' ');
// Numbers stand for calls that older auditctl cannot name: openat2; fchmodat2, setxattrat and removexattrat.
const OPENS = words('openat 437');
const CHANGES = words(
  'truncate ftruncate renameat renameat2 unlinkat mkdirat mknodat linkat symlinkat fchmod fchmodat fchown fchownat ' +
    'setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr utimensat fallocate 452 463 466',
);
const OLD_OPENS = words('open');
const OLD_CHANGES = words('creat rename unlink mkdir rmdir mknod link symlink chmod chown lchown utimes futimesat');
// 412 is utimensat_time64.
const CHANGES_32 = words('truncate64 ftruncate64 chown32 fchown32 lchown32 412');

interface Abi {
  /** AUDIT_ARCH_* of linux/audit.h, in hex. */
  id: string;
  exitGroup: number;
  opens: string[];
  changes: string[];
  /** i386 has no accept of its own, and may reach every socket call through socketcall. */
  socketcall?: boolean;
}

const OLD_32 = { opens: OLD_OPENS, changes: [...OLD_CHANGES, ...CHANGES_32] };
const ABIS: Record<string, Record<32 | 64, Abi>> = {
  x64: {
    64: { id: 'c000003e', exitGroup: 231, opens: OLD_OPENS, changes: [...OLD_CHANGES, 'utime'] },
    32: { id: '40000003', exitGroup: 252, ...OLD_32, changes: [...OLD_32.changes, 'utime'], socketcall: true },
  },
  arm64: {
    64: { id: 'c00000b7', exitGroup: 94, opens: [], changes: [] },
    32: { id: '40000028', exitGroup: 248, ...OLD_32 },
  },
};

function numbersOf({ id, exitGroup }: Abi): Map<string | undefined, number> {
  const numbers = Array.from({ length: 512 }, (_, number) => [syscallName(id, String(number)), number] as const);
  return new Map(numbers).set('exit_group', exitGroup);
}

const [AF_INET, AF_INET6, AF_PACKET] = [2, 10, 17];
/** socket, bind, connect, listen, accept and accept4. */
const SOCKETCALLS = [1, 2, 3, 4, 5, 18];

export interface Rule {
  key: string;
  bits: 32 | 64;
  /** auditctl's arguments. */
  line: string;
  /** The same with each call's number, for an auditctl that does not know a name. */
  numbered: string;
}

/** The rules go first in the kernel's list, and match only the labs' login uids. */
export function rulesFor(arch: string): Rule[] {
  return ([64, 32] as const).flatMap((bits) => {
    const abi = ABIS[arch]?.[bits];
    if (!abi) return [];
    const numbers = numbersOf(abi);
    const rule = (key: string, calls: string[], filter = '', first = ''): Rule => {
      const lineOf = (list: (string | number)[]): string =>
        `-A always,exit${first} -F arch=b${bits} -S ${list.join(',')} -F auid>=${LOGIN_UIDS.first} -F auid<=${LOGIN_UIDS.last}${filter} -k ${key}`;
      return { key, bits, line: lineOf(calls), numbered: lineOf(calls.map((call) => numbers.get(call) ?? call)) };
    };
    return [
      // After `arch`, auditctl 4 adds calls of its own to a perm rule, and 4.0 then refuses those that arm64 lacks.
      rule(KEYS.fs, [...OPENS, ...abi.opens], '', ' -F perm=wa'),
      rule(KEYS.fs, [...CHANGES, ...abi.changes]),
      rule(KEYS.exec, words('execve execveat')),
      rule(KEYS.exit, words('exit_group')),
      rule(KEYS.net, words(`connect bind listen accept4${abi.socketcall ? '' : ' accept'}`)),
      rule(KEYS.net, ['socket'], ` -F a0=${AF_PACKET}`),
      // SOCK_RAW is 3, beside flags. SOCK_PACKET, the old way to AF_PACKET, is 10.
      ...[AF_INET, AF_INET6].map((family) => rule(KEYS.net, ['socket'], ` -F a0=${family} -F a1&=3`)),
      rule(KEYS.net, ['socket'], ` -F a0=${AF_INET} -F a1&=10`),
      ...(abi.socketcall ? SOCKETCALLS.map((call) => rule(KEYS.net, ['socketcall'], ` -F a0=${call}`)) : []),
    ];
  });
}
