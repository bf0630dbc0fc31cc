// What is found on a channel's screen, with a terminal or without.
import { COARSE_MS } from '../../base/clock.js';
import type { ChannelTerminal, Entry, Line } from './channel.js';
import type { Input } from './echoes.js';
import { ECHO_MS } from './foreground.js';
import type { PrintedMark } from './marks.js';
import type { ByteRange } from './text-store.js';

/** Audit's clock lags by up to a tick, and a session's start is cut to the millisecond. */
export const CLOCK_ERROR_MS = COARSE_MS + 2;

/** A line of input at the place in the output where it was read. */
export interface Reading {
  /** Absent for a prompt at which nothing was entered. */
  input?: Input;
  text: string;
  /** `ahead` is the echo of a line that was read later. */
  reader: 'shell' | 'program' | 'ahead';
  prompt: string;
  /** The prompt and the echo, which are no output. */
  range: ByteRange;
  /** The prompt had appeared by then. */
  promptedAt: number;
  time: number;
  isDirect: boolean;
  /** It is a further line of the command before it. */
  continues?: boolean;
}

/** A line that waited in the queue was read shortly before the recorder saw its echo. */
export const earliestFork = ({ input, time }: Reading): number =>
  Math.max(input!.time, time - ECHO_MS) - CLOCK_ERROR_MS;

export interface ReadScreen {
  /** In the order of their places. */
  readings: Reading[];
  inputs: Input[];
  marks: PrintedMark[];
  /** Other parts of the screen that are no output. */
  repeats: ByteRange[];
  /** While more may follow. The shell may show `unsure` again at a later prompt. */
  live?: { unsure?: Reading; hasPrompt: boolean };
}

/** It is given what was entered, and then the lines that were shown. `upTo` is infinite once the channel has ended. */
export interface ScreenReader {
  /** When the first line that nothing is known to have read was entered. */
  readonly unreadSince: number;
  enter(entries: Entry[]): void;
  /** Of the lines that have the same times as the last, only those with one of these texts can be more than output. */
  sought(): string[];
  take(line: Line): void;
  /** Every line that was finished by this time has been given. Returns whether that shows anything new. */
  pause(terminal: ChannelTerminal, upTo: number): boolean;
  screen(upTo: number): ReadScreen;
}
