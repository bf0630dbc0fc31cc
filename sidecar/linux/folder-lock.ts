import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from './descriptors.js';

const RETRY_MS = 20;

export interface Lock {
  release(): void;
}

/** Locks a folder until `release` or this process's death, unless another process holds it. */
export function tryLockFolder(folder: string): Lock | undefined {
  const fd = openSync(folder, 'r');
  if (tryLock(fd)) return { release: () => closeSync(fd) };
  closeSync(fd);
  return undefined;
}

/** Waits for as long as another process holds the lock. */
export async function lockFolder(folder: string): Promise<Lock> {
  for (; ; await sleep(RETRY_MS)) {
    const lock = tryLockFolder(folder);
    if (lock) return lock;
  }
}
