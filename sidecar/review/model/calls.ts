import { FILES } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import { AuditReader, type StoredAuditEvent } from '../../evidence/readers/audit.js';
import type { Call } from './call.js';
import { identified, UNTIED, type Attribution } from './event.js';
import { Exits } from './exits.js';
import type { Gaps } from './gaps.js';
import type { Subject } from './subject.js';
import { UnreadSessions } from './unread-sessions.js';

const attributionTo = (session: Session | undefined): Attribution =>
  session ? identified(session.label, 'audit-session') : UNTIED;

interface Readers {
  audit: AuditReader;
  exits: Exits;
}

export interface CallListener {
  call(call: Call): void;
  /** The calls of a session's own log have ended, and had reached `lastTime`. Those of its jobs follow later. */
  sessionEnded(session: Session, lastTime: number): void;
}

/** Reads each session's audit log and accounting file, and then those that no open session owned. */
export class Calls {
  /** By folder. Null once a session has been read to its end. */
  private readonly ofSessions = new Map<string, Readers | null>();
  private readonly unread: UnreadSessions;
  private readonly unowned: Readers;
  /** A login's first calls are stored before its session is. */
  private readonly early: StoredAuditEvent[] = [];

  constructor(
    private readonly subject: Subject,
    private readonly gaps: Gaps,
    private readonly listener: CallListener,
  ) {
    this.unowned = this.readersFor(undefined);
    this.unread = new UnreadSessions(subject, ({ folder }) => this.ofSessions.get(folder) === null);
  }

  /** Gives the calls that have been written since the last time. `completeUpTo` is infinite if nothing more will be. */
  read(completeUpTo: number): void {
    const { subject, unowned, early } = this;
    const isFinal = completeUpTo === Infinity;
    unowned.exits.read(subject.unowned.pacct, isFinal);
    for (const session of this.unread.list()) this.readSession(session, isFinal || !!session.seal);
    const exitOf: Call['exitOf'] = (pid, time) => unowned.exits.find(pid, time);
    for (const events of [early.splice(0), eventsOf(unowned, subject.unowned.audit, isFinal)]) {
      for (const event of events) {
        const owner = subject.ownerOf(event.ses, event.time);
        if (!owner && subject.isFollowed && event.time > completeUpTo) early.push(event);
        else this.give(event, attributionTo(owner), subject.formatAt(event.time), exitOf);
      }
    }
  }

  private readSession(session: Session, isFinal: boolean): void {
    const { subject, unowned } = this;
    const begun = this.ofSessions.get(session.folder);
    const readers = begun ?? this.readersFor(session);
    this.ofSessions.set(session.folder, isFinal ? null : readers);
    let exits: Exits | undefined = readers.exits;
    exits.read(subject.pathsOf(session, FILES.pacct), isFinal);
    const exitOf: Call['exitOf'] = (pid, time) => exits?.find(pid, time) ?? unowned.exits.find(pid, time);
    const lastTime = this.giveAll(eventsOf(readers, subject.pathsOf(session, FILES.audit), isFinal), session, exitOf);
    // Each call has been told all that the session's accounting has, and whoever keeps one would keep that too.
    if (isFinal && !begun) exits = undefined;
    if (isFinal) this.listener.sessionEnded(session, lastTime);
  }

  /** Returns the latest of their times. */
  private giveAll(events: Iterable<StoredAuditEvent>, session: Session, exitOf: Call['exitOf']): number {
    const [owner, format] = [attributionTo(session), session.opening?.format];
    let lastTime = -Infinity;
    for (const event of events) {
      lastTime = Math.max(lastTime, event.time);
      this.give(event, owner, format ?? this.subject.formatAt(event.time), exitOf);
    }
    return lastTime;
  }

  private readersFor(session: Session | undefined): Readers {
    const { limitOf } = this.subject.trust;
    return {
      audit: new AuditReader(this.gaps.inFilesOf('audit', session), limitOf),
      exits: new Exits(this.gaps.inFilesOf('pacct', session), { limitOf, isLate: !session }),
    };
  }

  private give(event: StoredAuditEvent, owner: Attribution, format: number, exitOf: Call['exitOf']): void {
    const call = event as Call;
    call.owner = owner;
    call.format = format;
    call.exitOf = exitOf;
    call.server = undefined;
    this.listener.call(call);
  }
}

const eventsOf = ({ audit }: Readers, files: string[], isFinal: boolean): Iterable<StoredAuditEvent> =>
  isFinal ? audit.readAll(files) : audit.read(files);
