// Which parts of a text are drawn: an excerpt while it is folded, and a page at a time once it is not.
import { plural } from '../../../../../base/amounts.js';
import { isLowSurrogate } from '../../data/story.js';
import type { Source } from './source.js';

/** Text that starts `at` this offset, or words for what is folded away there. */
export type Piece = { at: number; text: string } | { at: number; folds: string };

type Size = { lines: number; characters: number };

/** A text of up to the `whole` size is not folded. A longer one shows its `head` and `tail`. */
export type Folding = Record<'whole' | 'head' | 'tail', Size>;

export const OUTPUT_FOLDING: Folding = {
  whole: { lines: 40, characters: 4000 },
  head: { lines: 20, characters: 1600 },
  tail: { lines: 4, characters: 400 },
};
export const COMMAND_FOLDING: Folding = {
  whole: { lines: 12, characters: 1200 },
  head: { lines: 6, characters: 600 },
  tail: { lines: 1, characters: 100 },
};

const PAGE_CHARACTERS = 40_000;
/** A page starts with a line, if one starts this near. */
const LINE_SEARCH = 2000;
const HEAD_READ = 12_000;
/** Of lines as long as this, a count says little. */
const LONG_LINE_CHARACTERS = 1000;
const LEAST_NOISE_LINES = 6;
/** What nmap prints of a service or a system that it does not know. */
const FINGERPRINT = /^(?:SF|OS):/;

type Row = { at: number; lines: number } & Piece;

/** A row for each line. Of a run of like lines, all but the first are one folded row. */
function rowsOf(text: string): Row[] {
  const lines = text.split('\n');
  const kinds = lines.map((line) => FINGERPRINT.exec(line)?.[0] ?? line.trimEnd());
  const rows: Row[] = [];
  for (let [index, at] = [0, 0]; index < lines.length;) {
    let end = index + 1;
    while (end < lines.length && kinds[end] === kinds[index]) end++;
    const isNoise = end - index >= LEAST_NOISE_LINES;
    const what = FINGERPRINT.test(lines[index]!) ? 'of the fingerprint' : 'like that one';
    for (const first = index; index < end; at += lines[index++]!.length + 1) {
      if (!isNoise || index === first) rows.push({ at, lines: 1, text: lines[index]! });
      else if (index === first + 1)
        rows.push({ at, lines: end - index, folds: `${plural(end - index, 'line')} ${what}` });
    }
  }
  return rows;
}

/** The first rows that fit. A line that does not is cut, if little came before it. */
function leading(rows: Row[], { lines, characters }: Size): { rows: Row[]; end?: number } {
  let left = characters;
  for (const [index, row] of rows.entries()) {
    const text = 'text' in row ? row.text : '';
    if (index < lines && text.length <= left) left -= text.length;
    else if (index >= lines || left < characters / 2) return { rows: rows.slice(0, index), end: row.at };
    else {
      const start = text.slice(0, left - Number(isLowSurrogate(text, left)));
      return { rows: [...rows.slice(0, index), { ...row, text: start }], end: row.at + start.length };
    }
  }
  return { rows };
}

function joined(rows: Piece[]): Piece[] {
  const pieces: Piece[] = [];
  for (const row of rows) {
    const last = pieces.at(-1);
    if (last && 'text' in last && 'text' in row) last.text += `\n${row.text}`;
    else pieces.push({ ...row });
  }
  return pieces;
}

export async function excerptOf({ length, lines, read }: Source, folding: Folding): Promise<Piece[]> {
  const rows = rowsOf(await read(0, HEAD_READ));
  if (length <= HEAD_READ && leading(rows, folding.whole).end === undefined) return joined(rows);
  // The last row of what was read may be only the start of a line, or of a run.
  const head = leading(rows, folding.head);
  let headEnd = head.end ?? head.rows.pop()!.at;
  if ('folds' in head.rows.at(-1)!) headEnd = head.rows.pop()!.at;
  const last = (await read(Math.max(headEnd, length - folding.tail.characters), length)).split('\n');
  const tailLines = last.length > 1 ? last.slice(1).slice(-folding.tail.lines) : last;
  const tail = tailLines.join('\n').replace(/^[\udc00-\udfff]/, '');
  const hiddenLines = lines - tailLines.length - head.rows.reduce((sum, row) => sum + row.lines, 0);
  const at = length - tail.length;
  const isInLines = hiddenLines * LONG_LINE_CHARACTERS > at - headEnd;
  const folds = isInLines ? plural(hiddenLines, 'more line') : plural(at - headEnd, 'more character');
  return [...joined(head.rows), { at: headEnd, folds }, { at, text: tail }];
}

export const pageCountOf = ({ length }: Source): number => Math.ceil(length / PAGE_CHARACTERS);

async function pageStart({ length, read }: Source, page: number): Promise<number> {
  const mark = page * PAGE_CHARACTERS;
  if (page === 0 || mark >= length) return Math.min(mark, length);
  const before = await read(mark - LINE_SEARCH, mark + 1);
  const lineStart = before.lastIndexOf('\n', LINE_SEARCH - 1) + 1;
  return lineStart > 0 ? mark - LINE_SEARCH + lineStart : mark - Number(isLowSurrogate(before, LINE_SEARCH));
}

export async function pageOf(source: Source, page: number): Promise<Piece[]> {
  const [at, end] = [await pageStart(source, page), await pageStart(source, page + 1)];
  return [{ at, text: (await source.read(at, end)).replace(/\n$/, '') }];
}

export async function pageAt(source: Source, at: number): Promise<number> {
  const page = Math.floor(at / PAGE_CHARACTERS);
  return at >= (await pageStart(source, page + 1)) ? page + 1 : page;
}
