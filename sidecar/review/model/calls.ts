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
  /** The calls of a session's own log have ended. Those of its jobs follow later. */
  sessionEnded(session: Session): void;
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
    const readers = this.ofSessions.get(session.folder) ?? this.readersFor(session);
    this.ofSessions.set(session.folder, isFinal ? null : readers);
    const { exits } = readers;
    exits.read(subject.pathsOf(session, FILES.pacct), isFinal);
    const exitOf: Call['exitOf'] = (pid, time) => exits.find(pid, time) ?? unowned.exits.find(pid, time);
    this.giveAll(eventsOf(readers, subject.pathsOf(session, FILES.audit), isFinal), session, exitOf);
    if (isFinal) this.listener.sessionEnded(session);
  }

  private giveAll(events: Iterable<StoredAuditEvent>, session: Session, exitOf: Call['exitOf']): void {
    const [owner, format] = [attributionTo(session), session.opening?.format];
    for (const event of events) this.give(event, owner, format ?? this.subject.formatAt(event.time), exitOf);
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
