import type { Activity, Selection } from '../analysis/activity.js';
import { USUAL_KINDS, type KindName, type ReviewEvent } from '../kinds/list.js';
import type { Subject } from '../model/subject.js';
import { Assigner, type EventOptions } from './assigner.js';
import { Effects, EffectStore, type Effect } from './effects.js';
import { Placement } from './placement.js';
import { Progress } from './progress.js';
import type { Step } from './step.js';
import { TextStore, type ByteRange } from './text-store.js';

export type { Effect };

export interface StepOptions extends EventOptions {
  kinds?: readonly KindName[];
  /** The steps keep their effects, which are folded. It is the default unless `unfolded` is set, and not for a live run. */
  keepsEffects?: boolean;
  /** A step's file changes past this many are only counted. */
  mostFileChanges?: number;
  /** Nothing is read until `update` or `finish` is called. */
  isLive?: boolean;
}

/** The run as steps: each command with its output and everything that it caused. */
export class Steps {
  /** In the order in which they started. Once the evidence has ended, what could not be placed is among them. */
  readonly list: Step[] = [];
  /** The flows that came in and are in no step, such as those to Kali's sshd. They are kept with the effects. */
  readonly logins: ReviewEvent[];
  /** Of a live run. */
  readonly progress = new Progress();
  private readonly store = new TextStore();
  private readonly effects: EffectStore;
  /** It holds every process of the run, so it is let go when the evidence has ended. */
  private placement: Placement | undefined;

  constructor(
    subject: Subject,
    activityOf: (selection: Selection<ReviewEvent>) => Activity<ReviewEvent>,
    options: StepOptions = {},
  ) {
    const { kinds = [], unfolded, isLive, keepsEffects = !unfolded } = options;
    this.effects = new EffectStore(this.store, options.mostFileChanges);
    const progress = isLive ? this.progress : undefined;
    const assigner = new Assigner(subject, this.list, keepsEffects ? this.effects : undefined, options);
    this.logins = assigner.logins;
    this.placement = new Placement(subject, this.list, this.store, assigner, progress, (onCall) =>
      activityOf({ kinds: [...new Set([...USUAL_KINDS, ...kinds])], unfolded, alsoFolded: true, onCall }),
    );
    if (!isLive) this.finish();
  }

  /** Every event up to this time has been given, but for those whose records come late. */
  get completeUpTo(): number {
    return this.placement?.completeUpTo ?? Infinity;
  }

  /** Reads on, once the subject has been updated. */
  update(nowMs: number): void {
    this.placement?.update(nowMs);
  }

  /** Reads the rest, once the evidence has ended. */
  finish(): void {
    this.placement?.finish();
    this.placement = undefined;
  }

  /** In time order. Kinds that are not asked for cost almost nothing. */
  effectsOf({ effects }: Step, kinds?: readonly KindName[]): Generator<Effect> {
    return this.effects.read(effects, kinds);
  }

  /** Leaves a step only the effects of these kinds that pass the test. */
  filterEffects(step: Step, kinds: readonly KindName[], test: (effect: Effect) => boolean): void {
    const all = this.effectsOf(step, kinds);
    step.effects = new Effects();
    for (const effect of all) if (test(effect)) this.effects.add(step.effects, effect);
  }

  /** Not redacted. A range that does not start or end with a line can cut a character. */
  read(ranges: ByteRange[]): Buffer {
    return this.store.read(ranges);
  }
}
