export const REDACTED = '[REDACTED]';

/** Where a secret lies in a text. The end is exclusive. */
export type TextRange = [start: number, end: number];

/** Sorted, with overlapping and adjacent ranges joined. */
export function mergeRanges(ranges: TextRange[]): TextRange[] {
  const merged: TextRange[] = [];
  for (const [start, end] of ranges.filter(([start, end]) => end > start).sort((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

/** Takes merged ranges. */
export function replaceRanges(text: string, ranges: TextRange[]): string {
  let result = '';
  let kept = 0;
  for (const [start, end] of ranges) {
    result += text.slice(kept, start) + REDACTED;
    kept = end;
  }
  return result + text.slice(kept);
}

/** Leaves the quotes around a value in place, so that what remains still reads as a command. */
export function insideQuotes(text: string, [start, end]: TextRange): TextRange {
  const quote = text[start]!;
  return end - start > 1 && `'"`.includes(quote) && text[end - 1] === quote ? [start + 1, end - 1] : [start, end];
}

/** What is left of `ranges` outside `kept`. Both are merged. */
export function subtractRanges(ranges: TextRange[], kept: TextRange[]): TextRange[] {
  const left: TextRange[] = [];
  let next = 0;
  for (const [from, end] of ranges) {
    let start = from;
    while (next < kept.length && kept[next]![1] <= start) next++;
    for (let index = next; index < kept.length && kept[index]![0] < end; index++) {
      if (kept[index]![0] > start) left.push([start, kept[index]![0]]);
      start = kept[index]![1];
    }
    if (start < end) left.push([start, end]);
  }
  return left;
}

/** Every match of a global pattern. `matchAll` would compile a copy of the pattern at each call. */
export function matchesOf(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = 0;
  for (let match; (match = pattern.exec(text));) matches.push(match);
  return matches;
}
