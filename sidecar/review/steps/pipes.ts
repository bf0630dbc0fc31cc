// A shell with no terminal shows no prompt and no echo, so only marks and time say whose its output is.
import type { ChannelTerminal, Entry, Line } from './channel.js';
import { inputOf, type Input } from './echoes.js';
import type { Foreground } from './foreground.js';
import { MARK_START, printedMark, type PrintedMark } from './marks.js';
import type { Reading, ReadScreen, ScreenReader } from './screen.js';
import { syntaxOf } from '../../formats/shell-syntax.js';

/** Lines that are sent closer together than this cannot be told apart by the time of their output. */
const APART_MS = 20;
const MAX_PARSED_LINES = 1000;

export class PipeReadings implements ScreenReader {
  /** A line with no marks is read when it is sent, and one with marks prints the first before it runs. */
  readonly unreadSince = Infinity;
  private readonly inputs: Input[] = [];
  private readonly readings: Reading[] = [];
  private readonly marks: PrintedMark[] = [];
  private readonly byMarks = new Map<string, Input>();
  /** The inputs before it have been placed. */
  private next = 0;
  /** Of the latest step that has no marks. */
  private lines: Input[] = [];
  /** What ends the marked command that is being sent. */
  private suffix: string | undefined;

  constructor(private readonly foreground: Foreground) {}

  enter(entries: Entry[]): void {
    for (const input of entries.map(inputOf)) {
      this.inputs.push(input);
      if (input.marks) this.byMarks.set(input.marks.key, input);
    }
  }

  sought(): string[] {
    return [MARK_START];
  }

  take({ text, range, startedAt, time }: Line): void {
    this.readUpTo(startedAt, range[0]);
    const mark = printedMark(text, range, time);
    const input = mark && mark.exit === undefined && this.byMarks.get(mark.key);
    if (mark) this.marks.push(mark);
    if (input && this.byMarks.delete(mark.key)) this.read(input, mark.range[0], time);
  }

  pause({ range }: ChannelTerminal, upTo: number): boolean {
    const { next } = this;
    this.readUpTo(upTo, range[1]);
    return this.next > next;
  }

  screen(upTo: number): ReadScreen {
    const { readings, inputs, marks } = this;
    return { readings, inputs, marks, repeats: [], live: upTo < Infinity ? { hasPrompt: false } : undefined };
  }

  private readUpTo(time: number, at: number): void {
    for (let input; (input = this.inputs[this.next]) && input.time <= time; this.next++) {
      this.suffix = input.marks?.suffix ?? this.suffix;
      if (this.suffix !== undefined) {
        if (input.text.endsWith(this.suffix)) this.suffix = undefined;
        this.lines = [];
        continue;
      }
      const continues = this.continues(input);
      if (continues) this.lines.push(input);
      else this.lines = input.text.trim() === '' ? [] : [input];
      if (this.lines.length > 0) this.read(input, at, input.time, continues);
    }
  }

  private continues({ time }: Input): boolean {
    const { lines } = this;
    if (lines.length === 0) return false;
    if (time - lines.at(-1)!.time < APART_MS || lines.length > MAX_PARSED_LINES) return true;
    const command = lines.map(({ text }) => text).join('\n');
    const { isIncomplete, hasBackground } = syntaxOf(command);
    const since = lines[0]!.time - APART_MS;
    return isIncomplete || (!hasBackground && this.foreground.isRunning({ command, since }, time) === true);
  }

  private read(input: Input, at: number, time: number, continues = false): void {
    const place = { range: [at, at] as Reading['range'], promptedAt: time, time };
    this.readings.push({ input, text: input.text, reader: 'shell', prompt: '', ...place, isDirect: true, continues });
  }
}
