export type Stream = 'stdout' | 'stderr';

/** Times count from the session's `openedAt`. `offset` is where in `pty/typescript` the chunk that began it starts. */
interface Placed {
  startUs: number;
  atUs: number;
  offset: number;
}

/** A line as it was displayed, whole even if it wrapped. `atUs` is when it was finished. */
export interface ShownLine extends Placed {
  kind: 'line';
  stream: Stream;
  /** A line's only control character is the tab. */
  text: string;
  /** It was on the screen for a while, and was then erased or overwritten. */
  erased: boolean;
}

/** A line of input, after the line editor's keys. `atUs` is the time of the key that ended it. */
export interface EnteredLine extends Placed {
  kind: 'input';
  text: string;
  /** `none`: the recording or a full-screen program ended first, or the line is so long that it comes in parts. */
  ending: 'enter' | 'interrupt' | 'eof' | 'none';
  /** False when the program may have read something else, as after Up or Tab. The displayed line then tells. */
  exact: boolean;
  /** What stood before it on its line. Empty on pipes, and for a line that was typed ahead and never echoed. */
  prompt: string;
  /** It came before its prompt, and waited to be read. */
  typedAhead?: true;
  /** The session's own terminal was reading a line with its echo off. */
  hidden: boolean;
  /** It appeared in the output. Under `ssh` or sudo's `use_pty`, only this tells a password from a command. */
  echoed: boolean;
}

/** Many lines of one stream, joined by newlines. Erased lines come in blocks of their own. */
export interface TextBlock {
  kind: 'block';
  stream: Stream;
  text: string;
  erased: boolean;
}
