// Finds where on the screen each line of input was read.
import { detached } from '../../base/detached.js';
import { addTo } from '../../base/groups.js';
import type { Entry, Line } from './channel.js';
import { marksIn, type MarkPair } from './marks.js';
import { isPromptLike, promptEnds, SIGILS } from './prompt.js';

/** The echoes of this many of the latest writes are looked for in each displayed line. */
const MAX_SOUGHT = 8;
/** An empty line, or the end of a line of output, is taken for an echo only this soon after Enter. */
const PROMPT_ECHO_MS = 50;

const MIN_COLUMNS = 40;

export interface Input extends Entry {
  marks?: MarkPair;
  /** It has been seen on the screen. */
  isShown?: boolean;
  /** It is known who read it. */
  isRead?: boolean;
}

/** A displayed line that shows a line of input. */
export interface Echo {
  input: Input;
  /** What stands before the input, which is no prompt if it was typed ahead. */
  before: string;
  /** The input as the program read it. */
  text: string;
  /** False if the line has the prompt, but not the input: echo was off, or other output came between. */
  isWhole: boolean;
  /** It was typed at this prompt, and did not wait in the terminal's queue. */
  isDirect: boolean;
}

export const inputOf = (entry: Entry): Input => Object.assign(entry, { marks: marksIn(entry.text) });

export const wasSent = ({ ending }: Entry): boolean => ending === 'enter';

const awaitsEcho = (input: Input): boolean => !input.isShown && !input.isRead && wasSent(input) && !input.hidden;

/** The lines that have been entered, and that nothing is yet known to have read. */
export class WaitingInput {
  readonly all: Input[] = [];
  /** Those before it have been entered by now. */
  private entered = 0;
  /** Those before it have been read. */
  private firstUnread = 0;
  /** The first line of each recent write that has not been shown. */
  private firstLines: Input[] = [];
  /** The line after the one that the previous displayed line showed, if both were written at once. */
  private follower: Input | undefined;
  private readonly byText = new Map<string, Input[]>();
  private readonly byMarks = new Map<string, Input>();

  add(entries: Entry[]): void {
    for (const entry of entries) this.all.push(inputOf(entry));
  }

  /** The first line that nothing is known to have read. */
  get next(): Input | undefined {
    return this.all[this.firstUnread];
  }

  /** Takes in what had been entered when this line was finished, and gives the input that it shows. */
  echoIn(line: Line): Echo | undefined {
    const { follower } = this;
    this.follower = undefined;
    let direct: Input | undefined;
    for (let input; (input = this.all[this.entered]) && input.time <= line.time; this.entered++) {
      if (!direct && !input.typedAhead && isPromptLike(input.prompt) && input.ending !== 'none') direct = input;
      if (!this.isSameWrite(input)) this.firstLines = [...this.firstLines.slice(1 - MAX_SOUGHT), input];
      const key = input.text.trimEnd();
      if (wasSent(input)) addTo(this.byText, key, input);
      if (input.marks) this.byMarks.set(input.marks.key, input);
    }
    if (this.firstUnread === this.entered) return undefined;
    const typed = direct && typedAtPrompt(direct, line);
    // The prompt at which a line was typed is for an earlier one, if that still waits in the queue.
    if (typed && (typed.isWhole || typed.input.index === this.firstUnread)) return typed;
    const other = this.queued(line) ?? this.typedAhead(line, follower);
    return other ?? (typed && line.text.startsWith(typed.before.trimEnd()) ? typed : undefined);
  }

  /** Until more is entered, only a line that holds one of these texts can show input. */
  sought(): string[] {
    if (this.follower) return [''];
    if (this.firstUnread === this.entered) return [];
    return SIGILS.concat(this.firstLines.filter(awaitsEcho).map(({ text }) => text.trimEnd()));
  }

