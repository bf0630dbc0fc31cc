import { refuse, tidy, type Parser } from './parser.js';

const YES = ['yes', 'y', 'true', 'on', '1', 'enabled'];
const NO = ['no', 'n', 'false', 'off', '0', 'disabled'];

/** One of `choices` in any letter case, returned as the list spells it. */
export function choiceOf<const T extends string>(choices: readonly T[]): Parser<T> {
  return (text) =>
    choices.find((choice) => choice.toLowerCase() === tidy(text).toLowerCase()) ??
    refuse('BAD_CHOICE', text, `is not a choice here: use one of ${choices.join(', ')}`);
}

export function parseBoolean(text: string): boolean {
  const word = tidy(text).toLowerCase();
  if (YES.includes(word)) return true;
  return NO.includes(word) ? false : refuse('BAD_BOOLEAN', text, 'is neither yes nor no: write one of those');
}

/** The items of a list that has commas, spaces or both between them. */
export const splitList = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

/** A list, which may be empty. A word or number that is repeated counts once. */
export function listOf<T>(parseItem: Parser<T>): Parser<T[]> {
  return (text) => [...new Set(splitList(text).map((item) => parseItem(item)))];
}
