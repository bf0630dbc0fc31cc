import type { TextRange } from '../ranges.js';

/** Whether the cue in this range of a text can be part of what a rule looks for. */
export type CueTest = (text: string, start: number, end: number) => boolean;

interface Common {
  name: string;
  /** What lies between « and » is the secret. A test runs it. */
  example: string;
  /** What else the value holds that may be seen alone: a `user:password`, that in base64, or cookies. */
  holds?: 'pair' | 'base64-pair' | 'cookies';
}

interface WithCues extends Common {
  /** In lower case. The rule is tried only where one of these stands. */
  cues: string[];
  /** For cues that ordinary text is full of. */
  atCue?: CueTest;
}

/** A secret that is known by its form, or by what stands around it in a line. */
export interface PatternRule extends WithCues {
  /** The group that took part in the match is the secret. */
  pattern: () => RegExp;
  /** The match runs over several words of a command, so it also applies across the arguments of an exec. */
  acrossWords?: true;
  /** A message can stand where the secret does, as after a prompt. */
  maybeProse?: true;
}

/** A secret that takes several lines. */
export interface BlockRule extends WithCues {
  find: (text: string) => TextRange[];
}

/** How one family of programs takes a secret on its command line. */
export interface ProgramRule extends Common {
  /** `*` at the end of a name stands for any ending. */
  programs: string[];
  /** Matches the start of a word. The rest of that word, or else the next word, is the value. */
  flag?: RegExp;
  /** Matches the part of the value that is not secret, such as `user:`. A value without it has no secret. */
  prefix?: RegExp;
  /** Matches the public start of a word that is secret with no flag before it. */
  operand?: RegExp;
  /** Matches a word after the flag that is no secret. */
  except?: RegExp;
  /** Every word up to the next option is a value. */
  list?: true;
  /** Whether another program's arguments begin at this word. */
  until?: (word: string, previous: string) => boolean;
}

export type Rule = PatternRule | BlockRule | ProgramRule;

export const raw = String.raw;

/** For linear time, a pattern starts at a keyword, a sign or a word's edge, and what can fail has a bounded length. */
export function pattern(source: string, flags = 'i'): () => RegExp {
  let made: RegExp | undefined;
  return () => (made ??= new RegExp(source, `dg${flags}`));
}

/** Takes a sticky pattern that must match where the cue ends. */
export function atEnd(sticky: RegExp): CueTest {
  return (text, _start, end) => {
    sticky.lastIndex = end;
    return sticky.test(text);
  };
}

/** A list, written with white space between its items. */
export const list = (items: string): string[] => items.trim().split(/\s+/);

export const QUOTED = raw`'[^'\n]{0,4096}'|"(?:[^"\\\n]|\\.){0,4096}"`;
/** A string in code, perhaps inside another string. */
export const STRING = raw`\\"[^"\n]{0,4096}\\"|${QUOTED}`;

/** A shell word. A quote that never closes takes one word, and a later one closes a string around the command. */
export const WORD =
  raw`(?:(?:(?!(?<![\s=:%])['"]\s)(?:${QUOTED})|\\.|[^\s'"\\;|&<>\x60]+|['"](?=\w)(?<![\s=]['"])){1,64}` +
  raw`|['"][^\s'";|&<>\x60]+)`;

export const SECRET_WORD =
  raw`pass(?:word|wd|phrase|code)|pass(?<!(?:by|com|no-|ask|ask-|sur|over)pass)|secret|token|credentials?|jwt|` +
  raw`(?:api|access|secret|private|auth|aes|session|account|encryption|master|shared)[_-]?key|` +
  raw`(?:nt|lm|ntlm|password)[_-]?hash|psk|bindpw|rootpw`;
/** Names that end in a secret's word, as `DB_PASSWORD` does and `PasswordAuthentication` does not. */
export const SECRET_NAME =
  raw`(?:${SECRET_WORD}|_key(?<!(?:public|pub|primary|foreign|sort)_key)|_pw|pwd|sess(?:ion_?)?id(?<!(?:APTL|XDG|TERM)_SESSION_ID)|_auth|` +
  raw`(?<![\w-])(?<! )(?:key|pw)|(?<=[ \t])key(?!="))\d?`;

const NAME_CUES = [
  ...list('pass secret token credential jwt key hash psk pwd _pw -pw bindpw rootpw sessid sessionid session_id _auth'),
  ...[...'=]%0123456789'].map((next) => `pw${next}`),
];

/** The cues of a rule in which the pattern `next` follows such a name, or one that ends in one of `more`. */
export const secretNameCues = (next: string, ...more: string[]): Pick<WithCues, 'cues' | 'atCue'> => ({
  cues: [...NAME_CUES, ...more],
  atCue: atEnd(new RegExp(raw`(?:word|wd|phrase|code|e?s|d|material)?\d?(?:${next})`, 'iy')),
});
/** Values for `next`. The cues of a bare `pw` hold its sign. */
export const BEFORE_EQUALS = raw`[=\]%]|(?<=pw[=\]%])`;
export const BEFORE_NEXT_ITEM = raw`\\?['"] {0,8},`;
