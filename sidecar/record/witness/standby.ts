// The spool's lock says which witness serves. Each of the others holds the lock of a file of its own in this folder.
import { mkdir, open, readdir, rename, rm, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { FILE_MODE, FOLDER_MODE } from '../../evidence/layout.js';
import { tryLock } from '../../linux/descriptors.js';
import { ownName } from './memory.js';

const FOLDER = 'standby';
const READY = '.ready';

/** This witness's file among those of the witnesses that wait. */
export class Standby {
  private readonly path: string;
  private handle?: FileHandle;

  constructor(private readonly spool: string) {
    this.path = join(spool, FOLDER, ownName());
  }

  /** On a full disk it fails, and this witness then starts afresh when its turn comes. */
  async enter(): Promise<void> {
    await this.leave();
    try {
      await mkdir(join(this.spool, FOLDER), { recursive: true, mode: FOLDER_MODE });
      this.handle = await open(this.path, 'w', FILE_MODE);
      tryLock(this.handle.fd);
    } catch {
      this.handle = undefined;
    }
  }

  /** Tells the witness that is leaving to go ahead. */
  async accept(): Promise<void> {
    await rename(this.path, this.path + READY).catch(() => undefined);
  }

  async leave(): Promise<void> {
    await this.handle?.close();
    this.handle = undefined;
  }
}

/** The witnesses that wait. It removes the files of those that have ended. */
export async function standbys(spool: string): Promise<{ name: string; isReady: boolean }[]> {
  const found = [];
  for (const file of await readdir(join(spool, FOLDER)).catch(() => [])) {
    const handle = await open(join(spool, FOLDER, file)).catch(() => undefined);
    if (handle && tryLock(handle.fd)) await rm(join(spool, FOLDER, file), { force: true });
    else found.push({ name: file.replace(READY, ''), isReady: file.endsWith(READY) });
    await handle?.close();
  }
  return found;
}
