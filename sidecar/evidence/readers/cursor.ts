import { closeSync, openSync, readSync } from 'node:fs';
import { unlessMissing } from '../../base/errors.js';
import { LineSplitter } from '../../formats/lines.js';
import { sizeOf } from '../files.js';

const BLOCK_BYTES = 256 * 1024;
/** V8 maps fresh memory for each string of over 128 KiB. */
const LINES_BYTES = 64 * 1024;

/** A byte offset in a stored file. */
export interface Position {
  file: string;
  offset: number;
}

/** The most bytes of a file that may be read, counted from its start. It is asked again before each read. */
export type LimitOf = (file: string) => number;

/** Reads forward through a file that may still grow, or be absent. It holds no descriptor between calls. */
export class Cursor {
  #unread = new LineSplitter();
  readonly #limitOf: LimitOf | undefined;
  #readTo: number;

  /** `path` may be set again when the file has moved. */
  constructor(
    public path: string,
    offset = 0,
    limitOf?: LimitOf,
  ) {
    this.#readTo = offset;
    this.#limitOf = limitOf;
  }

  get offset(): number {
    return this.#readTo - this.#unread.waiting;
  }

  /** How many bytes have been read from the file and not yet taken. */
  get waiting(): number {
    return this.#unread.waiting;
  }

  /** The next `length` bytes, or nothing while the file has fewer. They stay valid after later calls. */
  take(length: number): Buffer | undefined {
    while (this.waiting < length) if (!this.#read(Math.max(length - this.waiting, BLOCK_BYTES))) return undefined;
    return this.#unread.take(length);
  }

  /** The next bytes, up to `most` of them, or nothing at the file's end. */
  takeUpTo(most: number): Buffer | undefined {
    if (this.waiting === 0 && !this.#read(most)) return undefined;
    return this.#unread.take(Math.min(most, this.waiting));
  }

  /** The next whole line, without its newline. The search for its end is given up once `most` bytes are waiting. */
  line(encoding?: BufferEncoding, most = Infinity): string | undefined {
    for (;;) {
      const line = this.#unread.line(encoding);
      if (line !== undefined || this.waiting >= most || !this.#read(BLOCK_BYTES)) return line;
    }
  }

  /** As `line`, but some tens of kilobytes of lines at once, with their newlines. */
  lines(most = Infinity): Buffer | undefined {
    for (;;) {
      const lines = this.#unread.lines(LINES_BYTES);
      if (lines || this.waiting >= most || !this.#read(BLOCK_BYTES)) return lines;
    }
  }

  /** What follows the last newline, once `line` or `lines` has given nothing. */
  rest(encoding?: BufferEncoding): string {
    return this.#unread.rest().toString(encoding);
  }

  #read(most: number): boolean {
    // A reader keeps a cursor for each of thousands of segments, so one at its file's end lets go of its last block.
    if (this.waiting === 0) this.#unread = new LineSplitter();
    const end = Math.min(sizeOf(this.path), this.#limitOf?.(this.path) ?? Infinity, this.#readTo + most);
    const fd = end > this.#readTo ? unlessMissing(() => openSync(this.path, 'r')) : undefined;
    if (fd === undefined) return false;
    try {
      // A short rest goes before the new bytes, so that those need not be copied to join it.
      const kept = this.waiting <= end - this.#readTo ? this.waiting : 0;
      const block = Buffer.allocUnsafe(kept + end - this.#readTo);
      const length = readSync(fd, block, kept, block.length - kept, this.#readTo);
      if (kept > 0) {
        this.#unread.rest().copy(block);
        this.#unread = new LineSplitter();
      }
      this.#unread.push(block.subarray(0, kept + length));
      this.#readTo += length;
      return length > 0;
    } finally {
      closeSync(fd);
    }
  }
}
