// Finds the prompts, the echoes and the marks on a terminal's screen.
import type { ChannelTerminal, Entry, Line } from './channel.js';
import { WaitingInput, type Echo, type Input } from './echoes.js';
import { ECHO_MS, type Foreground } from './foreground.js';
import { MARK_START, printedMark, type PrintedMark } from './marks.js';
import { isPromptHeading, isPromptLike, isShellLike } from './prompt.js';
import type { Reading, ReadScreen, ScreenReader } from './screen.js';
import { LEAVES, ShellState } from './shell-state.js';
import type { ByteRange } from './text-store.js';

const bytesBefore = ({ text, range }: Line, index: number): number =>
  range[0] + Buffer.byteLength(text.slice(0, index));

/** Reads a terminal line by line. */
export class Readings implements ScreenReader {
  private readonly list: Reading[] = [];
  private readonly marks: PrintedMark[] = [];
  /** Other parts of the screen that are no output. */
  private readonly repeats: ByteRange[] = [];
  private readonly waiting = new WaitingInput();
  private readonly shell: ShellState;
  /** The shell's prompt with no input after it. A program can print the same, so it counts only if input follows. */
  private idle: Reading | undefined;
  /** The shell's prompt on a live screen's unfinished line. */
  private prompting: Reading | undefined;
  /** A line that was taken as read after such a prompt, until the shell shows it again at a real one. */
  private unsure: { reading: Reading; idle: Reading } | undefined;
  private readonly echoesAhead = new Map<Input, Reading>();
  /** Text whose echo is still to come, or may come again. */
  private awaited: string | undefined;
  /** The latest echo came twice. bash prints `exit` itself, so that is taken for an echo only then. */
  private hasRepeated = false;
  private earlier: [Line?, Line?] = [];

  /** Without `foreground`, the channel has no shell of its own: it is one command. */
  constructor(foreground: Foreground | undefined) {
    this.shell = new ShellState(foreground);
  }

  enter(entries: Entry[]): void {
    this.waiting.add(entries);
  }

  get unreadSince(): number {
    return this.waiting.next?.time ?? Infinity;
  }

  sought(): string[] {
    const texts = [MARK_START, this.shell.prompt?.head, this.awaited === undefined ? undefined : ''];
    return texts.filter((text) => text !== undefined).concat(this.waiting.sought());
  }

  take(whole: Line): void {
    let line = whole;
    for (let full; (full = this.waiting.endOfFullRow(line));) {
      const { text, range, startedAt } = line;
      const [cut, time] = [bytesBefore(line, full.index), Math.max(startedAt, full.input.time)];
      this.takeLine({ text: text.slice(0, full.index), range: [range[0], cut], startedAt, time });
      line = { ...line, text: text.slice(full.index), range: [cut, range[1]], startedAt: line.time };
    }
    this.takeLine(line);
  }

  private takeLine(line: Line): void {
    this.prompting = undefined;
    const echo = this.waiting.echoIn(line) ?? this.secondEcho(line);
    const mark = printedMark(line.text, line.range, line.time);
    if (echo?.isDirect || (echo && !mark && !this.isRepeat(line))) this.takeEcho(echo, line);
    else if (this.isRepeat(line)) this.hasRepeated = this.repeats.push(line.range) > 0;
    else if (!mark) this.idle = this.promptIn(line) ?? this.idle;
    if (!echo || this.isRepeat(line)) this.awaited = undefined;
    if (mark) this.takeMark(mark, line);
    this.earlier = [this.earlier[1], line];
  }

  pause(terminal: ChannelTerminal, upTo: number): boolean {
    const line = this.shell.exists && terminal.unfinished();
    if (!line || line.time > upTo) return false;
    const full = this.waiting.endOfSilentRow(line, upTo);
    if (full)
      this.takeLine({ ...terminal.cutUnfinished(line, full.index), time: Math.max(line.startedAt, full.input.time) });
    if (full || this.prompting) return full !== undefined;
    const prompt = this.promptIn(line);
    if (!prompt || this.shell.isBusy(upTo)) return false;
    this.prompting = { ...prompt, range: [Math.min(prompt.range[0], line.range[0]), line.range[0]] };
    return true;
  }

  screen(upTo: number): ReadScreen {
    const { list, waiting, marks, repeats, idle, prompting, unsure } = this;
    const isLive = upTo < Infinity;
    // Until a line has been read, its echo does not show who will read it.
    const known = isLive ? list.filter(({ input }) => !input || input.isRead) : list;
    const last = isLive ? (prompting ?? (idle && !this.shell.isBusy(upTo) ? idle : undefined)) : idle;
    const readings = known.concat(last ?? []).sort((a, b) => a.range[0] - b.range[0]);
    const live = isLive ? { unsure: unsure?.reading, hasPrompt: this.shell.prompt !== undefined } : undefined;
    return { readings, inputs: waiting.all, marks, repeats, live };
  }

