import { join } from 'node:path';
import { CaptureError } from '../../../base/errors.js';
import { readAccount } from '../../../evidence/account.js';
import { FILES } from '../../../evidence/layout.js';
import { Cursor, type LimitOf } from '../../../evidence/readers/cursor.js';
import { TerminalReader, type TerminalEvent as Recorded } from '../../../evidence/readers/terminal.js';
import type { Session } from '../../../evidence/session.js';
import type { Damage } from './damage.js';
import type { Stream } from './events.js';
import { Layout, PIPE_SIZE } from './layout.js';
import { Salvage } from './salvage.js';

export type { Recorded };

/** A session's recorded chunks. Damage ends no reading: it is noted, and all that can safely be shown is given. */
export class Recording {
  readonly damage: Damage[] = [];
  readonly #reader: TerminalReader;
  readonly #marks: Cursor;
  #mark = { kind: '', offset: 0, end: 0 };
  #hasMoreMarks = true;
  /** The end of the last chunk that was given. */
  #offset = 0;
  #isOver = false;

  constructor(
    private readonly session: Session,
    private readonly limitOf?: LimitOf,
  ) {
    this.#reader = new TerminalReader(session.folder, limitOf);
    this.#marks = new Cursor(join(session.folder, FILES.marks), 0, limitOf);
  }

  get isPipe(): boolean {
    return this.session.opening?.kind === 'pipes';
  }

  newLayout(): Layout {
    const size = () => readAccount(this.session.folder).opening ?? { cols: 0, rows: 0 };
    return new Layout(this.isPipe, this.isPipe ? () => PIPE_SIZE : size);
  }

  /** What has been recorded since the last call. A call that is not `live` is the last. */
  *events(live: boolean): Generator<Recorded> {
    if (this.#isOver) return;
    this.#hasMoreMarks = true;
    try {
      for (const event of this.#reader.events()) {
        if (event.kind !== 'resize' && !this.#fitsMarks(event.kind, event.offset, event.bytes.length)) return;
        yield event;
      }
      if (live) return;
    } catch (error) {
      if (!(error instanceof CaptureError && error.code === 'BAD_TIMING')) throw error;
    }
    this.#isOver = true;
    const salvage = new Salvage(this.session.folder, this.session.end !== undefined, this.limitOf);
    this.damage.push(...salvage.damage);
    if (salvage.damage.length > 0) yield* this.#rest(salvage);
  }

  *#rest(salvage: Salvage): Generator<Recorded> {
    const file = join(this.session.folder, FILES.typescript);
    const given = this.#offset;
    let typescript: Cursor | undefined;
    for (const { kind, atUs, offset, length, size } of salvage.placed()) {
      if (offset < given) continue;
      if (size && typescript) yield { kind: 'resize', atUs, ...size };
      if (kind !== 'input' && kind !== 'output') continue;
      // A lost entry's hidden input is still a secret.
      for (let mark; (mark = this.#markAfter(this.#offset)) && mark.end <= offset; this.#offset = mark.end) {
        const bytes = mark.kind === 'H' && new Cursor(file, mark.offset, this.limitOf).take(mark.end - mark.offset);
        if (bytes) yield { kind: 'input', atUs, bytes, hidden: true, offset: mark.offset };
      }
      if (typescript?.offset !== offset) typescript = new Cursor(file, offset, this.limitOf);
      const bytes = typescript.take(length);
      if (!bytes || !this.#fitsMarks(kind, offset, length)) return;
      const mark = this.#mark.offset === offset ? this.#mark.kind : '';
      yield { kind: kind === 'output' && mark === 'E' ? 'error' : kind, atUs, bytes, hidden: mark === 'H', offset };
    }
  }

  /** A timing entry with a wrong length shifts every later chunk, and would show hidden input as output. */
  #fitsMarks(kind: string, offset: number, length: number): boolean {
    const end = (this.#offset = offset + length);
    for (let mark = this.#markAfter(offset); mark && mark.offset < end; mark = this.#markAfter(mark.end)) {
      if (mark.kind === 'H' && (kind !== 'input' || mark.offset !== offset)) {
        this.damage.push({ kind: 'misplaced', offset });
        this.#isOver = true;
        return false;
      }
      if (mark.end >= end) break;
    }
    return true;
  }

  /** The first mark that ends after `offset`. */
  #markAfter(offset: number): { kind: string; offset: number; end: number } | undefined {
    while (this.#mark.end <= offset) {
      const line = this.#hasMoreMarks ? this.#marks.line() : undefined;
      this.#hasMoreMarks = line !== undefined;
      if (line === undefined) return undefined;
      const [, kind, start, length] = /^([EH]) (\d+) (\d+)$/.exec(line) ?? [];
      if (kind) this.#mark = { kind, offset: Number(start), end: Number(start) + Number(length) };
    }
    return this.#mark;
  }
}

export const streamOf = (kind: 'output' | 'error'): Stream => (kind === 'error' ? 'stderr' : 'stdout');
