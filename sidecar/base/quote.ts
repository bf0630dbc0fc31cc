/** One word that a POSIX shell takes literally. */
export const shellQuote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

export const quoteIfNeeded = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : shellQuote(word));

/** A pattern that matches this text and no other. */
export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
