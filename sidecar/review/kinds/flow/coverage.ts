import { readAccount } from '../../../evidence/account.js';
import type { Session } from '../../../evidence/locate.js';
import { endOf } from '../../../evidence/session.js';
import type { Subject } from '../../model/subject.js';
import { hasAllNeighbours } from '../../model/surroundings.js';

/** How far the evidence accounts for each session's sockets and packets. */
export class Coverage {
  private readonly sessions: Map<string, Session>;
  private readonly auditedUntil = new Map<string, number>();
  private readonly withNeighbours = new Map<string, boolean>();

  constructor(private readonly subject: Subject) {
    this.sessions = new Map(subject.withNeighbours.map((session) => [session.label, session]));
  }

  /** Format 1 has no `socket` call but a raw one's, and a session's pcap holds all of Kali's traffic in its time. */
  isFormat1(label: string): boolean {
    return (this.sessions.get(label)?.opening?.format ?? 1) === 1;
  }

  isOpen(label: string, time: number): boolean {
    const session = this.sessions.get(label);
    return session !== undefined && time <= endOf(session);
  }

  /** Whether audit has missed none of the session's calls up to this time. */
  isAudited(label: string, time: number): boolean {
    if (!this.auditedUntil.has(label)) {
      const session = this.sessions.get(label);
      const gaps = session?.gapCount ? readAccount(session.folder).gaps.filter(({ source }) => source === 'audit') : [];
      this.auditedUntil.set(
        label,
        gaps.reduce((first, { from }) => Math.min(first, Date.parse(from)), Infinity),
      );
    }
    return time < this.auditedUntil.get(label)!;
  }

  /** Whether the sessions that were open beside this one can be read too. */
  hasNeighbours(label: string): boolean {
    if (!this.withNeighbours.has(label)) {
      const session = this.sessions.get(label);
      this.withNeighbours.set(label, session !== undefined && hasAllNeighbours(session, this.subject.withNeighbours));
    }
    return this.withNeighbours.get(label)!;
  }
}
