import type { Cued } from './cues.js';
import { insideQuotes, matchesOf, type TextRange } from './ranges.js';
import { WORD, type ProgramRule } from './rules/rule.js';

/** A line that ends in a backslash goes on, after the shell's `> ` prompt if it was typed. */
const SPACE = /(?:[ \t]|\\\r?\n(?:> )?|\d?>&\d)*/y;
const NEXT_WORD = new RegExp(WORD, 'y');

function wordAt(text: string, from: number): TextRange | undefined {
  SPACE.lastIndex = from;
  SPACE.test(text);
  NEXT_WORD.lastIndex = SPACE.lastIndex;
  return NEXT_WORD.test(text) ? [SPACE.lastIndex, NEXT_WORD.lastIndex] : undefined;
}

/** The secret in a value, after the public part that `prefix` matches. */
function secretIn(text: string, value: TextRange, prefix?: RegExp): TextRange[] {
  const [start, end] = insideQuotes(text, value);
  const skipped = prefix ? prefix.exec(text.slice(start, end))?.[0].length : 0;
  return skipped === undefined ? [] : [insideQuotes(text, [start + skipped, end])];
}

/** Reads one command's arguments from `from`. Only a secret is read past `limit`, which keeps the time linear. */
function readArguments(rule: ProgramRule, text: string, from: number, limit: number, ranges: TextRange[]): number {
  const window = text.slice(0, limit);
  let at = from;
  let previous = '';
  let expecting = false;
  for (let range; at < limit && (range = wordAt(expecting ? text : window, at));) {
    const word = text.slice(...range);
    const flag = rule.flag?.exec(word)?.[0];
    if (expecting && !(word.startsWith('-') && (word.length <= 2 || word[1] === '-' || rule.list))) {
      if (!rule.except?.test(word)) ranges.push(...secretIn(text, range, rule.prefix));
      expecting = rule.list === true && !word.includes('$(');
    } else if (flag === word) expecting = true;
    else if (flag !== undefined || rule.operand?.test(word)) {
      range = wordAt(text, at) ?? range;
      const value: TextRange = [range[0] + (flag?.length ?? 0), range[1]];
      ranges.push(...secretIn(text, value, flag ? rule.prefix : rule.operand));
      expecting = false;
    } else if (rule.until?.(word, previous)) break;
    else expecting = false;
    previous = word;
    at = range[1];
  }
  return at;
}

const IN_NAME = /[\w.-]/;
const startsName: Cued['atCue'] = (text, start) => !IN_NAME.test(text.charAt(start - 1));

/** A short name is found in many a word, so its cues have what can follow it in a command. */
function cuesOf(name: string): string[] {
  if (name.endsWith('*')) return [name.slice(0, -1)];
  return name.length > 3 ? [name] : [...` \t'"`].map((next) => name + next);
}

export const programCues = ({ programs }: ProgramRule): Cued => ({
  cues: programs.flatMap((name) => cuesOf(name.toLowerCase())),
  atCue: startsName,
});

/** Gives a function that finds the rule's secrets after each mention of one of its programs. */
export function argumentFinder(rule: ProgramRule): (text: string) => TextRange[] {
  const names = rule.programs.map((name) => name.replaceAll('.', '\\.').replace('*', '[\\w.-]{0,32}'));
  const mention = new RegExp(`(?<![\\w.-])(?:${names.join('|')})['"]?(?=[ \\t])`, 'g');
  return (text) => {
    const ends = matchesOf(mention, text).map((match) => match.index + match[0].length);
    const ranges: TextRange[] = [];
    let read = 0;
    ends.forEach((end, index) => {
      if (end >= read) read = readArguments(rule, text, end, ends[index + 1] ?? text.length, ranges);
    });
    return ranges;
  };
}
