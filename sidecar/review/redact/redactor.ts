import type { Recognised } from './candidates.js';
import { isDistinctive } from './distinctive.js';
import { Knowledge } from './knowledge.js';
import { Names } from './names.js';
import { matchesOf, mergeRanges, replaceRanges, type TextRange } from './ranges.js';
import { recognise, recogniseArguments } from './recognise.js';
import type { Redacted } from './redacted.js';
import { spareNames } from './spare.js';

export const isRedactionOff = (): boolean =>
  /^(?:1|true|yes|on)$/.test(process.env.APTL_EXPERIMENT_NO_REDACT?.trim().toLowerCase() ?? '');

const NO_NAMES = new Names();
/** What can turn out to be a secret only once more words have come: a pipe, a pair, a padded column or an open quote. */
const UNSETTLED =
  /\b(?:echo|printf|yes) |(?<![^\s'"])[^\s:]{1,128}:(?![\s~/]|\d\d\b)|^\S+ {2}|(?<![\w'"])(?:'[^']*|"[^"]*)$/;
const WORD = /[^\s'"=:]+/g;
/** A word that may be a session's id, as a sentence or the name of MCP-red's file has it. */
const ID = /\w[\w.-]*?(?=(?:\.jsonl|\.)?(?![\w.-]))/g;

function combined(recognised: Recognised[], learned: TextRange[]): TextRange[] {
  if (recognised.length + learned.length === 0 || isRedactionOff()) return [];
  return mergeRanges([...recognised.map(({ range }) => range), ...learned]);
}

/** Finds secrets by their form or their place, and those that have been learned. */
export class Redactor {
  constructor(readonly knowledge = new Knowledge()) {}

  /** Sorted and apart. */
  ranges(text: string): TextRange[] {
    return this.#ranges(text);
  }

  /** How much of an unfinished line may be shown, because nothing that follows can make a secret of it. */
  settledLength(line: string): number {
    if (isRedactionOff()) return line.length;
    const opening = matchesOf(WORD, line).find(({ 0: word }) => this.knowledge.secrets.startsWith(word));
    const unsettled = Math.min(opening?.index ?? line.length, UNSETTLED.exec(line)?.index ?? line.length);
    return line.slice(0, unsettled).lastIndexOf(' ') + 1;
  }

  /** An id that has lost a secret gets its session's number, so that two ids never come to look the same. */
  text(text: string): Redacted {
    const ranges = this.#ranges(text);
    if (ranges.length === 0) return text as Redacted;
    const number = this.knowledge.names.ids.get(text);
    return (replaceRanges(text, ranges) + (number === undefined ? '' : `#${number}`)) as Redacted;
  }

  /** A block of a longer text, judged with what stands around it. A secret is replaced in the block where it starts. */
  between(before: string, block: string, after: string): Redacted {
    const [from, to] = [before.length, before.length + block.length];
    const ranges = this.#ranges(before + block + after)
      .filter(([start, end]) => start < to && end > from)
      .map(([start, end]): TextRange => [start - from, end - from]);
    const skipped = ranges[0] && ranges[0][0] < 0 ? ranges.shift()![1] : 0;
    return replaceRanges(block, ranges).slice(skipped) as Redacted;
  }

  /**
   * For the recorder's own words, such as a gap's reason. No learned secret can blot them out: it is hidden only in the
   * ids that they quote. A text of one word quotes none.
   */
  ownText(text: string): Redacted {
    const { names, secrets } = this.knowledge;
    const quotesIds = secrets.size > 0 && /[ /]/.test(text);
    const ids = quotesIds ? matchesOf(ID, text).filter(({ 0: word }) => names.ids.has(word)) : [];
    const inIds = ids.flatMap(({ index, 0: id }) =>
      this.#learned(id).map(([start, end]): TextRange => [index + start, index + end]),
    );
    return replaceRanges(text, combined(recognise(text, NO_NAMES), inIds)) as Redacted;
  }

  /** An argument is one word whatever it holds, and may also be a script with words of its own. */
  argv(argv: string[]): Redacted[] {
    return recogniseArguments(argv, this.knowledge.names).map((recognised, index) => {
      const argument = argv[index]!;
      // A program can put a whole command line in its name, and only then does that hold more than a name.
      const learned = this.#learned(argument, index === 0 && !argument.includes(' '));
      return replaceRanges(argument, combined(recognised, learned)) as Redacted;
    });
  }

  #ranges(text: string): TextRange[] {
    return combined(recognise(text, this.knowledge.names), this.#learned(text));
  }

  /** In a name, only a distinctive secret is hidden. `isName` says that all of the text is one. */
  #learned(text: string, isName = false): TextRange[] {
    const { names, secrets } = this.knowledge;
    const found = secrets.find(text);
    if (found.length === 0) return found;
    const [distinctive, others]: [TextRange[], TextRange[]] = [[], []];
    for (const range of found) (isDistinctive(text.slice(...range), names) ? distinctive : others).push(range);
    return isName ? distinctive : distinctive.concat(spareNames(text, others, names));
  }
}
