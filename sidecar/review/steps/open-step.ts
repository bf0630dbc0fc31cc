import { wasSent, type Input } from './echoes.js';
import { withoutMarks, type PrintedMark } from './marks.js';
import { hostIn } from './prompt.js';
import { earliestFork, type Reading, type ReadScreen } from './screen.js';
import { syntaxOf } from '../../formats/shell-syntax.js';
import type { Draft } from './step.js';

/** MCP-red writes a command of several lines at once. */
const ONE_WRITE_MS = 1000;
/** A remote shell asks for the rest of a command as the local one does, and Python with dots. */
const PROGRAM_ASKS_FOR_MORE = /^(?:> |\.\.\. | +-> )$/;

/** The lines that MCP-red sent as one command, up to the one with the end mark. */
function markedLines(inputs: Input[], first: Input): Input[] {
  const lines = [];
  for (let index = first.index, input; (input = inputs[index]) && input.time - first.time <= ONE_WRITE_MS; index++) {
    if (input !== first && input.marks) break;
    lines.push(input);
    if (input.text.endsWith(first.marks!.suffix)) return lines;
  }
  return [first];
}

/** A step whose command can still gain lines, and whose end has not been reached. */
export class OpenStep {
  readonly draft: Draft;
  /** The last line of input that is part of its command. */
  lastIndex: number;
  private lines: string[];

  /** `inputs` are all of its channel's. */
  constructor(
    readonly first: Reading,
    inputs: Input[],
    parent: Draft | undefined,
    readonly endMark: PrintedMark | undefined,
  ) {
    const input = first.input!;
    const { marks, session, at, index } = input;
    const lines = marks ? markedLines(inputs, input) : [{ index, text: first.text }];
    this.lastIndex = lines.at(-1)!.index;
    this.lines = lines.map(({ text }) => text);
    this.draft = {
      input,
      session,
      at,
      parent,
      start: first.time,
      end: first.time,
      command: '',
      exit: null,
      output: [],
      delimitedBy: marks ? 'marks' : first.prompt === '' ? 'input' : 'prompt',
      promptHost: hostIn(first.prompt),
      unechoedLines: 0,
      earliest: earliestFork(first),
      latest: Infinity,
    };
  }

  /** Where on the screen its output ends, if a mark says so. */
  get outputEnd(): number {
    return this.endMark?.range[0] ?? Infinity;
  }

  isContinuedBy({ continues, reader, prompt }: Reading): boolean {
    const isInProgram = reader === 'program' && this.first.reader === 'program';
    return continues === true || (isInProgram && PROGRAM_ASKS_FOR_MORE.test(prompt) && prompt !== this.first.prompt);
  }

  extend(reading: Reading): void {
    const { draft, first } = this;
    const input = reading.input!;
    this.lastIndex = input.index;
    // With no terminal, a further line may only have been queued behind the one that is running.
    if (first.prompt !== '' || reading.prompt !== '') draft.earliest = Math.max(draft.earliest, earliestFork(reading));
    // Ctrl-C at the second prompt throws the whole command away.
    if (input.ending === 'interrupt') this.lines = [];
    else if (wasSent(input)) this.lines.push(reading.text);
  }

  /** Notes what may yet change of the step that a live shell read last. */
  noteDoubts({ unsure, hasPrompt }: NonNullable<ReadScreen['live']>): void {
    const { draft } = this;
    // A command can print its own end mark, so only the prompt shows that it has ended.
    if (hasPrompt) draft.isUnfinished = true;
    if (!this.endMark) draft.isInDoubt = this.first === unsure || syntaxOf(this.lines.join('\n')).isIncomplete;
  }

  /** It had ended by `end`, and the shell forked for it no later than `latest`. Returns false if it was thrown away. */
  close(end: number, latest: number): boolean {
    const { draft, lines, endMark } = this;
    if (lines.length === 0) return false;
    const { marks } = this.first.input!;
    draft.command = marks ? withoutMarks(lines.join('\n'), marks) : lines.join('\n');
    draft.end = Math.max(draft.start, endMark?.time ?? end);
    draft.latest = Math.min(latest, endMark?.time ?? Infinity) + 1;
    if (endMark) draft.exit = { code: endMark.exit!, signal: null };
    return true;
  }
}
