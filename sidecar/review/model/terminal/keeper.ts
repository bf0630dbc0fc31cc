import { Budget } from './budget.js';
import { NEVER, type Grid, type Rows } from './grid.js';
import { LineView, MAX_LINE, type View } from './views.js';

/** Once the budget is spent, an erased line keeps only its new cells and this many on each side. */
const MARGIN = 8;

/** Where the text goes that a screen is done with. */
export interface Kept {
  shown: View[];
  erased: View[];
  /** Pairs of origins. The first is in no view, and is as secret as the second. */
  aliases: number[];
}

/** Whether a line of input was entered between two indices of the output. */
export type EnteredBetween = (first: number, last: number) => boolean;

/** Takes text from the grid before it is scrolled away, cleared or overwritten, and tells shown lines from erased ones. */
export class Keeper {
  /** When the cursor was last sent to a row by its number, as a full-screen program does. */
  addressed = NEVER;
  /** The start of a line that has scrolled away, and the row that continues it. */
  #open?: { line: LineView; next: unknown };

  constructor(
    private readonly grid: Grid,
    private readonly kept: Kept,
    private readonly enteredBetween: EnteredBetween,
  ) {}

  /** Cells of row `y` have changed. Those from `from` to `to` are newly drawn. */
  changed(y: number, from = Infinity, to = 0): void {
    const { grid } = this;
    const notes = grid.notes(y);
    if (notes.given) this.takeBack(y);
    notes.changed = grid.now;
    if (grid.now < notes.first) notes.first = grid.now;
    if (from < notes.freshFrom) notes.freshFrom = from;
    if (to > notes.freshTo) notes.freshTo = to;
    if (to > notes.used) notes.used = to;
  }

  /** The line at row `y` is to be given out again. */
  takeBack(y: number): void {
    const [top, bottom] = this.grid.lineAt(y);
    for (let row = top; row <= bottom; row++) this.grid.notes(row).given = false;
  }

  /**
   * Whether anything from this cell to the end of its line has not been kept. A redraw moves forward, so its line is
   * kept once, before it begins, and never half old and half new.
   */
  hasFresh(y: number, x: number): boolean {
    const { grid } = this;
    if (grid.notes(y).freshTo > x) return true;
    while (grid.continues(y)) if (grid.notes(++y).freshTo > 0) return true;
    return false;
  }

  /** A finished line counts as shown if a full-screen program draws its next frame over it, or if it was entered. */
  beforeChanging(y: number): void {
    const { grid } = this;
    const line = grid.lineAt(y);
    const { finished, given } = grid.notes(line[1]);
    if (given || !grid.isFinished(line)) return;
    if (this.addressed > finished) this.giveFinished();
    else if (this.enteredBetween(Math.min(grid.notes(line[0]).first, finished), finished)) this.giveFinished(line[1]);
  }

  /** Text from this cell on is about to be overwritten or erased. */
  beforeLosing(y: number, x: number): void {
    if (this.hasFresh(y, x)) this.keepErased(this.grid.lineAt(y));
  }

  keepErased([top, bottom]: Rows): void {
    const { grid } = this;
    const line = new LineView();
    const budget = grid.erasedBudget;
    budget.earn(grid.now);
    const isWhole = !budget.isSpent;
    if (isWhole) grid.read([top, bottom], line, budget);
    for (let y = top; y <= bottom; y++) {
      const notes = grid.notes(y);
      if (notes.freshTo === 0) continue;
      const to = Math.min(notes.freshTo + MARGIN, notes.used);
      if (!isWhole) grid.readCells(y, Math.max(0, notes.freshFrom - MARGIN), to, line, budget);
      notes.markKept();
    }
    if (line.text.trim() !== '') this.kept.erased.push(line.end());
  }

  /** Gives out the lines down to the last finished one, in order, but for one that is still being written. */
  giveFinished(lastRow = Infinity): void {
    const { grid } = this;
    const lines = [...grid.lines()].filter(([, bottom]) => bottom <= lastRow);
    const [current] = grid.lineAt(grid.cursor.y);
    for (const line of lines.slice(0, lines.findLastIndex((each) => grid.isFinished(each)) + 1)) {
      if (line[0] !== current || grid.isFinished(line)) this.give(line);
    }
  }

  giveAll(): void {
    for (const line of this.grid.lines()) this.give(line);
    this.#close();
  }

  /** The top row is about to scroll away, perhaps ahead of the rest of its line. */
  scrollOut(y: number): void {
    this.give([y, y]);
    this.grid.row(y).notes = undefined;
  }

  give(rows: Rows): void {
    const { grid } = this;
    const [top, bottom] = rows;
    const isNew = this.#isNew(rows);
    if (!this.#continuesOpen(top) || !isNew) this.#close();
    if (!isNew) return;
    const line = grid.read(rows, this.#open?.line);
    this.#open = { line, next: grid.continues(bottom) ? grid.row(bottom + 1) : undefined };
    for (let y = top; y <= bottom; y++) grid.notes(y).markKept().given = true;
    if (!this.#open.next) this.#close();
    else if (line.text.length >= MAX_LINE) {
      this.kept.shown.push(line);
      this.#open.line = new LineView();
    }
  }

  /** What would be given out if the recording ended here. */
  pending(): View[] {
    let open = this.#open?.line.copy();
    const budget = new Budget();
    const views: View[] = [];
    for (const line of this.grid.lines()) {
      if (!this.#isNew(line)) continue;
      if (open && !this.#continuesOpen(line[0])) views.push(open.end());
      views.push(this.grid.read(line, this.#continuesOpen(line[0]) ? open : undefined, budget).end());
      open = undefined;
    }
    return open ? [open.end()] : views;
  }

  #isNew([top, bottom]: Rows): boolean {
    for (let y = top; y <= bottom; y++) {
      const { notes } = this.grid.row(y);
      if (notes && !notes.given && (notes.used > 0 || notes.finished !== NEVER)) return true;
    }
    return false;
  }

  #continuesOpen(y: number): boolean {
    const row = this.grid.row(y);
    return this.#open?.next === row && row.isWrapped;
  }

  #close(): void {
    if (this.#open) this.kept.shown.push(this.#open.line.end());
    this.#open = undefined;
  }
}
