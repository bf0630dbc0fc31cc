/** One word that a POSIX shell takes literally. */
export const shellQuote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
