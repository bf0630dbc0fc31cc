import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';

const BATCH_CHARACTERS = 64 * 1024;

/** Writes to stdout in batches, no faster than it is read. */
export async function writeOut(pieces: Iterable<string>): Promise<void> {
  let batch = '';
  for (const piece of pieces) {
    batch += piece;
    if (batch.length < BATCH_CHARACTERS) continue;
    // A closed pipe is reported only when the event loop turns.
    await (process.stdout.write(batch) ? setImmediate() : once(process.stdout, 'drain'));
    batch = '';
  }
  process.stdout.write(batch);
}
