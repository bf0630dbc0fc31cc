// Output that never moves the cursor back needs no emulator.
import type { Chunks } from './chunks.js';
import { NO_ORIGIN, type LineRange, type Passage, type View } from './views.js';

/** The sequences that change no text where the cursor is at the end of its line. */
const INERT = String.raw`\[[\d;:]*m|\[0?K|\([0B]|\[\?(?:7|25)[hl]`;
const INERT_SEQUENCE = new RegExp(String.raw`\x1b(?:${INERT})`, 'g');
const LEADING = new RegExp(String.raw`(?:\r|\x1b(?:${INERT})){0,64}`, 'y');

/** A backspace, a sequence that moves or erases, or a carriage return that goes back over text. */
const NOT_PLAIN = new RegExp(String.raw`\x08|\x1b(?!${INERT})|\r(?=[^\r\n])(?<!(?:^|\n)\r+)`, 'g');

/** Where output stops being plain. A search for one character is many times faster than that for a pattern. */
export function firstMove(output: string, from: number): number | undefined {
  NOT_PLAIN.lastIndex = from;
  return ['\r', '\x1b', '\b'].some((sign) => output.includes(sign, from)) ? NOT_PLAIN.exec(output)?.index : undefined;
}

const textOf = (output: string): string =>
  (output.includes('\x1b') ? output.replace(INERT_SEQUENCE, '') : output).replaceAll('\r', '');

/** Nothing is worked out for each character unless it is asked for. */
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
