import type { Chunks } from './chunks.js';

/** A longer line is given out in parts. */
export const MAX_LINE = 1 << 20;
/** The origin of a blank that no character drew. */
export const NO_ORIGIN = -1;

/** The sequences that change no text where the cursor is at the end of its line. */
export const INERT = String.raw`\[[\d;:]*m|\[0?K|\([0B]|\[\?(?:7|25)[hl]`;
const INERT_SEQUENCE = new RegExp(String.raw`\x1b(?:${INERT})`, 'g');
const LEADING = new RegExp(String.raw`(?:\r|\x1b(?:${INERT})){0,64}`, 'y');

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

/** A search for one character is many times faster than that for a pattern. */
const textOf = (output: string): string =>
  (output.includes('\x1b') ? output.replace(INERT_SEQUENCE, '') : output).replaceAll('\r', '');

/** Output that never moves the cursor back. Nothing is worked out for each character unless it is asked for. */
export class PlainView implements View {
  readonly last: number;
  #text?: string;
  #origins?: Float64Array;

  /** `ends` says that no more of the last line follows. */
  constructor(
    private readonly output: string,
    readonly first: number,
    private readonly ends = false,
  ) {
    this.last = first + output.length - 1;
  }

  get text(): string {
    if (this.#text !== undefined) return this.#text;
    const text = textOf(this.output);
    return (this.#text = this.ends && text !== '' && !text.endsWith('\n') ? `${text}\n` : text);
  }

  origins(): Float64Array {
    if (this.#origins) return this.#origins;
    const { output, first } = this;
    const origins = new Float64Array(this.text.length).fill(NO_ORIGIN);
    for (let at = 0, length = 0; at < output.length; at++) {
      const code = output.charCodeAt(at);
      if (code === 0x1b && output[++at] === '(') at++;
      else if (code === 0x1b) while (output.charCodeAt(++at) < 0x40);
      else if (code !== 0x0d) origins[length++] = code === 0x0a ? NO_ORIGIN : first + at;
    }
    return (this.#origins = origins);
  }

  *lines(): Generator<LineRange> {
    const { output, text } = this;
    for (let from = 0, start = 0; from < text.length;) {
      const [to, end] = [lineEnd(text, from), lineEnd(output, start)];
      yield { from, to, first: this.#originFrom(start), last: Math.min(this.first + end, this.last) };
      from = to + 1;
      start = end + 1;
    }
  }

  *passages(chunks: Chunks): Generator<Passage> {
    const { output } = this;
    for (let start = 0, end; start < output.length; start = end + 1) {
      const first = this.#originFrom(start);
      const chunkEnd = chunks.endAt(first) - this.first;
      end = lineEnd(output, start);
      if (end < chunkEnd && end < output.length) end = output.lastIndexOf('\n', chunkEnd - 1);
      const text = textOf(output.slice(start, end));
      if (text !== '' || end < output.length) yield { text, first, last: Math.min(this.first + end, this.last) };
    }
  }

  /** Of the first character that the line at this index of the output draws. */
  #originFrom(start: number): number {
    if (this.output.charCodeAt(start) >= 0x20) return this.first + start;
    LEADING.lastIndex = start;
    return this.first + start + LEADING.exec(this.output)![0].length;
  }
}

function lineEnd(text: string, from: number): number {
  const newline = text.indexOf('\n', from);
  return newline < 0 ? text.length : newline;
}

/** The first index from `index` on that is inside neither a sequence nor a surrogate pair, nor a short word. */
export function boundaryNear(output: string, index: number): number {
  const found = output.slice(index, index + 512).search(/[\x1b\r\n ]/);
  return found >= 0 ? index + found : index + Number((output.charCodeAt(index) & 0xfc00) === 0xdc00);
}
