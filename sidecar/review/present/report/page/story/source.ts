// Reads parts of a step's texts out of the blocks.
import { dropOldest } from '../../../../../base/drop-oldest.js';
import type { BlockId } from '../../data/common.js';
import type { StoredText } from '../../data/story.js';
import { blockText } from '../blocks.js';

const KEPT_BLOCKS = 48;

export interface Source {
  length: number;
  lines: number;
  read(from: number, to: number): Promise<string>;
}

const unpacked = new Map<BlockId, Promise<string>>();

function textOf(block: BlockId): Promise<string> {
  const text = unpacked.get(block) ?? blockText(block);
  unpacked.delete(block);
  unpacked.set(block, text);
  dropOldest(unpacked, KEPT_BLOCKS);
  return text;
}

export const lengthOf = ({ ranges }: Pick<StoredText, 'ranges'>): number =>
  ranges.reduce((sum, [, from, to]) => sum + to - from, 0);

export function sourceOf(text: StoredText | string): Source {
  if (typeof text === 'string')
    return { length: text.length, lines: text.split('\n').length, read: async (from, to) => text.slice(from, to) };
  async function read(from: number, to: number): Promise<string> {
    let [result, at] = ['', 0];
    for (const [block, start, end] of (text as StoredText).ranges) {
      const [first, last] = [Math.max(start, start + from - at), Math.min(end, start + to - at)];
      if (first < last) result += (await textOf(block)).slice(first, last);
      at += end - start;
    }
    // A mere slice would keep the whole block alive.
    return structuredClone(result);
  }
  return { length: lengthOf(text), lines: text.lines, read };
}
