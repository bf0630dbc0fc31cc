import { matchesOf, type TextRange } from '../ranges.js';

const BEGIN = /-----BEGIN [A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d+/g;
/** Lines end at a newline, also at one that is escaped in a string. */
const LINE = /([^\n]*?)(?:(-----END |-----BEGIN |Private-MAC|$)|\n|(?:\\r)?\\n)/y;
const HEADER = /^\W*$|(?:Proc-Type|DEK-Info|Version|Comment): /;
/** A line of the body may follow a line number, a file name or a prompt. */
const BASE64 = /[A-Za-z0-9+/=]+/g;
const MIN_LINE = 20;
const SHORT_LINE = /^[^A-Za-z]{0,12}$/;

/** The base64 in a line. A key's last line may be short, and is then alone, or before padding or the key's end. */
function bodyIn(line: string, afterBody: boolean): TextRange[] {
  const runs = matchesOf(BASE64, line).map(({ index, 0: run }): TextRange => [index, index + run.length]);
  const end = line.trimEnd().length;
  const isLong = ([from, to]: TextRange): boolean => to - from >= MIN_LINE && /[A-Z]/.test(line.slice(from, to));
  return runs.filter((run, index) => {
    if (isLong(run)) return true;
    if (run[1] !== end) return false;
    const before = runs[index - 1];
    if (before && isLong(before) && before[1] + 1 === run[0]) return /[A-Z=]/.test(line.slice(...run));
    return afterBody && (line[end - 1] === '=' || SHORT_LINE.test(line.slice(0, run[0])));
  });
}

/** The body of each private key, line by line. One that was cut short ends at the first line of other text. */
export function privateKeyBodies(text: string): TextRange[] {
  const ranges: TextRange[] = [];
  BEGIN.lastIndex = 0;
  while (BEGIN.test(text)) {
    let start = BEGIN.lastIndex;
    for (let afterBody = false; ; start = LINE.lastIndex) {
      LINE.lastIndex = start;
      const [, line = '', last] = LINE.exec(text)!;
      const body = bodyIn(line, afterBody);
      const endsKey = last !== undefined || text.startsWith('-----END', LINE.lastIndex);
      // In a key that was cut short, a word in lower case is what came next.
      const isWord = /^\W*[a-z]{1,19}\s*$/.test(line) && !endsKey;
      if (!isWord) for (const [from, to] of body) ranges.push([start + from, start + to]);
      if (last !== undefined || isWord || (body.length === 0 && !HEADER.test(line))) {
        BEGIN.lastIndex = start + line.length;
        break;
      }
      afterBody ||= body.length > 0;
    }
  }
  return ranges;
}
