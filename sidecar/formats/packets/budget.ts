/** A number of bytes that many buffers share. */
export class Budget {
  constructor(private left: number) {}

  /** False, with nothing taken, if there is no room. */
  take(bytes: number): boolean {
    if (bytes > this.left) return false;
    this.left -= bytes;
    return true;
  }

  giveBack(bytes: number): void {
    this.left += bytes;
  }
}

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** The start of a line or message whose end is in a later packet. */
export class Unfinished {
  length = 0;
  private store = NO_BYTES;

  constructor(
    private readonly budget: Budget,
    private readonly most: number,
  ) {}

  /** Valid until the next change. */
  get bytes(): Buffer {
    return this.store.subarray(0, this.length);
  }

  /** Nothing until that byte has come. */
  byteAt(index: number): number | undefined {
    return index < this.length ? this.store[index] : undefined;
  }

  /** The big-endian number in these bytes, or 0 until they have all come. */
  numberAt(index: number, size: number): number {
    return index + size <= this.length ? this.store.readUIntBE(index, size) : 0;
  }

  /** False if a limit kept some of them out. */
  append(bytes: Buffer): boolean {
    const needed = Math.min(this.most, this.length + bytes.length);
    const size = Math.min(this.most, 2 * needed);
    if (needed > this.store.length && this.budget.take(size - this.store.length)) {
      const earlier = this.store;
      (this.store = Buffer.alloc(size)).set(earlier);
    }
    const copied = bytes.copy(this.store, this.length);
    this.length += copied;
    return copied === bytes.length;
  }

  clear(): void {
    this.budget.giveBack(this.store.length);
    this.store = NO_BYTES;
    this.length = 0;
  }
}
