// What can be learned of the host without an addon, so that `doctor` loads anywhere.
import { readFileSync, statSync } from 'node:fs';

/** The kernel gives its first namespaces fixed inode numbers. A kernel without the kind has only the first. */
const FIRST = { user: 0xeffffffd, pid: 0xeffffffc };

export const inFirstNamespace = (kind: keyof typeof FIRST): boolean =>
  (statSync(`/proc/self/ns/${kind}`, { throwIfNoEntry: false })?.ino ?? FIRST[kind]) === FIRST[kind];

/** Many of these files are absent on one host and root's alone on another. */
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
