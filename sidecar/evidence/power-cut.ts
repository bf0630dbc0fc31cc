// What a power cut can do to a file that only grows: it may be absent or short, and blocks that were not written read as zeros.
import { createHash } from 'node:crypto';
import { readChunks } from './readers/chunks.js';
import { isFile } from './files.js';
import type { Digest } from './schema.js';
import { firstUnwritten } from './unwritten.js';

/** The smallest block of ext4 and XFS. */
const BLOCK_BYTES = 1024;

/** A signed digest, and whether its bytes are known to have reached the disk. */
export type SignedDigest = Digest & { isSynced: boolean };

/** Where the first run of zeros that reaches the end of a block begins, in bytes that lie at `offset` of a file. */
function unwrittenBlockIn(bytes: Buffer, offset: number): number | undefined {
  for (let end = BLOCK_BYTES - (offset % BLOCK_BYTES); end <= bytes.length; end += BLOCK_BYTES) {
    if (bytes[end - 1] === 0) return startOfZeros(bytes, end);
  }
  return undefined;
}

const startOfZeros = (bytes: Buffer, end: number): number => bytes.subarray(0, end).findLastIndex(Boolean) + 1;

export const endsBlockWithZero = (bytes: Buffer, offset: number): boolean =>
  unwrittenBlockIn(bytes, offset) !== undefined;

export interface Remains {
  /** How many of the file's bytes to keep. */
  length: number;
  /** Whether that is all of the file, and all that was signed. */
  isWhole: boolean;
}

/**
 * What a power cut has left of a file. Undefined if the file differs from its digests in a way that no power cut
 * explains.
 */
export function remainsOf(path: string, digests: SignedDigest[]): Remains | undefined {
  const sorted = digests.toSorted((a, b) => a.size - b.size);
  const hash = createHash('sha256');
  let [next, offset] = [0, 0];
  let unwrittenFrom: number | undefined;
  const cutAt = (length: number | undefined): Remains | undefined =>
    length === undefined || sorted.slice(next).some(({ isSynced, size }) => isSynced && size > 0)
      ? undefined
      : { length, isWhole: false };
  if (!isFile(path)) return sorted.length > 0 ? cutAt(0) : { length: 0, isWhole: true };
  while (sorted[next]?.size === 0) next++;
  let size = 0;
  for (let chunk of readChunks(path)) {
    size += chunk.length;
    while (chunk.length > 0 && next < sorted.length) {
      const piece = chunk.subarray(0, sorted[next]!.size - offset);
      const endsInZeros = piece.at(-1) === 0 && offset + piece.length === sorted[next]!.size;
      const zeros = unwrittenBlockIn(piece, offset) ?? (endsInZeros ? startOfZeros(piece, piece.length) : undefined);
      if (zeros !== undefined) unwrittenFrom ??= offset + zeros;
      hash.update(piece);
      [chunk, offset] = [chunk.subarray(piece.length), offset + piece.length];
      for (; sorted[next]?.size === offset; next++, unwrittenFrom = undefined) {
        if (hash.copy().digest('hex') !== sorted[next]!.sha256) return cutAt(unwrittenFrom);
      }
    }
  }
  const unwritten = firstUnwritten(path, sorted[next - 1]?.size ?? 0);
  if (next === sorted.length && unwritten === undefined) return { length: size, isWhole: true };
  return cutAt(unwritten ?? unwrittenFrom ?? size);
}
