import { join } from 'node:path';
import { CaptureError } from '../../base/errors.js';
import { Cursor, type LimitOf } from './cursor.js';
import { FILES } from '../layout.js';

/**
 * `atUs` counts from the session's `openedAt`. `hidden` input went to a line prompt whose echo was off.
 * `offset` is where `bytes` start in the typescript.
 */
export type TerminalEvent =
  | { kind: 'input' | 'output' | 'error'; atUs: number; bytes: Buffer; hidden: boolean; offset: number }
  | { kind: 'resize'; atUs: number; cols: number; rows: number };

const ENTRY = /^([HIOS]) (\d+)\.(\d{6}) (?:(\d+)|SIGWINCH ROWS=(\d+) COLS=(\d+)|[A-Z].*)$/s;
const MARK = /^([EH]) (\d+) \d+$/;

/** Reads a recording that may be cut short or still growing. It stops before the first chunk that is not whole. */
export class TerminalReader {
  readonly #typescript: Cursor;
  readonly #timing: Cursor;
  readonly #marks: Cursor;
  #atUs = 0;
  #lineNumber = 0;
  #waiting: string | undefined;
  #mark = { kind: '', offset: -1 };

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
      const [, type, seconds, micros, length, rows, cols] = ENTRY.exec(this.#waiting) ?? [];
      const isData = type === 'I' || type === 'O';
      if (!type || isData !== (length !== undefined)) {
        const where = `${this.#timing.path}:${this.#lineNumber + 1}`;
        throw new CaptureError('BAD_TIMING', `${where} is not a timing entry: run verify on this session`);
      }
      const offset = this.#typescript.offset;
      const bytes = isData ? this.#typescript.take(Number(length)) : undefined;
      if (isData && !bytes) return;
      this.#waiting = undefined;
      this.#lineNumber++;
      const atUs = (this.#atUs += Number(seconds) * 1e6 + Number(micros));
      if (bytes) {
        marksLeft &&= this.#advanceMarks(offset);
        const mark = this.#mark.offset === offset ? this.#mark.kind : '';
        yield {
          kind: type === 'I' ? 'input' : mark === 'E' ? 'error' : 'output',
          atUs,
          bytes,
          hidden: mark === 'H',
          offset,
        };
      } else if (rows) yield { kind: 'resize', atUs, cols: Number(cols), rows: Number(rows) };
    }
  }

  #advanceMarks(offset: number): boolean {
    while (this.#mark.offset < offset) {
      const line = this.#marks.line();
      if (line === undefined) return false;
      const [, kind, start] = MARK.exec(line) ?? [];
      if (kind) this.#mark = { kind, offset: Number(start) };
    }
    return true;
  }
}

export const readTerminal = (folder: string, limitOf?: LimitOf): Generator<TerminalEvent> =>
  new TerminalReader(folder, limitOf).events();
