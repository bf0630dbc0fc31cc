import { readSync, writeFileSync } from 'node:fs';
import { openUnnamedFile } from '../analysis/value-sorter.js';

/** The end is exclusive. */
export type ByteRange = [start: number, end: number];

const HELD_BYTES = 4 * 1024 * 1024;
const MAX_BYTES_OF_A_CHARACTER = 3;

export const lengthOf = (ranges: ByteRange[]): number => ranges.reduce((sum, [start, end]) => sum + end - start, 0);

/** The part of `ranges` from byte `from` to byte `to`, counted as if they were joined. */
export function sliceRanges(ranges: ByteRange[], from: number, to: number): ByteRange[] {
  let offset = 0;
  return ranges.flatMap(([start, end]): ByteRange[] => {
    const [low, high] = [Math.max(start, start + from - offset), Math.min(end, start + to - offset)];
    offset += end - start;
    return low < high ? [[low, high]] : [];
  });
}

/** Holds any amount of text or bytes in bounded memory, and gives back any range of it. */
export class TextStore {
  private readonly held = Buffer.allocUnsafe(HELD_BYTES);
  private heldBytes = 0;
  private fd: number | undefined;
  private writtenBytes = 0;

  get size(): number {
    return this.writtenBytes + this.heldBytes;
  }

  add(text: string | Buffer): ByteRange {
    const start = this.size;
    const most = typeof text !== 'string' ? text.length : text.length * MAX_BYTES_OF_A_CHARACTER;
    if (this.heldBytes > 0 && this.heldBytes + most > HELD_BYTES) {
      this.write(this.held.subarray(0, this.heldBytes));
      this.heldBytes = 0;
    }
    if (most > HELD_BYTES) this.write(Buffer.from(text));
    else if (typeof text === 'string') this.heldBytes += this.held.write(text, this.heldBytes);
    else this.heldBytes += text.copy(this.held, this.heldBytes);
    return [start, this.size];
  }

  read(ranges: ByteRange[]): Buffer {
    const bytes = Buffer.allocUnsafe(lengthOf(ranges));
    let filled = 0;
    for (const [start, end] of ranges) {
      const split = Math.min(end, Math.max(start, this.writtenBytes));
      if (split > start) filled += readSync(this.fd!, bytes, filled, split - start, start);
      if (end > split) filled += this.held.copy(bytes, filled, split - this.writtenBytes, end - this.writtenBytes);
    }
    return bytes;
  }

  private write(bytes: Buffer): void {
    writeFileSync((this.fd ??= openUnnamedFile()), bytes);
    this.writtenBytes += bytes.length;
  }
}
