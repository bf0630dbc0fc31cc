import { createHash, type Hash } from 'node:crypto';
import { closeSync, lstatSync, read, readSync } from 'node:fs';
import { promisify } from 'node:util';
import { openListed } from '../files.js';
import type { Digest } from '../schema.js';

const BLOCK_SIZE = 1 << 20;
const readBlock = promisify(read);

/** A file, compared with the longest of its signed digests that it is long enough for. */
export interface Measure {
  size: number;
  /** The length of that digest, or 0 if it reaches none. */
  covered: number;
  matches: boolean;
  /** Of the covered bytes. */
  hash?: string;
}

/** Hashes files, one at a time. Hard links to one file are read once. */
export class Measurer {
  files = 0;
  bytes = 0;
  /** The files that were not read, because their digests were known. */
  known = 0;
  readonly #blocks = [Buffer.allocUnsafe(BLOCK_SIZE), Buffer.allocUnsafe(BLOCK_SIZE)] as const;
  readonly #linked = new Map<string, string>();

  /** Gives nothing for a file that has gone. `known` is the digest of its start, if that need not be read again. */
  async measure(path: string, digests: Digest[], known?: Digest): Promise<Measure | undefined> {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    const { size, dev, ino, nlink } = stats;
    const reached = digests.reduce<Digest | undefined>(
      (best, digest) => (digest.size <= size && digest.size >= (best?.size ?? 0) ? digest : best),
      undefined,
    );
    if (!reached) return { size, covered: 0, matches: true };
    const identity = nlink > 1 ? `${dev}:${ino}:${reached.size}` : '';
    let hash = this.#linked.get(identity);
    if (hash === undefined && known?.size === reached.size) {
      hash = known.sha256;
      this.known++;
    } else if (hash === undefined) {
      const fd = openListed(path);
      if (fd === undefined) return undefined;
      try {
        hash = (await this.#hash(fd, reached.size)).digest('hex');
      } finally {
        closeSync(fd);
      }
    }
    if (identity) this.#linked.set(identity, hash);
    return { size, covered: reached.size, matches: hash === reached.sha256, hash };
  }

  /** The next block is read on another thread while this one is hashed. */
  async #hash(fd: number, length: number): Promise<Hash> {
    const hash = createHash('sha256');
    let [current, next] = this.#blocks;
    let filled = readSync(fd, current, 0, Math.min(length, BLOCK_SIZE), 0);
    for (let offset = filled; filled > 0; offset += filled) {
      const reading = offset < length && readBlock(fd, next, 0, Math.min(length - offset, BLOCK_SIZE), offset);
      hash.update(current.subarray(0, filled));
      filled = reading ? (await reading).bytesRead : 0;
      [current, next] = [next, current];
    }
    this.files++;
    this.bytes += length;
    return hash;
  }
}
