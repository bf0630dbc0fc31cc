import type { Redacted } from '../../../redact/redacted.js';
import type { BlockId, Cap } from './common.js';

/** A range of a block's text, in UTF-16 units. */
export type TextRange = [block: BlockId, from: number, to: number];

/** A text that was cut here would have half a character on each side. */
export const isLowSurrogate = (text: string, at: number): boolean => (text.charCodeAt(at) & 0xfc00) === 0xdc00;

/**
 * Text that lies in blocks, which many steps share, in the order of the steps. It is as it is
 * shown: controls other than line ends and tabs are escapes. It does not end with a line end.
 */
export type StoredText = {
  /** Joined, they are the text. */
  ranges: TextRange[];
  lines: number;
  cap?: Cap;
};

/** What limits the knowledge of a step. */
export type StepNote = {
  /** `bad`, `warn` or `plain`. */
  level: Redacted;
  text: Redacted;
  /** The recorder's own words. */
  details?: Redacted[];
};

export type StepData = {
  ref: Redacted;
  /** As `steps` gives it. What could not be placed has none. */
  number?: number;
  /** It only stands for a flag that has no step, so that the filters, the search and the keys find that flag too. */
  isOnlyFlag?: boolean;
  /** An index into `shells`. */
  shell?: number;
  start: number;
  end: number;
  /** As it is shown, like a `StoredText`. */
  command: Redacted;
  /** Such as `exit 0`, `killed by SIGINT` or `exit unknown`. */
  exit?: Redacted;
  hasFailed?: boolean;
  isAltered?: boolean;
  /** The index of the step that started the program in which it was entered. */
  parent?: number;
  /** The remote host on which it ran. */
  host?: Redacted;
  isOnlyInTerminal?: boolean;
  notes?: StepNote[];
  output?: StoredText;
  /** Says why there is no output. */
  noOutput?: Redacted;
  /** Every effect in a line: its kind, a tab, and its description. A match names it `effects`. */
  effects?: StoredText;
  /** The few lines that `steps` gives for the effects, in the same form, and how many effects they leave out. */
  summary?: StoredText & { more: number };
  /** The kinds of its effects, such as `file` or `http`. */
  kinds?: Redacted[];
};

/** One SSH channel, with all its attempts. */
export type ShellData = {
  name: Redacted;
  start: number;
  end: number;
  /** When the recorder was away, for each time that it started again and the shell went on. */
  restarts?: { from: number; to: number }[];
};

export type StoryData = {
  /** In time order. The other parts name a step by its index here. */
  steps: StepData[];
  /** In the order in which they opened. */
  shells: ShellData[];
  /** Prints all of the steps. */
  command: Redacted;
};
