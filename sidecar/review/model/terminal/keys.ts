/** A run of text, an escape sequence or one control character. */
const KEY = /[^\x00-\x1f\x7f]+|\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|[^])?|[^]/g;
/** How far a key looks for the edge of a character or a word. */
const REACH = 1024;

const CHARACTER = { before: /\P{M}?\p{M}*$/u, after: /^\P{M}?\p{M}*/u };
const firstLength = (text: string, pattern: RegExp): number => pattern.exec(text.slice(0, REACH))![0].length;
const characterBefore = (text: string): number => CHARACTER.before.exec(text.slice(-16))![0].length;
const characterAfter = (text: string): number => firstLength(text, CHARACTER.after);
const wordAfter = (text: string): number => firstLength(text, /^[^\p{L}\p{N}]*[\p{L}\p{N}]*/u);

function wordBefore(text: string, letter: RegExp): number {
  const limit = Math.max(0, text.length - REACH);
  let at = text.length;
  while (at > limit && !letter.test(text[at - 1]!)) at--;
  while (at > limit && letter.test(text[at - 1]!)) at--;
  return text.length - at;
}

/** Negative counts reach left of the cursor. */
type Reach = (before: string, after: string) => number;
const left: Reach = (before) => -characterBefore(before);
const right: Reach = (_, after) => characterAfter(after);
const home: Reach = (before) => -before.length;
const end: Reach = (_, after) => after.length;
const wordLeft: Reach = (before) => -wordBefore(before, /[\p{L}\p{N}]/u);
const wordRight: Reach = (_, after) => wordAfter(after);

type Binding = [action: 'move' | 'delete' | 'kill', reach: Reach];
const bind = (action: Binding[0], reach: Reach, ...keys: string[]): [string, Binding][] =>
  keys.map((key) => [key, [action, reach]]);

/** The keys of the kernel's own line editor, which is what reads a hidden line. */
const TERMINAL_KEYS = new Map([
  ...bind('delete', left, '\x7f', '\b'),
  ...bind('kill', (before) => -wordBefore(before, /\S/), '\x17'),
  ...bind('kill', home, '\x15'),
]);
const READLINE_KEYS = new Map([
  ...TERMINAL_KEYS,
  ...bind('move', left, '\x02', '\x1b[D', '\x1bOD'),
  ...bind('move', right, '\x06', '\x1b[C', '\x1bOC'),
  ...bind('move', home, '\x01', '\x1b[H', '\x1bOH', '\x1b[1~'),
  ...bind('move', end, '\x05', '\x1b[F', '\x1bOF', '\x1b[4~'),
  ...bind('move', wordLeft, '\x1bb', '\x1b[1;5D'),
  ...bind('move', wordRight, '\x1bf', '\x1b[1;5C'),
  ...bind('delete', right, '\x04', '\x1b[3~'),
  ...bind('kill', end, '\x0b'),
  ...bind('kill', wordLeft, '\x1b\x7f'),
  ...bind('kill', wordRight, '\x1bd'),
]);
const YANK = '\x19';
/** Redrawing, and the brackets around pasted text. */
const CHANGES_NOTHING = ['\x0c', '\x1b[200~', '\x1b[201~'];

/** The line that `keys` leave. It is `exact` unless one of them has an effect that only the program knows. */
export function edited(keys: string, hidden: boolean): { text: string; exact: boolean } {
  if (!/[\x00-\x1f\x7f]/.test(keys)) return { text: keys, exact: true };
  let [before, after, killed] = ['', '', ''];
  let [exact, wasKill] = [true, false];
  for (const key of keys.match(KEY) ?? []) {
    const [action, reach] = (hidden ? TERMINAL_KEYS : READLINE_KEYS).get(key) ?? [];
    if (reach) {
      const count = reach(before, after);
      const text = count < 0 ? before.slice(count) : after.slice(0, count);
      if (count < 0) [before, after] = [before.slice(0, count), action === 'move' ? text + after : after];
      else [before, after] = [action === 'move' ? before + text : before, after.slice(count)];
      if (action === 'kill' && text) killed = !wasKill ? text : count < 0 ? text + killed : killed + text;
      wasKill = action === 'kill' && text !== '';
      continue;
    }
    wasKill = false;
    // Yanking what was itself yanked doubles a line, so the line may not outgrow its keys.
    if (key === YANK && !hidden && killed && before.length + after.length <= 2 * keys.length) before += killed;
    else if (key >= ' ' || key === '\t') before += key;
    else if (!CHANGES_NOTHING.includes(key)) exact = false;
    if (key === '\t' && !hidden) exact = false;
  }
  return { text: before + after, exact };
}
