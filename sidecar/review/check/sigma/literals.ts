// RE2 takes linear time but is slow to load and to run, and most texts lack the words that a pattern needs.

const TOKEN = /\\[^]|\[\^?\]?(?:\\[^]|[^\]\\])*\]|\{\d+(?:,\d*)?\}|\(\?:|[^]/gu;
/** Flags, named groups and classes, and the escapes that are longer than a letter. */
const UNUSUAL = /\(\?(?!:)|\[:|\\[^\WbBdDsSwWAznrt]/;
const REPEAT = /^(?:[?*+]|\{\d.*)$/;
const LITERAL = /^(?:\\(\W)|([^.^$(){}[\]]))$/u;

const shortestOf = (texts: string[]): number => Math.min(...texts.map(({ length }) => length));

/** Whatever a pattern in RE2's syntax matches holds one of these. Where nothing is known, one of them is empty. */
export function literalsOf(pattern: string): string[] {
  if (UNUSUAL.test(pattern)) return [''];
  const tokens = pattern.match(TOKEN) ?? [];
  let at = 0;

  function ofSequence(): string[] {
    let [best, run] = [[''], ''];
    const offer = (texts: string[]): void => void (best = shortestOf(texts) > shortestOf(best) ? texts : best);
    while (at < tokens.length && tokens[at] !== '|' && tokens[at] !== ')') {
      const token = tokens[at++]!;
      const inner = token.startsWith('(') ? ofAlternatives() : [''];
      let repeats = '';
      while (REPEAT.test(tokens[at] ?? '')) repeats += tokens[at++];
      const isNeeded = !/[?*]|\{0/.test(repeats);
      const [, escaped, character = escaped] = LITERAL.exec(token) ?? [];
      if (isNeeded) offer(character === undefined ? inner : [(run += character)]);
      if (character === undefined || repeats !== '') run = '';
    }
    return best;
  }

  /** Reads to the end, or past the bracket that closes the group. */
  function ofAlternatives(): string[] {
    const texts = ofSequence();
    while (tokens[at++] === '|') texts.push(...ofSequence());
    return texts;
  }

  return ofAlternatives();
}
