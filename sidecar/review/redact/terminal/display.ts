import { statSync } from 'node:fs';
import { join } from 'node:path';
import { FILES } from '../../../evidence/layout.js';
import type { LimitOf } from '../../../evidence/readers/cursor.js';
import type { Session } from '../../../evidence/session.js';
import { describeDamage } from '../../model/terminal/damage.js';
import { merged } from '../../model/terminal/order.js';
import type { Redactor } from '../redactor.js';
import { OutputStream, type DisplayedLine, type DisplayEvent, type LineOptions } from './stream.js';

export type { DisplayedLine, DisplayEvent, LineOptions };

/**
 * A session's output, and never its input. stdout and stderr are read apart: otherwise curl's progress meter would
 * overwrite the page that it fetched, or split a secret in two. One display serves either `events` or `lines`.
 */
export class Display {
  readonly #stdout: OutputStream;
  readonly #stderr: OutputStream;

  constructor(
    private readonly session: Session,
    redactor: Redactor,
    limitOf?: LimitOf,
  ) {
    this.#stdout = new OutputStream(session, 'output', redactor, limitOf);
    this.#stderr = new OutputStream(session, 'error', redactor, limitOf);
  }

  /** Why what has been read is not whole. It quotes nothing from the recording. */
  get damage(): string[] {
    return [...new Set([...this.#stdout.damage, ...this.#stderr.damage].map(describeDamage))];
  }

  /** What has been recorded since the last call. A call that is not `live` is the last. */
  events(live = false): Generator<DisplayEvent> {
    return this.#merged(
      (stream) => stream.events(live),
      ({ atUs }) => atUs,
    );
  }

  lines(options: LineOptions = {}): Generator<DisplayedLine> {
    return this.#merged(
      (stream) => stream.lines(options),
      ({ startUs }) => startUs,
    );
  }

  #merged<Item>(read: (stream: OutputStream) => Generator<Item>, timeOf: (item: Item) => number): Generator<Item> {
    const hasMarks = statSync(join(this.session.folder, FILES.marks), { throwIfNoEntry: false })?.size;
    return hasMarks ? merged(read(this.#stdout), read(this.#stderr), timeOf) : read(this.#stdout);
  }
}
