import { createHash } from 'node:crypto';
import { closeSync, constants, ftruncateSync, openSync, writevSync } from 'node:fs';
import { readChunks } from '../../evidence/readers/chunks.js';
import { FILE_MODE } from '../../evidence/layout.js';
import type { Digest } from '../../evidence/schema.js';

export const lengthOf = (pieces: readonly Uint8Array[]): number => pieces.reduce((sum, { length }) => sum + length, 0);

export function writeWhole(fd: number, pieces: Uint8Array[], offset: number): void {
  if (pieces.length > 0 && writevSync(fd, pieces, offset) < lengthOf(pieces)) {
    throw Object.assign(new Error('ENOSPC: a write was cut short'), { code: 'ENOSPC' });
  }
}

/** An append-only file that knows its own hash. */
export class EvidenceFile {
  size = 0;
  /** The size at the last checkpoint. */
  checkpointed = 0;
  private readonly hash = createHash('sha256');
  private fd?: number;

  private constructor(public path: string) {}

  static create(path: string): EvidenceFile {
    const file = new EvidenceFile(path);
    file.fd = openSync(path, 'wx', FILE_MODE);
    return file;
  }

  /** Opens a file that an earlier boot left, to append to it. With `keep`, it is first cut to that many bytes. */
  static resume(path: string, keep = Infinity): EvidenceFile {
    const file = new EvidenceFile(path);
    file.fd = openSync(path, constants.O_WRONLY | constants.O_CREAT, FILE_MODE);
    if (keep < Infinity) ftruncateSync(file.fd, keep);
    for (const chunk of readChunks(path)) file.commit([chunk]);
    return file;
  }

  /** Appends to all of the files, or throws and leaves each as it was. */
  static appendAll(parts: readonly (readonly [EvidenceFile, Uint8Array[]])[]): void {
    try {
      for (const [file, pieces] of parts) writeWhole(file.fd!, pieces, file.size);
    } catch (error) {
      for (const [file] of parts) ftruncateSync(file.fd!, file.size);
      throw error;
    }
    for (const [file, pieces] of parts) file.commit(pieces);
  }

  /** The file's digest, or what it would be after `more` had been appended. */
  digest(more: readonly Uint8Array[] = []): Digest {
    const hash = more.reduce((sum, piece) => sum.update(piece), this.hash.copy());
    return { size: this.size + lengthOf(more), sha256: hash.digest('hex') };
  }

  close(): this {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
    return this;
  }

  private commit(pieces: readonly Uint8Array[]): void {
    for (const piece of pieces) this.hash.update(piece);
    this.size += lengthOf(pieces);
  }
}
