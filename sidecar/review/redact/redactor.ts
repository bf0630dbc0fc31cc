import { Knowledge } from './knowledge.js';
import { Names } from './names.js';
import { matchesOf, mergeRanges, replaceRanges, type TextRange } from './ranges.js';
import { recognise, recogniseArguments, type Recognised } from './recognise.js';
import type { Redacted } from './redacted.js';
import { spareNames } from './spare.js';

export const isRedactionOff = (): boolean =>
  /^(?:1|true|yes|on)$/.test(process.env.APTL_EXPERIMENT_NO_REDACT?.trim().toLowerCase() ?? '');

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

const NO_NAMES = new Names();
/** What can turn out to be a secret only once more words have come: a pipe, a pair, a padded column or an open quote. */
const UNSETTLED =
  /\b(?:echo|printf|yes) |(?<![^\s'"])[^\s:]{1,128}:(?![\s~/]|\d\d\b)|^\S+ {2}|(?<![\w'"])(?:'[^']*|"[^"]*)$/;
const WORD = /[^\s'"=:]+/g;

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

  text(text: string): Redacted {
    return replaceRanges(text, this.#ranges(text)) as Redacted;
  }

  /** For the recorder's own words, such as a gap's reason. Only forms count there, so no secret can blot them out. */
  ownText(text: string): Redacted {
    return replaceRanges(text, combined(recognise(text, NO_NAMES), [])) as Redacted;
  }

  /** An argument is one word whatever it holds, and may also be a script with words of its own. */
  argv(argv: string[]): Redacted[] {
    return recogniseArguments(argv, this.knowledge.names).map((recognised, index) => {
      const argument = argv[index]!;
      // A program can put a whole command line in its name, and only then does that hold more than a name.
      const learned = index === 0 && !argument.includes(' ') ? [] : this.#learned(argument);
      return replaceRanges(argument, combined(recognised, learned)) as Redacted;
    });
  }

  #ranges(text: string): TextRange[] {
    return combined(recognise(text, this.knowledge.names), this.#learned(text));
  }

  #learned(text: string): TextRange[] {
    const found = this.knowledge.secrets.find(text);
    return found.length === 0 ? found : spareNames(text, found, this.knowledge.names);
  }
}
