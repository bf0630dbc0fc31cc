// The agent's text, in forms that stay text.
import { printable } from '../../../base/printable.js';
import type { Redacted } from '../../redact/redacted.js';
import { encoded, formatTime, own, words } from '../../redact/words.js';

/** cmark, which GitHub uses, counts a fence only up to 255, so a fence cannot just outgrow the text. */
const MAX_FENCE = 16;
const LONGEST_FENCE = '`'.repeat(MAX_FENCE);
const CLOSES_ANY_FENCE = new RegExp(`^([ \\t]*)\`(?=\`{${MAX_FENCE - 1}})`, 'gm');
/** A parser takes an indented fence's margin off its lines. In the raw file, it keeps them apart from ours. */
const MARGIN = '  ';
/** Nothing in these is markup, or is made a link. */
const PLAIN_WORDS = /^(?:[A-Za-z0-9][A-Za-z0-9 ,-]*|\d+\.\d s)$/;
const UNUSUAL = /[^\t\n -~]+/g;
/** Python's dates end with the year 9999. */
const LATEST_MS = Date.UTC(10_000, 0) - 1;

export const importableTime = (ms: number): Redacted => formatTime(Math.min(ms, LATEST_MS));

/** Keeps line ends and tabs. Half of a surrogate pair, which strict JSON readers refuse, is replaced. */
export function printableLines(text: Redacted): Redacted {
  if (text.search(UNUSUAL) < 0) return text;
  return encoded(text, (all) => all.replace(UNUSUAL, (run) => printable(run).replace(/\p{Cs}/gu, '\ufffd')));
}

export const codeInLine = (text: Redacted): Redacted =>
  words`\`${encoded(printableLines(text), (all) => printable(all).replaceAll('`', '\\x60') || ' ')}\``;

export const inLine = (text: Redacted): Redacted => (PLAIN_WORDS.test(text) ? text : codeInLine(text));

function fenceFor(text: string): string {
  let length = 3;
  while (length < MAX_FENCE && text.includes('`'.repeat(length))) length++;
  return '`'.repeat(length);
}

/** A Markdown code block that holds these pieces of one text. */
export function* fenced(pieces: Iterable<Redacted>, language = own('')): Generator<Redacted> {
  const iterator: Iterator<Redacted, undefined> = pieces[Symbol.iterator]();
  const take = (): Redacted | undefined => iterator.next().value;
  let [piece, next] = [take(), take()];
  // What is yet to be read may hold anything.
  const fence = encoded(piece ?? own(''), (text) => MARGIN + (next === undefined ? fenceFor(text) : LONGEST_FENCE));
  yield words`${fence}${language}\n`;
  let isLineStart = true;
  for (; piece !== undefined; [piece, next] = [next, take()]) {
    yield encoded(printableLines(piece), (text) => {
      const harmless = text.includes(LONGEST_FENCE) ? text.replace(CLOSES_ANY_FENCE, '$1\\x60') : text;
      const inner = harmless.replace(/\n(?=[^\n])/g, `\n${MARGIN}`);
      // Within a line, backticks could add to those that ended the last piece.
      if (!isLineStart) return inner.replace(/^`/, '\\x60');
      return /^[^\n]/.test(text) ? MARGIN + inner : inner;
    });
    if (piece !== '') isLineStart = piece.endsWith('\n');
  }
  yield words`${own(isLineStart ? '' : '\n')}${fence}\n\n`;
}
