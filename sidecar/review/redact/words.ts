// The ways to make `Redacted` text without the redactor: from literals, from numbers, and from text that is so already.
import * as amounts from '../../base/amounts.js';
import { detached as copyOf } from '../../base/detached.js';
import { printable as escapeControls, printableJson } from '../../base/printable.js';
import { shellQuote } from '../../base/quote.js';
import type { Redacted } from './redacted.js';

/** Accepts `'a'` and `'a' | 'b'`, but neither `string` nor a template that holds one. */
type Literal<Text extends string> = Text & (Record<never, never> extends Record<Text, 0> ? never : unknown);

export type Json = Redacted | number | boolean | null | undefined | readonly Json[] | JsonObject;
export type JsonObject = { readonly [key: string]: Json };

const MAX_LISTED = 6;
/** A word and a dash, as an event's ref starts, and then only what addresses and hashes are made of. */
const CODE = /^(?:[a-z]+-)*[0-9a-f.:-]*$/;

/** The product's own words, which the compiler can see. */
export const own = <Text extends string>(text: Literal<Text>): Redacted => text as string as Redacted;

export function words(parts: TemplateStringsArray, ...values: (Redacted | number)[]): Redacted {
  let text = parts[0]!;
  for (let index = 0; index < values.length; index++) text += values[index] + parts[index + 1]!;
  return text as Redacted;
}

/** An address from a packet or a socket call, or a ref. Neither is ever hidden, and neither can hold the agent's text. */
export const code = (text: string): Redacted => (CODE.test(text) ? text : '?') as Redacted;

export const join = <Separator extends string>(
  pieces: readonly (Redacted | number)[],
  separator: Literal<Separator>,
): Redacted => pieces.join(separator) as Redacted;

export function listSome<Separator extends string>(
  pieces: readonly (Redacted | number)[],
  separator: Literal<Separator>,
): Redacted {
  const some = join<Separator>(pieces.slice(0, MAX_LISTED), separator);
  return pieces.length > MAX_LISTED ? words`${some} and ${pieces.length - MAX_LISTED} more` : some;
}

export const plural = <Noun extends string>(count: number, noun: Literal<Noun>): Redacted =>
  amounts.plural(count, noun) as Redacted;
export const formatBytes = amounts.formatBytes as (bytes: number) => Redacted;
export const formatDuration = amounts.formatDuration as (ms: number) => Redacted;
export const formatTime = amounts.formatTime as (ms: number) => Redacted;
export const detached = (text: Redacted): Redacted => copyOf(text) as Redacted;
export const printable = (text: Redacted): Redacted => escapeControls(text) as Redacted;

export const slice = (text: Redacted, start: number, end?: number): Redacted => text.slice(start, end) as Redacted;
export const padEnd = (text: Redacted, width: number): Redacted => text.padEnd(width) as Redacted;
export const padStart = (text: Redacted, width: number): Redacted => text.padStart(width) as Redacted;

/** Cuts between characters. Only redacted text may be cut: half a secret is not recognised. */
export function shorten(text: Redacted, length: number): Redacted {
  if (text.length <= length) return text;
  return copyOf(`${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`) as Redacted;
}

/** As a shell would take it. */
export const commandLine = (argv: readonly Redacted[]): Redacted =>
  argv.map((word) => (/^[\w@%+=:,./[\]-]+$/.test(word) ? word : shellQuote(word))).join(' ') as Redacted;

/** One line of JSON that is safe to print on a terminal. */
export const jsonLine = (value: Json): Redacted => `${printableJson(value)}\n` as Redacted;

/** The same text in another encoding, such as escaped for a page. `encode` sees nothing else. */
export const encoded = <Value extends Json>(value: Value, encode: (value: Value) => string): Redacted =>
  encode(value) as Redacted;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

/** It stays text between tags, and in a quoted attribute. */
export const htmlText = (text: Redacted): Redacted =>
  escapeControls(text).replace(/[&<>"']/g, (character) => ENTITIES[character]!) as Redacted;
