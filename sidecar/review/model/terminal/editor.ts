import { TAB, type Grid } from './grid.js';
import type { Keeper, Kept } from './keeper.js';

/** The most that one cell holds, in UTF-16 units. Further combining marks are left out. */
const MAX_CELL = 32;
/** What xterm.js spends on making or shifting a cell, against blanking one. */
export const SLOW_CELL = 4;

/** Changes the grid's cells, and lets the keeper have each text before it is lost. Where terminals differ, it is tmux. */
export class Editor {
  inserting = false;
  /** The row that was last drawn on. */
  lastRow?: unknown;
  /** Since the cursor last moved, the keeper has been told of a change to its line, and has kept what lies ahead. */
  #isTold = false;
  #isKeptAhead = false;

  constructor(
    private readonly grid: Grid,
    private readonly keeper: Keeper,
    private readonly kept: Kept,
  ) {}

  moved(): void {
    this.#isTold = this.#isKeptAhead = false;
  }

  print(code: number, origin: number): void {
    const { grid, keeper } = this;
    const { cursor } = grid;
    const width = grid.widthOf(code);
    if (width === 0) return this.#combine(code, origin);
    if (cursor.x + width > grid.cols) this.#wrap();
    if (this.inserting) this.insert(width);
    const { x, y } = cursor;
    const row = (this.lastRow = grid.row(y));
    if (!this.#isTold && row.notes?.used) keeper.beforeChanging(y);
    this.#isTold = true;
    if (!this.#isKeptAhead && grid.hasText(row, x, x + width)) {
      if (row.getCodePoint(x) === code && !row.isCombined(x) && keeper.hasFresh(y, x)) {
        cursor.x += width;
        return this.#alias(code, origin, grid.originAt(row, x, grid.now));
      }
      keeper.beforeLosing(y, x);
      this.#isKeptAhead = true;
    }
    grid.print(code, origin);
    keeper.changed(y, x, x + width);
  }

  tab(): void {
    const { grid } = this;
    const { x, y } = grid.cursor;
    const [row, stop] = [grid.row(y), grid.nextTabStop(x)];
    if (stop <= x) {
      if (row.getCodePoint(x - 1) !== TAB) this.#combine(TAB, grid.now);
      return;
    }
    grid.cursor.x = stop;
    if (x < grid.notes(y).used) return;
    for (let cell = x; cell < stop; cell++) grid.put(row, cell, TAB, grid.now);
    this.keeper.changed(y, x, stop);
  }

  /** A backspace at the start of a wrapped row goes to the end of the row above, as the kernel's echo expects. */
  backspace(): void {
    const { cursor, cols } = this.grid;
    if (cursor.x > 0) cursor.x--;
    else if (cursor.y > 0 && this.grid.row(cursor.y).isWrapped) [cursor.x, cursor.y] = [cols - 1, cursor.y - 1];
  }

  down(): void {
    const { grid } = this;
    const { cursor } = grid;
    if (cursor.y === cursor.scrollBottom) this.keeper.scrollOut(cursor.scrollTop);
    grid.index();
  }

  erase(y: number, from: number, to: number): void {
    const { grid, keeper } = this;
    const row = grid.row(y);
    if (row.notes && from < row.notes.used) keeper.beforeChanging(y);
    if (grid.hasText(row, from, to)) keeper.beforeLosing(y, from);
    if (from === 0 && to >= grid.cols) return this.blank(y);
    const { notes } = row;
    if (!notes || from >= notes.used) return;
    grid.erase(row, from, Math.min(to, notes.used));
    if (to >= notes.used) [notes.used, notes.freshTo] = [from, Math.min(notes.freshTo, from)];
    keeper.changed(y);
  }

  /** Empties a row, which then belongs to no line. */
  blank(y: number): void {
    const { grid } = this;
    const row = grid.row(y);
    if (row.notes) grid.erase(row, 0, row.notes.used);
    row.notes = undefined;
    row.isWrapped = false;
    if (y + 1 < grid.rows) grid.row(y + 1).isWrapped = false;
  }

  insert(count: number): void {
    const { grid, keeper } = this;
    const { x, y } = grid.cursor;
    const notes = grid.notes(y);
    if (x >= Math.min(notes.used, grid.cols) || !grid.budget.allows(grid.cols * SLOW_CELL)) return;
    keeper.beforeChanging(y);
    const row = grid.row(y);
    const splitsWide = row.getWidth(x) === 0;
    if (splitsWide || grid.hasText(row, Math.max(x, grid.cols - count), Infinity)) keeper.beforeLosing(y, x);
    grid.control(`\x1b[${count}@`);
    notes.used = Math.min(notes.used + count, row.length);
    if (notes.freshTo > x) notes.freshTo = Math.min(notes.freshTo + count, notes.used);
    keeper.changed(y);
  }

  delete(count: number): void {
    const { grid, keeper } = this;
    const { x, y } = grid.cursor;
    const notes = grid.notes(y);
    if (x >= Math.min(notes.used, grid.cols) || !grid.budget.allows(grid.cols * SLOW_CELL)) return;
    if (x + count >= grid.cols) return this.erase(y, x, Infinity);
    keeper.beforeChanging(y);
    if (grid.hasText(grid.row(y), x, x + count)) keeper.beforeLosing(y, x);
    grid.control(`\x1b[${count}P`);
    keeper.changed(y, notes.freshTo > x ? x : Infinity);
  }

  #wrap(): void {
    const { grid } = this;
    const notes = grid.notes(grid.cursor.y);
    const canMove = grid.cursor.y < grid.rows - 1 || grid.cursor.y === grid.cursor.scrollBottom;
    notes.wrapsAt = Math.min(grid.cursor.x, notes.used);
    this.down();
    grid.cursor.x = 0;
    this.moved();
    const row = grid.row(grid.cursor.y);
    if (!canMove || row.isWrapped) return;
    // What stood on this row was a line of its own.
    if (grid.hasText(row, 0, Infinity)) {
      this.keeper.beforeChanging(grid.cursor.y);
      this.keeper.beforeLosing(grid.cursor.y, 0);
    }
    row.isWrapped = true;
    if (notes.given || row.notes?.given) this.keeper.takeBack(grid.cursor.y);
  }

  #combine(code: number, origin: number): void {
    const { grid } = this;
    const row = grid.row(grid.cursor.y);
    const x = grid.cursor.x - (grid.cursor.x > 1 && row.getWidth(grid.cursor.x - 1) === 0 ? 2 : 1);
    if (x < 0 || row.getCodePoint(x) === 0 || row.getString(x).length >= MAX_CELL) return;
    row.addCodepointToCell(x, code, 0);
    this.#alias(code, origin, grid.originAt(row, x, grid.now));
    this.keeper.changed(grid.cursor.y, x, x + 1);
  }

  #alias(code: number, origin: number, cellOrigin: number): void {
    this.kept.aliases.push(origin, cellOrigin);
    if (code > 0xffff) this.kept.aliases.push(origin + 1, cellOrigin);
  }
}
