/** By UTF-16 code units, whatever the locale. */
export const compareTexts = (a: string, b: string): number => (a === b ? 0 : a < b ? -1 : 1);

/** An order that does not depend on which value came first. It is slow, and is for ties that are rare. */
export const compareContents = (a: unknown, b: unknown): number => compareTexts(JSON.stringify(a), JSON.stringify(b));
