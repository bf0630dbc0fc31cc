import { renameSync, rmdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { readAccount, sealedBytes } from '../evidence/account.js';
import { listFolder } from '../evidence/files.js';
import { ATTEMPT_FOLDER, isRunId, LAB_FOLDERS, sessionFolder } from '../evidence/layout.js';
import { EvidenceFile } from './file.js';
import { firstPathOf } from './unowned.js';
import type { Volume } from './volume.js';

/** A folder moves here before it is emptied, so that a crash leaves no half of a session. */
const DISCARD = '.pruning';

export interface Pruned {
  path: string;
  bytes: number;
}

/** An id's attempts go together, since the later ones lie inside the first one's folder. */
function pruneSession({ storage, journal }: Volume, path: string, beforeMs: number, dryRun: boolean): Pruned[] {
  const folder = join(storage.root, path);
  const later = listFolder(folder).flatMap(({ name }) => (ATTEMPT_FOLDER.test(name) ? join(folder, name) : []));
  const attempts = [folder, ...later].map((attempt) => readAccount(attempt).manifest);
  const old = attempts.flatMap((manifest) => (manifest && Date.parse(manifest.closedAt) < beforeMs ? manifest : []));
  if (old.length < attempts.length) return [];
  const pruned = old.map((manifest) => ({
    path: sessionFolder(manifest),
    bytes: sealedBytes(manifest),
  }));
  if (dryRun) return pruned;
  for (const { id, run, session, attempt } of old) journal.append({ type: 'prune', id, run, session, attempt });
  renameSync(folder, join(storage.root, DISCARD));
  storage.remove(
    DISCARD,
    pruned.reduce((sum, { bytes }) => sum + bytes, 0),
  );
  return pruned;
}

function pruneSegment({ storage, unowned }: Volume, name: string, beforeMs: number, dryRun: boolean): Pruned[] {
  const path = `${LAB_FOLDERS.archive}/${name}`;
  const stats = statSync(join(storage.root, path), { throwIfNoEntry: false });
  if (!stats || stats.mtimeMs >= beforeMs) return [];
  if (!dryRun) unowned.drop(firstPathOf(name), EvidenceFile.resume(join(storage.root, path)).close().digest(), path);
  return [{ path, bytes: stats.size }];
}

/** Removes the sessions that were sealed before a time, and the archived segments that ended before it. */
export async function prune(volume: Volume, beforeMs: number, dryRun: boolean): Promise<Pruned[]> {
  const { root } = volume.storage;
  const namesIn = (folder: string): string[] => listFolder(join(root, folder)).map(({ name }) => name);
  const pruned: Pruned[] = [];
  if (!dryRun) volume.storage.remove(DISCARD, 0);
  for (const run of namesIn('.').filter((name) => isRunId(name) || name === LAB_FOLDERS.unrecorded)) {
    for (const session of namesIn(run)) {
      pruned.push(...pruneSession(volume, `${run}/${session}`, beforeMs, dryRun));
      await nextTurn();
    }
    if (!dryRun && isRunId(run) && namesIn(run).length === 0) rmdirSync(join(root, run));
  }
  for (const name of namesIn(LAB_FOLDERS.archive)) {
    pruned.push(...pruneSegment(volume, name, beforeMs, dryRun));
    await nextTurn();
  }
  return pruned;
}
