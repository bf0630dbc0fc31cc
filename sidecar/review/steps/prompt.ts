/** How the prompts of shells and interpreters end. */
export const SIGILS = ['$', '#', '>', '%'];
const SIGIL = new RegExp(`[${SIGILS.join('')}] `, 'g');
const MAX_PROMPT_CHARACTERS = 1024;
const MAX_SIGILS = 4;
/** What Python's venv and conda put before a prompt. */
const ENVIRONMENT = /\([\w.-]+\) $/;

export const isPromptLike = (text: string): boolean =>
  text.endsWith(' ') && SIGILS.includes(text.at(-2)!) && text.length <= MAX_PROMPT_CHARACTERS;
export const isShellLike = (text: string): boolean => /[$#%] $/.test(text);
/** bash's second prompt is `> `, and zsh's name what is open, as in `dquote> `. */
export const asksForMore = (text: string): boolean => /^[\w ]*> $/.test(text);
/** The first of the two lines of Kali's own prompt. */
export const isPromptHeading = (line: string): boolean => line.startsWith('┌──');
export const hostIn = (prompt: string): string | undefined => /\w@([\w.-]+)/.exec(prompt)?.[1];

/** The places in a line at which a prompt may end. */
export function promptEnds(line: string): number[] {
  const ends = [];
  for (const { index } of `${line.slice(0, MAX_PROMPT_CHARACTERS)} `.matchAll(SIGIL)) {
    if (ends.push(index + 2) === MAX_SIGILS) break;
  }
  return ends;
}

/** A prompt, whatever working folder it shows. */
export class Prompt {
  /** Every line that has the prompt has this. */
  readonly head: string;
  /** Set if a folder stands between the two. */
  private readonly tail: string | undefined;

  constructor(text: string) {
    const folderAt = text.search(/[~/]/);
    this.head = folderAt > 0 ? text.slice(0, folderAt) : text;
    this.tail = folderAt > 0 ? text.slice(-2) : undefined;
  }

  /** Where it starts, in text that ends with it. Output that had no line end can stand before it. */
  startIn(text: string): number | undefined {
    const { head, tail } = this;
    const at = text.lastIndexOf(head);
    const isWhole = tail === undefined ? at + head.length === text.length : text.endsWith(tail);
    // A prompt as short as `$ ` is also how longer ones end.
    if (at < 0 || !isWhole || (at > 0 && head.length <= 2)) return undefined;
    return at - (ENVIRONMENT.exec(text.slice(Math.max(0, at - 64), at))?.[0].length ?? 0);
  }

  /** The first place in a line at which it ends. */
  endIn(line: string): number | undefined {
    const at = line.indexOf(this.head);
    if (at < 0) return undefined;
    const end = this.tail === undefined ? at + this.head.length : `${line} `.indexOf(this.tail, at) + 2;
    return end > at + 1 && this.startIn(`${line} `.slice(0, end)) !== undefined ? end : undefined;
  }
}
