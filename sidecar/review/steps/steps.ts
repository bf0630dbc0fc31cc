import { join } from 'node:path';
import { FILES } from '../../evidence/layout.js';
import { lastOf } from '../../evidence/session.js';
import type { Activity, Selection } from '../analysis/activity.js';
import { gapEvent, unsettledGaps, type GapEvent } from '../kinds/gap/find.js';
import { USUAL_KINDS, type KindName, type ReviewEvent } from '../kinds/list.js';
import type { Subject } from '../model/subject.js';
import { Assigner, type EventOptions } from './assigner.js';
import { ChannelList } from './channel-list.js';
import { Channels } from './channels.js';
import { Effects, EffectStore, type Effect } from './effects.js';
import { removeGap } from './gaps.js';
import { Progress } from './progress.js';
import type { Step } from './step.js';
import { TextStore, type ByteRange } from './text-store.js';
import { isOnlyNotices } from './unplaced.js';

/** Screens are read this much further than events, since a line can be echoed after what it has caused. */
const SCREEN_LEAD_MS = 100;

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
  /** Every event up to this time has been given, but for those whose records come late. */
  completeUpTo = -Infinity;
  private readonly store = new TextStore();
  private readonly effects: EffectStore;
  private readonly channels: Channels;
  private readonly activity: Activity<ReviewEvent>;
  private readonly assigner: Assigner;
  /** An event whose step is not yet certain, and all after it. */
  private held: ReviewEvent[] = [];
  /** The gaps that go on, each with the steps that have it for now. */
  private readonly unsettled: [gap: GapEvent, steps: Step[]][] = [];

  constructor(
    private readonly subject: Subject,
    activityOf: (selection: Selection<ReviewEvent>) => Activity<ReviewEvent>,
    options: StepOptions = {},
  ) {
    const { kinds = [], unfolded, isLive, keepsEffects = !unfolded } = options;
    this.effects = new EffectStore(this.store, options.mostFileChanges);
    const progress = isLive ? this.progress : undefined;
    this.assigner = new Assigner(subject, this.list, keepsEffects ? this.effects : undefined, options);
    this.logins = this.assigner.logins;
    this.channels = new Channels((attempts) => new ChannelList(attempts, subject, this.store, progress));
    this.activity = activityOf({
      kinds: [...new Set([...USUAL_KINDS, ...kinds])],
      unfolded,
      alsoFolded: true,
      onCall: (call, processes) => this.channels.see(call, processes),
    });
    if (!isLive) this.finish();
  }

  /** Reads on, once the subject has been updated. */
  update(nowMs: number): void {
    const { subject, channels } = this;
    channels.add(subject.sessions);
    const events = this.activity.catchUp(nowMs);
    this.place(events, this.activity.completeUpTo);
    for (const step of this.progress.running()) step.end = Math.max(step.end, this.completeUpTo);
    this.assigner.stepsChanged();
    for (const gap of unsettledGaps(subject, this.activity.completeUpTo))
      this.unsettled.push([gap, this.assigner.addGap(gap, channels.of(gap.session), Infinity)]);
  }

  /** Reads the rest, once the evidence has ended. */
  finish(): void {
    this.channels.add(this.subject.sessions);
    this.place(this.activity.finish(), Infinity);
    for (const step of this.assigner.unplaced.steps.values()) this.list.push(step);
    this.list.sort((a, b) => a.start - b.start);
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

  private place(events: Iterable<ReviewEvent>, completeUpTo: number): void {
    const { channels, held } = this;
    for (const [gap, steps] of this.unsettled.splice(0)) removeGap(gap, steps);
    const damage: GapEvent[] = [];
    for (const channel of channels.takeDue()) damage.push(...this.readChannel(channel, completeUpTo + SCREEN_LEAD_MS));
    this.held = [];
    this.assigner.stepsChanged();
    for (const list of [held, events, damage]) {
      for (const event of list) {
        const channel = channels.of(event.session);
        if (this.held.length > 0 || channel?.own.isSure(event) === false) this.held.push(event);
        else this.assigner.take(event, channel);
      }
    }
    this.assigner.hosts.assign(completeUpTo === Infinity);
    this.completeUpTo = Math.min(completeUpTo, this.held[0]?.time ?? Infinity);
  }

  private readChannel(channel: ChannelList, upTo: number): GapEvent[] {
    const { list } = this;
    const { own, attempts } = channel;
    const { added, removed } = channel.update(upTo);
    for (const step of removed) list.splice(list.lastIndexOf(step), 1);
    for (const step of added) {
      list.splice(upTo < Infinity ? list.findLastIndex(({ start }) => start <= step.start) + 1 : list.length, 0, step);
      this.assigner.hosts.addStep(step);
    }
    const output = own.hasEnded ? own.drafts.unplaced.filter((range) => !isOnlyNotices(this.store, range)) : [];
    if (output.length > 0) this.assigner.unplaced.of(attempts[0]!, lastOf(attempts.at(-1)!)).output = output;
    return own.damage.splice(0).map(({ session, why }) => {
      const where = { file: join(session.folder, FILES.typescript), session };
      return gapEvent({ source: 'terminal', time: lastOf(session), cause: { type: 'unreadable', why }, ...where });
    });
  }
}
