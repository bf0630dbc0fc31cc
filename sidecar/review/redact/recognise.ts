import { argumentFinder } from './arguments.js';
import { CueScanner } from './cues.js';
import type { Names } from './names.js';
import { insideQuotes, matchesOf, type TextRange } from './ranges.js';
import { RULES } from './rules/index.js';
import { SECRET_NAME, type Rule } from './rules/rule.js';
import { QuoteCounter, secretEnd } from './secret-end.js';
import { FILE_PROGRAMS, programOf, SCRIPT_RUNNERS } from './vocabulary.js';

/** A secret that a rule found. */
export interface Recognised {
  range: TextRange;
  rule: Rule;
}

const cuesOf = (rule: Rule): string[] =>
  'cues' in rule ? rule.cues : rule.programs.map((name) => name.replace('*', '').toLowerCase());

function finderOf(rule: Rule): (text: string) => TextRange[] {
  if ('find' in rule) return rule.find;
  if ('programs' in rule) return argumentFinder(rule);
  return (text) =>
    matchesOf(rule.pattern, text).map(({ indices }) =>
      insideQuotes(
        text,
        indices!.findLast((group) => group)!,
      ),
    );
}

const FINDERS = RULES.map(finderOf);
const AT_CUE = RULES.map((rule) => ('atCue' in rule ? rule.atCue : undefined));
const IS_BLOCK = RULES.map((rule) => 'find' in rule);
const ACROSS_WORDS = RULES.map((rule) => 'programs' in rule || 'acrossWords' in rule);
/** For each rule, the number of the last line, or for a block the last text, on which it was tried. */
const lastTried = new Float64Array(RULES.length);
let tries = 0;
let scanner: CueScanner | undefined;

const continues = (text: string, newline: number): boolean =>
  text[newline - 1] === '\\' || (text[newline - 1] === '\r' && text[newline - 2] === '\\');

/** Where the line around `at` ends. One that ends in a backslash goes on. */
function lineEnd(text: string, at: number): number {
  let end = text.indexOf('\n', at);
  while (end >= 0 && continues(text, end)) end = text.indexOf('\n', end + 1);
  return end < 0 ? text.length : end;
}

/** Tries each rule on the lines that hold one of its cues. */
function candidates(text: string, only?: boolean[]): Recognised[] {
  scanner ??= new CueScanner(RULES.map(cuesOf));
  const found: Recognised[] = [];
  const thisText = ++tries;
  let start = 0;
  let end = -1;
  let line = '';
  for (let at = 0; (at = scanner.next(text, at)) > 0;) {
    for (const index of scanner.found) {
      const atCue = AT_CUE[index];
      if (atCue) atCue.lastIndex = at;
      if (only?.[index] === false || atCue?.test(text) === false) continue;
      if (at > end) {
        start = text.lastIndexOf('\n', at - 1) + 1;
        end = lineEnd(text, at);
        line = text.slice(start, end);
        tries++;
      }
      const isBlock = IS_BLOCK[index];
      if (lastTried[index]! >= (isBlock ? thisText : tries)) continue;
      lastTried[index] = tries;
      const offset = isBlock ? 0 : start;
      for (const [from, to] of FINDERS[index]!(isBlock ? text : line))
        found.push({ range: [offset + from, offset + to], rule: RULES[index]! });
    }
  }
  return found;
}

/** Ends each candidate before any command that it runs into, and drops those that are no secret. */
function confirmed(text: string, found: Recognised[], names: Names): Recognised[] {
  if (found.length === 0) return found;
  const quotes = new QuoteCounter(text);
  for (const { range, rule } of found.sort((a, b) => a.range[0] - b.range[0])) {
    // A string inside another string.
    if (text.startsWith('\\"', range[0]) && text.startsWith('\\"', range[1] - 2) && range[1] - range[0] >= 4) {
      range[0] += 2;
      range[1] -= 2;
    }
    range[1] = secretEnd(text, range, rule, names, quotes);
  }
  return found.filter(({ range }) => range[1] > range[0]);
}

/** The secrets that the rules find in a text, in the order of their starts. They may overlap. */
export const recognise = (text: string, names: Names): Recognised[] => confirmed(text, candidates(text), names);

const ASSIGNMENT = new RegExp(String.raw`^[\w.-]{0,64}?${SECRET_NAME}=(?![^]*&\w+=)`, 'i');
const ASSIGNMENT_RULE = RULES.find(({ name }) => name === 'assignment')!;
const SCRIPT_FLAG = /^-[a-z]*c$/;
const NOT_IN_A_WORD = /[\s'"\\;|&<>`]/g;

/** The secrets in each argument. An argument is one word whatever it holds, and may also be a script. */
export function recogniseArguments(argv: string[], names: Names): Recognised[][] {
  const program = programOf(argv[0] ?? '');
  // A share's name keeps its backslashes, by which `net use` and smbclient know it.
  const words = argv.map(
    (word) => word.replace(NOT_IN_A_WORD, (sign, at) => (sign === '\\' && at < 2 ? sign : '_')) || '_',
  );
  const across = FILE_PROGRAMS.has(program) ? [] : candidates(words.join(' '), ACROSS_WORDS);
  across.sort((a, b) => b.range[0] - a.range[0]);
  let offset = 0;
  return argv.map((argument, index) => {
    const start = offset;
    offset += words[index]!.length + 1;
    const found = candidates(argument);
    while (across.length > 0 && across.at(-1)!.range[0] < offset) {
      const { range, rule } = across.pop()!;
      found.push({ range: [range[0] - start, Math.min(range[1] - start, argument.length)], rule });
    }
    if (found.length > 0 && !SCRIPT_FLAG.test(argv[index - 1] ?? '') && !SCRIPT_RUNNERS.has(program)) {
      const name = ASSIGNMENT.exec(argument)?.[0];
      if (name) found.push({ range: [name.length, argument.length], rule: ASSIGNMENT_RULE });
    }
    return confirmed(argument, found, names);
  });
}
