import { closeSync, openSync, readSync } from 'node:fs';

const CHUNK_BYTES = 64 * 1024;

/** A file's bytes in order. It blocks, because a run is thousands of small files and streams cost more than they do. */
export function* readChunks(file: string, chunkBytes = CHUNK_BYTES): Generator<Buffer> {
  const fd = openSync(file, 'r');
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(chunkBytes);
      const length = readSync(fd, chunk);
      if (length === 0) return;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(fd);
  }
}

/** Told of a part of a stored file that cannot be read. `why` says where it is, and quotes nothing from it. */
export type OnUnreadable = (file: string, why: string) => void;
