// A shell with no terminal shows no prompt and no echo, so only marks and time say whose its output is.
import type { ChannelTerminal } from './channel.js';
import type { Screen } from './drafts.js';
import { WaitingInput, type Input } from './echoes.js';
import type { Foreground } from './foreground.js';
import { printedMark, type PrintedMark } from './marks.js';
import type { Reading } from './readings.js';
import { syntaxOf } from './shell-syntax.js';

/** Lines that are sent closer together than this cannot be told apart by the time of their output. */
const APART_MS = 20;
const MAX_PARSED_LINES = 1000;

/** Gives the first line of each step that has no marks, and every further line of it. */
function unmarked(inputs: Input[], foreground: Foreground): Map<Input, { continues: boolean }> {
  const found = new Map<Input, { continues: boolean }>();
  let lines: Input[] = [];
  let suffix: string | undefined;
  for (const input of inputs) {
    suffix = input.marks?.suffix ?? suffix;
    if (suffix !== undefined) {
      if (input.text.endsWith(suffix)) suffix = undefined;
      lines = [];
      continue;
    }
    const [first, last] = [lines[0], lines.at(-1)];
    const isQueued = (): boolean => {
      if (lines.length > MAX_PARSED_LINES) return true;
      const command = lines.map(({ text }) => text).join('\n');
      const { isIncomplete, hasBackground } = syntaxOf(command);
      return (
        isIncomplete ||
        (!hasBackground && foreground.isRunning({ command, since: first!.time - APART_MS }, input.time) === true)
      );
    };
    const continues = last !== undefined && (input.time - last.time < APART_MS || isQueued());
    if (continues) lines.push(input);
    else lines = input.text.trim() === '' ? [] : [input];
    if (lines.length > 0) found.set(input, { continues });
  }
  return found;
}

export function readPipes(terminal: ChannelTerminal, foreground: Foreground): Omit<Screen, 'range' | 'endedAt'> {
  const inputs = new WaitingInput(terminal.entries()).all;
  const byMarks = new Map(inputs.flatMap((input) => (input.marks ? [[input.marks.key, input] as const] : [])));
  const waiting = [...unmarked(inputs, foreground)].reverse();
  const [readings, marks]: [Reading[], PrintedMark[]] = [[], []];
  const read = (input: Input, at: number, time: number, continues = false): void => {
    const place = { range: [at, at] as Reading['range'], promptedAt: time, time };
    readings.push({ input, text: input.text, reader: 'shell', prompt: '', ...place, isDirect: true, continues });
  };
  const readUpTo = (time: number, at: number): void => {
    for (let next; (next = waiting.at(-1)) && next[0].time <= time; waiting.pop())
      read(next[0], at, next[0].time, next[1].continues);
  };
  for (const { text, range, startedAt, time } of terminal.lines()) {
    readUpTo(startedAt, range[0]);
    const mark = printedMark(text, range, time);
    const input = mark && mark.exit === undefined && byMarks.get(mark.key);
    if (mark) marks.push(mark);
    if (input && byMarks.delete(mark.key)) read(input, mark.range[0], time);
  }
  readUpTo(Infinity, terminal.store.size);
  return { readings, inputs, marks, repeats: [] };
}
