import { join } from 'node:path';
import { FILES } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import { lastOf } from '../../evidence/session.js';
import type { Activity, Selection } from '../analysis/activity.js';
import { gapEvent, unsettledGaps, type GapEvent } from '../kinds/gap/find.js';
import { USUAL_KINDS, type KindName, type ReviewEvent } from '../kinds/list.js';
import type { Subject } from '../model/subject.js';
import { ChannelList } from './channel-list.js';
import { Channels } from './channels.js';
import { Effects, EffectStore, type Effect } from './effects.js';
import { GapPlacer, removeGap } from './gaps.js';
import { Progress } from './progress.js';
import { Hosts } from './remote.js';
import type { Step } from './step.js';
import { TextStore, type ByteRange } from './text-store.js';
import { isOnlyNotices, Unplaced } from './unplaced.js';

/** A job's first calls can come just after the next prompt, and are not yet late. */
const LATE_MS = 100;
/** Screens are read this much further than events, since a line can be echoed after what it has caused. */
const SCREEN_LEAD_MS = 100;

export type { Effect };

export interface StepOptions {
  kinds?: readonly KindName[];
  /** `onEvent` is told of unfolded events. A tool call can come before its step, so it has none. */
  unfolded?: boolean;
  /** The steps keep their effects, which are folded. It is the default unless `unfolded` is set, and not for a live run. */
  keepsEffects?: boolean;
  /** A step's file changes past this many are only counted. */
  mostFileChanges?: number;
  /** Nothing is read until `update` or `finish` is called. */
  isLive?: boolean;
  /** Told of each event, with its step if it has one, and whether it is the wrapper's doing. */
  onEvent?(event: ReviewEvent, step: Step | undefined, isWrappers: boolean): void;
}

/** Kali's own sshd shows as a connection with no data, which no session made. */
export const isLogin = (event: ReviewEvent): boolean =>
  event.kind === 'flow' && event.uninvited === true && event.tie === 'gap_or_unknown';

/** Whether an unfolded selection gives it in both forms. */
const hasFoldedForm = (event: ReviewEvent): boolean =>
  event.kind === 'connection'
    ? event.action === 'connect' || event.action === 'accept'
    : event.source === 'packets' && event.kind !== 'gap';

/** An unfolded event says only how it began. */
const withoutEnd = (event: ReviewEvent): ReviewEvent =>
  event.kind === 'command' && event.exit ? { ...event, exit: undefined, cpuMs: undefined, until: undefined } : event;

/** The run as steps: each command with its output and everything that it caused. */
export class Steps {
  /** In the order in which they started. Once the evidence has ended, what could not be placed is among them. */
  readonly list: Step[] = [];
  /** The flows that came in and are in no step, such as those to Kali's sshd. They are kept with the effects. */
  readonly logins: ReviewEvent[] = [];
  /** Of a live run. */
  readonly progress = new Progress();
  /** Every event up to this time has been given, but for those whose records come late. */
  completeUpTo = -Infinity;
  private readonly store = new TextStore();
  private readonly effects: EffectStore;
  private readonly keepsEffects: boolean;
  private readonly channels: Channels;
  private readonly activity: Activity<ReviewEvent>;
  private readonly unplaced: Unplaced;
  private readonly hosts = new Hosts();
  /** For the steps as they now are: those of each channel, and all. */
  private readonly gapPlacers = new Map<Step[], GapPlacer>();
  /** An event whose step is not yet certain, and all after it. */
  private held: ReviewEvent[] = [];
  /** The gaps that go on, each with the steps that have it for now. */
  private readonly unsettled: [gap: GapEvent, steps: Step[]][] = [];

  constructor(
    private readonly subject: Subject,
    activityOf: (selection: Selection<ReviewEvent>) => Activity<ReviewEvent>,
    private readonly options: StepOptions = {},
  ) {
    const { kinds = [], unfolded, isLive, keepsEffects = !unfolded } = options;
    this.keepsEffects = keepsEffects;
    this.effects = new EffectStore(this.store, options.mostFileChanges);
    const progress = isLive ? this.progress : undefined;
    this.unplaced = new Unplaced(subject);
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
    this.gapPlacers.clear();
    for (const gap of unsettledGaps(subject, this.activity.completeUpTo))
      this.unsettled.push([gap, this.addGap(gap, channels.of(gap.session), Infinity)]);
  }

