import { UsageError } from '../base/errors.js';

/** Reads one kind of value as people write it, or throws a `UsageError` that gives the value, cause and remedy. */
export type Parser<T> = (text: string) => T;

/** Without white space or a byte order mark at either end, and with one plain space for any run of them inside. */
export const tidy = (text: string): string => text.trim().replace(/\s+/g, ' ');

/** `complaint` continues a sentence that starts with the value: `is not a size: write it as 100MB`. */
export function refuse(code: string, text: string, complaint: string): never {
  throw new UsageError(code, `${JSON.stringify(text)} ${complaint}`);
}

/**
 * Makes a parser into one for commander's `.option()` or `.argument()`, whose errors start with the option's name.
 * `code` replaces the parser's own error code.
 */
export function forOption<T>(name: string, parse: Parser<T>, code?: string): Parser<T> {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      throw new UsageError(code ?? error.code, `${name} ${error.message}`);
    }
  };
}

/** As `forOption`, for a list that grows each time that the option is given. An empty one would match nothing. */
export function forListOption<T>(
  name: string,
  parse: Parser<T[]>,
  code?: string,
): (text: string, earlier?: T[]) => T[] {
  const parseSome: Parser<T[]> = (text) => {
    const items = parse(text);
    return items.length > 0 ? items : refuse('BAD_LIST', text, 'is empty: give a value, or leave the option out');
  };
  return (text, earlier = []) => [...new Set([...earlier, ...forOption(name, parseSome, code)(text)])];
}
