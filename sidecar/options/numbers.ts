import { refuse, tidy, type Parser } from './parser.js';
import { listOf } from './words.js';

/** A pattern for `2`, `0.5`, `.5` and `1,000.5`. */
export const AMOUNT = String.raw`(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+`;

/** The value of text that matched `AMOUNT`. */
export const amountOf = (digits: string): number => Number(digits.replaceAll(',', ''));

/** Refuses text that is no `kind` of amount. A comma that does not group thousands is the likeliest cause. */
export function refuseAmount(code: string, text: string, kind: string, examples: string): never {
  if (/\d,(?!\d{3}(?!\d))\d|(?<![\d,])0,\d/.test(text)) {
    refuse(code, text, 'has a comma that does not group thousands: write a fraction with a point, as in 1.5');
  }
  return refuse(code, text, `is not ${kind}: write it as ${examples}`);
}

export function wholeNumber(min: number, max: number): Parser<number> {
  return (text) => {
    const value = new RegExp(`^(?:${AMOUNT})$`).test(tidy(text)) && !text.includes('.') ? amountOf(text) : NaN;
    if (Number.isNaN(value)) refuse('BAD_NUMBER', text, `is not a whole number: give one from ${min} to ${max}`);
    if (value < min || value > max) refuse('BAD_NUMBER', text, `is out of range: give a number from ${min} to ${max}`);
    return value;
  };
}

/** In a list of numbers, `1,000` would be 1 and 0. */
export function refuseThousands(code: string, text: string): void {
  if (/(?<!\d)\d{1,3},0\d\d(?!\d)/.test(text)) {
    refuse(code, text, 'could be one number or two: in a list, write each number without commas');
  }
}

export function wholeNumbers(min: number, max: number): Parser<number[]> {
  return (text) => {
    refuseThousands('BAD_NUMBER', text);
    return listOf(wholeNumber(min, max))(text);
  };
}

const FACTOR = new RegExp(`^[x×]? ?(${AMOUNT}) ?[x×]?$`, 'i');

/** A number above 0, such as `0.5` or `2x`. */
export function parseFactor(text: string): number {
  const factor = amountOf(FACTOR.exec(tidy(text))?.[1] ?? '0');
  return factor > 0 && factor < Infinity ? factor : refuseAmount('BAD_FACTOR', text, 'a number above 0', '0.5 or 4x');
}
