import type { SourceName } from '../../evidence/layout.js';
import type { Describer } from '../kinds/describer.js';
import type { KindName, ReviewEvent } from '../kinds/list.js';
import type { Subject } from '../model/subject.js';
import type { Redacted } from '../redact/redacted.js';
import type { Step } from '../steps/step.js';
import type { Steps } from '../steps/steps.js';
import type { Programs } from './programs.js';

export const LEVELS = ['low', 'medium', 'high'] as const;
export type Level = (typeof LEVELS)[number];

export const isAtLeast = (level: Level, floor: Level): boolean => LEVELS.indexOf(level) >= LEVELS.indexOf(floor);

export interface Rule {
  /** Such as `scope.outside`. Users' programs rely on the built-in ones. */
  id: string;
  level: Level;
  /** What a flag says, without a full stop. */
  title: string;
  /** ATT&CK's ids, such as `T1059.004`. */
  techniques: string[];
  /** Of a user's rule. SigmaHQ's licence wants it named with each match. */
  author?: string;
  /** It is evaluated on evidence that has any of these. If there is none, it needs none. */
  sources: SourceName[];
}

/** A rule, or a group of them, that could not be applied. */
export interface NotEvaluated {
  rule: string;
  reason: string;
  /** Of a user's rule. */
  file?: string;
  /** The reason is that no scope was given. */
  lacksScope?: true;
}

/** What follows a flag's title, such as the address. A flag says each `key` once. */
export interface Detail {
  key: string;
  /** Those of one group are said as one: the first is given each later one to `absorb`. */
  group?: string;
  absorb?(later: this): void;
  say(describer: Describer): Redacted;
}

/** One match of a rule. Nothing in it is redacted. */
export interface Hit {
  rule: Rule;
  step: Step | undefined;
  /** What proves it. Only a hit on a step as a whole may have none. */
  events: ReviewEvent[];
  detail?: Detail;
}

/** Applies some rules. It must give the same hits whether it is shown a run at once or as it happens. */
export interface Detector {
  rules: Rule[];
  notEvaluated?: NotEvaluated[];
  /** The kinds of event that `see` needs. */
  kinds: readonly KindName[];
  /** Each event, unfolded, in time order. What the wrapper did is left out. */
  see?(event: ReviewEvent, step: Step | undefined): Hit[];
  /** The steps so far, after their events. `completeUpTo` is infinite once the evidence has ended. No hit is given twice. */
  judge?(steps: Steps, completeUpTo: number): Iterable<Hit>;
}

export interface CheckOptions {
  /** Each is a list or a file. */
  scope?: string[];
  /** Folders or files of Sigma rules. */
  rules?: string[];
  transcript?: string;
  /** The run is still going on, so its transcript may not have been written yet. */
  isLive?: boolean;
}

/** Makes a detector for one run. Those of a run share `programs`, so that each event is worked out once. */
export type DetectorOf = (subject: Subject, programs?: Programs) => Detector;
