import { argumentFinder, programCues } from './arguments.js';
import { CueScanner, type Cued } from './cues.js';
import { insideQuotes, matchesOf, type TextRange } from './ranges.js';
import { RULES } from './rules/index.js';
import type { Rule } from './rules/rule.js';

/** A secret that a rule found. */
export interface Recognised {
  range: TextRange;
  rule: Rule;
}

type Finder = (text: string) => TextRange[];

interface Matcher extends Cued {
  rule: Rule;
  /** Made at its first use. */
  find: Finder | undefined;
  isBlock: boolean;
  isAcrossWords: boolean;
  /** The number of the text in which it was last tried, and the range there. */
  tried: { text: number; start: number; end: number };
}

function finderOf(rule: Rule): Finder {
  if ('find' in rule) return rule.find;
  if ('programs' in rule) return argumentFinder(rule);
  const pattern = rule.pattern();
  return (text) =>
    matchesOf(pattern, text).map(({ indices }) =>
      insideQuotes(
        text,
        indices!.findLast((group) => group)!,
      ),
    );
}

function matcherOf(rule: Rule): Matcher {
  const { cues, atCue } = 'programs' in rule ? programCues(rule) : rule;
  const isAcrossWords = 'programs' in rule || 'acrossWords' in rule;
  const tried = { text: 0, start: 0, end: 0 };
  return { cues, atCue, rule, find: undefined, isBlock: 'find' in rule, isAcrossWords, tried };
}

let scanner: CueScanner<Matcher> | undefined;
let texts = 0;

const continues = (text: string, newline: number): boolean =>
  text[newline - 1] === '\\' || (text[newline - 1] === '\r' && text[newline - 2] === '\\');

/** Where the line around `at` ends. One that ends in a backslash goes on. */
function lineEnd(text: string, at: number): number {
  let end = text.indexOf('\n', at);
  while (end >= 0 && continues(text, end)) end = text.indexOf('\n', end + 1);
  return end < 0 ? text.length : end;
}

/** Tries each rule on the lines that hold one of its cues. What it gives is in no order, and may be no secret. */
export function candidates(text: string, onlyAcrossWords = false): Recognised[] {
  const found: Recognised[] = [];
  const number = ++texts;
  (scanner ??= new CueScanner(RULES.map(matcherOf))).scan(text, (matcher, at) => {
    const { rule, tried, isBlock } = matcher;
    if (onlyAcrossWords && !matcher.isAcrossWords) return;
    if (tried.text === number && at > tried.start && at <= tried.end) return;
    const start = isBlock ? 0 : text.lastIndexOf('\n', at - 1) + 1;
    const end = isBlock ? text.length : lineEnd(text, at);
    matcher.tried = { text: number, start, end };
    for (const [from, to] of (matcher.find ??= finderOf(rule))(text.slice(start, end)))
      found.push({ range: [start + from, start + to], rule });
  });
  return found;
}
