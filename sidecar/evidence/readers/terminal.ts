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

/** Reads a recording that may be cut short or still growing. It stops before the first chunk that is not whole. */
export class TerminalReader {
  readonly #typescript: Cursor;
  readonly #timing: Cursor;
  readonly #marks: Cursor;
  #atUs = 0;
  #lineNumber = 0;
  /** A timing line whose bytes are not all in the typescript yet. */
  #waiting: string | undefined;
  #mark: Mark | undefined;

  constructor(folder: string, limitOf?: LimitOf) {
    this.#typescript = new Cursor(join(folder, FILES.typescript), 0, limitOf);
    this.#timing = new Cursor(join(folder, FILES.timing), 0, limitOf);
    this.#marks = new Cursor(join(folder, FILES.marks), 0, limitOf);
  }

  /** The events that have been written since the last call. */
  *events(): Generator<TerminalEvent> {
    if (this.#typescript.offset === 0 && this.#typescript.line() === undefined) return;
    let marksLeft = true;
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
      else if (entry.kind !== 'other') {
        marksLeft &&= this.#advanceMarks(offset);
        const mark = this.#mark?.offset === offset ? this.#mark.kind : undefined;
        const kind = entry.kind === 'output' && mark === 'error' ? mark : entry.kind;
        yield { kind, atUs, bytes, hidden: mark === 'hidden-input', offset };
      }
    }
  }

  /** Moves to the first mark at or after `offset`. Returns false if none has been written. */
  #advanceMarks(offset: number): boolean {
    while (!this.#mark || this.#mark.offset < offset) {
      const line = this.#marks.line();
      if (line === undefined) return false;
      this.#mark = parseMark(line) ?? this.#mark;
    }
    return true;
  }
}

export const readTerminal = (folder: string, limitOf?: LimitOf): Generator<TerminalEvent> =>
  new TerminalReader(folder, limitOf).events();
