// Not node:fs/promises, which the wrapper would then load at every login.
import { chmodSync, chownSync, promises as fs, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf } from './errors.js';

// Each `replace` function writes a temporary file beside the real one, and renames it over that.
// A reader sees the old content or the new, and a failure leaves the old.

type Content = string | Uint8Array;
type Pieces = Iterable<Content> | AsyncIterable<Content>;

/** One name for each file, so that crashes leave one temporary file at most. */
const temporaryOf = (path: string): string => `${path}.part`;

function discard(temporary: string): void {
  try {
    rmSync(temporary);
  } catch {
    // The caller is told why the write failed, which matters more.
  }
}

/** Some file systems have no way to sync a folder, and no need. */
export function unlessUnsupported(error: unknown): void {
  if (codeOf(error) !== 'EINVAL' && codeOf(error) !== 'ENOTSUP') throw error;
}

/** Waits until a file, or a folder's list of names, is on the disk itself. */
export async function syncToDisk(path: string, then?: (handle: fs.FileHandle) => Promise<unknown>): Promise<void> {
  const handle = await fs.open(path, 'r');
  try {
    await handle.sync().catch(unlessUnsupported);
    await then?.(handle);
  } finally {
    await handle.close();
  }
}

async function fillAndRename(temporary: string, path: string, fill: () => Promise<void>): Promise<void> {
  try {
    await fill();
    await fs.rename(temporary, path);
  } catch (error) {
    discard(temporary);
    throw error;
  }
}

/** For a file with one writer. With `durable`, a power cut also leaves the old content or the new. */
export async function replaceFile(path: string, content: Content, mode: number, durable = false): Promise<void> {
  const temporary = temporaryOf(path);
  await fillAndRename(temporary, path, async () => {
    await fs.writeFile(temporary, content, { mode });
    await fs.chmod(temporary, mode);
    if (durable) await syncToDisk(temporary);
  });
  if (durable) await syncToDisk(dirname(path));
}

/** For a long output in a folder of the user's, where others may write too: it opens no file that already exists. */
export function replaceFileFromStream(path: string, pieces: Pieces, mode: number): Promise<void> {
  const temporary = temporaryOf(`${path}.${process.pid}`);
  return fillAndRename(temporary, path, () => fs.writeFile(temporary, pieces, { mode, flag: 'wx' }));
}

/** As `replaceFile`, for a caller that cannot await. */
export function replaceFileSync(
  path: string,
  content: Content,
  mode: number,
  owner?: { uid: number; gid: number },
): void {
  const temporary = temporaryOf(path);
  try {
    writeFileSync(temporary, content, { mode: 0o600 });
    if (owner) chownSync(temporary, owner.uid, owner.gid);
    chmodSync(temporary, mode);
    renameSync(temporary, path);
  } catch (error) {
    discard(temporary);
    throw error;
  }
}
