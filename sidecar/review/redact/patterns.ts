import { insideQuotes, shellWord, type TextRange } from './ranges.js';

// Each pattern starts at a keyword, a sign or a word's edge, and every part that can fail has a bounded length, so the time is
// linear. Its one capturing group is the secret.
const pattern = (source: string, flags = ''): RegExp => new RegExp(source, `dg${flags}`);
const raw = String.raw;

const SECRET_WORD =
  raw`pass(?:word|wd|phrase)|pass(?<!(?:by|com|no-|ask|ask-)pass)|secret|token|credentials?|` +
  raw`(?:api|access|secret|private|auth|aes|session)[_-]?key|(?:nt|lm|ntlm|password)[_-]?hash|psk`;
/** Names that end in a secret's word, as `DB_PASSWORD` does and `PasswordAuthentication` does not. */
export const SECRET_NAME = raw`(?:${SECRET_WORD}|_key|_pw|pwd(?!=['"]?/)|sessid|(?<![\w-])(?<! )key|(?<=[ \t])key(?!="))\d?`;

/** Secrets in an option whose name says so, whatever the program. */
export const OPTION_PATTERNS = [
  pattern(
    raw`(?<![\w-])--?(?!no-|ask-|skip-)(?:[a-z0-9]{1,16}-){0,3}` +
      raw`(?:${SECRET_WORD}|pwd|pw|hash(?:es)?|cookies?|auth-cred|bearer)(?:=|[ \t]{1,16}(?!-))(${shellWord(';|&')})`,
    'i',
  ),
];

/** `user:password@host`, with or without a domain. A password may hold `@`, so the last one ends it. */
export const LOGIN_PATTERN = pattern(
  raw`(?<![\w.$:@-])(?<!://)(?!mailto:)[\w.$-]{1,128}:(?!//)('[^'\n]{1,256}'|"[^"\n]{1,256}"|\S{1,256})@(?!sha256:)[\w[$]`,
);

const HEADER = raw`(?:authorization|cookie|x-api-key|x-auth-token)`;
const SCHEME = raw`(?:(?:basic|bearer|digest|negotiate|ntlm|token) +)?`;

export const TEXT_PATTERNS = [
  ...OPTION_PATTERNS,
  pattern(raw`=(?<=${SECRET_NAME}=)(?!=|\^PASS\^)(${shellWord(';|&')})`, 'i'),
  pattern(
    raw`(?:${SECRET_WORD})\\?['"]?[ \t]{0,32}(?::|=>|(?<=[ \t'"])=|=(?=[ \t]))[ \t]{0,32}(\\"[^"\n]{0,4096}\\"|'[^'\n]{0,4096}'|"(?:[^"\\\n]|\\.){0,4096}")`,
    'i',
  ),
  pattern(
    raw`(?<!/)(?:password|passphrase|secret|token|(?:api|access|secret)[_-]?key)[ \t]{0,32}(?::|[ \t]=)[ \t]{1,32}([^\s'"]\S*)`,
    'i',
  ),
  pattern(raw`\bsetg? +\w{0,32}pass(?:word)? +(${shellWord(';')})`, 'i'),
  pattern(raw`\bidentified by +(${shellWord(';')})`, 'i'),
  pattern(
    raw`\b(?:echo|printf) +(?:-[ne]+ +)?('[^'\n]{1,256}'|"[^"\n]{1,256}"|[^\s|]{1,256}) *\| *(?:sudo +-k?S|(?:sudo +)?chpasswd|su\b)`,
  ),
  // A header that a quote opens ends at that quote. Any other takes the rest of its line.
  pattern(raw`'[\w-]{0,8}${HEADER}: *${SCHEME}([^'\n]+)`, 'i'),
  pattern(raw`"[\w-]{0,8}${HEADER}: *${SCHEME}((?:[^"\\\n]+|\\.){1,256})`, 'i'),
  pattern(raw`${HEADER}(?<!['"][\w-]{1,24}):[ \t]*${SCHEME}([^\r\n]+)`, 'i'),
  pattern(raw`${HEADER}\\?['"] *[:,] *\\?['"]${SCHEME}([^'"\n]+)`, 'i'),
  pattern(raw`://[^\s:/@]{0,128}:(?!\d*[/?#'"])([^\s/]{1,256}|[^\s@]{1,256})@`),
  pattern(raw`(?<![\w-])(eyJ[\w-]{4,}\.[\w-]{2,}\.[\w-]*)`),
  pattern(raw`(?<![\w-])((?:AKIA|ASIA)[A-Z0-9]{16}|(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-|sk-)[\w-]{20,})`),
  // Lines of /etc/shadow, of a SAM dump, and of NetExec's successful logins.
  pattern(raw`(\$(?:[1567y]|2[aby]|apr1|krb5\w{1,8})\$[\w./$=,*@~-]{16,}(?::[0-9a-f$]{32,})?)`),
  pattern(raw`:\d{1,10}:([0-9a-f]{32}:[0-9a-f]{32}):::`, 'i'),
  pattern(raw`\[[+-]\] [\w.-]{1,64}\\[\w.$-]{1,64}:(\S+)`),
];

export function patternSecrets(text: string, patterns: RegExp[]): TextRange[] {
  const spans: TextRange[] = [];
  for (const each of patterns) {
    // matchAll would compile a copy of the pattern at each call.
    each.lastIndex = 0;
    for (let match; (match = each.exec(text));) spans.push(insideQuotes(text, match.indices![1]!));
  }
  return spans;
}

const KEY_BEGIN = /-----BEGIN [A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d+/g;
/** A line of the body may follow a line number, a file name or a prompt. */
const KEY_BODY = /[A-Za-z0-9+/=]{20,}|(?<=^[^A-Za-z]{0,12})[A-Za-z0-9+/=]+(?=\r?$)|[A-Za-z0-9+/=]+=(?=\r?$)/g;
const KEY_LINE = /[^\n]*?(?=-----END |Private-MAC|\n|$)/y;
const KEY_HEADER = /^\W*$|(?:Proc-Type|DEK-Info|Version|Comment): /;

/** The body of each private key, line by line. One that was cut short ends at the first line of other text. */
export function privateKeySecrets(text: string): TextRange[] {
  const spans: TextRange[] = [];
  KEY_BEGIN.lastIndex = 0;
  while (KEY_BEGIN.test(text)) {
    let start = KEY_BEGIN.lastIndex;
    for (let first = true; start < text.length; first = false) {
      KEY_LINE.lastIndex = start;
      const line = KEY_LINE.exec(text)![0];
      const runs = [...line.matchAll(KEY_BODY)];
      if (first && runs.length > 0) spans.push([start, start + line.trimEnd().length]);
      else if (!first && !KEY_HEADER.test(line)) {
        if (runs.length === 0) break;
        for (const run of runs) spans.push([start + run.index, start + run.index + run[0].length]);
      }
      start += line.length;
      if (text[start] !== '\n') break;
      start++;
    }
    KEY_BEGIN.lastIndex = start;
  }
  return spans;
}
