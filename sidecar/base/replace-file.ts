import { open, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { syncToDisk } from '../record/store/syncer.js';

/** Readers see the old content or the new. With `sync`, that also holds after a power cut. */
export async function replaceFile(path: string, content: string, mode: number, sync = false): Promise<void> {
  const handle = await open(`${path}.part`, 'w', mode);
  try {
    await handle.chmod(mode);
    await handle.writeFile(content);
    if (sync) await handle.sync();
  } finally {
    await handle.close();
  }
  await rename(`${path}.part`, path);
  if (sync) await syncToDisk(dirname(path));
}
