import type { LineRange, View } from '../../model/terminal/views.js';
import { NO_ORIGIN } from '../../model/terminal/views.js';
import { REDACTED } from '../ranges.js';
import type { Redactor } from '../redactor.js';

const PAGE = 4096;
/** A view that reaches over more pages is taken to touch a secret, without looking. */
const MAX_PAGES = 1024;

const CLEAR = 0;
const SECRET = 1;
const SECRET_START = 2;

/** Which characters of a stream's sanitized output drew a secret. */
export class Mask {
  readonly #pages = new Map<number, Uint8Array>();

  /** Looks for secrets in the text that `views` make together, from the index `from` of that text on. */
  mark(views: View[], redactor: Redactor, from = 0): void {
    const text = views
      .map((view) => view.text)
      .join('')
      .slice(from);
    let [index, viewStart] = [0, -from];
    for (const [start, end] of text === '' ? [] : redactor.ranges(text)) {
      for (let at = start; at < end; at++) {
        while (at >= viewStart + views[index]!.text.length) viewStart += views[index++]!.text.length;
        const origin = views[index]!.origins()[at - viewStart]!;
        if (origin !== NO_ORIGIN) this.#set(origin, at === start ? SECRET_START : SECRET);
      }
    }
  }

  /** The first origin of each pair is as secret as the second. */
  spread(aliases: number[]): void {
    for (let at = 0; at < aliases.length; at += 2) if (this.#get(aliases[at + 1]!)) this.#set(aliases[at]!, SECRET);
  }

  forgetBefore(origin: number): void {
    for (const page of this.#pages.keys()) if ((page + 1) * PAGE <= origin) this.#pages.delete(page);
  }

  /** `output`, whose first character has the index `first`, without its secrets. Sequences stay whole. */
  output(output: string, first: number): string {
    if (!this.#touches(first, first + output.length)) return output;
    let [result, kept] = ['', 0];
    for (let at = 0; at < output.length; at++) {
      const mark = this.#get(first + at);
      if (mark === CLEAR) continue;
      result += output.slice(kept, at) + (mark === SECRET_START ? REDACTED : '');
      kept = at + 1;
    }
    return result + output.slice(kept);
  }

  line(view: View, { from, to, first, last }: LineRange): string {
    const { text } = view;
    if (!this.#touches(first, last)) return text.slice(from, to);
    const origins = view.origins();
    let [result, kept, wasSecret] = ['', from, false];
    for (let at = from; at < to; at++) {
      const isSecret = this.#get(origins[at]!) !== CLEAR;
      if (isSecret && !wasSecret) result += text.slice(kept, at) + REDACTED;
      if (isSecret) kept = at + 1;
      wasSecret = isSecret;
    }
    return result + text.slice(kept, to);
  }

  #touches(first: number, last: number): boolean {
    if (this.#pages.size === 0) return false;
    if (last - first > MAX_PAGES * PAGE) return true;
    // The second half of a surrogate pair lies one past the index that drew it.
    for (let page = Math.floor(first / PAGE); page * PAGE <= last + 1; page++) if (this.#pages.has(page)) return true;
    return false;
  }

  #get(origin: number): number {
    return this.#pages.get(Math.floor(origin / PAGE))?.[origin % PAGE] ?? CLEAR;
  }

  #set(origin: number, mark: number): void {
    const index = Math.floor(origin / PAGE);
    let page = this.#pages.get(index);
    if (!page) this.#pages.set(index, (page = new Uint8Array(PAGE)));
    page[origin % PAGE] ||= mark;
  }
}
