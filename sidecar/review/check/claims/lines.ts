// Text as it is compared: without what a terminal, a harness or a decoder may have changed.
import { Sanitizer } from '../../model/terminal/sanitize.js';

const MOVES_OR_COLOURS = /\x1b(?:\[[\d;:?]*[@-~]|\(.|.)/g;

/** Leaves only the sequences that colour text or move the cursor. A sequence that was cut short is left out. */
export const sanitized = (text: string): string => new Sanitizer().push(Buffer.from(text));

export const withoutControls = (text: string): string =>
  /[^\n\t -~]/.test(text) ? sanitized(text).replace(MOVES_OR_COLOURS, '').replaceAll('\b', '') : text;

/** Tabs, padding and wrapping all change white space. Our export writes a backtick as `\x60` where it would end a fence. */
export const squeezed = (text: string): string => text.replace(/\s+/g, '').replaceAll('\\x60', '`');

/** Decoders replace, drop or escape invalid UTF-8, and MCP-red breaks characters that lie in two chunks. */
export const asciiOf = (text: string): string => text.replace(/[^\0-\x7f]+|\\x[89a-f][\da-f]/g, '');

/** Searches one text for many others, which mostly come in its order. It gives up, and finds all, past a budget. */
export class Search {
  private at = 0;
  private budget: number;

  constructor(private readonly text: string) {
    this.budget = 256 * text.length + 2 ** 26;
  }

  has(part: string): boolean {
    if (this.budget < 0) return true;
    let found = this.text.indexOf(part, this.at);
    this.budget -= (found < 0 ? this.text.length : found) - this.at;
    if (found < 0 && this.at > 0) {
      found = this.text.indexOf(part);
      this.budget -= found < 0 ? this.text.length : found;
    }
    if (found >= 0) this.at = found + part.length;
    return found >= 0;
  }
}
