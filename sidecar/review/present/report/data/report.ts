import type { Redacted } from '../../../redact/redacted.js';
import type { BlockId, Cap } from './common.js';
import type { TrustData } from './top.js';

export type RunRow = {
  id: Redacted;
  /** Holds its `RunData`. */
  block?: BlockId;
  /** Why it has no block. */
  absence?: Cap;
  /** Such as `Intact` or `Altered`. */
  verdict: Redacted;
  tone: TrustData['tone'];
  start?: number;
  /** A run that could not be read has none. */
  counts?: { steps: number; high: number; medium: number; low: number };
  /** Its first flag of the highest level, or why it could not be checked. */
  worst: Redacted;
};

/** What only the verification of a whole volume finds. */
export type VolumeData = { isAltered: boolean; says: Redacted[]; command: Redacted };

export type ReportData = {
  title: Redacted;
  version: Redacted;
  /** It opens with the table of its runs. Otherwise it opens with the first. */
  isList: boolean;
  /** In a list, the worst first. */
  runs: RunRow[];
  volume?: VolumeData;
  /** For the table: a line for each reason, except for the lack of a scope. */
  notEvaluated: Redacted[];
  lacksScope?: boolean;
  isRedacted: boolean;
  /** The page's own, and a block with the text of their licences. */
  libraries: { names: Redacted; licences: BlockId };
};
