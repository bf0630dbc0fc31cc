import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import type { EnteredLine } from './events.js';
import { edited } from './keys.js';

/** A longer line comes in parts. */
const MAX_KEYS = 64 * 1024;
const PROMPT_TAIL = 1024;
/** How many lines may wait for their echo, how many of them are looked for at once, and by how much of their text. */
const MAX_WAITING = 4096;
const SOUGHT = 4;
const SOUGHT_LENGTH = 32;
const MAX_RECENT = 64;
/** What a prompt shows in place of the keys. */
const NO_ECHO = /^[\s*•]*$/;
/** Debian's prompt sets one, and Node's stripping stops at its first space. */
const WINDOW_TITLE = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;
const LEAVE_ALTERNATE_SCREEN = '\x1b[?1049l';
const ENDINGS = { '\r': 'enter', '\n': 'enter', '\x03': 'interrupt', '\x04': 'eof' } as const;

const visible = (output: string): string =>
  stripVTControlCharacters(output.replace(WINDOW_TITLE, '')).replace(/[^\n]\x08|[\x00-\x08\x0b-\x1f]/g, '');

function promptAt(output: string): string {
  const line = output.slice(output.lastIndexOf('\n') + 1);
  const prompt = line.split('\r').map(visible).findLast(Boolean) ?? '';
  return prompt.trim() === '' ? '' : prompt;
}

interface Keys {
  atUs: number;
  offset: number;
  bytes: Buffer;
  hidden: boolean;
}

/** Cuts input into lines, and watches the output for the prompt and the echo of each. */
export class InputLines {
  readonly #decoder = new StringDecoder();
  /** The end of the output, since the last line was entered. */
  #tail: Buffer = Buffer.alloc(0);
  #typing?: EnteredLine;
  #afterReturn = false;
  /** Entered lines whose echo may be on its way. */
  #waiting: EnteredLine[] = [];
  #settled: EnteredLine[] = [];
  /** The latest lines, any of which may still be in the terminal's queue. */
  readonly #recent: EnteredLine[] = [];

  constructor(private readonly onTerminal: boolean) {}

