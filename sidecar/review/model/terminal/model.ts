import type { LimitOf } from '../../../evidence/readers/cursor.js';
import type { Session } from '../../../evidence/session.js';
import type { Damage } from './damage.js';
import type { EnteredLine, ShownLine, Stream, TextBlock } from './events.js';
import { InputLines } from './input.js';
import type { Layout } from './layout.js';
import { merged } from './order.js';
import { Recording, streamOf } from './recording.js';
import { ShownLines } from './shown.js';
import type { View } from './views.js';

export type { Damage } from './damage.js';
export type { EnteredLine, ShownLine, TextBlock } from './events.js';

const STREAMS = ['stdout', 'stderr'] as const;
/** Entered lines wait for the output around them, but no more than this many. */
const MAX_ENTERED = 4096;
/** V8 maps fresh memory for each string of over 128 KiB. */
const LAYOUT = { frameLength: 48 * 1024 };

interface Batch {
  entered: EnteredLine[];
  streams: { stream: Stream; shown: View[]; erased: View[] }[];
}

/**
 * A session's terminal, not redacted. Each method gives what has been recorded since the last call, so one model serves
 * one of them. While the session is `live`, what may still change waits. A call that is not `live` is the last.
 */
export class TerminalModel {
  readonly #recording: Recording;
  readonly #input: InputLines;
  readonly #layouts: Record<Stream, Layout>;
  readonly #lines: Record<Stream, ShownLines>;
  #isOver = false;

  constructor(session: Session, limitOf?: LimitOf) {
    this.#recording = new Recording(session, limitOf);
    this.#input = new InputLines(!this.#recording.isPipe);
    const [stdout, stderr] = [this.#recording.newLayout(LAYOUT), this.#recording.newLayout(LAYOUT)];
    this.#layouts = { stdout, stderr };
    this.#lines = { stdout: new ShownLines(stdout, 'stdout'), stderr: new ShownLines(stderr, 'stderr') };
  }

  /** What has been found so far. */
  get damage(): Damage[] {
    const isSimplified = STREAMS.some((stream) => this.#layouts[stream].isSimplified);
    return [...this.#recording.damage, ...(isSimplified ? [{ kind: 'simplified' } as const] : [])];
  }

  /**
   * The lines that were shown, without those that were erased. Neighbours that have the same times come as one text. A
   * stream's are in the screen's order, and the two streams mix by time.
   */
  *shown(live = false): Generator<ShownLine, void> {
    for (const { streams } of this.#batches(live, { withText: true })) {
      const [stdout, stderr] = streams.map(({ stream, shown }) => this.#lines[stream].passagesOf(shown));
      yield* merged(stdout!, stderr!, ({ startUs }) => startUs);
    }
  }

  /** The entered lines alone. */
  *input(live = false): Generator<EnteredLine> {
    for (const { entered } of this.#batches(live, { withInput: true })) yield* entered;
  }

  /** The entered lines that `input` has not given, since their echoes may still come. They are completed in place. */
  get unsettled(): readonly EnteredLine[] {
    return this.#input.waiting;
  }

  /** The line that is being written to the screen, as of the last call of `shown`. */
  unfinished(): ShownLine | undefined {
    const view = this.#layouts.stdout.unfinished();
    return view?.text ? this.#lines.stdout.of([view], []).next().value : undefined;
  }

  /** The entered lines, and all displayed and erased text in large blocks. */
  *scan(live = false): Generator<TextBlock | EnteredLine> {
    for (const { entered, streams } of this.#batches(live, { withInput: true, withText: true })) {
      yield* entered;
      for (const { stream, shown, erased } of streams) {
        for (const views of [shown, erased].filter(({ length }) => length > 0)) {
          yield { kind: 'block', stream, text: views.map(({ text }) => text).join(''), erased: views === erased };
        }
      }
    }
  }

  *#batches(live: boolean, { withInput = false, withText = false }): Generator<Batch> {
    if (this.#isOver) return;
    const { stdout, stderr } = this.#layouts;
    let hasGrown = false;
    for (const event of this.#recording.events(live)) {
      hasGrown = true;
      if (event.kind === 'resize') {
        if (withText) stdout.resize(event);
      } else if (event.kind === 'input') {
        if (withInput) this.#input.input(event);
        stdout.noteInput(event.bytes);
      } else {
        if (withInput) this.#input.output(event.bytes);
        if (withText) this.#layouts[streamOf(event.kind)].add(event);
      }
      if (stdout.isDue || stderr.isDue || this.#input.settled >= MAX_ENTERED) yield this.#cut(false);
    }
    if (live && !hasGrown) return;
    this.#isOver = !live;
    if (live) for (const layout of [stdout, stderr]) layout.giveFinished();
    else this.#input.finish();
    yield this.#cut(!live);
  }

  #cut(isLast: boolean): Batch {
    const streams = STREAMS.map((stream) => {
      const layout = this.#layouts[stream];
      // Otherwise a few lines of stderr would wait behind all that stdout prints later.
      if (this.#recording.isPipe && !isLast) layout.giveFinished();
      const { shown, erased, pending } = layout.cut();
      return { stream, shown: isLast ? shown.concat(pending) : shown, erased };
    });
    return { entered: this.#input.take(), streams };
  }
}
