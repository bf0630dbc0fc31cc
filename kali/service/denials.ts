import { chmodSync, lstatSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder } from '../../sidecar/evidence/files.js';
import { PATHS } from '../../sidecar/base/paths.js';
import { tellSidecar } from '../../sidecar/channel/protocol/announce.js';
import { Denied } from '../../sidecar/channel/protocol/messages.js';

const MAX_A_ROUND = 100;
const MAX_FILE_BYTES = 4096;

/** Any user's wrapper may leave a file here, and none may list or remove another's. */
export function makeDenialsFolder(): void {
  mkdirSync(PATHS.denials, { recursive: true });
  chmodSync(PATHS.denials, 0o1733);
}

/** Anyone in Kali can put anything here. */
function readDenial(path: string): Denied | undefined {
  try {
    const stats = lstatSync(path);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES
      ? Denied.parse(JSON.parse(readFileSync(path, 'utf8')))
      : undefined;
  } catch {
    return undefined;
  }
}

/** Hands the sidecar what policy decided while it was away. A file goes once the journal has it. */
export async function deliverDenials(socket: string): Promise<void> {
  const names = listFolder(PATHS.denials).flatMap(({ name }) => (name.endsWith('.json') ? name : []));
  for (const name of names.sort().slice(0, MAX_A_ROUND)) {
    const denied = readDenial(join(PATHS.denials, name));
    if (denied && !(await tellSidecar(socket, denied, 'noted'))) return;
    rmSync(join(PATHS.denials, name), { recursive: true, force: true });
  }
}