  input({ atUs, offset, bytes, hidden }: Keys): void {
    const keys = this.#decoder.write(bytes);
    for (const part of keys.match(this.onTerminal ? /[^\r\n\x03\x04]+|[^]/g : /[^\n]+|\n/g) ?? []) {
      const isSecondHalf = part === '\n' && this.#afterReturn;
      this.#afterReturn = this.onTerminal && part === '\r';
      if (isSecondHalf) continue;
      const line = (this.#typing ??= this.#begin(atUs, offset));
      line.atUs = atUs;
      line.hidden ||= hidden;
      const ending = this.onTerminal || part === '\n' ? ENDINGS[part as keyof typeof ENDINGS] : undefined;
      // Once the cursor has been moved back, readline takes Ctrl-D to delete a character.
      if (ending && !(ending === 'eof' && !line.hidden && /[\x01\x02\x1b]/.test(line.text))) this.#end(ending);
      else if ((line.text += part).length >= MAX_KEYS) this.#end('none');
    }
  }

  output(bytes: Buffer): void {
    if (!this.onTerminal) return;
    if (this.#typing?.echoed === false) {
      this.#typing.echoed = !NO_ECHO.test(visible(bytes.toString('utf8', 0, PROMPT_TAIL).split('\n', 1)[0]!));
    }
    if (this.#waiting.length > 0) this.#findEchoes(bytes);
    // Keys that a pager or a menu took one at a time are not the start of the next command.
    if (this.#typing && bytes.includes(0x0a)) this.#typing.exact = false;
    if (this.#typing && bytes.includes(LEAVE_ALTERNATE_SCREEN)) this.#end('none');
    const isWhole = bytes.length >= PROMPT_TAIL || bytes.includes(0x0a);
    this.#tail = (isWhole ? bytes : Buffer.concat([this.#tail, bytes])).subarray(-PROMPT_TAIL);
  }

  /** The recording has ended, perhaps in the middle of a line. */
  finish(): void {
    if (this.#typing) this.#end('none');
    this.#settle(this.#waiting.length);
  }

  /** The lines about which all is now known, in the order in which they were entered. */
  take(): EnteredLine[] {
    return this.#settled.splice(0);
  }

  get waiting(): readonly EnteredLine[] {
    return this.#waiting;
  }

  /** How many lines `take` would give. */
  get settled(): number {
    return this.#settled.length;
  }

  #begin(startUs: number, offset: number): EnteredLine {
    const prompt = promptAt(this.#tail.toString());
    const facts = { exact: true, hidden: false, echoed: false };
    return { kind: 'input', startUs, atUs: startUs, offset, text: '', ending: 'none', prompt, ...facts };
  }

  #end(ending: EnteredLine['ending']): void {
    const line = Object.assign(this.#typing!, { ending });
    this.#typing = undefined;
    if (this.onTerminal) {
      const { text, exact } = edited(line.text, line.hidden);
      Object.assign(line, { text, exact: exact && line.exact });
    } else line.text = line.text.replace(/\r$/, '');
    // One prompt has one answer: further lines were typed ahead, and are echoed when they are read.
    this.#tail = Buffer.alloc(0);
    if (line.prompt !== '' || this.#waiting.length >= MAX_WAITING) this.#settle(this.#waiting.length);
    this.#waiting.push(line);
    if (this.#recent.push(line) > MAX_RECENT) this.#recent.shift();
    if (line.echoed || !this.onTerminal) this.#settle(this.#waiting.length);
  }

  #settle(count: number): void {
    for (const line of this.#waiting.splice(0, count)) this.#settled.push(line);
  }

  #findEchoes(bytes: Buffer): void {
    let output = bytes.toString();
    const first = this.#waiting[0]!;
    const newline = output.indexOf('\n');
    const reply = visible(output.slice(0, newline < 0 ? PROMPT_TAIL : Math.min(newline, PROMPT_TAIL)));
    if (first.prompt !== '' && !first.hidden && this.#isEchoOfEarlier(reply, first, newline >= 0)) first.prompt = '';
    if (first.prompt !== '' || first.hidden) {
      if (NO_ECHO.test(reply) && newline < 0) return;
      // A prompt that prints no newline of its own runs straight into the program's reply.
      first.echoed = !NO_ECHO.test(reply) && (!first.exact || first.text.includes(reply.trim().slice(0, 3)));
      this.#settle(1);
      if (this.#waiting.length === 0) return;
      output = newline < 0 ? '' : output.slice(newline);
    } else output = this.#tail.toString('utf8', this.#tail.lastIndexOf(0x0a) + 1) + output;
    for (const shown of visible(output).split('\n')) {
      if (this.#waiting.length === 0) break;
      this.#matchTypedAhead(shown);
    }
    // The kernel would have echoed a line at once.
    this.#settle(this.#waiting.findLastIndex((line) => line.hidden) + 1);
  }

  /** A prompt can be for a line that was typed ahead, and not for the one that comes just after it appears. */
  #isEchoOfEarlier(reply: string, line: EnteredLine, isWhole: boolean): boolean {
    const isEchoOf = ({ text, prompt, hidden }: EnteredLine): boolean =>
      prompt === '' &&
      !hidden &&
      (reply === '' ? isWhole && text === '' : text.startsWith(reply.slice(0, SOUGHT_LENGTH)));
    const isOwn = reply !== '' && line.text.startsWith(reply.trimEnd());
    return !isOwn && /[$#>] $/.test(line.prompt) && this.#recent.some((other) => other !== line && isEchoOf(other));
  }

  #matchTypedAhead(shown: string): void {
    for (const [index, line] of this.#waiting.slice(0, SOUGHT).entries()) {
      const start = line.text.trim() === '' ? -1 : shown.lastIndexOf(line.text.slice(0, SOUGHT_LENGTH));
      if (start < 0 || (line.text.length < SOUGHT_LENGTH && start + line.text.length < shown.length)) continue;
      line.echoed = line.typedAhead = true;
      line.prompt = shown.slice(Math.max(0, start - PROMPT_TAIL), start);
      return this.#settle(index + 1);
    }
  }
}
