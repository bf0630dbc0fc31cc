import type { Session } from '../../evidence/locate.js';
import { lastOf } from '../../evidence/session.js';
import type { GapEvent } from '../kinds/gap/find.js';
import type { ReviewEvent } from '../kinds/list.js';
import type { Subject } from '../model/subject.js';
import type { ChannelList } from './channel-list.js';
import type { EffectStore } from './effects.js';
import { GapPlacer } from './gaps.js';
import { Hosts } from './remote.js';
import type { Step } from './step.js';
import { Unplaced } from './unplaced.js';

/** A job's first calls can come just after the next prompt, and are not yet late. */
const LATE_MS = 100;

export interface EventOptions {
  /** `onEvent` is told of unfolded events. A tool call can come before its step, so it has none. */
  unfolded?: boolean;
  /** Told of each event, with its step if it has one, and whether it is the wrapper's doing. */
  onEvent?(event: ReviewEvent, step: Step | undefined, isWrappers: boolean): void;
}

/** Kali's own sshd shows as a connection with no data, which no session made. */
const isLogin = (event: ReviewEvent): boolean =>
  event.kind === 'flow' && event.uninvited === true && event.tie === 'gap_or_unknown';

/** Whether an unfolded selection gives it in both forms. */
const hasFoldedForm = (event: ReviewEvent): boolean =>
  event.kind === 'connection'
    ? event.action === 'connect' || event.action === 'accept'
    : event.source === 'packets' && event.kind !== 'gap';

/** An unfolded event says only how it began. */
const withoutEnd = (event: ReviewEvent): ReviewEvent =>
  event.kind === 'command' && event.exit ? { ...event, exit: undefined, cpuMs: undefined, until: undefined } : event;

/** Gives each event to its step, or to what is unplaced. */
export class Assigner {
  readonly logins: ReviewEvent[] = [];
  readonly unplaced: Unplaced;
  readonly hosts = new Hosts();
  /** For the steps of each channel, and for all. */
  private readonly gapPlacers = new Map<Step[], GapPlacer>();

  /** `list` has all the steps. Without `effects`, they keep none. */
  constructor(
    private readonly subject: Subject,
    private readonly list: Step[],
    private readonly effects: EffectStore | undefined,
    private readonly options: EventOptions,
  ) {
    this.unplaced = new Unplaced(subject);
  }

  /** Call it when steps have been added or removed, or their times have changed. */
  stepsChanged(): void {
    this.gapPlacers.clear();
  }

  take(event: ReviewEvent, channel: ChannelList | undefined): void {
    const { unfolded, onEvent } = this.options;
    const isFolded = !unfolded || event.isFolded === true || !hasFoldedForm(event);
    const isWrappers = channel?.own.isNotTheAgents(event) ?? false;
    // The wrapper starts a one-shot's shell, but with the agent's words, which a rule may look for.
    const isAsked = unfolded === true && event.kind === 'command' && channel?.own.whole !== undefined;
    const step = isWrappers && !isAsked ? undefined : this.stepOf(event, channel, isFolded && !isWrappers);
    if (step) this.hosts.addEvent(step, event, isFolded);
    if (!event.isFolded) onEvent?.(unfolded ? withoutEnd(event) : event, step, isWrappers && !isAsked);
  }

  /** Returns the steps that it touches. A gap with no end lasts to `openUntil`. */
  addGap(gap: GapEvent, channel: ChannelList | undefined, openUntil: number): Step[] {
    const steps = channel?.steps ?? this.list;
    if (!this.gapPlacers.has(steps)) this.gapPlacers.set(steps, new GapPlacer(steps));
    return this.gapPlacers.get(steps)!.add(gap, openUntil);
  }

  /** It also gives a gap, a tool call or an effect to that step, or to what is unplaced. */
  private stepOf(event: ReviewEvent, channel: ChannelList | undefined, isEffect: boolean): Step | undefined {
    if (event.kind === 'session') return undefined;
    if (isLogin(event)) {
      if (isEffect && this.effects) this.logins.push(event);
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

  private addEffect({ effects }: Step, event: ReviewEvent, isLate: boolean): void {
    this.effects?.add(effects, isLate ? { ...event, late: true } : event);
  }
}
