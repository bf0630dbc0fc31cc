export const REDACTED = '[REDACTED]';

/** Where a secret lies in a text. The end is exclusive. */
export type TextRange = [start: number, end: number];

/** Sorted, with overlapping and adjacent spans joined. */
export function mergeRanges(spans: TextRange[]): TextRange[] {
  const merged: TextRange[] = [];
  for (const [start, end] of spans.filter(([start, end]) => end > start).sort((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

/** Takes merged spans. */
export function replaceRanges(text: string, spans: TextRange[]): string {
  let result = '';
  let kept = 0;
  for (const [start, end] of spans) {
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

const QUOTED = String.raw`'[^'\n]{0,4096}'|"(?:[^"\\\n]|\\.){0,4096}"`;

/**
 * A shell word that ends at white space or one of `stops`. A quote that opens it and never closes takes the rest of
 * the line, while a later one closes a string around the whole command.
 */
export const shellWord = (stops: string): string =>
  String.raw`(?:(?:(?!(?<![\s=:%])['"]\s)(?:${QUOTED})|\\.|[^\s'"\\${stops}]+|['"](?=\w)(?<![\s=]['"])){1,64}|['"][^\s'"].*)`;
