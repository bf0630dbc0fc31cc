import { CaptureError } from '../../../base/errors.js';
import { TerminalReader } from '../../../evidence/readers/terminal.js';
import type { Session } from '../../../evidence/session.js';
import type { EnteredLine, Stream, TerminalEvent, TextBlock } from './events.js';
import { InputLines } from './input.js';
import { layOut } from './lines.js';
import { Sanitizer } from './sanitize.js';

export type { EnteredLine, ShownLine, TerminalEvent, TextBlock } from './events.js';

const BLOCK = 512 * 1024;

/**
 * A session's terminal, not redacted. Each method gives what has been recorded since the last call, so one model serves
 * one of them. While the session is `live`, what may still change waits for a later call.
 */
export class TerminalModel {
  readonly #reader: TerminalReader;
  readonly #input: InputLines;
  readonly #streams = {
    stdout: { sanitizer: new Sanitizer(), output: '' },
    stderr: { sanitizer: new Sanitizer(), output: '' },
  };

  constructor(private readonly session: Pick<Session, 'folder' | 'opening'>) {
    this.#reader = new TerminalReader(session.folder);
    this.#input = new InputLines(session.opening?.kind !== 'pipes');
  }

  /** The entered lines alone. */
  *input(live = false): Generator<EnteredLine> {
    for (const event of this.#read(live, false)) if (event.kind === 'input') yield event;
  }

  /** The entered lines, and all displayed and erased text in large blocks. */
  scan(live = false): Generator<TextBlock | EnteredLine> {
    return this.#read(live, true);
  }

  *#read(live: boolean, withText: boolean): Generator<TextBlock | Exclude<TerminalEvent, { kind: 'line' }>> {
    try {
      for (const event of this.#reader.events()) {
        if (event.kind === 'resize') continue;
        if (event.kind === 'input') this.#input.input({ ...event, offset: 0 });
        else this.#input.output(event.bytes);
        yield* this.#input.take();
        if (event.kind === 'input' || !withText) continue;
        const name = event.kind === 'error' ? 'stderr' : 'stdout';
        const stream = this.#streams[name];
        stream.output += stream.sanitizer.push(event.bytes);
        if (stream.output.length > BLOCK) yield* this.#blocks(name, true);
      }
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
    }
    if (!live) this.#input.finish();
    yield* this.#input.take();
    yield* this.#blocks('stdout', live);
    yield* this.#blocks('stderr', live);
  }

  *#blocks(stream: Stream, more: boolean): Generator<TextBlock> {
    const { output } = this.#streams[stream];
    const end = more ? output.lastIndexOf('\n') + 1 || (output.length > BLOCK ? output.length : 0) : output.length;
    if (end === 0) return;
    this.#streams[stream].output = output.slice(end);
    const { opening } = this.session;
    const { shown, redrawn } = layOut(output.slice(0, end), [[0, opening?.kind === 'pty' ? opening.cols : 0]]);
    yield { kind: 'block', stream, text: shown.text, erased: false };
    if (redrawn.text !== '') yield { kind: 'block', stream, text: redrawn.text, erased: true };
  }
}
