// Decides who read a line of input: the session's shell, or a program that it had started.
import { wasSent } from './echoes.js';
import type { Foreground } from './foreground.js';
import { asksForMore, isPromptLike, Prompt } from './prompt.js';
import { earliestFork, type Reading } from './screen.js';
import { syntaxOf } from '../../formats/shell-syntax.js';

/** Past this many lines of one command, the shell's prompt alone says that it goes on. */
const MAX_PARSED_LINES = 64;
const READS_ITSELF = /\b(?:read|select|mapfile|readarray)\b/;
const SETS_PROMPT = /PS1|PROMPT|\b(?:source|exec)\b|^\s*\. /;
export const LEAVES = /^\s*(?:exit|logout)\b/;

/** What is known of a channel's shell at one place on its screen: its prompt, and what it is running. */
export class ShellState {
  prompt: Prompt | undefined;
  private programPrompt: Prompt | undefined;
  /** The command that the shell read last, and since when the kernel can show processes of it. */
  private running = { command: '', lines: 0, since: -Infinity };
  /** The latest line that is known to have been read. */
  private last: Reading | undefined;

  /** Without `foreground`, the channel has no shell of its own: it is one command. */
  constructor(private readonly foreground: Foreground | undefined) {}

  get exists(): boolean {
    return this.foreground !== undefined;
  }

  /** `isDue` says that the shell has prompted, and that this line is the next in the terminal's queue. */
  readerOf(before: string, time: number, isDue: boolean): 'shell' | 'program' {
    return this.exists && this.reads(before, time, isDue) ? 'shell' : 'program';
  }

  /** Returns where the reader's known prompt starts in what stood before a line. Any other prompt is learned. */
  seePrompt(reader: 'shell' | 'program', before: string): number | undefined {
    const start = (reader === 'shell' ? this.prompt : this.programPrompt)?.startIn(before);
    if (start !== undefined || !isPromptLike(before) || this.isContinuation(before)) return start;
    if (reader === 'shell') this.prompt = new Prompt(before);
    else this.programPrompt = new Prompt(before);
    return undefined;
  }

  /** It also says in `reading` whether the line continues a command. */
  read(reading: Reading): void {
    if (reading.reader === 'shell') {
      const { command, lines, since } = this.running;
      const continues = (reading.continues = this.isContinuation(reading.prompt));
      const whole = continues ? `${command}\n${reading.text}` : reading.text;
      this.running = {
        command: wasSent(reading.input!) ? whole : '',
        lines: continues ? lines + 1 : 1,
        since: Math.max(since, earliestFork(reading)),
      };
    }
    this.last = reading;
  }

  /** Whether a program of its last command is known to have run at this time. */
  isRunning(time: number): boolean {
    return this.foreground!.isRunning(this.running, time) === true;
  }

  /** Whether it was waiting for that program. */
  isBusy(time: number): boolean {
    return this.isRunning(time) && !this.hasBackground;
  }

  /** Whether another shell, which can have the same prompt, was in the foreground. */
  isNested(time: number): boolean {
    const { last } = this;
    const hasLeft = last?.reader === 'program' && (LEAVES.test(last.text) || last.input?.ending === 'eof');
    return this.foreground!.hasShell(this.running, time, !hasLeft) && !this.hasBackground;
  }

  private get hasBackground(): boolean {
    return syntaxOf(this.running.command).hasBackground;
  }

  private reads(before: string, time: number, isDue: boolean): boolean {
    const { prompt, running } = this;
    if (!prompt) return isPromptLike(before);
    if (prompt.startIn(before) !== undefined) return !this.isNested(time);
    if (this.isContinuation(before)) return true;
    const isRunning = this.foreground!.isRunning(running, time);
    // A job's output has pushed the prompt off the line.
    if (!isPromptLike(before)) return isDue && (!isRunning || this.hasBackground);
    if (READS_ITSELF.test(running.command) || this.programPrompt?.startIn(before) !== undefined)
      return isRunning === false && SETS_PROMPT.test(running.command);
    return isRunning === false || (isRunning === undefined && SETS_PROMPT.test(running.command));
  }

  private isContinuation(prompt: string): boolean {
    const { command, lines } = this.running;
    if (!asksForMore(prompt) || command === '' || this.last?.reader !== 'shell') return false;
    return lines > MAX_PARSED_LINES || syntaxOf(command).isIncomplete;
  }
}
