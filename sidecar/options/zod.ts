import * as z from 'zod';
import { UsageError } from '../base/errors.js';
import type { Parser } from './parser.js';

/** Makes a parser into a zod schema. It has its own file so that a verb can parse its options without loading zod. */
export const schemaOf = <T>(parse: Parser<T>): z.ZodType<T, string> =>
  z.string().transform((text, context) => {
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      context.addIssue({ code: 'custom', message: error.message });
      return z.NEVER;
    }
  });
