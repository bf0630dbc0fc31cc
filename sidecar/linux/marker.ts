import { closeSync, openSync, writeSync } from 'node:fs';
import { libc } from './libc.js';
import { spawn } from './process.js';

/** A marker is an execve of this path and a nonce. No file can exist below a device, so the call always fails. */
export const MARKER_PREFIX = '/dev/null/aptl-capture-';

/**
 * Leaves one audited execve that carries `nonce`, and one accounting record. A new child makes the call, because a
 * task that is older than the kernel's first `auditctl -e 1` is never audited.
 */
export function mark(nonce: string): void {
  spawn({ file: MARKER_PREFIX + nonce, argv: ['marker'], env: [] }, []);
}

const execve = libc('execve', 'int', 'str', 'void *', 'void *');

/** Leaves only the audited execve, made by this thread. */
export function markHere(nonce: string): void {
  const noStrings = Buffer.alloc(8);
  execve(MARKER_PREFIX + nonce, noStrings, noStrings);
}

/**
 * Returns a function that gives this thread a login uid, and with it a fresh audit session that its descendants
 * inherit. The kernel allows that once; a failure shows as markers that never arrive. The file is opened now, because
 * it belongs to root once the process is undumpable.
 */
export function prepareLogin(): (loginUid: number) => void {
  let fd: number;
  const attempt = (step: () => unknown): void => {
    try {
      step();
    } catch {
      // The kernel has no audit, or the login uid is already set.
    }
  };
  attempt(() => (fd = openSync('/proc/thread-self/loginuid', 'w')));
  return (loginUid) => {
    attempt(() => writeSync(fd, String(loginUid)));
    attempt(() => closeSync(fd));
  };
}
