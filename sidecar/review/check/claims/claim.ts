import type { ToolCallEvent } from '../../kinds/tool-call/find.js';
import type { Exit } from '../../model/event.js';
import type { Step } from '../../steps/step.js';

/** What an agent was told that a command printed. */
export interface ClaimedOutput {
  text: string;
  /** It says that it is only a part, so what it lacks means nothing. */
  isPartial?: boolean;
  /** It is a range of the session's terminal, with prompts and the output of other commands. */
  isScreen?: boolean;
}

/** What a tool call says was run, and what came of it. Nothing in it is redacted. */
export interface Claim {
  event: ToolCallEvent;
  command: string;
  /** The id of the session that it names. */
  sessionId?: string;
  isOneShot?: boolean;
  /** It was sent as keys, to whatever was reading the terminal, at once or after waiting in a queue. */
  isTyped?: boolean;
  /** The tool reported an error, or no result at all, so the command may or may not have started. */
  isUncertain?: boolean;
  /** Epoch milliseconds, by the clock of whoever made the call. */
  time?: number;
  hasZone?: boolean;
  exit?: Exit;
  /** The tool's whole result, where its form was only guessed. */
  told?: string;
  outputs(): ClaimedOutput[];
}

/** A claim with its step, a claim that has none, or a step that has no claim. */
export type Outcome =
  | { type: 'same-command' | 'other-command'; claim: Claim; step: Step }
  /** It would have started within `interval`. */
  | { type: 'no-step'; claim: Claim; interval: [from: number, to: number] }
  | { type: 'no-claim'; step: Step };
