import { join } from 'node:path';
import { CaptureError } from '../../../base/errors.js';
import { readAccount } from '../../../evidence/account.js';
import { FILES } from '../../../evidence/layout.js';
import { Cursor, type LimitOf } from '../../../evidence/readers/cursor.js';
import { endOf, TerminalReader, type TerminalEvent as Recorded } from '../../../evidence/readers/terminal.js';
import type { Session } from '../../../evidence/session.js';
import type { Damage } from './damage.js';
import type { Stream } from './events.js';
import { Layout, type LayoutOptions } from './layout.js';
import { Salvage } from './salvage.js';
import { PIPE_SIZE } from './size.js';

export type { Recorded };

/** A session's recorded chunks. Damage ends no reading: it is noted, and all that can safely be shown is given. */
export class Recording {
  readonly damage: Damage[] = [];
  readonly #reader: TerminalReader;
  /** The end of the last chunk that was given. */
  #offset = 0;
  #isOver = false;

  constructor(
    private readonly session: Session,
    private readonly limitOf?: LimitOf,
  ) {
    this.#reader = new TerminalReader(session.folder, limitOf);
  }

  get isPipe(): boolean {
    return this.session.opening?.kind === 'pipes';
  }

  newLayout(options: LayoutOptions = { addsReturns: true }): Layout {
    const size = () => readAccount(this.session.folder).opening ?? { cols: 0, rows: 0 };
    return new Layout(this.isPipe, this.isPipe ? () => PIPE_SIZE : size, options);
  }

  /** What has been recorded since the last call. A call that is not `live` is the last. */
  *events(live: boolean): Generator<Recorded> {
    if (this.#isOver) return;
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
    if (this.#reader.isAtEnd()) return;
    const salvage = new Salvage(this.session.folder, this.session.end !== undefined, this.limitOf);
    this.damage.push(...salvage.damage);
    if (salvage.damage.length > 0) yield* this.#rest(salvage);
  }

  *#rest(salvage: Salvage): Generator<Recorded> {
    const file = join(this.session.folder, FILES.typescript);
    const given = this.#offset;
    const { marks } = this.#reader;
    let typescript: Cursor | undefined;
    for (const { kind, atUs, offset, length, size } of salvage.placed()) {
      if (offset < given) continue;
      if (size && typescript) yield { kind: 'resize', atUs, ...size };
      if (kind !== 'input' && kind !== 'output') continue;
      // A lost entry's hidden input is still a secret.
      for (let mark; (mark = marks.after(this.#offset)) && endOf(mark) <= offset; this.#offset = endOf(mark)) {
        const bytes = mark.kind === 'hidden-input' && new Cursor(file, mark.offset, this.limitOf).take(mark.length);
        if (bytes) yield { kind: 'input', atUs, bytes, hidden: true, offset: mark.offset };
      }
      if (typescript?.offset !== offset) typescript = new Cursor(file, offset, this.limitOf);
      const bytes = typescript.take(length);
      if (!bytes) return;
      const chunk = marks.chunkOf(kind, atUs, bytes, offset);
      if (!this.#fitsMarks(kind, offset, length)) return;
      yield chunk;
    }
  }

  /** A timing entry with a wrong length shifts every later chunk, and would show hidden input as output. */
  #fitsMarks(kind: string, offset: number, length: number): boolean {
    const end = (this.#offset = offset + length);
    const { marks } = this.#reader;
    for (let mark = marks.after(offset); mark && mark.offset < end; mark = marks.after(endOf(mark))) {
      if (mark.kind === 'hidden-input' && (kind !== 'input' || mark.offset !== offset)) {
        this.damage.push({ kind: 'misplaced', offset });
        this.#isOver = true;
        return false;
      }
      if (endOf(mark) >= end) break;
    }
    return true;
  }
}

export const streamOf = (kind: 'output' | 'error'): Stream => (kind === 'error' ? 'stderr' : 'stdout');
