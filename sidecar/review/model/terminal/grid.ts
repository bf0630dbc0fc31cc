import { Budget, TEXT_COST } from './budget.js';
import { Emulator, type Row } from './emulator.js';
import { LineView, NO_ORIGIN } from './views.js';

export const TAB = 0x09;
const TAB_WIDTH = 8;
export const NEVER = -1;

/** What is known of a row beside its cells. `first`, `changed` and `finished` are indices of the output. */
export class Notes {
  /** No cell from here on holds anything. */
  used = 0;
  /** How many of its cells belong to its line, if the next row continues it. */
  wrapsAt = 0;
  /** The cells that were drawn since the row was last kept, as shown or as erased. */
  freshFrom = Infinity;
  freshTo = 0;
  first = Infinity;
  changed = NEVER;
  finished = NEVER;
  /** It has been given out as shown, and has not changed since. */
  given = false;

  markKept(): this {
    this.freshFrom = Infinity;
    this.freshTo = 0;
    return this;
  }
}

/** The first and last row of a line. */
export type Rows = [top: number, bottom: number];

/** The emulator's rows, read as lines of text. */
export class Grid extends Emulator<Notes> {
  /** The index of the output that is being drawn. */
  now = 0;
  readonly budget = new Budget();
  /** Apart, so that a spinner leaves enough for the drawing. */
  readonly erasedBudget = new Budget();

  notes(y: number): Notes {
    return (this.row(y).notes ??= new Notes());
  }

  /** Whether the next row continues this one. What wraps into the top of a scrolling region has scrolled away. */
  continues(y: number): boolean {
    return y + 1 < this.rows && y + 1 !== this.cursor.scrollTop && this.row(y + 1).isWrapped;
  }

  lineAt(y: number): Rows {
    let [top, bottom] = [y, y];
    while (top > 0 && this.continues(top - 1)) top--;
    while (this.continues(bottom)) bottom++;
    return [top, bottom];
  }

  *lines(): Generator<Rows> {
    for (let top = 0, y = 0; y < this.rows; y++) {
      if (this.continues(y)) continue;
      if (y > top || this.row(y).notes) yield [top, y];
      top = y + 1;
    }
  }

  /** Whether a line feed has left the line's last row since any of it changed. */
  isFinished([top, bottom]: Rows): boolean {
    const { finished } = this.notes(bottom);
    for (let y = top; y <= bottom; y++) if (this.notes(y).changed >= finished) return false;
    return true;
  }

  nextTabStop(x: number): number {
    return Math.min(x - (x % TAB_WIDTH) + TAB_WIDTH, this.cols - 1);
  }

  /** Whether any of these cells holds more than a blank. */
  hasText(row: Row<Notes>, from: number, to: number): boolean {
    for (let x = from, end = Math.min(to, row.notes?.used ?? 0); x < end; x++) {
      if (row.getCodePoint(x) > 0x20 || row.getWidth(x) === 0 || row.isCombined(x)) return true;
    }
    return false;
  }

  read([top, bottom]: Rows, line = new LineView(), budget = this.budget): LineView {
    for (let y = top; y <= bottom; y++) {
      const row = this.row(y);
      const { used, wrapsAt } = this.notes(y);
      let end = Math.min(used, row.length);
      while (end > 0 && row.getCodePoint(end - 1) === 0) end--;
      this.readCells(y, 0, this.continues(y) ? Math.max(end, wrapsAt) : end, line, budget);
    }
    return line;
  }

  readCells(y: number, from: number, to: number, line: LineView, budget: Budget): void {
    const row = this.row(y);
    const { changed, finished } = this.notes(y);
    const isTight = budget.isSpent;
    const codes: number[] = [];
    for (let x = from, end = Math.min(to, row.length); x < end; x++) {
      const code = row.getCodePoint(x);
      if (code === 0) {
        if (row.getWidth(x) === 0) continue;
        if (isTight && codes.at(-1) === 0x20) budget.exceeded = true;
        else {
          codes.push(0x20);
          line.addOrigin(NO_ORIGIN);
        }
        continue;
      }
      const origin = this.originAt(row, x, this.now);
      if (code > 0xffff || row.isCombined(x)) {
        const text = row.getString(x);
        const isPair = text.codePointAt(0)! > 0xffff;
        for (let unit = 0; unit < text.length; unit++) {
          codes.push(text.charCodeAt(unit));
          line.addOrigin(isPair && unit > 0 ? origin + 1 : origin);
        }
        continue;
      }
      // A tab fills the cells that it skips, and is a tab for as long as they reach its stop.
      let stop = x;
      while (code === TAB && stop < this.nextTabStop(x) && row.getCodePoint(stop) === TAB) stop++;
      const isTab = code === TAB && stop > x && stop === this.nextTabStop(x);
      codes.push(code === TAB && !isTab ? 0x20 : code);
      line.addOrigin(origin);
      if (isTab) x = stop - 1;
    }
    line.text += String.fromCharCode(...codes);
    line.last = Math.max(line.last, changed, finished);
    budget.charge(codes.length * TEXT_COST + Math.max(0, to - from));
  }
}
