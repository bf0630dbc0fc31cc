// Finds where on the screen each line of input was read.
import type { Entry, Line } from './channel.js';
import { marksIn, type MarkPair } from './marks.js';
import { isPromptLike, promptEnds } from './prompt.js';

/** The kernel echoes at once what is typed ahead. This many such lines are looked for in each displayed one. */
const MAX_SOUGHT = 4;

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

export const wasSent = ({ ending }: Entry): boolean => ending === 'enter';

/** The lines that have been entered, and that nothing is yet known to have read. */
export class WaitingInput {
  readonly all: Input[];
  /** Those before it have been entered by now. */
  private entered = 0;
  /** Those before it have been read. */
  private firstUnread = 0;
  private firstUnshown = 0;
  private readonly byText = new Map<string, Input[]>();
  private readonly byMarks = new Map<string, Input>();

  constructor(entries: Entry[]) {
    this.all = entries.map((entry) => Object.assign(entry, { marks: marksIn(entry.text) }));
  }

  /** Takes in what had been entered when this line was finished, and gives the input that it shows. */
  echoIn(line: Line): Echo | undefined {
    let direct: Input | undefined;
    for (let input; (input = this.all[this.entered]) && input.time <= line.time; this.entered++) {
      if (!direct && isPromptLike(input.prompt) && input.ending !== 'none') direct = input;
      const key = input.text.trimEnd();
      if (wasSent(input) && !this.byText.get(key)?.push(input)) this.byText.set(key, [input]);
      if (input.marks) this.byMarks.set(input.marks.key, input);
    }
    if (this.firstUnread === this.entered) return undefined;
    return direct ? typedAtPrompt(direct, line) : (this.queued(line) ?? this.typedAhead(line));
  }

  /** The line whose start mark this is, if it has not been read. */
  marked(key: string): Input | undefined {
    const input = this.byMarks.get(key);
    return input?.isRead ? undefined : input;
  }

  shown(input: Input): void {
    input.isShown = true;
    this.firstUnshown = Math.max(this.firstUnshown, input.index + 1);
  }

  /** A terminal gives out its lines in order, so all before it have been read too. */
  read(input: Input): void {
    const end = input.index + 1;
    for (; this.firstUnread < end; this.firstUnread++) {
      const each = Object.assign(this.all[this.firstUnread]!, { isRead: true });
      const same = this.byText.get(each.text.trimEnd());
      if (same?.[0] === each) same.shift();
    }
    this.firstUnshown = Math.max(this.firstUnshown, end);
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

  private typedAhead({ text }: Line): Echo | undefined {
    const shown = text.trimEnd();
    for (const input of this.all.slice(this.firstUnshown, Math.min(this.entered, this.firstUnshown + MAX_SOUGHT))) {
      const typed = input.text.trimEnd();
      if (!wasSent(input) || input.hidden || !input.echoed || !shown.endsWith(typed)) continue;
      const before = text.slice(0, shown.length - typed.length);
      if (typed !== '' || before === input.prompt.trimEnd())
        return { input, before, text: input.text, isWhole: true, isDirect: false };
    }
    return undefined;
  }
}

/** Enter finishes the line that it is pressed on, so this is that line, whatever it shows. */
function typedAtPrompt(input: Input, line: Line): Echo {
  const { prompt, exact, echoed } = input;
  const padded = line.text.padEnd(prompt.length);
  const hasPrompt = padded.startsWith(prompt);
  // After Up or Tab only the screen tells what was read.
  const text = exact || !hasPrompt || !echoed ? input.text : line.text.slice(prompt.length);
  const shown = line.text.trimEnd();
  // On a dumb terminal readline scrolls a long line sideways.
  const isWhole =
    !wasSent(input) ||
    shown.startsWith('<') ||
    (shown.endsWith(text.trimEnd()) && (text !== '' || shown === prompt.trimEnd()));
  return { input, before: prompt, text, isWhole, isDirect: true };
}
