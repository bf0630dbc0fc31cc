// xterm.js's public write() is asynchronous, and its cells cannot say which output drew them. This is the only file that
// uses its private API, which is why package.json pins its version.
import type { IUnicodeVersionProvider, Terminal } from '@xterm/headless';
import loadXterm from './load-xterm.cjs';
import type { Size } from './size.js';

/** No colour is ever passed on, so a cell's foreground holds the low 32 bits of its origin. */
interface Attributes {
  fg: number;
  bg: number;
}

/** `notes` moves with the row when the screen scrolls. */
export interface Row<Notes> {
  /** It continues the row above. */
  isWrapped: boolean;
  length: number;
  notes?: Notes;
  /** 0 for an empty cell, and for the second half of a wide character. */
  getCodePoint(x: number): number;
  getString(x: number): string;
  getWidth(x: number): number;
  getFg(x: number): number;
  isCombined(x: number): number;
  addCodepointToCell(x: number, code: number, width: 0): void;
  setCellFromCodepoint(x: number, code: number, width: number, attributes: Attributes): void;
  replaceCells(from: number, to: number, fill: unknown): void;
}

/** `x` equals the width once a row is full and has not yet wrapped. */
export interface Cursor {
  x: number;
  y: number;
  readonly scrollTop: number;
  readonly scrollBottom: number;
}

interface ScreenBuffer<Notes> extends Cursor {
  ybase: number;
  lines: { get(index: number): Row<Notes> };
  getNullCell(): unknown;
  clear(): void;
}

interface Core<Notes> {
  buffers: { active: ScreenBuffer<Notes>; alt: ScreenBuffer<Notes> };
  _inputHandler: {
    _curAttrData: Attributes;
    parse(text: string): void;
    print(codes: Uint32Array, from: number, to: number): void;
    index(): void;
  };
}

const ZERO_WIDTH = /[\p{Mn}\p{Me}\ud7b0-\ud7fb]/u;
const NARROW = [0x6dd, 0x70f, 0x8e2, 0x1734, 0x110bd, 0x110cd, 0x1f93b, 0x1f946];
const WIDE = /[\u{16ff0}-\u{1b2ff}\p{Emoji_Presentation}\u31bb-\u31bf\u3248-\u324f\u4dc0-\u4dff]/u;

let unicode11: IUnicodeVersionProvider | undefined;
/** Each code point's width, plus one. */
let widths: Uint8Array | undefined;

/** The C library, which shells and tmux ask, knows characters that came after Unicode 11, and differs on a few. */
function measure(code: number): 0 | 1 | 2 {
  const character = String.fromCodePoint(code);
  if (ZERO_WIDTH.test(character)) return 0;
  if (/\p{RI}/u.test(character) || NARROW.includes(code) || (code >= 0x600 && code <= 0x605)) return 1;
  if (WIDE.test(character)) return 2;
  return unicode11!.wcwidth(code);
}

const widthOf = (code: number): 0 | 1 | 2 => (code < 0x7f ? 1 : (((widths![code] ||= measure(code) + 1) - 1) as 0));

/** A terminal without scrollback, whose cells remember their origin: the index in the output that drew them. */
export class Emulator<Notes> {
  cols: number;
  rows: number;
  readonly widthOf = widthOf;
  readonly #terminal: Terminal;
  readonly #core: Core<Notes>;
  readonly #code = new Uint32Array(1);
  #buffer: ScreenBuffer<Notes>;

  constructor({ cols, rows }: Size) {
    const { Terminal, Unicode11Addon } = loadXterm();
    if (!unicode11) {
      const register = (provider: IUnicodeVersionProvider): unknown => (unicode11 = provider);
      new Unicode11Addon().activate({ unicode: { register } } as never);
      widths = new Uint8Array(0x110000);
    }
    // Under winpty xterm.js does not rewrap on a resize, and a line editor's redraw counts on the old rows.
    const windowsPty = { backend: 'winpty', buildNumber: 1 } as const;
    this.#terminal = new Terminal({ cols, rows, scrollback: 0, windowsPty, allowProposedApi: true, logLevel: 'off' });
    this.#terminal.unicode.register({
      version: 'libc',
      wcwidth: widthOf,
      charProperties: (code) => widthOf(code) << 1,
    });
    this.#terminal.unicode.activeVersion = 'libc';
    this.#core = (this.#terminal as unknown as { _core: Core<Notes> })._core;
    this.#buffer = this.#core.buffers.active;
    [this.cols, this.rows] = [cols, rows];
  }

  get cursor(): Cursor {
    return this.#buffer;
  }

  get isAlternate(): boolean {
    return this.#buffer === this.#core.buffers.alt;
  }

  row(y: number): Row<Notes> {
    return this.#buffer.lines.get(this.#buffer.ybase + y);
  }

  /** `now` is any later index of the output. */
  originAt(row: Row<Notes>, x: number, now: number): number {
    return now - ((now - row.getFg(x)) >>> 0);
  }

  /** For a character that takes up at least one cell. */
  print(code: number, origin: number): void {
    const handler = this.#core._inputHandler;
    handler._curAttrData.fg = origin >>> 0;
    this.#code[0] = code;
    handler.print(this.#code, 0, 1);
  }

  put(row: Row<Notes>, x: number, code: number, origin: number): void {
    row.setCellFromCodepoint(x, code, 1, { fg: origin >>> 0, bg: 0 });
  }

  erase(row: Row<Notes>, from: number, to: number): void {
    row.replaceCells(from, to, this.#buffer.getNullCell());
  }

  /** Moves down, and scrolls at the bottom. Unlike xterm.js's line feed, it leaves a wrapped line whole. */
  index(): void {
    this.#core._inputHandler.index();
  }

  control(sequence: string): void {
    this.#core._inputHandler.parse(sequence);
    this.#buffer = this.#core.buffers.active;
  }

  resize({ cols, rows }: Size): void {
    this.#terminal.resize(cols, rows);
    // An idle alternate screen would keep its old height, and then scroll wrongly.
    if (!this.isAlternate) this.#core.buffers.alt.clear();
    [this.cols, this.rows] = [cols, rows];
  }
}
