// Nothing here blocks the witness's main thread: a disk that stalls must not look like a witness that hangs.
import { statSync } from 'node:fs';
import { open, rename, type FileHandle } from 'node:fs/promises';
import { codeOf } from '../../base/errors.js';
import { FILE_MODE } from '../../evidence/layout.js';
import { PACCT_RECORD_SIZE } from '../../formats/pacct.js';
import { wholeLinesLength } from '../../formats/lines.js';

export interface LogFormat {
  name: 'audit' | 'pacct';
  /** The spool keeps `files` files of about `fileBytes`. */
  fileBytes: number;
  files: number;
  /** 1 for lines. */
  recordBytes: number;
  /** More than a short command's records. */
  floodBytes: number;
  /** How many of these bytes are whole records. */
  whole(bytes: Buffer): number;
}

const MIB = 1024 ** 2;
export const AUDIT_LOG: LogFormat = {
  name: 'audit',
  fileBytes: 32 * MIB,
  files: 8,
  recordBytes: 1,
  floodBytes: 32 * 1024,
  whole: wholeLinesLength,
};
export const PACCT_LOG: LogFormat = {
  name: 'pacct',
  fileBytes: 8 * MIB,
  files: 4,
  recordBytes: PACCT_RECORD_SIZE,
  floodBytes: 32 * PACCT_RECORD_SIZE,
  whole: ({ length }) => length - (length % PACCT_RECORD_SIZE),
};

export const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** The newest file of one of the spool's logs. */
export class SpoolFile {
  inode = 0;
  size = 0;
  private handle?: FileHandle;

  constructor(
    private readonly path: string,
    private readonly format: LogFormat,
  ) {}

  async open(): Promise<void> {
    if (this.handle) return;
    this.handle = await open(this.path, 'a+', FILE_MODE);
    ({ ino: this.inode, size: this.size } = await this.handle.stat());
  }

  /** A full disk can leave part of a record, which would spoil those that follow it. */
  async endsWhole(): Promise<boolean> {
    const { recordBytes, whole } = this.format;
    if (recordBytes > 1 || this.size === 0) return this.size % recordBytes === 0;
    return whole((await this.handle!.read(Buffer.alloc(1), 0, 1, this.size - 1)).buffer) === 1;
  }

  /** Moves the file to `NAME.1`, and older files up by one. The oldest is overwritten. */
  async rotate(): Promise<void> {
    for (let index = this.format.files - 1; index > 0; index--) {
      await rename(index > 1 ? `${this.path}.${index - 1}` : this.path, `${this.path}.${index}`).catch((error) => {
        if (codeOf(error) !== 'ENOENT') throw error;
      });
    }
    await this.close();
    await this.open();
  }

  /** Gives how many of the bytes the disk took. */
  async append(bytes: Buffer): Promise<number> {
    const { bytesWritten } = await this.handle!.write(bytes);
    this.size += bytesWritten;
    return bytesWritten;
  }

  async close(): Promise<void> {
    const { handle } = this;
    this.handle = undefined;
    await handle?.close();
  }
}
