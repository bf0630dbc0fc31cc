import { closeSync, openSync } from 'node:fs';
import { execa } from 'execa';
import { CaptureError } from '../errors.js';

const HELD_ELSEWHERE = 75;

/**
 * Locks a folder until `release` or this process's death, or gives undefined if another process holds it.
 * flock(1) locks the open file that it inherits, so the lock outlives it.
 */
export async function lockFolder(folder: string, { wait = false } = {}): Promise<{ release(): void } | undefined> {
  const fd = openSync(folder, 'r');
  const flags = wait ? [] : ['--nonblock', `--conflict-exit-code=${HELD_ELSEWHERE}`];
  const result = await execa('flock', [...flags, '0'], { stdin: fd as 0, reject: false });
  if (!result.failed) return { release: () => closeSync(fd) };
  closeSync(fd);
  if (result.exitCode === HELD_ELSEWHERE) return undefined;
  throw new CaptureError('LAB_LOCK', `cannot lock ${folder} with util-linux's flock: ${result.shortMessage}`);
}
