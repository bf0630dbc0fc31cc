// What can be learned of the host without an addon, so that `doctor` loads anywhere.
import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';

/** The kernel gives its first namespaces fixed inode numbers. A kernel built without a kind has no file for it. */
const FIRST = { user: 0xeffffffd, pid: 0xeffffffc };

export const inFirstNamespace = (kind: keyof typeof FIRST): boolean =>
  (statSync(`/proc/self/ns/${kind}`, { throwIfNoEntry: false })?.ino ?? FIRST[kind]) === FIRST[kind];

/** A file's text, or nothing: many files of /proc and /etc are absent on one host, and only root's on another. */
export function readable(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

export const argumentsOf = (pid: number): string[] => readable(`/proc/${pid}/cmdline`).split('\0');

/** Fedora's default audit rule, as a file or `auditctl -l` spells it. No task that starts under it is ever audited. */
export const NEVER_TASK = /^\s*-[aA]\s+(never,task|task,never)\s*$/m;

/** A zombie does not count. */
export const isRunning = (pid: number): boolean => pid > 0 && /^State:\s+[^ZX]/m.test(readable(`/proc/${pid}/status`));

/** The rows of a /proc/PID/net/netlink that are audit sockets. A port is usually the pid of the socket's maker. */
export function auditSockets(pid: number | 'self'): { port: number; subscribes: boolean; unreadBytes: number }[] {
  const NETLINK_AUDIT = '9';
  return readable(`/proc/${pid}/net/netlink`)
    .split('\n')
    .map((line) => line.split(/\s+/))
    .filter(([, protocol]) => protocol === NETLINK_AUDIT)
    .map(([, , port, groups, unread]) => ({
      port: Number(port),
      subscribes: Number(`0x${groups}`) !== 0,
      unreadBytes: Number(unread),
    }));
}

/**
 * Whether anyone has process accounting on, to whatever file, or undefined if the kernel does not show it. An exiting
 * process writes its own record, and those bytes are added to its parent's /proc/PID/io. So a subshell that writes
 * nothing raises that count only if accounting is on.
 */
export function accountsExits(): boolean | undefined {
  const count = (name: string): string => `{ read -r _; read -r _ ${name}; } </proc/self/io`;
  const script = `${count('before')} && (:) && ${count('after')} && echo $((after - before))`;
  const { stdout } = spawnSync('/bin/sh', ['-c', script], { encoding: 'utf8', env: {} });
  return stdout ? Number(stdout) > 0 : undefined;
}
