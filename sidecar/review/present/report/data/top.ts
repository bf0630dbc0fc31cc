import type { Redacted } from '../../../redact/redacted.js';
import type { Cap } from './common.js';

export type Level = Redacted & ('high' | 'medium' | 'low');

export type FlagData = {
  ref: Redacted;
  level: Level;
  /** An index into `rules`. */
  rule: number;
  sentence: Redacted;
  time: number;
  /** An index into `story.steps`. A flag that has no step, as one on a gap may, has an entry of its own there. */
  step: number;
  /** The first few events that prove it. */
  rows: { kind: Redacted; text: Redacted }[];
  /** How many hits the rows leave out. */
  more: number;
};

export type RuleData = { id: Redacted; title: Redacted; level: Level; techniques: Redacted[] };

/** The first few, as indexes into `story.steps`, and how many there are. */
export type SomeSteps = { first: number[]; count: number };

export type TrustData = { tone: Redacted & ('good' | 'doubt' | 'altered'); answer: Redacted; reasons: Redacted };

/** All the gaps that have one cause. */
export type CauseData = {
  /** Whole sentences. */
  says: Redacted;
  /** In time order, and apart. One may be an instant, and a cause that has no time has none. */
  intervals: { start: number; end: number }[];
  steps: SomeSteps;
};

export type TopData = {
  /** The worst first, and in time order within a level. */
  flags: FlagData[];
  flagsCap?: Cap;
  /** Those that raised a flag. */
  rules: RuleData[];
  /** In the order in which they were first used. */
  techniques: Redacted[];
  /** A line for each reason, except for the lack of a scope. */
  notEvaluated: Redacted[];
  lacksScope: boolean;
  trust: TrustData;
  /** Each session that was altered, and each part of the lab. */
  altered: { says: Redacted; steps: SomeSteps }[];
  gaps: CauseData[];
  /** What follows the gaps, such as `The other 18 are whole.` */
  rest: Redacted;
  /** What `verify` prints, the worst first. */
  findings: { level: Redacted; text: Redacted }[];
  findingsCap?: Cap;
  /** What was checked, and against which keys. */
  checked: Redacted[];
};
