import { chmodSync, chownSync, mkdirSync, mkdtempSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { CaptureError, unlessMissing } from '../../base/errors.js';
import { FOLDER_MODE } from '../../evidence/layout.js';
import { lockFolder, tryLockFolder } from '../../linux/folder-lock.js';

/** Short, because a socket's path may have only 107 bytes. */
const RUNS = '/var/lib/aptl-capture/labs';

export interface Folders {
  /** Keys, sockets and the containers' changes. It goes when the lab does. */
  run: string;
  /** APTL_LAB_DIR. */
  lab: string;
}

/** Makes this lab's folders, and locks them until the process ends. */
export async function createFolders(kept: string | undefined): Promise<Folders> {
  if (kept !== undefined) lockKeptFolder(resolve(kept));
  const run = await createRunFolder();
  const lab = kept === undefined ? join(run, 'lab') : resolve(kept);
  for (const name of ['captures', 'state', 'logs', 'bin']) privateFolder(join(lab, name));
  return { run, lab };
}

/** The sidecar and the witness lack DAC_OVERRIDE, so their folders must be root's own. */
export function privateFolder(path: string): string {
  mkdirSync(path, { recursive: true });
  chownSync(path, 0, 0);
  chmodSync(path, FOLDER_MODE);
  return path;
}

/** Unlike Node's own, rm(1) copes with trees of any depth, which the agent is free to make. */
export async function removeTree(path: string): Promise<void> {
  await execa('rm', ['-rf', '--one-file-system', path], { reject: false, detached: true });
}

function lockKeptFolder(folder: string): void {
  mkdirSync(folder, { recursive: true });
  if (tryLockFolder(folder)) return;
  throw new CaptureError('LAB_DIR_BUSY', `another lab is running in ${folder}: stop it, or give another --dir`);
}

async function createRunFolder(): Promise<string> {
  // Under this lock, a run folder that is not locked was left by a lab that was killed.
  const lock = await lockFolder(privateFolder(RUNS));
  try {
    for (const name of readdirSync(RUNS)) {
      const stale = unlessMissing(() => tryLockFolder(join(RUNS, name)));
      if (stale) await removeTree(join(RUNS, name));
      stale?.release();
    }
    const run = mkdtempSync(`${RUNS}/`);
    tryLockFolder(run);
    return run;
  } finally {
    lock.release();
  }
}
