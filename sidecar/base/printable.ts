/** Controls, and the marks that reorder or break a line of text. */
const UNPRINTABLE = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const NAMED: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Most text has none, and a search takes a fraction of the time of a replace that finds nothing. */
const escapeWith = (text: string, escape: (character: string) => string): string =>
  text.search(UNPRINTABLE) < 0 ? text : text.replace(UNPRINTABLE, escape);

const hexOf = (character: string, digits: number): string => character.charCodeAt(0).toString(16).padStart(digits, '0');
const inJson = (character: string): string => `\\u${hexOf(character, 4)}`;
const inText = (character: string): string =>
  NAMED[character] ?? (character > '\xff' ? inJson(character) : `\\x${hexOf(character, 2)}`);

/** One line that a terminal shows as text, whatever the agent put into it. */
export const printable = (text: string): string => escapeWith(text, inText);

/** JSON that is as safe to print: `JSON.stringify` leaves DEL, the C1 controls and direction marks as they are. */
export const printableJson = (value: unknown): string => escapeWith(JSON.stringify(value), inJson);
