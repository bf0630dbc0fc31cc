import { closeSync, openSync } from 'node:fs';
import { libc } from './libc.js';

const [F_SETSIG, F_SETLEASE, F_GETLEASE] = [10, 1024, 1025];
const F_WRLCK = 1;
/** The kernel signals a lease's holder when another process waits. SIGIO would kill it, and SIGURG is ignored. */
const SIGURG = 23;

const fcntl = libc('fcntl', 'int', 'int', 'int', 'long');

export interface Lease {
  isAwaited(): boolean;
  end(): void;
}

/** Makes any other process that opens the file wait, for 45 s at most. Undefined if the kernel will not. */
export function lease(path: string): Lease | undefined {
  const fd = openSync(path, 'r');
  if (fcntl(fd, F_SETSIG, SIGURG) < 0 || fcntl(fd, F_SETLEASE, F_WRLCK) < 0) return void closeSync(fd);
  return { isAwaited: () => fcntl(fd, F_GETLEASE, 0) !== F_WRLCK, end: () => closeSync(fd) };
}
