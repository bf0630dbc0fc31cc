/** Text as a terminal showed it. `origins` holds each character's index in the output that drew it. */
export interface View {
  text: string;
  origins: Int32Array;
}

const ESCAPE = 0x1b;
const SPACE = 0x20;
const NEWLINE = 0x0a;
/** For each character of output: how much blank space it may open, and how much redrawn text is kept. */
const PADDING_RATIO = 2;
const REDRAWN_RATIO = 32;
const ALLOWANCE = 4096;
/** Inserting and deleting move the rest of a line. Nothing edits further from a line's end than this. */
const MAX_SHIFT = 8192;

const decode = (cells: Uint16Array): string =>
  Buffer.from(cells.buffer, cells.byteOffset, cells.byteLength).toString('utf16le');

/**
 * Applies carriage returns, backspaces and a line editor's sequences to sanitized output. A line that wraps stays one
 * line. Moving to another row starts a new one, so that nothing a full-screen program drew is lost.
 */
class Layout {
  readonly cells: Uint16Array;
  readonly origins: Int32Array;
  /** Lines as they stood before part of them was overwritten or erased. */
  readonly redrawn: View[] = [];
  end = 0;
  #start = 0;
  #cursor = 0;
  #changed = false;
  #padding: number;
  #redrawable: number;

  constructor(
    length: number,
    public cols: number,
  ) {
    this.#padding = length * PADDING_RATIO + ALLOWANCE;
    this.#redrawable = length * REDRAWN_RATIO + ALLOWANCE;
    this.cells = new Uint16Array(length + this.#padding);
    this.origins = new Int32Array(this.cells.length);
  }

  /** Returns the index of the first control character after the text. */
  write(output: string, from: number): number {
    if (this.#cursor < this.end) this.#keep();
    let at = from;
    let cursor = this.#cursor;
    for (let code; (code = output.charCodeAt(at)) >= SPACE || code === 0x09; at++, cursor++) {
      this.cells[cursor] = code;
      this.origins[cursor] = at;
    }
    this.#cursor = cursor;
    this.end = Math.max(this.end, cursor);
    this.#changed = true;
    return at;
  }

  newline(at: number): void {
    this.cells[this.end] = NEWLINE;
    this.origins[this.end] = at;
    this.#start = this.#cursor = ++this.end;
  }

  /** A cursor just past a full row has not wrapped yet. */
  get #rowStart(): number {
    const column = this.#cursor - this.#start;
    const settled = this.#cursor === this.end ? Math.max(0, column - 1) : column;
    return this.#start + (this.cols > 0 ? settled - (settled % this.cols) : 0);
  }

  carriageReturn(): void {
    this.#cursor = this.#rowStart;
  }

  #moveTo(target: number, at: number): void {
    if (target > this.end) this.#open(this.end, target - this.end, at);
    this.#cursor = Math.max(this.#start, Math.min(target, this.end));
  }

  sequence(final: string, parameter: number, at: number): void {
    const count = Math.min(parameter || 1, ALLOWANCE);
    const rest = this.end - this.#cursor;
    if (final === 'C') this.#moveTo(this.#cursor + count, at);
    else if (final === 'D') this.#moveTo(this.#cursor - count, at);
    else if (final === 'G' || final === '`') this.#moveTo(this.#rowStart + count - 1, at);
    else if (final === 'A' && this.cols > 0 && this.#cursor - count * this.cols >= this.#start) {
      this.#cursor -= count * this.cols;
    } else if (final === 'K' && parameter !== 1) {
      if (parameter === 2) this.carriageReturn();
      this.#remove(this.cols > 0 ? this.#rowStart + this.cols - this.#cursor : rest);
    } else if (final === 'P') this.#remove(count);
    else if (final === '@' && rest <= MAX_SHIFT) this.#open(this.#cursor, count, at);
    else if ('ABEFHdf'.includes(final) && this.end > this.#start) this.newline(at);
  }

  #open(index: number, wanted: number, at: number): void {
    const count = Math.min(wanted, this.#padding + 1);
    this.#padding -= count - 1;
    this.cells.copyWithin(index + count, index, this.end).fill(SPACE, index, index + count);
    this.origins.copyWithin(index + count, index, this.end).fill(at, index, index + count);
    this.end += count;
  }

  #remove(wanted: number): void {
    const count = Math.min(wanted, this.end - this.#cursor);
    if (count <= 0 || this.end - this.#cursor - count > MAX_SHIFT) return;
    this.#keep();
    this.cells.copyWithin(this.#cursor, this.#cursor + count, this.end);
    this.origins.copyWithin(this.#cursor, this.#cursor + count, this.end);
    this.end -= count;
  }

  #keep(): void {
    if (!this.#changed || this.end - this.#start > this.#redrawable) return;
    this.#changed = false;
    this.#redrawable -= this.end - this.#start;
    const text = decode(this.cells.subarray(this.#start, this.end));
    this.redrawn.push({ text, origins: this.origins.slice(this.#start, this.end) });
  }
}

function joinLines(views: View[]): View {
  const text = views.map((view) => view.text).join('\n');
  const origins = new Int32Array(text.length).fill(-1);
  let offset = 0;
  for (const view of views) {
    origins.set(view.origins, offset);
    offset += view.text.length + 1;
  }
  return { text, origins };
}

/** The terminal's width from an index of the output on. 0 stands for no wrapping. */
export type Width = [from: number, cols: number];

/** What `output` left on the screen, and the lines that it showed only for a while. */
export function layOut(output: string, widths: Width[]): { shown: View; redrawn: View } {
  const layout = new Layout(output.length, 0);
  let nextWidth = 0;
  for (let at = 0; at < output.length;) {
    while (nextWidth < widths.length && widths[nextWidth]![0] <= at) layout.cols = widths[nextWidth++]![1];
    const code = output.charCodeAt(at);
    if (code === NEWLINE) layout.newline(at++);
    else if (code === ESCAPE && output[at + 1] === '[') {
      const start = at;
      for (at += 2; output.charCodeAt(at) < 0x40;) at++;
      const final = output[at++] ?? 'm';
      if (final !== 'm') layout.sequence(final, parseInt(output.slice(start + 2, at), 10), start);
    } else if (code === ESCAPE) at += output[at + 1] === '(' ? 3 : 2;
    else if (code >= SPACE || code === 0x09) at = layout.write(output, at);
    else if (output[at++] === '\r') layout.carriageReturn();
    else layout.sequence('D', 1, at - 1);
  }
  const shown = { text: decode(layout.cells.subarray(0, layout.end)), origins: layout.origins.subarray(0, layout.end) };
  return { shown, redrawn: joinLines(layout.redrawn) };
}
