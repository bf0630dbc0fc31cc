import { Budget, TEXT_COST } from './budget.js';
import { Editor, SLOW_CELL } from './editor.js';
import { Grid, NEVER } from './grid.js';
import { Keeper, type EnteredBetween, type Kept } from './keeper.js';
import type { Size } from './size.js';
import type { View } from './views.js';

/** Draws sanitized output, whose sequences are all whole and known. */
export class Screen {
  readonly #grid: Grid;
  readonly #keeper: Keeper;
  readonly #editor: Editor;
  /** The cursor has been moved between rows, so a bare line feed means "down" and not "next line". */
  #isSteered = false;
  #lastCode = 0;
  #lastOrigin = NEVER;
  #wantedSize?: Size;

  constructor(
    size: Size,
    kept: Kept,
    enteredBetween: EnteredBetween,
    private readonly isPipe: boolean,
  ) {
    this.#grid = new Grid(size);
    this.#keeper = new Keeper(this.#grid, kept, enteredBetween);
    this.#editor = new Editor(this.#grid, this.#keeper, kept);
  }

  get isSimplified(): boolean {
    return this.#grid.budget.exceeded;
  }

  /**
   * Draws `output`, whose first character has the index `base`. It stops at the first line start past
   * `until` from which plain output would only add lines, and returns that place, or nothing if there is none.
   */
  write(output: string, base: number, until: number): number | undefined {
    const [grid, editor] = [this.#grid, this.#editor];
    for (let at = 0; at < output.length;) {
      const code = output.codePointAt(at)!;
      grid.now = base + at;
      if (code >= 0x20) {
        editor.print((this.#lastCode = code), (this.#lastOrigin = grid.now));
        at += code > 0xffff ? 2 : 1;
        continue;
      }
      const start = at++;
      grid.budget.earn(grid.now);
      if (this.#wantedSize) this.resize(this.#wantedSize);
      if (code === 0x1b) {
        if (output[at] === '[') while (output.charCodeAt(++at) < 0x40);
        else if (output[at] === '(') at++;
        if (output[at++] === 'm') continue;
        this.#sequence(output.slice(start, at));
      } else if (code === 0x0d) grid.cursor.x = 0;
      else if (code === 0x08) editor.backspace();
      else if (code === 0x09) editor.tab();
      else this.#lineFeed(!this.isPipe && (this.#isSteered || grid.isAlternate));
      editor.moved();
      if (code !== 0x0a || !this.#isAtEnd()) continue;
      this.#isSteered = false;
      if (at > until) return at;
    }
    return undefined;
  }

  resize(size: Size): void {
    const [grid, keeper] = [this.#grid, this.#keeper];
    const cells = Math.max(size.cols, grid.cols) * Math.max(size.rows, grid.rows);
    this.#wantedSize = grid.budget.allows(cells * SLOW_CELL) ? undefined : size;
    if (this.#wantedSize || (size.cols === grid.cols && size.rows === grid.rows)) return;
    const { y } = grid.cursor;
    const current = grid.lineAt(y);
    for (const line of grid.lines()) if (line[0] !== current[0]) keeper.give(line);
    if (keeper.hasFresh(current[0], 0) && (size.cols < grid.cols || size.rows <= current[1]))
      keeper.keepErased(current);
    for (let top = 0; top <= y - size.rows; top++) keeper.scrollOut(top);
    grid.resize(size);
    this.#editor.moved();
  }

  /** Gives out every line, as if it had scrolled away. */
  empty(): void {
    this.#keeper.giveAll();
    for (let y = 0; y < this.#grid.rows; y++) this.#editor.blank(y);
    Object.assign(this.#grid.cursor, { x: 0, y: 0 });
  }

  giveFinished(): void {
    this.#keeper.giveFinished();
  }

  pending(): View[] {
    return this.#keeper.pending();
  }

  /** The line that the cursor is on, unless it is finished. */
  unfinished(): View | undefined {
    const line = this.#grid.lineAt(this.#grid.cursor.y);
    return this.#grid.isFinished(line) ? undefined : this.#grid.read(line, undefined, new Budget());
  }

  #isAtEnd(): boolean {
    const { cursor, rows, isAlternate } = this.#grid;
    const scrollsWhole = cursor.scrollTop === 0 && cursor.scrollBottom === rows - 1;
    if (cursor.x > 0 || isAlternate || !scrollsWhole || this.#editor.inserting) return false;
    for (let y = cursor.y; y < rows; y++)
      if (this.#grid.row(y).notes?.used || this.#grid.row(y).isWrapped) return false;
    return true;
  }

  #lineFeed(keepsColumn: boolean): void {
    const grid = this.#grid;
    const { x, y, scrollBottom } = grid.cursor;
    const notes = grid.notes(y);
    if (y === scrollBottom && notes.used === 0 && !grid.budget.allows(grid.cols)) return;
    if (!grid.continues(y) && !grid.isFinished(grid.lineAt(y))) notes.finished = grid.now;
    this.#editor.down();
    grid.cursor.x = keepsColumn ? x : 0;
  }

  #sequence(sequence: string): void {
    const [grid, editor] = [this.#grid, this.#editor];
    const { x, y, scrollTop, scrollBottom } = grid.cursor;
    const final = sequence.at(-1)!;
    if (sequence[1] === '(') return;
    if (sequence[1] !== '[') {
      if (final === 'D' || final === 'E') return this.#lineFeed(final === 'D');
      return final === 'M' && y === scrollTop ? this.#scroll('T', 1) : this.#steer(sequence);
    }
    const parameter = parseInt(sequence.slice(2), 10) || 0;
    const count = Math.max(parameter, 1);
    if (final === 'K') editor.erase(y, parameter === 0 ? x : 0, parameter === 1 ? x + 1 : Infinity);
    else if (final === 'J') this.#eraseScreen(parameter);
    else if (final === 'X') editor.erase(y, x, x + count);
    else if (final === 'P') editor.delete(Math.min(count, grid.cols));
    else if (final === '@') editor.insert(Math.min(count, grid.cols));
    else if (final === 'b') this.#repeat(count);
    else if (final === 'D') grid.cursor.x = Math.max(0, x - count);
    else if (final === 'h' || final === 'l') this.#setMode(sequence, final === 'h');
    else if ('CG`'.includes(final)) grid.control(sequence);
    else if (!'STLM'.includes(final)) this.#steer(sequence);
    else if ('ST'.includes(final) || (y >= scrollTop && y <= scrollBottom)) this.#scroll(final, count);
  }

  #steer(sequence: string): void {
    this.#isSteered = true;
    if (/[Hfd]$/.test(sequence)) this.#keeper.addressed = this.#grid.now;
    if (sequence.endsWith('r')) this.#grid.row(this.#grid.cursor.scrollTop).isWrapped = false;
    this.#grid.control(sequence);
  }

  #repeat(count: number): void {
    if (this.#lastOrigin === NEVER || !this.#grid.budget.allows(count * TEXT_COST)) return;
    for (let left = count; left > 0; left--) this.#editor.print(this.#lastCode, this.#lastOrigin);
  }

  /** Wrapping stays on, or whatever passed the margin would be lost. */
  #setMode(sequence: string, isOn: boolean): void {
    const grid = this.#grid;
    if (sequence[2] === '4') this.#editor.inserting = isOn;
    if (!/4[79]/.test(sequence) || isOn === grid.isAlternate) return;
    if (isOn && !grid.budget.allows(grid.cols * grid.rows * SLOW_CELL)) return;
    this.#keeper.giveAll();
    grid.control(sequence);
  }

  #eraseScreen(parameter: number): void {
    const [grid, keeper, editor] = [this.#grid, this.#keeper, this.#editor];
    const { x, y } = grid.cursor;
    if (parameter === 2 || (parameter === 0 && x === 0 && y === 0 && keeper.addressed > this.#lastOrigin)) {
      // Ctrl-L clears the screen under a line that has not been entered.
      for (const line of grid.lines()) {
        const isTyping = grid.row(line[1]) === editor.lastRow && !grid.isFinished(line) && !grid.notes(line[1]).given;
        if (isTyping) keeper.keepErased(line);
        else keeper.give(line);
      }
      for (let row = 0; row < grid.rows; row++) editor.blank(row);
    } else if (parameter === 1) for (let row = 0; row <= y; row++) editor.erase(row, 0, row < y ? Infinity : x + 1);
    else for (let row = y; row < grid.rows; row++) editor.erase(row, row > y ? 0 : x, Infinity);
  }

  /** S and M move rows up, and T and L move them down. L and M leave the rows above the cursor where they are. */
  #scroll(final: string, wanted: number): void {
    const [grid, keeper] = [this.#grid, this.#keeper];
    const { x, y, scrollTop, scrollBottom } = grid.cursor;
    const top = 'ST'.includes(final) ? scrollTop : y;
    const count = Math.min(wanted, scrollBottom - top + 1);
    if (!grid.budget.allows(count * (grid.cols + grid.rows) * SLOW_CELL)) return;
    for (let index = 0; index < count; index++) {
      if (final === 'S') keeper.scrollOut(top + index);
      else keeper.give(grid.lineAt(final === 'M' ? top + index : scrollBottom - count + 1 + index));
    }
    if (final !== 'S') grid.row(top).isWrapped = false;
    grid.control(`\x1b[${count}${final}`);
    if (final === 'M') grid.row(top).isWrapped = false;
    if (scrollBottom + 1 < grid.rows) grid.row(scrollBottom + 1).isWrapped = false;
    grid.cursor.x = x;
    this.#isSteered = true;
  }
}
