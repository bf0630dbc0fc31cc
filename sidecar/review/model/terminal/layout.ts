import { Chunks } from './chunks.js';
import type { Kept } from './keeper.js';
import { firstMove, PlainView } from './plain.js';
import { Sanitizer } from './sanitize.js';
import { Screen } from './screen.js';
import { bounded, type Size } from './size.js';
import { boundaryNear, MAX_LINE, type View } from './views.js';

const FRAME = 512 * 1024;
/** Each chunk counts for a little more than its text. */
const CHUNK_WEIGHT = 16;
/** What stays behind when a part of an endless line is given out. */
const HELD = 16 * 1024;

export interface LayoutOptions {
  /** A frame is due after this much output. */
  frameLength?: number;
  /** A pipe's text is made fit to be written to a terminal. */
  addsReturns?: boolean;
}

/** What became of the output since the last frame. */
export interface Frame extends Kept {
  /** What is still on the screen, and would be shown if the recording ended here. */
  pending: View[];
}

/**
 * Lays out one of a session's output streams. Plain output is held back as text, and reaches the emulator only if the
 * cursor moves back while it would still be on the screen.
 */
export class Layout {
  /** How much sanitized output there has been. */
  length = 0;
  readonly chunks = new Chunks();
  readonly #sanitizer = new Sanitizer();
  readonly #kept: Kept = { shown: [], erased: [], aliases: [] };
  #enters = 0;
  #weight = 0;
  /** The output that has been neither drawn nor given out. Up to `#scanned`, it is known to be plain. */
  #held = '';
  #scanned = 0;
  #isDrawing = false;
  #screen?: Screen;
  #size?: Size;
  /** Where the screen was last empty, and where that was when the last frame was cut. */
  #emptiedAt = 0;
  #oldest = 0;

  /** `firstSize` is not asked for unless it matters. */
  constructor(
    private readonly isPipe: boolean,
    private readonly firstSize: () => Size,
    private readonly options: LayoutOptions = {},
  ) {}

  get isDue(): boolean {
    return this.#weight >= this.#frameLength;
  }

  /** No later frame has an origin before this. */
  get oldest(): number {
    return this.#oldest;
  }

  get isSimplified(): boolean {
    return this.#screen?.isSimplified ?? false;
  }

  /** Returns the chunk's sanitized text. */
  add({ bytes, atUs, offset }: { bytes: Buffer; atUs: number; offset: number }): string {
    const sanitized = this.#sanitizer.push(bytes);
    // A terminal's driver adds the carriage return, and a pipe has none.
    const text = this.isPipe && this.options.addsReturns ? sanitized.replaceAll('\n', '\r\n') : sanitized;
    if (text === '') return text;
    this.chunks.add({ start: this.length, atUs, offset, enters: this.#enters });
    this.#held += text;
    this.length += text.length;
    this.#weight += text.length + CHUNK_WEIGHT;
    return text;
  }

  noteInput(bytes: Buffer): void {
    if (!this.isPipe && (bytes.includes(0x0d) || bytes.includes(0x0a))) this.#enters++;
  }

  resize(size: Size): void {
    this.#weight += CHUNK_WEIGHT;
    if (this.length > 0) this.#drawAll().resize(bounded(size));
    this.#size = bounded(size);
  }

  /** Gives out the finished lines without waiting for them to scroll away. One that then changes comes again. */
  giveFinished(): void {
    this.#advance();
    // No line editor will go back over a pipe's lines, so they need not be drawn.
    const plainEnd = this.isPipe ? this.#held.lastIndexOf('\n') + 1 : 0;
    if (plainEnd > 0) this.#givePlain(plainEnd);
    else if (this.isPipe) this.#screen?.giveFinished();
    else if (this.#screen || this.#held.includes('\n')) this.#drawAll().giveFinished();
  }

  /** The chunks of a frame's views can be looked up until a later frame `forgets` them. */
  cut(forgets = true): Frame {
    if (forgets) this.chunks.forgetBefore(this.#oldest);
    this.#advance();
    if (this.isDue) this.#giveScrolled();
    if (this.isDue) this.#giveParts();
    // Each frame searches all that is held, so frames grow with an endless line.
    this.#weight = Math.min(0, this.#frameLength - this.#held.length);
    const pending = this.#screen?.pending() ?? [];
    if (this.#held !== '') pending.push(new PlainView(this.#held, this.#base, true));
    const { shown, erased, aliases } = this.#kept;
    this.#oldest = this.#emptiedAt;
    return { shown: shown.splice(0), erased: erased.splice(0), aliases: aliases.splice(0), pending };
  }

  /** The line that is being written, as of the last frame. */
  unfinished(): View | undefined {
    if (this.#isDrawing) return this.#screen!.unfinished();
    const start = this.#held.lastIndexOf('\n') + 1;
    return new PlainView(this.#held.slice(start), this.#base + start);
  }

  get #frameLength(): number {
    return this.options.frameLength ?? FRAME;
  }

  get #base(): number {
    return this.length - this.#held.length;
  }

  #advance(): void {
    while (this.#held !== '') {
      const move = this.#isDrawing ? 0 : firstMove(this.#held, this.#scanned);
      if (move === undefined) break;
      this.#draw(move);
    }
    // What a final carriage return does depends on what follows it.
    this.#scanned = Math.max(0, this.#held.length - 1);
  }

  #drawAll(): Screen {
    this.#advance();
    return this.#draw(this.#held.length);
  }

  /** Draws what is held, through the index `move` and until the output is plain again. */
  #draw(move: number): Screen {
    const until = move - this.#giveScrolled(move);
    const entered = (first: number, last: number): boolean =>
      this.chunks.at(first).enters < this.chunks.at(last).enters;
    const screen = (this.#screen ??= new Screen(this.#currentSize(), this.#kept, entered, this.isPipe));
    if (this.#held === '') return screen;
    const end = screen.write(this.#held, this.#base, Math.min(until, this.#held.length - 1));
    this.#isDrawing = end === undefined;
    this.#drop(end ?? this.#held.length);
    return screen;
  }

  #currentSize(): Size {
    return (this.#size ??= bounded(this.firstSize()));
  }

  /** Gives out the plain lines that would have scrolled away by the index `end`, and returns their length. */
  #giveScrolled(end = this.#held.length): number {
    let start = end;
    for (let rows = this.#currentSize().rows; rows >= 0 && start >= 0; rows--) {
      start = start > 0 ? this.#held.lastIndexOf('\n', start - 1) : -1;
    }
    if (start >= 0) this.#givePlain(start + 1);
    return start + 1;
  }

  #giveParts(): void {
    while (this.#held.length > MAX_LINE + HELD) {
      this.#givePlain(this.#held.lastIndexOf('\n', MAX_LINE) + 1 || boundaryNear(this.#held, MAX_LINE));
    }
  }

  #givePlain(length: number): void {
    this.#screen?.empty();
    this.#kept.shown.push(new PlainView(this.#held.slice(0, length), this.#base));
    this.#drop(length);
    this.#emptiedAt = this.#base;
  }

  #drop(length: number): void {
    this.#held = this.#held.slice(length);
    this.#scanned = Math.max(0, this.#scanned - length);
  }
}
