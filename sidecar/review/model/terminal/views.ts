/** A longer line is given out in parts. */
export const MAX_LINE = 1 << 20;
/** The origin of a blank that no character drew. */
export const NO_ORIGIN = -1;

/** The sequences that change no text where the cursor is at the end of its line. */
export const INERT = String.raw`\[[\d;:]*m|\[0?K|\([0B]|\[\?(?:7|25)[hl]`;
const NOT_TEXT = new RegExp(String.raw`\r|\x1b(?:${INERT})`, 'g');
const LEADING = new RegExp(String.raw`(?:\r|\x1b(?:${INERT})){0,64}`, 'y');

/** A line's range in its view's text, and the indices of the output that began and finished it. */
export interface LineRange {
  from: number;
  to: number;
  first: number;
  last: number;
}

/** Given where a line begins: the lines that end before this index of the output may be joined to it. */
export type JoinedUntil = (first: number) => number;

/** Text as a terminal showed it. Each line ends in a newline, unless it is a part that the next view continues. */
export interface View {
  readonly text: string;
  /** No origin lies outside these. */
  readonly first: number;
  readonly last: number;
  /** Each character's index in the sanitized output that drew it. */
  origins(): ArrayLike<number>;
  lines(joinedUntil?: JoinedUntil): Iterable<LineRange>;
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
}

/** Output that never moves the cursor back. Nothing is worked out for each character unless it is asked for. */
export class PlainView implements View {
  readonly text: string;
  readonly last: number;
  #origins?: Float64Array;

  /** `ends` says that no more of the last line follows. */
  constructor(
    private readonly output: string,
    readonly first: number,
    ends = false,
  ) {
    const text = output.replace(NOT_TEXT, '');
    this.text = ends && text !== '' && !text.endsWith('\n') ? `${text}\n` : text;
    this.last = first + output.length - 1;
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

  *lines(joinedUntil?: JoinedUntil): Generator<LineRange> {
    const { output, text } = this;
    for (let from = 0, start = 0; from < text.length;) {
      let [to, end] = [lineEnd(text, from), lineEnd(output, start)];
      if (output.charCodeAt(start) < 0x20) {
        LEADING.lastIndex = start;
        start += LEADING.exec(output)![0].length;
      }
      const limit = (joinedUntil?.(this.first + start) ?? 0) - this.first;
      for (let next; end < limit && (next = output.indexOf('\n', end + 1)) >= 0 && next < limit; end = next)
        to = text.indexOf('\n', to + 1);
      yield { from, to, first: this.first + start, last: Math.min(this.first + end, this.last) };
      from = to + 1;
      start = end + 1;
    }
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
