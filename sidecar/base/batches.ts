const BATCH_CHARACTERS = 64 * 1024;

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
