// A step's output, redacted.
import { printable } from '../../../base/printable.js';
import type { Redacted } from '../../redact/redacted.js';
import { SECRET_REACH } from '../../redact/blocks.js';
import { encoded, plural, slice, words } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import { lengthOf, sliceRanges } from '../../steps/text-store.js';
import type { Review } from '../review.js';

const BLOCK_BYTES = 1024 * 1024;
/** A cut moves to a line's end if one is this near. */
const LINE_SEARCH = 200;
const NOT_PLAIN_ASCII = /[^\t\n -~]+/g;

export const DEFAULT_OUTPUT_CHARACTERS = 4000;

export interface CutOutput {
  /** Where it was cut, a line of its own says how much is left out. */
  text: Redacted;
  /** 0 if it is whole. It is exact for ASCII with no secret near the cut. */
  omittedBytes: number;
}

/** Controls become escapes. Line ends and tabs stay. */
export const shownText = (text: Redacted): Redacted => encoded(text, (all) => all.replace(NOT_PLAIN_ASCII, printable));

const withoutHalfPairs = (text: Redacted): Redacted =>
  slice(text, Number(/^[\udc00-\udfff]/.test(text)), text.length - Number(/[\ud800-\udbff]$/.test(text)));

/** At most about `most` characters of it: its start and its end. */
export function cutOutput({ redactor }: Review, steps: Steps, { output }: Step, most: number): CutOutput {
  const total = lengthOf(output);
  const read = (from: number, to: number): Redacted =>
    redactor.text(steps.read(sliceRanges(output, from, to)).toString());
  // A character takes up to three bytes.
  const reach = 3 * most + SECRET_REACH;
  const whole = total <= 2 * reach ? read(0, total) : undefined;
  if (whole !== undefined && whole.length <= most) return { text: whole, omittedBytes: 0 };
  const [start, end] = [whole ?? read(0, reach), whole ?? read(total - reach, total)];
  const half = Math.floor(most / 2);
  const headEnd = start.lastIndexOf('\n', half - 1) + 1;
  const head = withoutHalfPairs(
    slice(start, 0, headEnd > half - LINE_SEARCH && headEnd > 0 && half > 0 ? headEnd : half),
  );
  const from = Math.max(0, end.length - half);
  const tailStart = end.indexOf('\n', from - 1) + 1;
  const tail = withoutHalfPairs(
    slice(end, tailStart > 0 && tailStart < Math.min(from + LINE_SEARCH, end.length) ? tailStart : from),
  );
  const omittedBytes = Math.max(
    1,
    (whole ? Buffer.byteLength(whole) : total) - Buffer.byteLength(head) - Buffer.byteLength(tail),
  );
  const broken = head === '' || head.endsWith('\n') ? head : words`${head}\n`;
  return { text: words`${broken}[… ${plural(omittedBytes, 'byte')} left out …]\n${tail}`, omittedBytes };
}

/** Where a block can end without cutting a line, or else a word, or else a character. */
function blockEnd(bytes: Buffer): number {
  const lineEnd = bytes.lastIndexOf('\n') + 1;
  const wordEnd = lineEnd > 0 ? lineEnd : bytes.lastIndexOf(' ') + 1;
  return wordEnd > 0 ? wordEnd : bytes.findLastIndex((byte) => (byte & 0xc0) !== 0x80) || bytes.length;
}

/** All of it, in blocks that end with a line wherever it has one. */
export function* wholeOutput({ redactor }: Review, steps: Steps, { output }: Step): Generator<Redacted> {
  const total = lengthOf(output);
  const read = (from: number, to: number): Buffer => steps.read(sliceRanges(output, Math.max(0, from), to));
  for (let at = 0; at < total;) {
    const bytes = read(at, at + BLOCK_BYTES);
    const end = at + (at + bytes.length < total ? blockEnd(bytes) : bytes.length);
    const before = at > 0 ? read(at - SECRET_REACH, at).toString() : '';
    const after = end < total ? read(end, end + SECRET_REACH).toString() : '';
    const block = bytes.toString('utf8', 0, end - at);
    yield redactor.between(before, block, after);
    at = end;
  }
}
