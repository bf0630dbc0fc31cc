import type { Names } from './names.js';
import { matchesOf, type TextRange } from './ranges.js';
import type { Rule } from './rules/rule.js';
import { isTarget } from './targets.js';
import { COMMON_WORDS, MESSAGE_WORDS } from './vocabulary.js';

/** Tells whether a quote closes a string, by counting those before it in its line. Ask in the order of the text. */
export class QuoteCounter {
  #at = 0;
  #open = { "'": false, '"': false };

  constructor(private readonly text: string) {}

  closes(index: number): boolean {
    const quote = this.text[index];
    if (quote !== "'" && quote !== '"') return false;
    for (; this.#at < index; this.#at++) {
      const sign = this.text[this.#at];
      if (sign === '\n') this.#open = { "'": false, '"': false };
      else if (sign === "'" || sign === '"') this.#open[sign] = !this.#open[sign];
    }
    return this.#open[quote];
  }
}

/** What stands in for a secret, or says that there is none. */
const PLACEHOLDER = new RegExp(
  String.raw`^(?:\$\{?[A-Z_][A-Z0-9_]*\}?|\$\{?[a-z_]+\}?;?|\$\d|\$_[A-Z]+\[.*|\$\{.*\}|%\w+%|%s|\{\w*\}|\{\{.*|<[\w -]+>|` +
    String.raw`\[REDACTED\].*|\^PASS\^.*|W?FUZ\d?Z|[^\p{L}\d]{1,2}|[*•.]+|x{3,}|\(?(?:null|[Nn]one|NULL|[Tt]rue|[Ff]alse|YES|NO)\)?[,;)]?)$`,
  'u',
);
/** An attack that was sent in a secret's field. */
const PAYLOAD =
  /\.\.(?:[/\\]|%2f)|%2e%2e|<(?:script|img|svg|\?php)|\$\{jndi|(?:'|%27|")\)?(?:[ +]|%20){0,4}(?:(?:or|and|union)(?:[ +'(]|%20)|--)|^(?:php|file|data|expect):\/\//i;
/** The start of another command, and its first word. */
const NEXT_COMMAND =
  /(\$\(|[<>]\(|`|[;|&\n]{1,2}|[<>]{1,2}(?=[~./])|\\n)([ \t({]{0,16})(?=([^\s;|&'"`()<>]{0,256})([ \t][-/])?)/g;
const SPACED_WORD = /\s(?=(\S{1,256}))/g;
const NEXT_WORD = / ([A-Za-z]+)(?![\w:=])/y;
const AFTER_SESSION_NAME = /session_?id=['"]?$/i;
/** A command's name may lie just past the end of what a rule took. */
const LOOK_AHEAD = 260;

function isProse(text: string, value: string, end: number): boolean {
  if (/^(?:[\w./-]+:|uid=\d.*|\[sudo\]|\([A-Za-z]*\)?[,.]?|[\w.-]+@[\w.-]+:\S*[$#]|\w+[.(][\w.]*[([].*)$/.test(value))
    return true;
  const word = /^([A-Za-z][a-z]*)[,.!;]{0,3}$/.exec(value)?.[1];
  if (!word) return false;
  if (MESSAGE_WORDS.has(word.toLowerCase())) return true;
  NEXT_WORD.lastIndex = end;
  const next = NEXT_WORD.exec(text)?.[1];
  if (next === undefined) return false;
  return word < 'a' ? next >= 'a' : COMMON_WORDS.has(word) && MESSAGE_WORDS.has(next.toLowerCase());
}

/** Where a candidate must end so that it hides no command and no target. Its start means that it is no secret. */
export function secretEnd(
  text: string,
  [start, end]: TextRange,
  rule: Rule,
  names: Names,
  quotes: QuoteCounter,
): number {
  let value = text.slice(start, end);
  // In `echo 'password='; ls 'a'`, what looks like a quoted value lies between two strings.
  const isBetweenStrings = quotes.closes(start - 1) && text[end] === text[start - 1];
  if (isBetweenStrings && /^[\s;|&]/.test(value)) return start;
  const isQuoted = !isBetweenStrings && /['"]/.test(text[end] ?? '');
  const isLiteral = isQuoted && text[start - 1] === "'";
  // sudo that asks for no password passes its stdin on, perhaps to a shell.
  if (rule.holds === 'pair' && names.isProgram(/^\S+(?= )/.exec(value)?.[0] ?? '')) return start;
  const ahead = text.slice(start, end + LOOK_AHEAD);
  for (const { index, 1: sign = '', 2: space, 3: word = '', 4: more } of matchesOf(NEXT_COMMAND, ahead)) {
    if (index >= value.length) break;
    const substitutes = !isLiteral && (sign === '`' ? ahead.includes('`', index + 1) : sign.endsWith('('));
    const hasArguments =
      !isQuoted && sign !== '\\n' && (space === ' ' || more !== undefined) && /^(?:[a-z][\w.-]+)?$/.test(word);
    if (substitutes || hasArguments || names.isProgram(word) || isTarget(word)) {
      value = value.slice(0, index).trimEnd();
      break;
    }
  }
  const spaced = matchesOf(SPACED_WORD, value).find(({ 1: word }) => isTarget(word!));
  if (spaced) value = value.slice(0, spaced.index);
  // The quote that opened a substitution, as in "$(...)".
  if (/^['"]?$/.test(value) || PLACEHOLDER.test(value) || PAYLOAD.test(value) || isTarget(value)) return start;
  if (names.ids.has(value) && AFTER_SESSION_NAME.test(text.slice(Math.max(0, start - 12), start))) return start;
  if ('find' in rule && names.has(value)) return start;
  if ('maybeProse' in rule && !/['"]/.test(text[start - 1]!) && isProse(text, value, start + value.length))
    return start;
  return start + value.length;
}
