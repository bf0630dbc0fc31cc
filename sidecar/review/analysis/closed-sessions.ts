import type { Session } from '../../evidence/locate.js';
import type { Subject } from '../model/subject.js';

/** Gives each session once: when it has been sealed, or as it stands when the evidence has ended. */
export class ClosedSessions {
  private readonly given = new Set<string>();

  constructor(private readonly subject: Subject) {}

  take(completeUpTo: number): Session[] {
    const due = this.subject.sessions.filter(
      ({ folder, seal }) => !this.given.has(folder) && (seal || completeUpTo === Infinity),
    );
    for (const { folder } of due) this.given.add(folder);
    return due;
  }
}
