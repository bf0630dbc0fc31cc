import { join } from 'node:path';
import { FILES } from '../../evidence/layout.js';
import { lastOf } from '../../evidence/session.js';
import type { Activity, Selection } from '../analysis/activity.js';
import { gapEvent, unsettledGaps, type GapEvent } from '../kinds/gap/find.js';
import type { ReviewEvent } from '../kinds/list.js';
import type { Subject } from '../model/subject.js';
import type { Assigner } from './assigner.js';
import { ChannelList } from './channel-list.js';
import { Channels } from './channels.js';
import { removeGap } from './gaps.js';
import type { Progress } from './progress.js';
import type { Step } from './step.js';
import type { TextStore } from './text-store.js';
import { isOnlyNotices } from './unplaced.js';

/** Screens are read this much further than events, since a line can be echoed after what it has caused. */
const SCREEN_LEAD_MS = 100;

/** Reads the evidence, fills a list of steps, and places each event in its step. */
export class Placement {
  /** Every event up to this time has been given, but for those whose records come late. */
  completeUpTo = -Infinity;
  private readonly channels: Channels;
  private readonly activity: Activity<ReviewEvent>;
  /** An event whose step is not yet certain, and all after it. */
  private held: ReviewEvent[] = [];
  /** The gaps that go on, each with the steps that have it for now. */
  private readonly unsettled: [gap: GapEvent, steps: Step[]][] = [];

  /** `progress` is set on a live run. */
  constructor(
    private readonly subject: Subject,
    private readonly list: Step[],
    private readonly store: TextStore,
    private readonly assigner: Assigner,
    private readonly progress: Progress | undefined,
    activityOf: (onCall: Selection<ReviewEvent>['onCall']) => Activity<ReviewEvent>,
  ) {
    this.channels = new Channels((attempts) => new ChannelList(attempts, subject, store, progress));
    this.activity = activityOf((call, processes) => this.channels.see(call, processes));
  }

  /** Reads on, once the subject has been updated. */
  update(nowMs: number): void {
    const { subject, channels } = this;
    channels.add(subject.sessions);
    const events = this.activity.catchUp(nowMs);
    this.place(events, this.activity.completeUpTo);
    for (const step of this.progress?.running() ?? []) step.end = Math.max(step.end, this.completeUpTo);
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
