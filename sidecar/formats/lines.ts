const NEWLINE = 0x0a;

/**
 * Gives back bytes that arrive in chunks as whole lines, in time that is linear however long a line is.
 * It keeps the chunks that it is given, so they must not be reused. What it returns stays valid.
 */
export class LineSplitter {
  /** `#bytes` is the filled start of `#memory`. */
  #memory: Buffer = Buffer.alloc(0);
  #bytes = this.#memory;
  #at = 0;
  /** No newline lies between `#at` and here. */
  #searchedTo = 0;

  /** How many bytes have been pushed and not yet taken. */
  get waiting(): number {
    return this.#bytes.length - this.#at;
  }

  push(chunk: Buffer): void {
    let end = this.#bytes.length;
    if (end + chunk.length > this.#memory.length) {
      const kept = this.rest();
      this.#memory = kept.length === 0 ? chunk : Buffer.allocUnsafe(2 * kept.length + chunk.length);
      this.#searchedTo -= this.#at;
      this.#at = 0;
      end = kept.copy(this.#memory);
    }
    if (this.#memory !== chunk) chunk.copy(this.#memory, end);
    this.#bytes = this.#memory.subarray(0, end + chunk.length);
  }

  /** The next whole line, without its newline. */
  line(encoding: BufferEncoding = 'utf8'): string | undefined {
    const end = this.#lineEnd();
    return end < 0 ? undefined : this.#bytes.toString(encoding, this.#at, (this.#at = end + 1) - 1);
  }

  /** The next whole line, with its newline. */
  lineBytes(): Buffer | undefined {
    const end = this.#lineEnd();
    return end < 0 ? undefined : this.take(end + 1 - this.#at);
  }

  /** The next whole lines, with their newlines: as many as fit in `most` bytes, or one. */
  lines(most: number): Buffer | undefined {
    const end = this.#lineEnd();
    if (end < 0) return undefined;
    return this.take(Math.max(end, this.#bytes.lastIndexOf(NEWLINE, this.#at + most - 1)) + 1 - this.#at);
  }

  /** The next `length` bytes, whatever they hold, or nothing while there are fewer. */
  take(length: number): Buffer | undefined {
    return length > this.waiting ? undefined : this.#bytes.subarray(this.#at, (this.#at += length));
  }

  /** What has not been taken. It stays, since a later chunk may end its line. */
  rest(): Buffer {
    return this.#bytes.subarray(this.#at);
  }

  #lineEnd(): number {
    const end = this.#bytes.indexOf(NEWLINE, Math.max(this.#at, this.#searchedTo));
    if (end < 0) this.#searchedTo = this.#bytes.length;
    return end;
  }
}

/** How many of these bytes are whole lines. */
export const wholeLinesLength = (bytes: Buffer): number => bytes.lastIndexOf(NEWLINE) + 1;
