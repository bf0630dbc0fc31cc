import { closeSync, fstatSync, openSync, readSync, statSync, type BigIntStats } from 'node:fs';
import * as z from 'zod';
import { codeOf, unlessMissing } from '../../../base/errors.js';

const READ_BYTES = 512 * 1024;

/** `file` is null until the log first exists. */
export const SpoolPosition = z.object({ file: z.string().nullable(), offset: z.number().int().nonnegative() });
export type SpoolPosition = z.infer<typeof SpoolPosition>;

/** One file of a rotated log. `file` is its identity, which a rename does not change. */
interface LogFile {
  path: string;
  file: string;
  size: number;
}

/** Inode numbers are reused, so the birth time is part of a file's identity. */
const identityOf = ({ ino, birthtimeNs }: BigIntStats): string => `${ino}:${birthtimeNs}`;

function logFileAt(path: string): LogFile | undefined {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats && { path, file: identityOf(stats), size: Number(stats.size) };
  } catch (error) {
    // The witness's status cannot be read either, and health gives that cause.
    if (codeOf(error) === 'EACCES') return undefined;
    throw error;
  }
}

/**
 * Oldest first. A rotation renames files to higher numbers one at a time, so a scan upwards that allows for one absent
 * number misses none.
 */
function logFilesOf(path: string): LogFile[] {
  const found = new Map<string, LogFile>();
  for (let index = 0, absent = 0; absent < 2; index++) {
    const logFile = logFileAt(index === 0 ? path : `${path}.${index}`);
    absent = logFile ? 0 : absent + 1;
    if (logFile) found.set(logFile.file, logFile);
  }
  return [...found.values()].reverse();
}

/** The end of a log, rounded down to whole records. */
export function endOf(path: string, recordBytes = 1): SpoolPosition {
  const { file = null, size = 0 } = logFileAt(path) ?? {};
  return { file, offset: size - (size % recordBytes) };
}

/** Returns how many of the bytes it has used, or `later` to be offered all of them again. */
type Consume = (bytes: Buffer) => number | 'later';

/** Reads a log across renames, from a position that may be several rotations old. */
export class Follower {
  private fd?: number;
  private readonly buffer = Buffer.allocUnsafeSlow(READ_BYTES);

  constructor(
    private readonly path: string,
    readonly position: SpoolPosition,
    private readonly onGap: (reason: string, detail: string) => void,
  ) {}

  /** Offers new bytes to `consume`. Returns false once there is nothing more for now. */
  pull(consume: Consume): boolean {
    if (this.fd !== undefined && this.read(consume).goesOn) return true;
    const newest = logFileAt(this.path);
    if (this.fd !== undefined && newest?.file === this.position.file) {
      return newest.size < this.position.offset && this.restart('the log was truncated');
    }
    const logFiles = logFilesOf(this.path);
    const index = logFiles.findIndex(({ file }) => file === this.position.file);
    if (this.fd === undefined && index >= 0) return this.open(logFiles[index]!, this.position.offset);
    // A writer may keep to a renamed file for a while. It has left it once a newer one has content.
    const next = logFiles.slice(index + 1).find(({ size }) => size > 0);
    if (!next) return false;
    const { goesOn, left } = this.fd === undefined ? { goesOn: false, left: 0 } : this.read(consume);
    if (goesOn) return true;
    const overrun = index < 0 && this.position.file !== null;
    if (!this.open(next, 0)) return true;
    if (left > 0) this.onGap('cut-record', `${left} stray bytes ended a file of the spool`);
    if (overrun) this.onGap('spool-overrun', 'the spool was rotated past the reader');
    return true;
  }

  /** The bytes that the next `pull` would offer first. */
  peek(): Buffer {
    const length = this.fd === undefined ? 0 : readSync(this.fd, this.buffer, 0, READ_BYTES, this.position.offset);
    return this.buffer.subarray(0, length);
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  private read(consume: Consume): { goesOn: boolean; left: number } {
    const bytes = this.peek();
    const { length } = bytes;
    let taken = length > 0 ? consume(bytes) : 0;
    if (taken === 'later') return { goesOn: true, left: length };
    if (taken === 0 && length === READ_BYTES) {
      this.onGap('cut-record', `${length} bytes of the spool held no whole record`);
      taken = length;
    }
    this.position.offset += taken;
    return { goesOn: taken > 0, left: length - taken };
  }

  private restart(detail: string): true {
    this.position.offset = 0;
    this.onGap('spool-overrun', detail);
    return true;
  }

  /** Fails if the file was renamed since it was listed. */
  private open({ path, file }: LogFile, offset: number): boolean {
    const fd = unlessMissing(() => openSync(path, 'r'));
    const same = fd !== undefined && identityOf(fstatSync(fd, { bigint: true })) === file;
    const spare = same ? this.fd : fd;
    if (spare !== undefined) closeSync(spare);
    if (!same) return false;
    this.fd = fd;
    Object.assign(this.position, { file, offset });
    return true;
  }
}
