import { candidates, type Recognised } from './candidates.js';
import type { Names } from './names.js';
import { RULES } from './rules/index.js';
import { SECRET_NAME } from './rules/rule.js';
import { QuoteCounter, secretEnd } from './secret-end.js';
import { FILE_PROGRAMS, programOf, SCRIPT_FLAG, SCRIPT_RUNNERS } from './vocabulary.js';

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
const NOT_IN_A_WORD = /[\s'"\\;|&<>`]/g;

/** The secrets in each argument. An argument is one word whatever it holds, and may also be a script. */
export function recogniseArguments(argv: string[], names: Names): Recognised[][] {
  const program = programOf(argv[0] ?? '');
  // A share's name keeps its backslashes, by which `net use` and smbclient know it.
  const words = argv.map(
    (word) => word.replace(NOT_IN_A_WORD, (sign, at) => (sign === '\\' && at < 2 ? sign : '_')) || '_',
  );
  const across = FILE_PROGRAMS.has(program) ? [] : candidates(words.join(' '), true);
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
