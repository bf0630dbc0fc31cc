/** A quote that is never closed counts as an ordinary character. */
const QUOTING = /'([^']{0,65536})'|"((?:[^"\\]{1,4096}(?![^"\\])|\\[^]){0,1024})"|\\([^])/g;
const TOKEN = new RegExp(
  String.raw`(?<comment>#[^\n]*)|(?<redirect>\d?(?:<<<|<<-?|>>|[<>]&|&>|[<>](?!\()))|(?<list>\w{1,64}=\([^()]{0,4096}\))|` +
    String.raw`(?<end>[;|&\n()\x60]|[$<>]\()|\\\n|(?:${QUOTING.source}|\$(?!\()|[^\s;|&()<>\x60'"\\$]+|['"]){1,256}`,
  'g',
);

/** A shell word without its quotes and backslashes. */
export const unquoted = (word: string): string =>
  word.replace(
    QUOTING,
    (_, single?: string, double?: string, escaped?: string) =>
      single ?? escaped ?? double!.replace(/\\([$`"\\])/g, '$1'),
  );

export interface ShellText {
  /** Each simple command's words. */
  commands: string[][];
  /** What is redirected from or to. */
  files: string[];
  /** Double-quoted words that hold commands of their own. */
  substitutions: string[];
}

/** Splits shell text far enough to tell a command's name from its arguments. It expands nothing. */
export function readShell(script: string): ShellText {
  const shell: ShellText = { commands: [[]], files: [], substitutions: [] };
  let redirect = '';
  let documentEnd = '';
  TOKEN.lastIndex = 0;
  for (let match; (match = TOKEN.exec(script));) {
    const { 0: token, groups = {} } = match;
    if (groups.end) {
      if (shell.commands.at(-1)!.length > 0) shell.commands.push([]);
      // What follows a substitution is an argument of the command around it.
      if (token === ')') shell.commands.at(-1)!.push(':');
      if (token !== '\n' || !documentEnd) continue;
      const end = script.indexOf(`\n${documentEnd}`, match.index);
      TOKEN.lastIndex = end < 0 ? script.length : end + 1 + documentEnd.length;
      documentEnd = '';
    } else if (groups.redirect) redirect = token;
    else if (!groups.comment && !groups.list && token !== '\\\n') {
      const word = /['"\\]/.test(token) ? unquoted(token) : token;
      const inner = token.includes('"') ? word.search(/\$\(|`/) : -1;
      if (inner >= 0) shell.substitutions.push(word.slice(inner));
      if (redirect === '') shell.commands.at(-1)!.push(word);
      else if (/^<<-?$/.test(redirect)) documentEnd = word;
      else if (redirect !== '<<<') shell.files.push(word);
      redirect = '';
    }
  }
  return shell;
}
