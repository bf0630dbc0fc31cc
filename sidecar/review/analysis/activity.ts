import type { Session } from '../../evidence/locate.js';
import { endOf, startOf } from '../../evidence/session.js';
import type { Call } from '../model/call.js';
import { Calls } from '../model/calls.js';
import { sessionsOf, type EventBase, type Server } from '../model/event.js';
import { Gaps } from '../model/gaps.js';
import type { Subject } from '../model/subject.js';
import { eventOrder } from './event-order.js';
import type { FindableKind, Finder, Wanted } from './finder.js';
import { CLOCK_LAG_MS, HostNames } from './host-names.js';
import { Processes } from './processes.js';
import { ValueSorter } from './value-sorter.js';

/** A packet can wait a second in the kernel's ring, and the recorder then needs a moment to store it. */
const RECORDING_LAG_MS = 1500;
/** While there is traffic, the recorder empties the ring and writes its files five times a second. */
const USUAL_LAG_MS = 450;
/** Unfolded events do not wait for exits, so those are looked for only this often. */
const SWEEP_EVERY_MS = 1000;
/** Of each followed run's `uncovered` events, this much stays in memory. The rest waits on disk. */
const UNCOVERED_BYTES = 1024 * 1024;

export interface Selection<Event extends EventBase> extends Wanted<Event['kind']> {
  accepts?(event: Event): boolean;
  /** Sees every call, after the finders. */
  onCall?(call: Call, processes: Processes): void;
}

