// Turns the places at which lines were read into steps, each with the output up to the next.
import { firstIndex } from '../../base/sorted.js';
import { Cutter } from './cutter.js';
import { wasSent } from './echoes.js';
import type { PrintedMark } from './marks.js';
import { OpenStep } from './open-step.js';
import type { Reading, ReadScreen } from './screen.js';
import type { Draft } from './step.js';
import type { ByteRange } from './text-store.js';

export interface Screen extends ReadScreen {
  /** All of the channel's output, and when it ended. */
  range: ByteRange;
  endedAt: number;
}

export interface Drafts {
  steps: Draft[];
  /** Output that came while no step ran. What came before the first prompt is the login's, and is left out. */
  unplaced: ByteRange[];
  /** The login scripts had ended by then. */
  firstPromptAt: number;
}

class Drafter implements Drafts {
  steps: Draft[] = [];
  readonly unplaced: ByteRange[] = [];
  firstPromptAt = Infinity;
  private readonly cutter: Cutter;
  /** By key. */
  private readonly endMarks: Map<string, PrintedMark>;
  /** The lines of input that are commands. */
  private readonly claimed: [first: number, last: number][] = [];
  /** The shell's step, and the one in its program. */
  private outer: OpenStep | undefined;
  private inner: OpenStep | undefined;
  /** The output up to here has been given to someone. */
  private at: number;

  constructor(
    private readonly screen: Screen,
    private readonly whole: Draft | undefined,
  ) {
    const { readings, inputs, marks, repeats, range, endedAt } = screen;
    const sent = new Set(inputs.flatMap((input) => input.marks?.key ?? []));
    const own = marks.filter(({ key }) => sent.has(key));
    // A command can print its own end mark. The shell's is the last, and any other stays in the output.
    this.endMarks = new Map(own.filter(({ exit }) => exit !== undefined).map((mark) => [mark.key, mark]));
    const printed = own.filter((mark) => mark.exit === undefined || this.endMarks.get(mark.key) === mark);
    const isLeftOut = ({ reader, text, prompt }: Reading): boolean =>
      reader !== 'program' || text !== '' || prompt !== '';
    this.cutter = new Cutter([...[...readings.filter(isLeftOut), ...printed].map((each) => each.range), ...repeats]);
    this.at = range[0];
    for (const reading of readings) if (reading.reader !== 'ahead') this.take(reading);
    this.giveOutput(range[1]);
    for (const open of [this.inner, this.outer]) if (open && !open.endMark) open.draft.isUnfinished = true;
    if (screen.live) this.outer?.noteDoubts(screen.live);
    this.close('inner', endedAt, Infinity);
    this.close('outer', endedAt, Infinity);
    this.steps = this.steps.filter(({ command }) => command !== '');
    this.countUnechoed();
  }

  private take(reading: Reading): void {
    const { input, reader, text, range, promptedAt } = reading;
    const level = reader === 'shell' ? 'outer' : 'inner';
    const owner = [this.outer, this.inner].find((open) => open && input && input.index <= open.lastIndex);
    if (owner) return;
    const open = this[level];
    if (input && open?.isContinuedBy(reading)) return open.extend(reading);
    if (this.outer && input && !this.inner && this.isPasted(this.outer, reading)) return this.outer.extend(reading);
    // At a program's prompt only what it echoes is a command: the rest may be a password.
    const isCommand =
      input !== undefined &&
      wasSent(input) &&
      text.trim() !== '' &&
      (reader === 'shell' || input.echoed || (input.isShown === true && !reading.isDirect));
    if (reader === 'program' && (!isCommand || !(this.outer ?? this.whole))) return;

    this.giveOutput(range[0]);
    this.close('inner', promptedAt, promptedAt);
    if (reader === 'shell') {
      this.close('outer', promptedAt, promptedAt);
      this.firstPromptAt = Math.min(this.firstPromptAt, promptedAt);
    }
    if (!isCommand) return;
    const parent = reader === 'shell' ? undefined : (this.outer?.draft ?? this.whole);
    const opened = new OpenStep(reading, this.screen.inputs, parent, input.marks && this.endMarks.get(input.marks.key));
    this[level] = opened;
    this.steps.push(opened.draft);
  }

  /** readline takes a bracketed paste whole, and shows its lines one below the other. */
  private isPasted({ first, lastIndex }: OpenStep, { input, prompt, range }: Reading): boolean {
    const isNext = input!.index === lastIndex + 1 && input!.at.offset === first.input!.at.offset;
    return isNext && prompt === '' && first.prompt !== '' && this.cutter.keep(first.range[1], range[0]).length === 0;
  }

  /** Gives the output up to `end` to the innermost step that has not printed its end mark. */
  private giveOutput(end: number): void {
    const give = (to: ByteRange[], until: number): void => {
      for (const range of this.cutter.keep(this.at, Math.min(end, until))) to.push(range);
      this.at = Math.max(this.at, Math.min(end, until));
    };
    const { inner, outer } = this;
    if (inner) give(inner.draft.output, Math.min(inner.outputEnd, outer?.outputEnd ?? Infinity));
    if (outer) give(outer.draft.output, outer.outputEnd);
    give(
      this.whole?.output ?? (this.firstPromptAt < Infinity || end === this.screen.range[1] ? this.unplaced : []),
      end,
    );
  }

  private close(level: 'inner' | 'outer', end: number, latest: number): void {
    const open = this[level];
    this[level] = undefined;
    const outerEnd = level === 'inner' ? (this.outer?.endMark?.time ?? Infinity) : Infinity;
    if (open?.close(Math.min(end, outerEnd), latest)) this.claimed.push([open.first.input!.index, open.lastIndex]);
  }

  private countUnechoed(): void {
    const { inputs } = this.screen;
    const isClaimed = new Uint8Array(inputs.length);
    for (const [first, last] of this.claimed) isClaimed.fill(1, first, last + 1);
    for (const input of inputs) {
      if (isClaimed[input.index] || (input.isShown && input.echoed) || !wasSent(input) || input.text.trim() === '')
        continue;
      const running =
        this.steps[firstIndex(this.steps, ({ start }) => start > input.time) - 1] ?? this.whole ?? this.steps[0];
      if (running) running.unechoedLines++;
    }
  }
}

/** `whole` is the step of a one-shot, in which everything else is entered. */
export function draftsOf(screen: Screen, whole?: Draft): Drafts {
  const { steps, unplaced, firstPromptAt } = new Drafter(screen, whole);
  return { steps, unplaced, firstPromptAt };
}
