const FULL_BYTES = 512 * 1024;
/** More than the longest packet with the longest comment. */
const MAX_RECORD_BYTES = 384 * 1024;

/** Gathers the records of a capture file that is being written. Take them once it is full. */
export class OutputBuffer {
  private readonly store = Buffer.allocUnsafeSlow(FULL_BYTES + MAX_RECORD_BYTES);
  private readonly view = new DataView(this.store.buffer);
  private length = 0;

  get isFull(): boolean {
    return this.length >= FULL_BYTES;
  }

  /** Four bytes, little-endian. */
  word(value: number): this {
    this.view.setUint32(this.length, value, true);
    this.length += 4;
    return this;
  }

  bytes(bytes: Buffer): this {
    this.store.set(bytes, this.length);
    this.length += bytes.length;
    return this;
  }

  /** Up to the next multiple of four bytes. */
  pad(): this {
    while (this.length % 4 !== 0) this.store[this.length++] = 0;
    return this;
  }

  take(): Buffer {
    const taken = Buffer.from(this.store.subarray(0, this.length));
    this.length = 0;
    return taken;
  }
}