  /** Reads the rest, once the evidence has ended. */
  finish(): void {
    this.channels.add(this.subject.sessions);
    this.place(this.activity.finish(), Infinity);
    for (const step of this.unplaced.steps.values()) this.list.push(step);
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
    this.gapPlacers.clear();
    for (const list of [held, events, damage]) {
      for (const event of list) {
        const channel = channels.of(event.session);
        if (this.held.length > 0 || channel?.own.isSure(event) === false) this.held.push(event);
        else this.take(event, channel);
      }
    }
    this.hosts.assign(completeUpTo === Infinity);
    this.completeUpTo = Math.min(completeUpTo, this.held[0]?.time ?? Infinity);
  }

  private readChannel(channel: ChannelList, upTo: number): GapEvent[] {
    const { list } = this;
    const { own, attempts } = channel;
    const { added, removed } = channel.update(upTo);
    for (const step of removed) list.splice(list.lastIndexOf(step), 1);
    for (const step of added) {
      list.splice(upTo < Infinity ? list.findLastIndex(({ start }) => start <= step.start) + 1 : list.length, 0, step);
      this.hosts.addStep(step);
    }
    const output = own.hasEnded ? own.drafts.unplaced.filter((range) => !isOnlyNotices(this.store, range)) : [];
    if (output.length > 0) this.unplaced.of(attempts[0]!, lastOf(attempts.at(-1)!)).output = output;
    return own.damage.splice(0).map(({ session, why }) => {
      const where = { file: join(session.folder, FILES.typescript), session };
      return gapEvent({ source: 'terminal', time: lastOf(session), cause: { type: 'unreadable', why }, ...where });
    });
  }

  private take(event: ReviewEvent, channel: ChannelList | undefined): void {
    const { unfolded, onEvent } = this.options;
    const isFolded = !unfolded || event.isFolded === true || !hasFoldedForm(event);
    const isWrappers = channel?.own.isNotTheAgents(event) ?? false;
    // The wrapper starts a one-shot's shell, but with the agent's words, which a rule may look for.
    const isAsked = unfolded === true && event.kind === 'command' && channel?.own.whole !== undefined;
    const step = isWrappers && !isAsked ? undefined : this.stepOf(event, channel, isFolded && !isWrappers);
    if (step) this.hosts.addEvent(step, event, isFolded);
    if (!event.isFolded) onEvent?.(unfolded ? withoutEnd(event) : event, step, isWrappers && !isAsked);
  }

  /** It also gives a gap, a tool call or an effect to that step, or to what is unplaced. */
  private stepOf(event: ReviewEvent, channel: ChannelList | undefined, isEffect: boolean): Step | undefined {
    if (event.kind === 'session') return undefined;
    if (isLogin(event)) {
      if (isEffect && this.keepsEffects) this.logins.push(event);
      return undefined;
    }
    const first: Session | null = channel?.attempts[0] ?? null;
    if (event.kind === 'gap') {
      const session = this.subject.find(event.session);
      if (this.addGap(event, channel, session ? lastOf(session) : Infinity).length === 0)
        this.unplaced.of(first, event.time, event.until).gaps.push(event);
      return undefined;
    }
    if (event.kind === 'tool-call') {
      // One with no command opens, reads or closes a session.
      if (event.command === undefined) return undefined;
      const step = channel?.stepOfCall(event);
      if (step) return this.options.unfolded ? undefined : step;
    } else {
      const step = channel?.stepOf(event);
      if (typeof step === 'object') {
        if (isEffect) this.addEffect(step, event, event.time > step.end + LATE_MS && !step.isUnfinished);
        return step;
      }
      // A login script's other effects are shown, since the agent can change that script.
      if (step && event.kind === 'command') return undefined;
    }
    if (isEffect) this.addEffect(this.unplaced.of(first, event.time, event.until), event, false);
    return undefined;
  }

  private addGap(gap: GapEvent, channel: ChannelList | undefined, openUntil: number): Step[] {
    const steps = channel?.steps ?? this.list;
    if (!this.gapPlacers.has(steps)) this.gapPlacers.set(steps, new GapPlacer(steps));
    return this.gapPlacers.get(steps)!.add(gap, openUntil);
  }

  private addEffect({ effects }: Step, event: ReviewEvent, isLate: boolean): void {
    if (this.keepsEffects) this.effects.add(effects, isLate ? { ...event, late: true } : event);
  }
}
