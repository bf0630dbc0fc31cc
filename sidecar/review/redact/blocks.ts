import type { Learner } from './knowledge.js';
import { escapeRegExp } from '../../base/quote.js';
import { RULES } from './rules/index.js';

/** How far a secret can lie from what marks it: more than the longest private key. */
export const SECRET_REACH = 16 * 1024;

const BLOCK_CUES = RULES.flatMap((rule) => ('find' in rule ? rule.cues : []));
/** The cue of a secret that takes several lines, a line that a backslash continues, or else the text's end. */
const OPENING = new RegExp([...BLOCK_CUES.map(escapeRegExp), String.raw`\\\r?\n`, '$'].join('|'), 'i');

/** The end of a block of text, from the first line whose secret may go on in the next block. */
function unfinishedEnd(block: string): string {
  const tail = block.slice(-SECRET_REACH);
  return tail.slice(tail.lastIndexOf('\n', tail.search(OPENING)) + 1);
}

/** Learns from a text that comes in blocks or in lines, also the secrets that lie across them. */
export class BlockLearner {
  #unfinished = '';
  #lines = '';

  constructor(private readonly learner: Learner) {}

  block(text: string): void {
    const joined = this.#unfinished + text;
    this.learner.text(joined);
    this.#unfinished = unfinishedEnd(joined);
  }

  /** It waits for `flush`, or until there are enough for a block. */
  line(text: string): void {
    if ((this.#lines += `${text}\n`).length >= 2 * SECRET_REACH) this.flush();
  }

  flush(): void {
    if (this.#lines !== '') this.block(this.#lines);
    this.#lines = '';
  }
}
