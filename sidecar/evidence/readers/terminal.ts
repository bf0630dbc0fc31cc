import { join } from 'node:path';
import { CaptureError } from '../../base/errors.js';
import { parseMark, parseTiming, type Mark } from '../../formats/terminal.js';
import { Cursor, type LimitOf } from './cursor.js';
import { FILES } from '../layout.js';

/**
 * `atUs` counts from the session's `openedAt`. `hidden` input went to a line prompt whose echo was off.
 * `offset` is where `bytes` start in the typescript.
 */
export type TerminalEvent =
  | { kind: 'input' | 'output' | 'error'; atUs: number; bytes: Buffer; hidden: boolean; offset: number }
  | { kind: 'resize'; atUs: number; cols: number; rows: number };

/** Where in the typescript the bytes of a mark end. */
export const endOf = ({ offset, length }: Mark): number => offset + length;

/** Reads forward through `pty/marks`. */
class Marks {
  #mark: Mark | undefined;
  #isAtEnd = false;

  constructor(private readonly cursor: Cursor) {}

  /** The file may have grown. */
  resume(): void {
    this.#isAtEnd = false;
  }

  /** The first mark that ends after `offset`. */
  after(offset: number): Mark | undefined {
    while (!this.#mark || endOf(this.#mark) <= offset) {
      const line = this.#isAtEnd ? undefined : this.cursor.line();
      this.#isAtEnd = line === undefined;
      if (line === undefined) return undefined;
      this.#mark = parseMark(line) ?? this.#mark;
    }
    return this.#mark;
  }

  /** A chunk of the typescript, with what its mark says of it. */
  chunkOf(kind: 'input' | 'output', atUs: number, bytes: Buffer, offset: number): TerminalEvent {
    const mark = this.after(offset);
    const marked = mark?.offset === offset ? mark.kind : undefined;
    const isError = kind === 'output' && marked === 'error';
    return { kind: isError ? 'error' : kind, atUs, bytes, hidden: marked === 'hidden-input', offset };
  }
}

/** Reads a recording that may be cut short or still growing. It stops before the first chunk that is not whole. */
export class TerminalReader {
  readonly marks: Marks;
  readonly #typescript: Cursor;
  readonly #timing: Cursor;
  #atUs = 0;
  #lineNumber = 0;
  /** A timing line whose bytes are not all in the typescript yet. */
  #waiting: string | undefined;

  constructor(folder: string, limitOf?: LimitOf) {
    this.#typescript = new Cursor(join(folder, FILES.typescript), 0, limitOf);
    this.#timing = new Cursor(join(folder, FILES.timing), 0, limitOf);
    this.marks = new Marks(new Cursor(join(folder, FILES.marks), 0, limitOf));
  }

  /** Ask it once, after the last call of `events`: whether it has given all that `pty/timing` lists, and that is all of the typescript. */
  isAtEnd(): boolean {
    return this.#lineNumber > 0 && this.#waiting === undefined && this.#typescript.take(1) === undefined;
  }

  /** The events that have been written since the last call. */
  *events(): Generator<TerminalEvent> {
    if (this.#typescript.offset === 0 && this.#typescript.line() === undefined) return;
    this.marks.resume();
    while ((this.#waiting ??= this.#timing.line()) !== undefined) {
      const entry = parseTiming(this.#waiting);
      if (!entry) {
        const where = `${this.#timing.path}:${this.#lineNumber + 1}`;
        throw new CaptureError('BAD_TIMING', `${where} is not a timing entry: run verify on this session`);
      }
      const offset = this.#typescript.offset;
      const bytes = this.#typescript.take('length' in entry ? entry.length : 0);
      if (!bytes) return;
      this.#waiting = undefined;
      this.#lineNumber++;
      const atUs = (this.#atUs += entry.delayUs);
      if (entry.kind === 'resize') yield { kind: 'resize', atUs, cols: entry.cols, rows: entry.rows };
      else if (entry.kind !== 'other') yield this.marks.chunkOf(entry.kind, atUs, bytes, offset);
    }
  }
}

export const readTerminal = (folder: string, limitOf?: LimitOf): Generator<TerminalEvent> =>
  new TerminalReader(folder, limitOf).events();
