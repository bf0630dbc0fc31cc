// Splits shell text far enough to tell a command's name from its arguments. It expands nothing.
import { afterHeredoc, type Heredoc } from './shell-syntax.js';

/** A quote that is never closed counts as an ordinary character. */
const QUOTING = /'([^']{0,65536})'|"((?:[^"\\]{1,4096}(?![^"\\])|\\[^]){0,1024})"|\\([^])/g;
const TOKEN = new RegExp(
  String.raw`(?<skipped>#[^\n]*|\\\n|\w{1,64}=\([^()]{0,4096}\))|(?<redirect>\d?(?:<<<|<<-?|>>|[<>]&|&>|[<>](?!\()))|` +
    String.raw`(?<end>[;|&\n()\x60]|[$<>]\()|(?:${QUOTING.source}|\$(?!\()|[^\s;|&()<>\x60'"\\$]+|['"]){1,256}`,
  'g',
);

export interface SimpleCommand {
  /** What follows a `$(...)` is given as the arguments of `:`. */
  words: string[];
  /** What it redirects to or from. */
  files: string[];
  /** The commands in its double-quoted words, as text. */
  substitutions: string[];
}

/** A shell word without its quotes and backslashes. */
export const unquoted = (word: string): string =>
  word.replace(
    QUOTING,
    (_, single?: string, double?: string, escaped?: string) =>
      single ?? (escaped === '\n' ? '' : escaped) ?? double!.replace(/\\([$`"\\])/g, '$1'),
  );

/** Without their quotes, and without comments and here-documents. */
export function simpleCommands(script: string): SimpleCommand[] {
  const text = `${script}\n`;
  const commands: SimpleCommand[] = [];
  const heredocs: Heredoc[] = [];
  const brackets: string[] = [];
  let command: SimpleCommand = { words: [], files: [], substitutions: [] };
  let redirect = '';
  TOKEN.lastIndex = 0;
  for (let match; (match = TOKEN.exec(text));) {
    const { 0: token, groups = {} } = match;
    if (groups.end) {
      if (command.words.length + command.files.length + command.substitutions.length > 0) commands.push(command);
      if (token.endsWith('(')) brackets.push(token);
      const endsSubstitution = token === ')' && (brackets.pop() ?? '(') !== '(';
      command = { words: endsSubstitution ? [':'] : [], files: [], substitutions: [] };
      for (const heredoc of token === '\n' ? heredocs.splice(0) : []) {
        const end = afterHeredoc(text, TOKEN.lastIndex, heredoc);
        TOKEN.lastIndex = end < 0 ? text.length : end;
      }
      redirect = '';
    } else if (groups.redirect) redirect = token.replace(/^\d/, '');
    else if (!groups.skipped) {
      const word = /['"\\]/.test(token) ? unquoted(token) : token;
      const inner = token.includes('"') ? word.search(/\$\(|`/) : -1;
      if (inner >= 0) command.substitutions.push(word.slice(inner));
      if (redirect === '') command.words.push(word);
      else if (/^<<-?$/.test(redirect)) heredocs.push({ word, stripsTabs: redirect === '<<-' });
      else if (redirect !== '<<<') command.files.push(word);
      redirect = '';
    }
  }
  return commands;
}
