/** One recorded chunk. It runs from `start` in the stream's sanitized output to the next chunk's start. */
export interface Chunk {
  start: number;
  atUs: number;
  /** In `pty/typescript`. */
  offset: number;
  /** How many chunks of input with an Enter came before it. */
  enters: number;
}

/** Tells which chunk an index of the sanitized output came from. */
export class Chunks {
  #list: Chunk[] = [];

  add(chunk: Chunk): void {
    this.#list.push(chunk);
  }

  at(origin: number): Chunk {
    return this.#list[this.#indexOf(origin)]!;
  }

  /** Where the next chunk starts. */
  endAt(origin: number): number {
    return this.#list[this.#indexOf(origin) + 1]?.start ?? Infinity;
  }

  forgetBefore(origin: number): void {
    this.#list = this.#list.slice(this.#indexOf(origin));
  }

  #indexOf(origin: number): number {
    let [low, high] = [0, this.#list.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.#list[middle]!.start <= origin) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
