import type { LimitOf } from '../../../evidence/readers/cursor.js';
import type { Session } from '../../../evidence/session.js';
import type { Damage } from '../../model/terminal/damage.js';
import type { ShownLine } from '../../model/terminal/events.js';
import type { Frame, Layout } from '../../model/terminal/layout.js';
import { Recording, streamOf, type Recorded } from '../../model/terminal/recording.js';
import { ShownLines, type TextOf } from '../../model/terminal/shown.js';
import { boundaryNear, NO_ORIGIN, type View } from '../../model/terminal/views.js';
import type { Redacted } from '../redacted.js';
import type { Redactor } from '../redactor.js';
import { SECRET_REACH } from '../blocks.js';
import { Mask } from './mask.js';

/** Output that is redacted, and safe to write to a terminal. */
export type DisplayEvent =
  { kind: 'output'; atUs: number; text: Redacted } | { kind: 'resize'; atUs: number; cols: number; rows: number };

export interface DisplayedLine extends ShownLine {
  text: Redacted;
}

export interface LineOptions {
  /** Also give the text that was erased or overwritten. */
  erased?: boolean;
  /** Give the text as it stood at this time, which counts from the session's opening. */
  untilUs?: number;
}

/** A recorded chunk, or a resize, that has not been given out. `start` is its index in the sanitized output. */
interface Waiting {
  start: number;
  atUs: number;
  text: string;
  size?: { cols: number; rows: number };
}

/**
 * One of a session's output streams, laid out and searched for secrets a frame at a time, each with the end of the one
 * before. It serves either `events` or `lines`.
 */
export class OutputStream {
  readonly #recording: Recording;
  readonly #layout: Layout;
  readonly #mask = new Mask();
  /** The views that hold the end of the text that was shown, and where in their text that end starts. */
  #context = { views: [] as View[], from: 0 };
  #aliases: number[] = [];
  #waiting: Waiting[] = [];

  constructor(
    session: Session,
    private readonly kind: 'output' | 'error',
    private readonly redactor: Redactor,
    limitOf?: LimitOf,
  ) {
    this.#recording = new Recording(session, limitOf);
    this.#layout = this.#recording.newLayout();
  }

  get damage(): Damage[] {
    return [...this.#recording.damage, ...(this.#layout.isSimplified ? [{ kind: 'simplified' } as const] : [])];
  }

  /** What has been recorded since the last call. While the session is `live`, what may become a secret waits. */
  *events(live: boolean): Generator<DisplayEvent> {
    const layout = this.#layout;
    for (const event of this.#recording.events(live)) {
      const start = layout.length;
      const text = this.#add(event);
      const size = event.kind === 'resize' && this.kind === 'output' ? event : undefined;
      if (text !== '' || size) this.#waiting.push({ start, atUs: event.atUs, text, size });
      if (!layout.isDue) continue;
      this.#cut();
      yield* this.#give(layout.length - SECRET_REACH, boundaryNear);
    }
    if (this.#waiting.length === 0) return;
    this.#cut();
    yield* this.#give(live ? this.#settledEnd() : layout.length, (_, index) => index);
  }

  *lines({ erased = false, untilUs = Infinity }: LineOptions): Generator<DisplayedLine> {
    const layout = this.#layout;
    const lines = new ShownLines(layout, streamOf(this.kind));
    const textOf: TextOf = (view) => (range) => this.#mask.line(view, range);
    const linesOf = (shown: View[], frame: Frame) =>
      lines.of(shown, erased ? frame.erased : [], textOf) as Generator<DisplayedLine>;
    const later: Recorded[] = [];
    let laterBytes = 0;
    for (const event of this.#recording.events(false)) {
      if (event.atUs <= untilUs) this.#add(event);
      else if (event.kind === this.kind) {
        later.push(event);
        if ((laterBytes += event.bytes.length) >= SECRET_REACH) break;
      }
      if (!layout.isDue) continue;
      const frame = this.#cut();
      yield* linesOf(frame.shown, frame);
      this.#mask.forgetBefore(layout.oldest);
    }
    const frame = this.#cut();
    // What comes next can make a secret of what stood there.
    for (const event of later) this.#add(event);
    if (later.length > 0) this.#cut(false);
    yield* linesOf(frame.shown.concat(frame.pending), frame);
  }

  #add(event: Recorded): string {
    if (event.kind === this.kind) return this.#layout.add(event);
    if (event.kind === 'input') this.#layout.noteInput(event.bytes);
    else if (event.kind === 'resize' && this.kind === 'output') this.#layout.resize(event);
    return '';
  }

  #cut(forgets = true): Frame {
    const frame = this.#layout.cut(forgets);
    const shown = this.#context.views.concat(frame.shown);
    this.#mask.mark(shown.concat(frame.pending), this.redactor, this.#context.from);
    this.#mask.mark(frame.erased, this.redactor);
    if (this.#waiting.length > 0) this.#mask.spread((this.#aliases = this.#aliases.concat(frame.aliases)));
    let [first, length] = [shown.length, 0];
    while (first > 0 && length < SECRET_REACH) length += shown[--first]!.text.length;
    const from = Math.max(0, length - SECRET_REACH);
    this.#context = {
      views: shown.slice(first),
      from: from && (shown[first]!.text.lastIndexOf('\n', from) + 1 || from),
    };
    return frame;
  }

  #settledEnd(): number {
    const line = this.#layout.unfinished();
    let end = this.#layout.length;
    if (!line) return end;
    const origins = line.origins();
    for (let at = this.redactor.settledLength(line.text); at < line.text.length; at++) {
      if (origins[at] !== NO_ORIGIN) end = Math.min(end, origins[at]!);
    }
    return end;
  }

  /** Gives out the output before the index `end`. `cutAt` picks the place within a chunk. */
  *#give(end: number, cutAt: (text: string, index: number) => number): Generator<DisplayEvent> {
    const waiting = this.#waiting;
    const count = waiting.findLastIndex(({ start, size }) => start < end || (size && start === end)) + 1;
    const due = waiting.splice(0, count);
    const last = due.at(-1);
    const cut = last && !last.size ? cutAt(last.text, end - last.start) : Infinity;
    if (last && cut < last.text.length) {
      waiting.unshift({ ...last, start: last.start + cut, text: last.text.slice(cut) });
      last.text = last.text.slice(0, cut);
    }
    for (const { start, atUs, text, size } of due) {
      if (size) yield { kind: 'resize', atUs, cols: size.cols, rows: size.rows };
      const masked = this.#mask.output(text, start) as Redacted;
      if (masked !== '') yield { kind: 'output', atUs, text: masked };
    }
    const given = waiting[0]?.start ?? this.#layout.length;
    this.#aliases = this.#aliases.filter((_, index, pairs) => pairs[index - (index % 2)]! >= given);
    this.#mask.forgetBefore(Math.min(given, this.#layout.oldest));
  }
}
