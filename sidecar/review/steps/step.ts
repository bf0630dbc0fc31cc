import type { Position } from '../../evidence/readers/cursor.js';
import { sha256 } from '../../evidence/signature.js';
import type { GapEvent } from '../kinds/gap/find.js';
import type { ToolCallEvent } from '../kinds/tool-call/find.js';
import type { Exit } from '../model/event.js';
import type { Input } from './echoes.js';
import type { Effects } from './effects.js';
import type { ByteRange } from './text-store.js';

/**
 * How a step's start and end were told. `one-shot`: by its SSH channel. `marks`: by MCP-red's marks. `prompt`: by the
 * prompt at which it was read. `input`: only by when it was sent. `unplaced` is no step: it holds what fits none.
 */
export type Delimiter = 'one-shot' | 'marks' | 'prompt' | 'input' | 'unplaced';

/** One command, with what came back and what it caused. Nothing in it is redacted. */
export interface Step {
  ref: string;
  /** Null for what no session is known to own. */
  session: string | null;
  at: Position;
  /** Epoch milliseconds. */
  start: number;
  end: number;
  /** Empty for what is unplaced. */
  command: string;
  exit: Exit | null;
  delimitedBy: Delimiter;
  /** The step that started the program in which it was entered. */
  parent?: Step;
  /** It was entered in a program whose work the kernel's records cannot be split by, or which ran it elsewhere. */
  isOnlyInTerminal?: boolean;
  /** The other end of that program's one connection. */
  host?: string;
  /** The host that its prompt named, as in `user@host`. */
  promptHost?: string;
  /** Lines that were sent to it and never appeared on the screen, such as a password. They are not shown. */
  unechoedLines: number;
  /** Its session had not ended when the evidence did, and nothing shows that the step had. */
  isUnfinished?: boolean;
  /** `verify` finds its session altered. */
  altered?: boolean;
  toolCall?: ToolCallEvent;
  gaps: GapEvent[];
  /** Where `Steps` keeps its output. */
  output: ByteRange[];
  /** `Steps.effectsOf` reads them. */
  effects: Effects;
}

/** A step as the terminal shows it, before the kernel's records have been joined to it. */
export interface Draft extends Pick<
  Step,
  'session' | 'at' | 'start' | 'end' | 'command' | 'exit' | 'delimitedBy' | 'promptHost'
> {
  /** Its first line. A one-shot has none. */
  input?: Input;
  /** On a live channel: its command is not whole, or the shell may not have read it yet. */
  isInDoubt?: boolean;
  parent?: Draft;
  unechoedLines: number;
  isUnfinished?: boolean;
  output: ByteRange[];
  /** The shell can have forked for it only between these times. */
  earliest: number;
  latest: number;
}

export const stepRef = (time: number, name: string): string => `step-${Math.round(time)}-${sha256(name).slice(0, 8)}`;
