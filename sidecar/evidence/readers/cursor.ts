import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { isFile } from '../files.js';

const BLOCK_SIZE = 256 * 1024;

/** Reads forward through a file that may still grow, or be absent. It holds no descriptor between calls. */
export class Cursor {
  #block: Buffer = Buffer.alloc(0);
  #at = 0;
  #blockOffset: number;

  constructor(
    readonly path: string,
    offset = 0,
  ) {
    this.#blockOffset = offset;
  }

  get offset(): number {
    return this.#blockOffset + this.#at;
  }

  /** The next `length` bytes, or nothing while the file has fewer. They stay valid after later calls. */
  take(length: number): Buffer | undefined {
    while (this.#block.length - this.#at < length) if (!this.#extend(length)) return undefined;
    return this.#block.subarray(this.#at, (this.#at += length));
  }

  /** The next whole line, without its newline. */
  line(): string | undefined {
    let end: number;
    while ((end = this.#block.indexOf(0x0a, this.#at)) < 0) {
      if (!this.#extend(2 * (this.#block.length - this.#at))) return undefined;
    }
    const line = this.#block.toString('utf8', this.#at, end);
    this.#at = end + 1;
    return line;
  }

  /** What follows the last newline, once `line` has given nothing. */
  rest(): string {
    return this.#block.toString('utf8', this.#at);
  }

  #extend(wanted: number): boolean {
    if (!isFile(this.path)) return false;
    const fd = openSync(this.path, 'r');
    try {
      const kept = this.#block.length - this.#at;
      const size = Math.min(Math.max(wanted, kept + BLOCK_SIZE), fstatSync(fd).size - this.offset);
      if (size <= kept) return false;
      const block = Buffer.allocUnsafe(size);
      this.#block.copy(block, 0, this.#at);
      const read = readSync(fd, block, kept, size - kept, this.offset + kept);
      this.#blockOffset = this.offset;
      this.#block = block.subarray(0, kept + read);
      this.#at = 0;
      return read > 0;
    } finally {
      closeSync(fd);
    }
  }
}