/** Everything that the evidence says was done. It reads a finished run with `finish`, and follows a live one with `catchUp`. */
export class Activity<Event extends EventBase> {
  /** From the first event's start to the last one's end, in epoch milliseconds. */
  readonly interval = { from: Infinity, to: 0 };
  /** Gaps that were found but not selected. */
  hiddenGaps = 0;
  /** Every record up to this time has been read. An event that still goes on, as a command does until it exits, comes later. */
  completeUpTo = -Infinity;
  /** Empty unless a selected kind comes from packets. */
  readonly names = new HostNames();
  private readonly processes = new Processes();
  private readonly finders: Finder[] = [];
  private readonly calls: Calls | undefined;
  private sweptAt = -Infinity;
  private readonly order: ReturnType<typeof eventOrder>;
  private found: ValueSorter<Event>;
  /** The session of the latest event that had one. */
  private latest: { session: Session; from: number; to: number; isAltered: boolean } | undefined;
  /** Events of no session from after the run's last one closed. They are the run's if another opens. */
  private uncovered: { from: number; events: ValueSorter<Event> } | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly kinds: Record<string, FindableKind<Event>>,
    private readonly selection: Selection<Event>,
  ) {
    const { finders, processes, names } = this;
    this.order = eventOrder(selection.unfolded ? CLOCK_LAG_MS : 0);
    this.found = new ValueSorter<Event>(this.order);
    const gaps = new Gaps(subject, (gap) => finders.forEach((finder) => finder.gap?.(gap)));
    const wantsGaps = selection.kinds.includes('gap');
    const started = new Set<unknown>();
    for (const [name, kind] of Object.entries(kinds)) {
      if (name !== 'gap' && !selection.kinds.includes(name) && !(wantsGaps && kind.findsGaps)) continue;
      if (started.has(kind.find)) continue;
      started.add(kind.find);
      finders.push(kind.find({ subject, processes, gaps, names, selection }, (event) => this.take(event)));
    }
    if (selection.onCall) finders.push({ call: (call) => selection.onCall!(call, processes) });
    if (!finders.some((finder) => finder.call) && !wantsGaps) return;
    this.calls = new Calls(subject, gaps, {
      call(call) {
        processes.see(call);
        for (const finder of finders) finder.call?.(call);
      },
      sessionEnded: (session, lastTime) => processes.sessionEnded(session.label, lastTime),
    });
  }

  /**
   * On a live volume, once the subject has been updated: the events that have ended since the last call, in time order.
   * They can be read once. `unfolded` events wait until those before them have been stored.
   */
  catchUp(nowMs: number): Iterable<Event> {
    if (!this.selection.unfolded) return this.read(nowMs - RECORDING_LAG_MS);
    const events = this.read(nowMs - USUAL_LAG_MS);
    for (const finder of this.finders) {
      const awaited = finder.awaitedSince?.(nowMs - RECORDING_LAG_MS) ?? Infinity;
      this.completeUpTo = Math.min(this.completeUpTo, awaited);
    }
    return events;
  }

  /** All the remaining events, in time order. They can be read once. */
  finish(): Iterable<Event> {
    const events = this.read(Infinity);
    // The finders' tables are large, and nothing but a gap can still be found.
    this.finders.splice(0, Infinity, ...this.finders.filter((finder) => finder.gap));
    return events;
  }

  private read(completeUpTo: number): Iterable<Event> {
    this.latest = undefined;
    const { uncovered } = this;
    if (uncovered && this.subject.covers(uncovered.from, Infinity)) {
      this.uncovered = undefined;
      for (const event of uncovered.events.sorted()) this.take(event);
    }
    this.calls?.read(completeUpTo);
    if (!this.selection.unfolded || !(Math.abs(completeUpTo - this.sweptAt) < SWEEP_EVERY_MS))
      this.processes.advance((this.sweptAt = completeUpTo));
    for (const finder of this.finders) finder.advance?.(completeUpTo);
    this.completeUpTo = completeUpTo;
    const { found } = this;
    this.found = new ValueSorter<Event>(this.order);
    return this.due(found.sorted());
  }

  /** Duplicates are kept, so each after the first gets a number. Only events of one time can share a ref. */
  private *due(events: Iterable<Event>): Generator<Event> {
    let [previous, copies]: [Event | undefined, number] = [undefined, 0];
    for (const event of events) {
      if (this.selection.unfolded && event.time > this.completeUpTo) this.found.add(event);
      else if (!event.server || this.addClients(event, event.server)) {
        copies = event.ref === previous?.ref && event.isFolded === previous.isFolded ? copies + 1 : 1;
        previous = event;
        yield copies === 1 ? event : { ...event, ref: `${event.ref}.${copies}` };
      }
    }
  }

  /** Sessions are read one by one, so a server's clients are known only when all have been. Says whether to give the event. */
  private addClients(event: Event, server: Server): boolean {
    event.server = this.processes.servers.withClients(server, event.time);
    return this.concerns(event) && this.isSelected(event);
  }

  private take(event: Event): void {
    const { subject, interval } = this;
    const { kind, time, server } = event;
    const session = subject.find(event.session);
    if (!server && !session && !this.concerns(event)) {
      const mayBeCovered = subject.isFollowed && time > subject.to && sessionsOf(event).length === 0;
      if (mayBeCovered) this.keepUncovered(event);
      return;
    }
    if (!server && !this.isSelected(event)) return;
    if (session) this.placeIn(session, event);
    if (kind !== 'gap' && subject.trust.wasChanged(event.at.file)) event.altered = true;
    if (time > 0 && (!server || session)) {
      interval.from = Math.min(interval.from, time);
      interval.to = Math.max(interval.to, event.until ?? time);
    }
    this.found.add(event);
  }

  private keepUncovered(event: Event): void {
    this.uncovered ??= { from: Infinity, events: new ValueSorter<Event>(this.order, UNCOVERED_BYTES) };
    this.uncovered.from = Math.min(this.uncovered.from, event.time);
    this.uncovered.events.add(event);
  }

  private placeIn(session: Session, event: Event): void {
    if (this.latest?.session !== session)
      this.latest = {
        session,
        from: startOf(session),
        to: endOf(session),
        isAltered: this.subject.trust.isAltered(session),
      };
    const { from, to, isAltered } = this.latest;
    const { kind, time } = event;
    if (time > to && kind !== 'gap' && event.source !== 'mcp') event.late = true;
    else event.offset = Math.max(0, Math.round(time - from)) / 1000;
    if (isAltered && kind !== 'gap') event.altered = true;
  }

  private concerns(event: Event): boolean {
    const { subject } = this;
    const isAskedAbout = (label: string): boolean => subject.find(label) !== undefined;
    const labels = sessionsOf(event);
    if (labels.length > 0) return labels.some(isAskedAbout) || (event.server?.clients?.some(isAskedAbout) ?? false);
    return (
      this.kinds[event.kind]!.showsUntied?.(event, subject) ??
      (subject.evidence.layout !== 'session' && subject.covers(event.time, event.until))
    );
  }

  private isSelected(event: Event): boolean {
    const { selection } = this;
    const isSelected = selection.kinds.includes(event.kind) && (selection.accepts?.(event) ?? true);
    if (!isSelected && event.kind === 'gap') this.hiddenGaps++;
    return isSelected;
  }
}
