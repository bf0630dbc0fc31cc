import type { Redacted } from '../redact/redacted.js';
import { join, padEnd, padStart, printable, slice, words } from '../redact/words.js';

/** One line of a table. A column with a negative width is aligned to the right, and one with none is not padded. */
export function tableLine(cells: Redacted[], widths: number[]): Redacted {
  const padded = cells.map((cell, column) => {
    const width = widths[column] ?? 0;
    return width < 0 ? padStart(cell, -width) : padEnd(cell, width);
  });
  const line = printable(join(padded, '  '));
  return words`${cells.at(-1) === '' ? slice(line, 0, line.trimEnd().length) : line}\n`;
}
