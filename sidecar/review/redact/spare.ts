import type { Names } from './names.js';
import { matchesOf, mergeRanges, subtractRanges, type TextRange } from './ranges.js';
import { targetsIn } from './targets.js';
import { COMMON_WORDS } from './vocabulary.js';

const WORD = /[^\s;|&()<>`'"]+/g;
/** The parts of a word such as `user@host:22` or `--name=value`. */
const PART = /(?:[\p{L}\p{N}_/+-]|\.(?=[\w/]))+/gu;
const OPTION = /^--?[a-zA-Z][a-zA-Z-]{0,31}$/;
const OPERATORS = /^[\s;|&()<>`'"$@:=]*$/;
/** How much of the text around a word can make a target of it, as `port ` does. */
const CONTEXT = 16;

const isSpace = (code: number): boolean => code <= 0x20;

/** Whether a learned value is so ordinary that it is hidden only where it is given as a secret. */
export const isOrdinary = (value: string): boolean =>
  !/[\p{L}\p{N}]/u.test(value) ||
  /^(?:-[a-zA-Z]{1,4}|--[a-z-]+)$/.test(value) ||
  value.split(/[ ,.:]+/).every((word) => word === '' || COMMON_WORDS.has(word.toLowerCase()));

/** What must stay of `found`, which are the learned secrets between two spaces or more. */
function keptAround(text: string, [from, to]: TextRange, found: TextRange[], names: Names): TextRange[] {
  const offset = Math.max(0, from - CONTEXT);
  const kept = targetsIn(text.slice(offset, to + CONTEXT)).map(([a, b]): TextRange => [offset + a, offset + b]);
  const words = text.slice(from, to);
  for (const pattern of [WORD, PART]) {
    let next = 0;
    let inCommand = false;
    for (const { index, 0: word } of matchesOf(pattern, words)) {
      const [start, end] = [from + index, from + index + word.length];
      while (next < found.length && found[next]![1] <= start) next++;
      const secret = found[next];
      if (!secret) break;
      const covers = start <= secret[0] && secret[1] <= end;
      if (covers ? names.has(word) || names.isProgram(word) : pattern === WORD && names.has(word)) {
        kept.push([start, end]);
        // A whole command line, such as one that was typed with the echo off.
        if (pattern === WORD && start <= secret[0] && names.ran(word) && isSpace(text.charCodeAt(end)))
          kept.push(secret);
        inCommand = true;
      } else if (pattern === WORD && !covers) {
        const startsCommand = /[;|&(`] ?$/.test(text.slice(Math.max(0, start - 2), start)) && names.isProgram(word);
        if (startsCommand || (inCommand && OPTION.test(word))) kept.push([start, end]);
      }
    }
  }
  return kept;
}

/** Takes the places of learned secrets, and leaves out of them every command's name and every target. */
export function spareNames(text: string, found: TextRange[], names: Names): TextRange[] {
  const kept: TextRange[] = [];
  for (let first = 0; first < found.length;) {
    let [from, to] = found[first]!;
    let last = first;
    while (from > 0 && !isSpace(text.charCodeAt(from - 1))) from--;
    for (; last < found.length && found[last]![0] <= to; last++) {
      to = Math.max(to, found[last]![1]);
      while (to < text.length && !isSpace(text.charCodeAt(to))) to++;
    }
    for (const range of keptAround(text, [from, to], found.slice(first, last), names)) kept.push([...range]);
    first = last;
  }
  if (kept.length === 0) return found;
  return subtractRanges(found, mergeRanges(kept)).flatMap(([start, end]): TextRange[] => {
    const piece = text.slice(start, end);
    if (OPERATORS.test(piece) || OPTION.test(piece.trim())) return [];
    return [[end - piece.trimStart().length, start + piece.trimEnd().length]];
  });
}
