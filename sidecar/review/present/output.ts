import { once } from 'node:events';
import { realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { unlessMissing, UsageError } from '../../base/errors.js';
import { FILE_MODE } from '../../evidence/layout.js';
import { STATE, type Evidence } from '../../evidence/locate.js';
import { meantPath } from '../../evidence/twins.js';
import { printable } from '../../base/printable.js';

const BATCH_CHARACTERS = 64 * 1024;
/** The last two are APTL's. */
const RUN_PARTS = [STATE.sessions, STATE.labs, STATE.mcp, 'manifest.json', 'correlation.json'];

export function warn(message: string): void {
  process.stderr.write(`aptl-capture: ${printable(message)}\n`);
}

/** Joins small pieces, each followed by `ending`, so that they take few writes. */
export function* batched(pieces: Iterable<string>, ending = ''): Generator<string> {
  let batch = '';
  for (const piece of pieces) {
    batch += piece + ending;
    if (batch.length < BATCH_CHARACTERS) continue;
    yield batch;
    batch = '';
  }
  yield batch;
}

/** Writes to stdout no faster than it is read. */
export async function writeOut(pieces: Iterable<string>): Promise<void> {
  // A closed pipe is reported only when the event loop turns.
  for (const batch of batched(pieces))
    await (process.stdout.write(batch) ? setImmediate() : once(process.stdout, 'drain'));
}

/** The folder of evidence that holds `path`, if any. A file added there would read as an alteration. */
function evidenceHolding(path: string, { sessions, labs, runs }: Evidence): string | undefined {
  const reserved = runs.flatMap(({ folder, harvested }) =>
    harvested ? RUN_PARTS.map((name) => join(folder, name)) : folder,
  );
  const folders = [...sessions.map(({ folder }) => folder), ...labs, ...reserved];
  return folders.find((folder) => `${path}/`.startsWith(`${folder}/`));
}

/** Writes a private file that appears whole or not at all, and never among the evidence that it is made from. */
export async function writeOutputFile(
  given: string,
  evidence: Evidence,
  pieces: Iterable<string | Buffer> | AsyncIterable<string | Buffer>,
): Promise<void> {
  const existing = unlessMissing(() => statSync(given));
  // A device or pipe, such as /dev/stdout, must not be replaced.
  if (existing && !existing.isFile() && !existing.isDirectory()) return writeFile(given, pieces);
  const folder = unlessMissing(() => realpathSync(dirname(given)));
  if (!folder || existing?.isDirectory()) {
    throw new UsageError('BAD_OUTPUT', `cannot write ${given}: give a file's name in a folder that exists`);
  }
  const path = existing ? realpathSync(given) : join(folder, basename(given));
  const holder = evidenceHolding(meantPath(path), evidence);
  if (holder) throw new UsageError('BAD_OUTPUT', `${holder} is evidence: write ${basename(given)} somewhere else`);
  const part = `${path}.${process.pid}.part`;
  try {
    await writeFile(part, pieces, { mode: FILE_MODE, flag: 'wx' });
    renameSync(part, path);
  } finally {
    rmSync(part, { force: true });
  }
}
