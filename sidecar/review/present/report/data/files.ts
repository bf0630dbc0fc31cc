import type { Redacted } from '../../../redact/redacted.js';
import type { BlockId, Busy, Cap, FlagLink } from './common.js';

/** `failed` and `other` calls changed no file. */
export type Outcome = 'changed' | 'failed' | 'other';

export type CallDetails = {
  note?: Redacted;
  /** The call has a row under its first name too, and is counted there. */
  isSecondName?: boolean;
  flag?: FlagLink;
};

/** One call under one name. A path that starts with neither `/` nor `?/` says why the file has no name. */
export type FileRow = [path: Redacted, action: Redacted, time: number, step: number, details?: CallDetails];

export type FilesData = {
  /** Each block holds `FileRow`s, in the order of the steps. */
  blocks: Record<Outcome, BlockId[]>;
  /** How many changes there were, with those that the cap leaves out. */
  count: number;
  busy: Busy;
  /** Says where changes were not recorded. */
  unwatched?: Redacted;
  cap?: Cap;
};
