import type { Redacted } from '../../../redact/redacted.js';

/** Names a compressed piece of the file, which the page unpacks when it needs it. */
export type BlockId = number;

/** Stands where a limit has cut something. */
export type Cap = {
  says: Redacted;
  /** Shows the rest. */
  command: Redacted;
};

export type FlagLink = { ref: Redacted; level: Redacted; title: Redacted };

export type BusyInterval = [start: number, end: number, count: number];

/** Holds `BusyInterval`s: when something was going on, for the timeline. */
export type Busy = BlockId;
