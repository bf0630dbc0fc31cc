import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { readAccount, sealedBytes } from '../../evidence/account.js';
import { listFolder } from '../../evidence/files.js';
import { ATTEMPT_FOLDER, isId, isRunId, LAB_FOLDERS, sessionFolder } from '../../evidence/layout.js';
import { subfolders } from '../../evidence/runs.js';
import type { Manifest } from '../../evidence/schema.js';
import { EvidenceFile } from './file.js';
import { firstPathOf } from './unowned.js';
import type { Volume } from './volume.js';

/** A folder moves here before it is emptied, so that a crash leaves no half of a session. */
const DISCARD = '.pruning';

export interface Pruned {
  path: string;
  bytes: number;
}

/** So many sessions are removed after one sync of the journal. */
const BATCH = 64;

/**
 * The manifests of an id's attempts, if all are old. They are removed together, since the later ones lie inside the
 * first one's folder.
 */
function oldAttempts(folder: string, beforeMs: number): Manifest[] {
  const later = listFolder(folder).flatMap(({ name }) => (ATTEMPT_FOLDER.test(name) ? join(folder, name) : []));
  const attempts = [folder, ...later].map((attempt) => readAccount(attempt).manifest);
  const old = attempts.flatMap((manifest) => (manifest && Date.parse(manifest.closedAt) < beforeMs ? manifest : []));
  return old.length < attempts.length ? [] : old;
}

/** A folder is removed only once its `prune` line has been synced. Otherwise a power cut could make it look deleted. */
async function pruneSessions(
  { storage, journal }: Volume,
  paths: string[],
  beforeMs: number,
  dryRun: boolean,
): Promise<Pruned[]> {
  const oldAt = (path: string): Manifest[] => oldAttempts(join(storage.root, path), beforeMs);
  const describe = (manifest: Manifest): Pruned => ({ path: sessionFolder(manifest), bytes: sealedBytes(manifest) });
  const found = paths.flatMap(oldAt);
  if (dryRun || found.length === 0) return nextTurn(found.map(describe));
  for (const { id, run, session, attempt } of found) journal.append({ type: 'prune', id, run, session, attempt });
  await storage.syncer.sync(true);
  const journalled = new Set(found.map(({ id }) => id));
  return paths.flatMap((path) => {
    // The id may have been used again meanwhile.
    const old = oldAt(path);
    if (old.length === 0 || !old.every(({ id }) => journalled.has(id)) || !storage.move(path, DISCARD)) return [];
    storage.remove(
      DISCARD,
      old.reduce((sum, manifest) => sum + sealedBytes(manifest), 0),
    );
    journal.flush();
    return old.map(describe);
  });
}

async function pruneSegment(
  { storage, unowned }: Volume,
  name: string,
  beforeMs: number,
  dryRun: boolean,
): Promise<Pruned[]> {
  const path = `${LAB_FOLDERS.archive}/${name}`;
  const stats = statSync(join(storage.root, path), { throwIfNoEntry: false });
  if (!stats || stats.mtimeMs >= beforeMs || !isId(name)) return [];
  if (!dryRun)
    await unowned.drop(firstPathOf(name), EvidenceFile.resume(join(storage.root, path)).close().digest(), path);
  return [{ path, bytes: stats.size }];
}

function* batches<T>(all: T[]): Generator<T[]> {
  for (let start = 0; start < all.length; start += BATCH) yield all.slice(start, start + BATCH);
}

/** Removes the sessions that were sealed before a time, and the archived segments that ended before it. */
export async function prune(volume: Volume, beforeMs: number, dryRun: boolean): Promise<Pruned[]> {
  const { root } = volume.storage;
  const namesIn = (folder: string): string[] => listFolder(join(root, folder)).map(({ name }) => name);
  const pruned: Pruned[] = [];
  if (!dryRun) volume.storage.remove(DISCARD, 0);
  const runs = subfolders(root)
    .map((folder) => basename(folder))
    .filter((name) => isRunId(name) || name === LAB_FOLDERS.unrecorded);
  for (const some of batches(runs)) {
    const sessions = some.flatMap((run) => namesIn(run).map((session) => `${run}/${session}`));
    for (const paths of batches(sessions)) pruned.push(...(await pruneSessions(volume, paths, beforeMs, dryRun)));
    for (const run of some) if (!dryRun && isRunId(run) && namesIn(run).length === 0) volume.storage.remove(run, 0);
  }
  for (const names of batches(namesIn(LAB_FOLDERS.archive))) {
    pruned.push(...(await Promise.all(names.map((name) => pruneSegment(volume, name, beforeMs, dryRun)))).flat());
    await nextTurn();
  }
  return pruned;
}
