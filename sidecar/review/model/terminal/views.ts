import type { Chunks } from './chunks.js';

/** A longer line is given out in parts. */
export const MAX_LINE = 1 << 20;
/** The origin of a blank that no character drew. */
export const NO_ORIGIN = -1;

/** A line's range in its view's text, and the indices of the output that began and finished it. */
export interface LineRange {
  from: number;
  to: number;
  first: number;
  last: number;
}

/** Whole lines without the last one's end, and the indices of the output that began the first and finished the last. */
export interface Passage {
  text: string;
  first: number;
  last: number;
}

/** Text as a terminal showed it. Each line ends in a newline, unless it is a part that the next view continues. */
export interface View {
  readonly text: string;
  /** No origin lies outside these. */
  readonly first: number;
  readonly last: number;
  /** Each character's index in the sanitized output that drew it. */
  origins(): ArrayLike<number>;
  lines(): Iterable<LineRange>;
  /** The same lines, of which those that one chunk both began and finished may come together. */
  passages(chunks: Chunks): Iterable<Passage>;
}

/** One line, read from the emulator's cells. */
export class LineView implements View {
  text = '';
  first = Infinity;
  last = 0;
  #origins: number[] = [];

  /** The caller adds the same number of characters to `text`. */
  addOrigin(origin: number): void {
    this.#origins.push(origin);
    if (origin !== NO_ORIGIN && origin < this.first) this.first = origin;
  }

  end(): this {
    this.text += '\n';
    this.addOrigin(NO_ORIGIN);
    this.first = Math.min(this.first, this.last);
    return this;
  }

  copy(): LineView {
    const copy = Object.assign(new LineView(), this);
    copy.#origins = this.#origins.slice();
    return copy;
  }

  origins(): number[] {
    return this.#origins;
  }

  lines(): LineRange[] {
    return [{ from: 0, to: this.text.length - Number(this.text.endsWith('\n')), first: this.first, last: this.last }];
  }

  passages(): Passage[] {
    return this.lines().map(({ to, first, last }) => ({ text: this.text.slice(0, to), first, last }));
  }
}

/** The first index from `index` on that is inside neither a sequence nor a surrogate pair, nor a short word. */
export function boundaryNear(output: string, index: number): number {
  const found = output.slice(index, index + 512).search(/[\x1b\r\n ]/);
  return found >= 0 ? index + found : index + Number((output.charCodeAt(index) & 0xfc00) === 0xdc00);
}
