import type { ShownLine, Stream } from './events.js';
import type { Layout } from './layout.js';
import { merged } from './order.js';
import type { LineRange, View } from './views.js';

/** How many states of a progress bar are given before only its last is. */
const MAX_STATES = 8;

/** Gives the text of each of a view's lines. */
export type TextOf = (view: View) => (range: LineRange) => string;

const asItIs: TextOf = (view) => (range) => view.text.slice(range.from, range.to);
const lettersOf = (text: string): string => text.replace(/\P{L}+/gu, '');

/** Whether `next` is `text` with something put in at one place. */
function grewInto(text: string, next: string): boolean {
  let same = 0;
  while (same < text.length && text[same] === next[same]) same++;
  return next.length >= text.length && next.endsWith(text.slice(same));
}

/** Turns one stream's views into lines with their times. */
export class ShownLines {
  #letters = '';
  #states = 0;

  constructor(
    private readonly layout: Layout,
    private readonly stream: Stream,
  ) {}

  of(shown: View[], erased: View[], textOf = asItIs): Generator<ShownLine> {
    const lines = this.#lines(shown, false, textOf);
    if (erased.length === 0) return lines;
    return merged(lines, this.#lines(this.#thinned(erased), true, textOf), ({ atUs }) => atUs);
  }

  /** As `of`, but neighbours that one chunk began and finished come as one text. */
  *passagesOf(shown: View[]): Generator<ShownLine> {
    for (const view of shown)
      for (const passage of view.passages(this.layout.chunks)) yield this.#timed(passage.text, passage, false);
  }

  *#lines(views: View[], erased: boolean, textOf: TextOf): Generator<ShownLine> {
    for (const view of views) {
      const text = textOf(view);
      for (const range of view.lines()) yield this.#timed(text(range), range, erased);
    }
  }

  #timed(text: string, { first, last }: { first: number; last: number }, erased: boolean): ShownLine {
    const { chunks } = this.layout;
    const { atUs: startUs, offset } = chunks.at(first);
    return { kind: 'line', stream: this.stream, text, startUs, atUs: chunks.at(last).atUs, offset, erased };
  }

  /** Leaves out a line editor's state that the next one contains, and the middle of a run in which no letter changes. */
  #thinned(views: View[]): View[] {
    return views.filter(({ text }, index) => {
      const next = views[index + 1]?.text;
      if (next !== undefined && grewInto(text, next)) return false;
      const letters = lettersOf(text);
      this.#states = letters === this.#letters ? this.#states + 1 : 1;
      this.#letters = letters;
      return this.#states <= MAX_STATES || next === undefined || lettersOf(next) !== letters;
    });
  }
}
