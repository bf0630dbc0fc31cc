// Fits an output, or a list of lines, into a number of bytes.
import type { Redacted } from '../../redact/redacted.js';
import { plural, words } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import type { Review } from '../review.js';
import { cutOutput } from '../steps/output.js';

/** A cut output is one string, and several copies of it are held. */
const MAX_CUT_CHARACTERS = 16_000_000;
/** Less than this of an output says nothing. */
const MIN_CUT_CHARACTERS = 20;
/** The line that counts what is left out, and what a format puts around an output. */
const USUAL_OVERHEAD = 70;

export const bytesOf = (text: Redacted): number => Buffer.byteLength(text);

/** As much of an output's start and end as `render` can give in `bytes`, if that is any. */
export function fitOutput(
  review: Review,
  steps: Steps,
  step: Step,
  bytes: number,
  render: (text: Redacted) => Redacted,
): Redacted | undefined {
  let most = Math.min(MAX_CUT_CHARACTERS, Math.floor(bytes * 0.95) - USUAL_OVERHEAD);
  while (most >= MIN_CUT_CHARACTERS) {
    const { text } = cutOutput(review, steps, step, most);
    const rendered = render(text);
    if (bytesOf(rendered) <= bytes) return rendered;
    most = Math.floor((0.95 * Math.min(most, text.length) * bytes) / bytesOf(rendered));
  }
  return undefined;
}

/** The first lines that `render` can give in `bytes`, and a line that counts the rest. Undefined if not even one fits. */
export function fitLines(
  lines: Redacted[],
  bytes: number,
  render: (lines: Redacted[]) => Redacted,
): Redacted | undefined {
  const first = (count: number): Redacted =>
    render(
      count < lines.length
        ? [...lines.slice(0, count), words`[… ${plural(lines.length - count, 'more line')} left out …]`]
        : lines,
    );
  // No line is rendered shorter than it is.
  let [most, characters] = [0, 0];
  while (most < lines.length && (characters += lines[most]!.length) <= bytes) most++;
  const fits = (count: number): boolean => bytesOf(first(count)) <= bytes;
  const count = fits(most) ? most : greatest(most, fits);
  return count > 0 || lines.length === 0 ? first(count) : undefined;
}

/** The greatest whole number up to `most` that fits, or else 0. */
export function greatest(most: number, fits: (value: number) => boolean): number {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = low + Math.ceil((high - low) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}
