import type { Redacted } from '../../../redact/redacted.js';
import { join, slice } from '../../../redact/words.js';
import type { Blocks } from '../blocks.js';
import { isLowSurrogate, type StoredText, type TextRange } from '../data/story.js';

/** The page unpacks a whole block to show any of it. */
const BLOCK_CHARACTERS = 250_000;

function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** Puts texts into blocks, one text after another. Their ranges name the right blocks only once it has been flushed. */
export class Packer {
  private block: { pieces: Redacted[]; ranges: TextRange[]; length: number } = { pieces: [], ranges: [], length: 0 };
  private text = { ranges: [] as TextRange[], lineEnds: 0, endsLine: false };

  constructor(private readonly blocks: Blocks) {}

  append(piece: Redacted): void {
    const { text } = this;
    text.lineEnds += countLineEnds(piece);
    for (let from = 0; from < piece.length;) {
      if (this.block.length >= BLOCK_CHARACTERS) this.flush();
      const { block } = this;
      if (text.ranges.length === 0 || block.length === 0) {
        text.ranges.push([-1, block.length, block.length]);
        block.ranges.push(text.ranges.at(-1)!);
      }
      const full = Math.min(piece.length, from + BLOCK_CHARACTERS - block.length);
      const to = isLowSurrogate(piece, full) ? full + 1 : full;
      block.pieces.push(slice(piece, from, to));
      text.ranges.at(-1)![2] = block.length += to - from;
      text.endsLine = piece[to - 1] === '\n';
      from = to;
    }
  }

  /** Gives the text that has been appended since the last one ended, unless it is empty. */
  end(): StoredText | undefined {
    const { ranges, lineEnds, endsLine } = this.text;
    if (ranges.length === 0) return undefined;
    this.text = { ranges: [], lineEnds: 0, endsLine: false };
    if (endsLine) ranges.at(-1)![2]--;
    return { ranges, lines: lineEnds + Number(!endsLine) };
  }

  flush(): void {
    const { pieces, ranges } = this.block;
    if (pieces.length === 0) return;
    const id = this.blocks.add(join(pieces, ''));
    for (const range of ranges) range[0] = id;
    this.block = { pieces: [], ranges: [], length: 0 };
  }
}
