import { stripVTControlCharacters } from 'node:util';
import { CaptureError } from '../../base/errors.js';
import { TerminalReader } from '../../evidence/readers/terminal.js';
import { Redactor } from './redactor.js';
import type { TextRange } from './ranges.js';

/** The most that a terminal's line editor holds. */
const MAX_LINE = 4096;
const PROMPT_TAIL = 256;
/** What a prompt shows in place of the keys. */
const NO_ECHO = /^[\s*•\b]*$/;

/** A typed line, after the terminal's erase, word-erase and kill keys. */
function edited(keys: string): string {
  let line = '';
  for (const key of stripVTControlCharacters(keys.replace(/\x1b\[20[01]~/g, ''))) {
    if (key === '\x7f' || key === '\b') line = line.slice(0, -1);
    else if (key === '\x17') line = line.slice(0, line.trimEnd().lastIndexOf(' ') + 1);
    else if (key === '\x15') line = '';
    else if (key >= ' ' || key === '\t') line += key;
  }
  return line;
}

/**
 * Tells a redactor what was typed out of sight. The recorder marks such input when the session's own terminal has its
 * echo off. Under `ssh` or sudo's `use_pty` that terminal is raw and the prompt is on another, so a line that answers
 * a prompt also counts when nothing is echoed before the next line of output.
 */
export class TypedSecrets {
  readonly #reader: TerminalReader;
  #lastOutput: Buffer = Buffer.alloc(0);
  #typing?: { keys: Buffer[]; length: number; hidden: boolean; unechoed: boolean };
  /** A finished line, whose echo may be on its way. */
  #unanswered?: string;

  constructor(
    folder: string,
    private readonly redactor: Redactor,
  ) {
    this.#reader = new TerminalReader(folder);
  }

  /** Reads what has been recorded since the last call. */
  update(): void {
    try {
      for (const event of this.#reader.events()) {
        if (event.kind === 'input') this.#input(event.bytes, event.hidden);
        else if (event.kind !== 'resize') this.#output(event.bytes);
      }
    } catch (error) {
      // Nothing past a damaged timing entry is ever shown, and whatever shows the session reports it.
      if (!(error instanceof CaptureError)) throw error;
    }
  }

  /** The recording has ended, perhaps in the middle of a line. */
  finish(): void {
    this.update();
    if (this.#typing?.hidden) this.#endLine();
    if (this.#unanswered) this.redactor.learn(this.#unanswered);
  }

  #input(bytes: Buffer, hidden: boolean): void {
    for (const part of bytes.toString('latin1').split(/(?<=[\r\n\x03\x04])/)) {
      this.#typing ??= { keys: [], length: 0, hidden, unechoed: this.#atPrompt() };
      this.#typing.hidden ||= hidden;
      if (this.#typing.length < MAX_LINE) this.#typing.keys.push(Buffer.from(part.slice(0, MAX_LINE), 'latin1'));
      this.#typing.length += part.length;
      if (/[\r\n\x03\x04]$/.test(part)) this.#endLine();
    }
  }

  #atPrompt(): boolean {
    const tail = this.#lastOutput.subarray(-PROMPT_TAIL).toString();
    return /[^\s]/.test(stripVTControlCharacters(tail.slice(tail.lastIndexOf('\n') + 1)));
  }

  #endLine(): void {
    const { keys, hidden, unechoed } = this.#typing!;
    if (hidden) this.redactor.learn(edited(Buffer.concat(keys).toString()));
    else if (unechoed) this.#unanswered = edited(Buffer.concat(keys).toString());
    this.#typing = undefined;
    // One prompt has one answer: further lines were typed ahead, and are echoed when they are read.
    this.#lastOutput = Buffer.alloc(0);
  }

  #output(bytes: Buffer): void {
    this.#lastOutput = bytes;
    if (!this.#typing?.unechoed && this.#unanswered === undefined) return;
    const [line, ...more] = bytes.subarray(0, MAX_LINE).toString().split('\n');
    const silent = NO_ECHO.test(stripVTControlCharacters(line!));
    if (this.#typing && !silent) this.#typing.unechoed = false;
    if (this.#unanswered === undefined || (silent && more.length === 0)) return;
    // A prompt that prints no newline of its own runs straight into the program's reply.
    const echoed = !silent && this.#unanswered.includes(stripVTControlCharacters(line!).trim().slice(0, 3));
    if (!echoed) this.redactor.learn(this.#unanswered);
    this.#unanswered = undefined;
  }
}

/** For a session that is still being recorded: it catches up with the input before it judges any output. */
export class LiveRedactor extends Redactor {
  readonly #typed: TypedSecrets;

  constructor(folder: string) {
    super();
    this.#typed = new TypedSecrets(folder, this);
  }

  override ranges(text: string): TextRange[] {
    this.#typed.update();
    return super.ranges(text);
  }
}
