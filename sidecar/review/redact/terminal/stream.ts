import type { Session } from '../../../evidence/session.js';
import { TerminalReader, type TerminalEvent } from '../../../evidence/readers/terminal.js';
import type { Redactor } from '../redactor.js';
import { layOut, type View, type Width } from '../../model/terminal/lines.js';
import { Sanitizer } from '../../model/terminal/sanitize.js';

/** Output is redacted a window at a time. Each sees this much of its neighbours: more than the longest private key. */
const OVERLAP = 16 * 1024;
const WINDOW = 512 * 1024;

export enum Mask {
  Clear,
  Secret,
  SecretStart,
}

/** One recorded chunk. It runs from `start` in the window's output to the next chunk's start. */
export interface Chunk {
  start: number;
  atUs: number;
  size?: { cols: number; rows: number };
}

/** Sanitized output with its secrets marked. Only the part from `from` to `to` is this window's to give out. */
export interface Window {
  output: string;
  mask: Uint8Array;
  shown: View;
  chunks: Chunk[];
  from: number;
  to: number;
}

function markSecrets(output: string, views: View[], redactor: Redactor): Uint8Array {
  const mask = new Uint8Array(output.length);
  for (const { text, origins } of views) {
    for (const [start, end] of text === '' ? [] : redactor.ranges(text)) {
      for (let index = start; index < end; index++) {
        const origin = origins[index]!;
        // Blanks and line ends that a sequence made point at that sequence, which must stay whole.
        if (output.charCodeAt(origin) >= 0x20) mask[origin] ||= index === start ? Mask.SecretStart : Mask.Secret;
      }
    }
  }
  return mask;
}

/** The first index from `index` on that is inside neither a sequence nor a surrogate pair. */
function boundaryNear(output: string, index: number): number {
  const edge = /[\x1b\r\n]/g;
  edge.lastIndex = index;
  const found = edge.exec(output.slice(0, index + 512))?.index;
  return found ?? index + Number((output.charCodeAt(index) & 0xfc00) === 0xdc00);
}

/** One of a session's output streams, read, sanitized and searched for secrets across its chunks. */
export class OutputStream {
  readonly #reader: TerminalReader;
  readonly #sanitizer = new Sanitizer();
  #output = '';
  #chunks: Chunk[] = [];
  #widths: Width[];
  #from = 0;

  constructor(
    private readonly session: Session,
    private readonly kind: 'output' | 'error',
    private readonly redactor: Redactor,
  ) {
    this.#reader = new TerminalReader(session.folder);
    this.#widths = [[0, session.opening?.kind === 'pty' ? session.opening.cols : 0]];
  }

  /** What has been recorded since the last call. While the session is `live`, what may become a secret waits. */
  *windows(live: boolean): Generator<Window> {
    let damage: unknown;
    try {
      for (const event of this.#reader.events()) {
        this.#add(event);
        if (this.#output.length >= WINDOW) yield this.#cut('more');
      }
    } catch (error) {
      damage = error;
    }
    if (this.#output.length > this.#from || this.#chunks.at(-1)?.size) yield this.#cut(live ? 'live' : 'end');
    if (damage) throw damage;
  }

  #add(event: TerminalEvent): void {
    const start = this.#output.length;
    if (event.kind === 'resize' && this.kind === 'output') {
      this.#chunks.push({ start, atUs: event.atUs, size: event });
      this.#widths.push([start, event.cols]);
    } else if (event.kind === this.kind) {
      const text = this.#sanitizer.push(event.bytes);
      if (text !== '') this.#chunks.push({ start, atUs: event.atUs });
      // A terminal's driver adds the carriage return, and a pipe has none.
      this.#output += this.session.opening?.kind === 'pipes' ? text.replaceAll('\n', '\r\n') : text;
    }
  }

  #cut(state: 'more' | 'live' | 'end'): Window {
    const output = this.#output;
    const { shown, redrawn } = layOut(output, this.#widths);
    let to = output.length;
    if (state === 'more') {
      const lineStart = output.lastIndexOf('\n') + 1;
      to = lineStart > to - OVERLAP ? lineStart : boundaryNear(output, to - OVERLAP);
    } else if (state === 'live') {
      const lineStart = shown.text.lastIndexOf('\n') + 1;
      const waiting = shown.origins.subarray(lineStart + this.redactor.settledLength(shown.text.slice(lineStart)));
      to = waiting.reduce((least, origin) => Math.min(least, origin), to);
    }
    to = Math.max(to, this.#from);
    const mask = markSecrets(output, [shown, redrawn], this.redactor);
    const window = { output, mask, shown, chunks: this.#chunks, from: this.#from, to };
    this.#advance(to);
    return window;
  }

  #advance(to: number): void {
    const dropped = to > OVERLAP ? boundaryNear(this.#output, to - OVERLAP) : 0;
    const unfinished = ({ start, size }: Chunk, index: number): boolean =>
      size ? start > to : (this.#chunks[index + 1]?.start ?? this.#output.length) > to;
    this.#chunks = this.#chunks.filter(unfinished).map((chunk) => ({ ...chunk, start: chunk.start - dropped }));
    const current = this.#widths.findLastIndex(([from]) => from <= dropped);
    this.#widths = this.#widths.slice(current).map(([from, cols]) => [from - dropped, cols]);
    this.#output = this.#output.slice(dropped);
    this.#from = to - dropped;
  }
}
