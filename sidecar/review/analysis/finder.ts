import type { Call } from '../model/call.js';
import type { EventBase } from '../model/event.js';
import type { FoundGap, Gaps } from '../model/gaps.js';
import type { Subject } from '../model/subject.js';
import type { HostNames } from './host-names.js';
import type { Processes } from './processes.js';

/** What is asked of the finders. */
export interface Wanted<Kind extends string = string> {
  kinds: readonly Kind[];
  /**
   * Each exec, connect, flow, lookup, request and handshake is an event of its own, and says only how it began. It does not
   * wait for an exit, for the end of its flow, or long for an answer. Nor does a session or its gaps wait for the seal.
   */
  unfolded?: boolean;
  /** With `unfolded`, the folded connections, flows and exchanges are given too, with `isFolded` set, and a finished run's commands have their exits. */
  alsoFolded?: boolean;
}

/** What all finders share. */
export interface Context {
  subject: Subject;
  processes: Processes;
  gaps: Gaps;
  names: HostNames;
  selection: Wanted;
}

/** Finds the events of one kind. It emits each once nothing more can be learned of it, in any order. */
export interface Finder {
  /** Each audited call: a session's in order, and then those of its jobs. `Processes` has seen it. */
  call?(call: Call): void;
  /** Each gap that a reader or another finder has come upon. */
  gap?(gap: FoundGap): void;
  /** Every call up to this time has been given. It is infinite when the evidence has ended. */
  advance?(completeUpTo: number): void;
  /** The earliest time after this one from which it knows that records are still to come. */
  awaitedSince?(after: number): number | undefined;
}

export interface FindableKind<Event extends EventBase = EventBase> {
  /** Kinds that have the same function share one finder. */
  find(context: Context, emit: (event: Event) => void): Finder;
  /** It reads files of its own, in which it can come upon gaps. */
  findsGaps?: boolean;
  /** Whether to show an event of no session beside the sessions that were asked about. By default a run's are. */
  showsUntied?(event: Event, subject: Subject): boolean | undefined;
}