  /** When a command fills its last row, readline starts no new line, and the output goes on in the same one. */
  endOfFullRow({ text, time }: Line): { index: number; input: Input } | undefined {
    const { all, firstUnread, entered } = this;
    if (text.length <= MIN_COLUMNS || (all[firstUnread]?.time ?? Infinity) > time) return undefined;
    const near = [firstUnread, Math.max(firstUnread, entered - MAX_SOUGHT / 2)].flatMap((from) =>
      all.slice(from, from + MAX_SOUGHT),
    );
    for (const end of promptEnds(text)) {
      const [input] = near
        .filter((each) => each.time <= time && text.startsWith(each.text, end))
        .sort((a, b) => b.text.length - a.text.length);
      const index = end + (input?.text.length ?? 0);
      const isExact = this.byText.get(text.slice(end).trimEnd())?.length;
      if (input?.text && !isExact && index >= MIN_COLUMNS && text.slice(index).trim() !== '') return { index, input };
    }
    return undefined;
  }

  /** As `endOfFullRow`, for a line that has stayed unfinished up to this time although its Enter has been sent. */
  endOfSilentRow({ text }: Line, upTo: number): { index: number; input: Input } | undefined {
    const waiting = this.all.slice(this.firstUnread, this.firstUnread + MAX_SOUGHT);
    for (const end of promptEnds(text)) {
      const input = waiting.find(
        (each) => each.time <= upTo && wasSent(each) && text.slice(end).trimEnd() === each.text,
      );
      if (input?.text && end + input.text.length >= MIN_COLUMNS) return { index: end + input.text.length, input };
    }
    return undefined;
  }

  /** The line whose start mark this is, if it has not been read. */
  marked(key: string): Input | undefined {
    const input = this.byMarks.get(key);
    return input?.isRead ? undefined : input;
  }

  isNext({ index }: Input): boolean {
    return index === this.firstUnread;
  }

  shown(input: Input): void {
    input.isShown = true;
    const next = this.all[input.index + 1];
    this.follower = next && this.isSameWrite(next) ? next : undefined;
  }

  /** A terminal gives out its lines in order, so all before it have been read too. */
  read(input: Input): void {
    const end = input.index + 1;
    for (; this.firstUnread < end; this.firstUnread++) {
      const each = Object.assign(this.all[this.firstUnread]!, { isRead: true });
      const same = this.byText.get(each.text.trimEnd());
      if (same?.[0] === each) same.shift();
    }
  }

  /** A line editor shows a waiting line after its prompt, when it comes to read it. */
  private queued({ text }: Line): Echo | undefined {
    for (const end of promptEnds(text)) {
      const input = this.byText.get(text.slice(end).trimEnd())?.[0];
      const before = `${text} `.slice(0, end);
      if (input && !input.isRead) return { input, before, text: input.text, isWhole: true, isDirect: false };
    }
    return undefined;
  }

  /** The kernel echoes the lines of one write together, or none of them if a line editor has the terminal then. */
  private typedAhead({ text, time }: Line, follower: Input | undefined): Echo | undefined {
    const shown = text.trimEnd();
    for (const input of follower ? [follower, ...this.firstLines] : this.firstLines) {
      const typed = input.text.trimEnd();
      if (!awaitsEcho(input) || !shown.endsWith(typed)) continue;
      const before = text.slice(0, shown.length - typed.length);
      const isEcho =
        typed === ''
          ? before === input.prompt.trimEnd() && time - input.time <= PROMPT_ECHO_MS
          : before === '' || input.echoed || time - input.time <= PROMPT_ECHO_MS;
      if (isEcho) return { input, before, text: input.text, isWhole: true, isDirect: false };
    }
    return undefined;
  }

  private isSameWrite({ index, at }: Input): boolean {
    const previous = this.all[index - 1]?.at;
    return previous?.offset === at.offset && previous.file === at.file;
  }
}

/** Enter finishes the line that it is pressed on, so this is that line, whatever it shows. */
function typedAtPrompt(input: Input, line: Line): Echo {
  const { prompt, exact, echoed } = input;
  const padded = line.text.padEnd(prompt.length);
  const hasPrompt = padded.startsWith(prompt);
  // After Up or Tab only the screen tells what was read.
  const text = exact || !hasPrompt || !echoed ? input.text : detached(line.text.slice(prompt.length));
  const shown = line.text.trimEnd();
  // On a dumb terminal readline scrolls a long line sideways.
  const isWhole =
    !wasSent(input) ||
    shown.startsWith('<') ||
    (shown.endsWith(text.trimEnd()) && (text !== '' || shown === prompt.trimEnd()));
  return { input, before: prompt, text, isWhole, isDirect: true };
}
