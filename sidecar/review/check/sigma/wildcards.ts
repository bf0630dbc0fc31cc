// Sigma's wildcards. No regular expression made here has a repeat, so each takes linear time in the text.
import { escapeRegExp } from '../../../base/quote.js';

/** One character, or any one of a class. */
export type Piece = string | { anyOf: string };
/** The stretches between a value's stars. */
export type Wildcards = Piece[][];
export type Matches = (text: string) => boolean;

/** V8 refuses a pattern that is too large, and only when it is first used. */
const MAX_ALTERNATIVES = 100;
const ANY = { anyOf: '[^]' };
const DASH = { anyOf: '[-/–—―]' };

export function wildcardsOf(value: string): Wildcards {
  const stretches: Wildcards = [[]];
  for (const token of value.match(/\\[*?\\]|[^]/gu) ?? []) {
    if (token === '*') stretches.push([]);
    else stretches.at(-1)!.push(token === '?' ? ANY : token[0] === '\\' ? token.at(-1)! : token);
  }
  return stretches;
}

const isWord = (piece: Piece | undefined): boolean => typeof piece === 'string' && /\w/.test(piece);

/** A dash or a slash that starts an option stands for any that Windows takes. */
export const withAnyDash = (wildcards: Wildcards): Wildcards =>
  wildcards.map((pieces) =>
    pieces.map((piece, at) =>
      (piece === '-' || piece === '/') && !isWord(pieces[at - 1]) && isWord(pieces[at + 1]) ? DASH : piece,
    ),
  );

/** The text of a value that has no wildcard. */
export const plainTextOf = ([pieces, ...others]: Wildcards): string | undefined =>
  others.length === 0 && pieces!.every((piece) => typeof piece === 'string') ? pieces!.join('') : undefined;

const sourceOf = (pieces: Piece[]): string =>
  pieces.map((piece) => (typeof piece === 'string' ? escapeRegExp(piece) : piece.anyOf)).join('');

/** A source for each stretch that is not empty, held to the text's start or end where no star is there. */
function sourcesOf(wildcards: Wildcards): string[] {
  const last = wildcards.length - 1;
  return wildcards.flatMap((pieces, index) =>
    pieces.length === 0 && last > 0 ? [] : `${index === 0 ? '^' : ''}${sourceOf(pieces)}${index === last ? '$' : ''}`,
  );
}

/** The earliest place for each stretch leaves the most room for the next, so none is tried twice. */
function inOrder(sources: string[]): Matches {
  const patterns = sources.map((source) => new RegExp(source, 'gu'));
  return (text) => {
    let at = 0;
    for (const pattern of patterns) {
      pattern.lastIndex = at;
      if (!pattern.test(text)) return false;
      at = pattern.lastIndex;
    }
    return true;
  };
}

const either = (matchers: Matches[]): Matches =>
  matchers.length === 1 ? matchers[0]! : (text) => matchers.some((matches) => matches(text));

/** Whether a text holds a match of any of these. */
export function anyOf(sources: string[], flags = 'u'): Matches {
  const matchers: Matches[] = [];
  for (let at = 0; at < sources.length; at += MAX_ALTERNATIVES) {
    const pattern = new RegExp(sources.slice(at, at + MAX_ALTERNATIVES).join('|'), flags);
    matchers.push((text) => pattern.test(text));
  }
  return either(matchers);
}

/** Whether a whole text fits any of these. */
export function wildcardMatcher(...values: Wildcards[]): Matches {
  const [plain, single, matchers] = [new Set<string>(), [] as string[], [] as Matches[]];
  for (const wildcards of values) {
    const text = plainTextOf(wildcards);
    const sources = text === undefined ? sourcesOf(wildcards) : [];
    if (text !== undefined) plain.add(text);
    else if (sources.length === 1) single.push(sources[0]!);
    else matchers.push(inOrder(sources));
  }
  if (plain.size > 0) matchers.push((text) => plain.has(text));
  if (single.length > 0) matchers.push(anyOf(single));
  return either(matchers);
}