  private isRepeat({ text }: Line): boolean {
    return this.awaited !== undefined && text === this.awaited;
  }

  private secondEcho({ text }: Line): Echo | undefined {
    const { unsure } = this;
    const end = unsure && this.shell.prompt!.endIn(text);
    if (!unsure || end === undefined || text.slice(end).trimEnd() !== unsure.reading.text.trimEnd()) return undefined;
    this.remove(unsure.idle);
    const { input } = Object.assign(unsure.reading, { reader: 'ahead' });
    return { input: input!, before: text.slice(0, end), text: input!.text, isWhole: true, isDirect: false };
  }

  private takeMark(mark: PrintedMark, line: Line): void {
    this.marks.push(mark);
    const input = mark.exit === undefined ? this.waiting.marked(mark.key) : undefined;
    if (!input) return;
    // It was read with no echo that could be told, and its mark shows where.
    const isShells = this.shell.exists && !this.shell.isRunning(line.time);
    const { text } = input;
    const range: ByteRange = [mark.range[0], mark.range[0]];
    const times = { promptedAt: line.time, time: line.time };
    this.read({ input, text, reader: isShells ? 'shell' : 'program', prompt: '', range, ...times, isDirect: false });
  }

  private promptIn(line: Line): Reading | undefined {
    const end = this.shell.prompt?.endIn(line.text);
    if (end === undefined || this.shell.isNested(line.time)) return undefined;
    const prompt = `${line.text} `.slice(0, end);
    const start = this.promptStart(line, this.shell.prompt!.startIn(prompt)!);
    const range: ByteRange = [start, end >= line.text.length ? line.range[1] : bytesBefore(line, end)];
    const promptedAt = start > line.range[0] ? line.time : line.startedAt;
    return { text: '', reader: 'shell', prompt, range, promptedAt, time: line.time, isDirect: false };
  }

  private takeEcho({ input, before, text, isWhole, isDirect }: Echo, line: Line): void {
    const time = isDirect ? input.time : line.time;
    const reader = this.shell.readerOf(before, time, this.idle !== undefined && this.waiting.isNext(input));
    const known = this.shell.seePrompt(reader, before);
    const isPrompt = isPromptLike(before);
    const hasPrompt = line.text.startsWith(before.trimEnd());
    const start = isPrompt ? this.promptStart(line, hasPrompt ? (known ?? 0) : 0) : bytesBefore(line, before.length);
    const isAll = isWhole || line.text.trimEnd() === before.trimEnd();
    const end = isAll ? line.range[1] : bytesBefore(line, hasPrompt ? before.length : 0);
    const promptedAt = start <= line.range[0] && hasPrompt ? line.startedAt : isDirect ? input.startedAt : line.time;
    const reading: Reading = { input, text, reader, prompt: before, range: [start, end], promptedAt, time, isDirect };
    if (isWhole) this.waiting.shown(input);
    // A shell behind `nc` echoes what the local terminal has echoed already.
    const mayRepeat = reader === 'program' && isShellLike(before) && (this.hasRepeated || !LEAVES.test(text));
    this.awaited = !isWhole || mayRepeat ? text : undefined;
    this.hasRepeated = false;
    if (reader === 'shell' || isPrompt) this.read(reading);
    else this.echoesAhead.set(input, this.add(reading));
  }

  private remove(reading: Reading): void {
    const index = this.list.lastIndexOf(reading);
    if (index >= 0) this.list.splice(index, 1);
  }

  private read(reading: Reading): void {
    const { input, reader, isDirect } = reading;
    const ahead = this.echoesAhead.get(input!);
    if (ahead && ahead.time - input!.time <= ECHO_MS) ahead.reader = 'ahead';
    else if (ahead) this.remove(ahead);
    this.waiting.read(input!);
    if (reader === 'shell') {
      const { idle } = this;
      if (idle && (!isPromptLike(reading.prompt) || (isDirect && input!.startedAt <= idle.time))) this.add(idle);
      this.unsure = idle && !isPromptLike(reading.prompt) ? { reading, idle } : undefined;
      this.idle = undefined;
    }
    this.shell.read(reading);
    this.add(reading);
  }

  private add(reading: Reading): Reading {
    this.list.push(reading);
    return reading;
  }

  /** Kali's prompt has an empty line and a heading above it. */
  private promptStart(line: Line, index: number): number {
    const [blank, heading] = this.earlier;
    if (index > 0 || !heading || !isPromptHeading(heading.text)) return bytesBefore(line, index);
    return (blank?.text === '' ? blank : heading).range[0];
  }
}
