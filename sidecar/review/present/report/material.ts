import type { Session } from '../../../evidence/locate.js';
import type { Flag } from '../../check/flags.js';
import type { Description } from '../../kinds/describer.js';
import type { Redacted } from '../../redact/redacted.js';
import type { Step } from '../../steps/step.js';
import type { Effect } from '../../steps/steps.js';
import type { Checked } from '../check/check.js';
import type { Blocks } from './blocks.js';

/** What each part of a run's page is made from. The steps have their effects. */
export interface Material extends Checked {
  blocks: Blocks;
  /** The flags that the page has room for, the worst first. */
  listedFlags: Flag[];
  /** What the story lists, in time order: each step, and each listed flag that has no step. */
  entries: (Step | Flag)[];
  /** The place in `entries` of the one that has this ref. */
  indexOf(entry: Step | Flag): number;
  /** The parts ask for the same effect in turn, and it is described once. */
  describe(effect: Effect): Description;
  /** The attempts of each SSH channel. */
  channels: Session[][];
  /** The evidence's folder, quoted for a shell, for the commands that the page suggests. */
  path: Redacted;
}

/** Is shown one step's effects in order, so that they are read once for all the parts. */
export interface EffectReader {
  see(effect: Effect): void;
  end?(): void;
}

export const isFlag = (entry: Step | Flag): entry is Flag => 'rule' in entry;
