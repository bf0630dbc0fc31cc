import { AMOUNT, amountOf, refuseAmount } from './numbers.js';
import { refuse, tidy } from './parser.js';

const UNITS: [names: RegExp, ms: number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|wks?|weeks?)$/, 604_800_000],
];
const TERM = new RegExp(`(${AMOUNT}) ?([a-z]+)(?:,? and |, ?| )?`, 'gy');
const BARE_NUMBER = new RegExp(`^(?:${AMOUNT})$`);

/** Milliseconds in a duration such as `90s`, `1h30m`, `2 min 3 s` or `30 days`. */
export function parseDuration(text: string): number {
  const lower = tidy(text).toLowerCase();
  if (BARE_NUMBER.test(lower)) refuse('BAD_DURATION', text, 'has no unit: add s, m, h or d');
  const terms = [...lower.matchAll(TERM)];
  if (terms.length === 0 || terms.map(([term]) => term).join('') !== lower) {
    refuseAmount('BAD_DURATION', text, 'a duration', '90s, 15m, 1h30m or 7d');
  }
  const msIn = (unit: string): number =>
    UNITS.find(([names]) => names.test(unit))?.[1] ??
    refuse('BAD_DURATION', text, `has the unknown unit ${unit}: use ms, s, m, h, d or w`);
  const ms = Math.round(terms.reduce((sum, [, amount, unit]) => sum + amountOf(amount!) * msIn(unit!), 0));
  return Number.isSafeInteger(ms) ? ms : refuse('BAD_DURATION', text, 'is too long: give a shorter duration');
}

/** For an option whose help says that a bare number is seconds. */
export const parseDurationOrSeconds = (text: string): number =>
  parseDuration(BARE_NUMBER.test(tidy(text)) ? `${tidy(text)}s` : text);
