// Turns a field's values and modifiers into a test of one text.
import { BlockList, isIP } from 'node:net';
import { messageOf } from '../../../base/errors.js';
import { escapeRegExp } from '../../../base/quote.js';
import libraries from './libraries.cjs';
import { literalsOf } from './literals.js';
import { quoted, Unusable } from './unusable.js';
import {
  anyOf,
  plainTextOf,
  wildcardMatcher,
  wildcardsOf,
  withAnyDash,
  type Matches,
  type Wildcards,
} from './wildcards.js';

const COMPARISONS: Record<string, (found: number, given: number) => boolean> = {
  lt: (found, given) => found < given,
  lte: (found, given) => found <= given,
  gt: (found, given) => found > given,
  gte: (found, given) => found >= given,
};
const PLACES = ['contains', 'startswith', 'endswith'];
const CHARACTER_SETS: Record<string, (text: string) => Buffer> = {
  utf16le: (text) => Buffer.from(text, 'utf16le'),
  wide: (text) => Buffer.from(text, 'utf16le'),
  utf16be: (text) => Buffer.from(text, 'utf16le').swap16(),
  utf16: (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
};
const REGEX_FLAGS = { i: 'i', ignorecase: 'i', m: 'm', multiline: 'm', s: 's', dotall: 's' } as Record<string, string>;

/** Each modifier that decides how values are compared, with those that may go with it. */
const COMPANIONS: Record<string, string[]> = {
  re: [...Object.keys(REGEX_FLAGS), 'contains', 'cased'],
  cidr: [],
  exists: [],
  fieldref: [...PLACES, 'cased'],
  ...Object.fromEntries(Object.keys(COMPARISONS).map((name) => [name, []])),
  text: [...PLACES, 'cased', 'windash', 'base64', 'base64offset', ...Object.keys(CHARACTER_SETS)],
};
const KNOWN = new Set([...Object.entries(COMPANIONS).flat(2), 'all', 'neq'].filter((name) => name !== 'text'));

/** How these modifiers compare: `text`, `re`, `cidr`, `exists`, `fieldref` or a comparison of numbers. */
export function comparisonOf(modifiers: string[]): string {
  const unknown = modifiers.find((name) => !KNOWN.has(name));
  if (unknown !== undefined) throw new Unusable(`the modifier ${quoted(unknown)} is not supported`);
  const kind = modifiers.find((name) => Object.hasOwn(COMPANIONS, name)) ?? 'text';
  const stray = modifiers.find((name) => ![kind, 'all', 'neq', ...COMPANIONS[kind]!].includes(name));
  if (stray)
    throw new Unusable(`the modifier "${stray}" ${kind === 'text' ? 'needs "re"' : `cannot go with "${kind}"`}`);
  return kind;
}

/** The part of the encoding that is the same wherever the bytes stand in a longer text, for each of three shifts. */
const base64Offsets = (bytes: Buffer): string[] =>
  [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );

function encodingsOf(value: string, modifiers: string[]): string[] {
  const set = modifiers.find((name) => Object.hasOwn(CHARACTER_SETS, name));
  const encoding = modifiers.find((name) => name.startsWith('base64'));
  if (set && !encoding) throw new Unusable(`the modifier "${set}" needs "base64" or "base64offset"`);
  if (!encoding) return [value];
  const text = plainTextOf(wildcardsOf(value));
  if (text === undefined) throw new Unusable(`${quoted(value)} has a wildcard, which "${encoding}" cannot encode`);
  const bytes = set ? CHARACTER_SETS[set]!(text) : Buffer.from(text);
  return encoding === 'base64' ? [bytes.toString('base64')] : base64Offsets(bytes);
}

function placed(wildcards: Wildcards, modifiers: string[]): Wildcards {
  const starIf = (place: string): Wildcards =>
    modifiers.includes('contains') || modifiers.includes(place) ? [[]] : [];
  return [...starIf('endswith'), ...wildcards, ...starIf('startswith')];
}

function textMatcher(values: string[], modifiers: string[]): Matches {
  const all = values
    .flatMap((value) => encodingsOf(value, modifiers))
    .map((value) => wildcardsOf(modifiers.includes('cased') ? value : value.toLowerCase()))
    .map((wildcards) => placed(modifiers.includes('windash') ? withAnyDash(wildcards) : wildcards, modifiers));
  return wildcardMatcher(...all);
}

type Pattern = { test: Matches };

function compiled(value: string, flags: string): Pattern {
  try {
    return libraries.re2().RE2JS.compile(flags ? `(?${flags})${value}` : value);
  } catch (error) {
    throw new Unusable(`RE2 refuses the regular expression ${quoted(value)}: ${messageOf(error).slice(0, 200)}`);
  }
}

function regexMatcher(values: string[], modifiers: string[], isLazy: boolean): Matches {
  const flags = modifiers.map((name) => REGEX_FLAGS[name] ?? '').join('');
  const compile = (): Pattern[] => values.map((value) => compiled(value, flags));
  let patterns = isLazy ? undefined : compile();
  const mayMatch = anyOf(values.flatMap(literalsOf).map(escapeRegExp), flags.includes('i') ? 'iu' : 'u');
  return (text) => mayMatch(text) && (patterns ??= compile()).some((pattern) => pattern.test(text));
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (address.includes(':') ? 'ipv6' : 'ipv4');

function networkMatcher(values: string[]): Matches {
  // One list would take each IPv4 address to lie in ::/0.
  const lists = { ipv4: new BlockList(), ipv6: new BlockList() };
  for (const value of values) {
    const [, address = '', bits] = /^([^/]*)(?:\/(\d{1,3}))?$/.exec(value.trim()) ?? [];
    const most = isIP(address) === 4 ? 32 : 128;
    if (!isIP(address) || Number(bits) > most)
      throw new Unusable(`${quoted(value)} is not a network such as 10.0.0.0/8`);
    lists[familyOf(address)].addSubnet(address, Number(bits ?? most), familyOf(address));
  }
  return (text) => lists[familyOf(text)].check(text, familyOf(text));
}

const numberOf = (text: string): number => (text.trim() === '' ? NaN : Number(text));

function numberMatcher(values: string[], kind: string): Matches {
  const wrong = values.find((value) => Number.isNaN(numberOf(value)));
  if (wrong !== undefined) throw new Unusable(`the modifier "${kind}" needs a number, not ${quoted(wrong)}`);
  return (text) => values.some((value) => COMPARISONS[kind]!(numberOf(text), numberOf(value)));
}

/** Whether a text fits any of the values. One of kind `text` takes it in lower case, unless it is `cased`. */
export function matcherOf(kind: string, values: string[], modifiers: string[], isLazy = false): Matches {
  if (kind === 'text') return textMatcher(values, modifiers);
  if (kind === 're') return regexMatcher(values, modifiers, isLazy);
  return kind === 'cidr' ? networkMatcher(values) : numberMatcher(values, kind);
}
