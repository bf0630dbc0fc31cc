// As much of bash's grammar as tells where a command ends, and whether it leaves a job behind.

export interface Syntax {
  /** The shell would ask for another line. */
  isIncomplete: boolean;
  /** It has a `&` that starts a job. */
  hasBackground: boolean;
  /** It is one program with its arguments and redirections. */
  isSimple: boolean;
  /** It can run a program more often than it names it. */
  hasLoop: boolean;
}

const CLOSERS = new Map(
  Object.entries({
    if: 'fi',
    case: 'esac',
    for: 'done',
    while: 'done',
    until: 'done',
    select: 'done',
    '{': '}',
    '[[': ']]',
  }),
);
const LOOPS = ['for', 'while', 'until', 'select'];
/** A command follows each of these. */
const LEADERS = ['coproc', 'if', 'then', 'elif', 'else', 'while', 'until', 'do', '{', '!', 'time'];
const TOKEN =
  /\\\n|[ \t]+|\n|&&|\|[|&]?|;;&?|[;()]|<<<|<<-?|&>>?|[<>]&|[<>]|&|(?:[^\s\\'"`;&|()<>$]|\\[^\n]){1,4096}|[^]/y;
/** Between double quotes, or the braces of `${`, only these count. */
const IN_WORD = /\\[^]|\$[({]|["'`}]/g;
const HEREDOC_WORD = /[ \t]*((?:[^\s\\'";&|()<>]|\\.|'[^'\n]*'|"[^"\n]*")+)/y;

/** The index after the quote that closes one which opened before `from`, or -1. */
function afterQuote(text: string, from: number, quote: string, hasEscapes: boolean): number {
  for (let at = from; at < text.length; at++) {
    if (text[at] === quote) return at + 1;
    if (hasEscapes && text[at] === '\\') at++;
  }
  return -1;
}

export interface Heredoc {
  word: string;
  stripsTabs: boolean;
}

/** The index after a here-document's last line, or -1. `text` ends in a newline. */
export function afterHeredoc(text: string, from: number, { word, stripsTabs }: Heredoc): number {
  for (let at = from; at < text.length;) {
    const end = text.indexOf('\n', at);
    const line = text.slice(at, end);
    if ((stripsTabs ? line.replace(/^\t+/, '') : line) === word) return end + 1;
    at = end + 1;
  }
  return -1;
}

class Scanner {
  readonly syntax = { isIncomplete: false, hasBackground: false, isSimple: true, hasLoop: false };
  /** The words and brackets that would close what is open. */
  private readonly open: string[] = [];
  private heredocs: Heredoc[] = [];
  private at = 0;
  private previous = '\n';
  private isCommandNext = true;
  /** The token before, if it stood where a command can. */
  private lastWord = '';
  private needsMore = false;

  /** `text` ends in a newline. */
  constructor(private readonly text: string) {
    while (this.at >= 0 && this.at < text.length) {
      if (this.takeInWord()) continue;
      TOKEN.lastIndex = this.at;
      const [token] = TOKEN.exec(text)!;
      this.at += token.length;
      this.take(token);
      this.previous = token;
    }
    this.syntax.isIncomplete = this.at < 0 || this.open.length > 0 || this.needsMore || this.previous === '\\\n';
  }

  /** Returns false if no double quote or `${` is open. A `$(` in either starts commands again. */
  private takeInWord(): boolean {
    const inside = this.open.at(-1);
    if (inside !== '"' && inside !== '${') return false;
    IN_WORD.lastIndex = this.at;
    const [token] = IN_WORD.exec(this.text) ?? [];
    this.at = token ? IN_WORD.lastIndex : -1;
    if (token === (inside === '"' ? '"' : '}')) this.open.pop();
    else if (token === '"' || token === '${') this.open.push(token);
    else if (token === '$(') this.open.push(')');
    else if (token === '`' || (token === "'" && inside === '${' && this.open.at(-2) !== '"'))
      this.at = afterQuote(this.text, this.at, token, token === '`');
    if (token === '$(' || token === '`') this.syntax.isSimple = false;
    this.previous = token === '$(' ? '(' : '"';
    this.isCommandNext = token === '$(';
    return true;
  }

  private take(token: string): void {
    const { text, syntax } = this;
    if (/^[ \t]|^\\\n/.test(token)) return;
    if (token[0] === '#' && /^(?:\s+|[;&|()]+)$/.test(this.previous))
      return void (this.at = text.indexOf('\n', this.at - 1));
    if (token === '\n') return this.endLine();
    this.needsMore = ['&&', '||', '|', '|&'].includes(token);
    if (/^(?:[;&|()]+|`)$/.test(token)) syntax.isSimple = false;
    if (token === '&') syntax.hasBackground = true;
    if (token === "'" || token === '`') {
      this.at = afterQuote(text, this.at, token, token === '`' || this.previous === '$');
    } else if (token === '"') this.open.push('"');
    else if (token === '$' && text[this.at] === '{') this.open.push('${');
    else if (token === '(') this.open.push(')');
    else if (token === ')' && this.open.at(-1) === ')') this.open.pop();
    else if (token === '<<' || token === '<<-') this.noteHeredoc(token);
    else if (token === ']]' && this.open.at(-1) === token) this.open.pop();
    else if (this.isCommandNext && /[\s;&|()<>]/.test(text[this.at]!)) this.keyword(token);
    const isFunctionName = this.lastWord === 'function';
    this.lastWord = this.isCommandNext ? token : '';
    this.isCommandNext =
      isFunctionName || /^[;&|()]+$/.test(token) || (this.isCommandNext && (LEADERS.includes(token) || token === '}'));
  }

  private keyword(word: string): void {
    const closer = CLOSERS.get(word);
    if (closer) this.open.push(closer);
    else if (word === this.open.at(-1)) this.open.pop();
    if (closer || LEADERS.includes(word)) this.syntax.isSimple = false;
    this.syntax.hasLoop ||= LOOPS.includes(word);
  }

  private noteHeredoc(operator: string): void {
    // In `$((1 << 2))` it is a shift.
    if (this.open.at(-1) === ')' && this.open.at(-2) === ')') return;
    HEREDOC_WORD.lastIndex = this.at;
    const word = HEREDOC_WORD.exec(this.text)?.[1]?.replace(/['"\\]/g, '');
    if (word !== undefined) this.heredocs.push({ word, stripsTabs: operator === '<<-' });
  }

  private endLine(): void {
    for (const heredoc of this.heredocs) if (this.at >= 0) this.at = afterHeredoc(this.text, this.at, heredoc);
    this.heredocs = [];
    this.isCommandNext = true;
    if (this.at >= 0 && this.at < this.text.length) this.syntax.isSimple = false;
  }
}

export const syntaxOf = (command: string): Syntax => new Scanner(`${command}\n`).syntax;
