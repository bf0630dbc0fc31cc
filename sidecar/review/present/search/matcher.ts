import { createContext, Script } from 'node:vm';
import { codeOf, messageOf, UsageError } from '../../../base/errors.js';
import type { Redacted } from '../../redact/redacted.js';
import { escapeRegExp } from '../../../base/quote.js';
import { detached } from '../../redact/words.js';

/** An ordinary pattern takes a millisecond for one batch. */
const LIMIT_MS = 2000;
const BATCH_CHARACTERS = 256 * 1024;

export interface PatternOptions {
  ignoreCase?: boolean;
  fixedStrings?: boolean;
}

/** Matches a user's pattern against the agent's text. Backtracking can take years, and only a script can be interrupted. */
export class Matcher {
  private readonly pattern: RegExp;
  private readonly context = createContext({});
  private readonly script = new Script('run()');

  constructor(given: string, { ignoreCase, fixedStrings }: PatternOptions) {
    try {
      this.pattern = new RegExp(fixedStrings ? escapeRegExp(given) : given, ignoreCase ? 'im' : 'm');
    } catch (error) {
      const why = messageOf(error).split(': ').at(-1);
      throw new UsageError('BAD_PATTERN', `the pattern is not a regular expression (${why}): use -F for plain text`);
    }
  }

  /** Those that match, each with the index of its first match. It sees only redacted text, so no secret can be guessed. */
  *filter<Item extends { text: Redacted }>(items: Iterable<Item>): Generator<Item & { index: number }> {
    let batch: Item[] = [];
    let characters = 0;
    for (const item of items) {
      batch.push(item);
      if ((characters += item.text.length + 1) < BATCH_CHARACTERS) continue;
      yield* this.filterBatch(batch);
      [batch, characters] = [[], 0];
    }
    if (batch.length > 0) yield* this.filterBatch(batch);
  }

  private filterBatch<Item extends { text: Redacted }>(batch: Item[]): (Item & { index: number })[] {
    const found: (Item & { index: number })[] = [];
    this.context.run = (): void => {
      for (const item of batch) {
        const index = item.text.search(this.pattern);
        if (index >= 0) found.push({ ...item, text: detached(item.text), index });
      }
    };
    try {
      this.script.runInContext(this.context, { timeout: LIMIT_MS });
      return found;
    } catch (error) {
      if (codeOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      throw new UsageError(
        'SLOW_PATTERN',
        `the pattern took over ${LIMIT_MS / 1000} s on a few lines, as repeats such as (a+)+ or .*.* can: simplify it, or use -F`,
      );
    }
  }
}
