import { groupBy } from '../../../base/groups.js';
import type { Session } from '../../../evidence/locate.js';
import { endedCleanly, lastOf, readCommand } from '../../../evidence/session.js';
import type { Subject } from '../../model/subject.js';

/** What each claim without a step asks of a run's sessions. It holds until the evidence is read on. */
export class Sessions {
  readonly byId: Map<string, Session[]>;
  /** Those that may lack something. */
  readonly imperfect: Session[];
  /** When the last of them was last heard of. */
  readonly lastAt: number;
  private interactive: Session[] | undefined;

  constructor(private readonly subject: Subject) {
    const { sessions, trust } = subject;
    this.byId = groupBy(sessions, ({ session }) => session);
    this.imperfect = sessions.filter(
      (session) => session.gapCount > 0 || session.unreadable || !endedCleanly(session) || trust.isAltered(session),
    );
    this.lastAt = sessions.reduce((last, session) => Math.max(last, lastOf(session)), -Infinity);
  }

  /** Those that keys can have been sent to, under this id if one is named. */
  typedInto(id: string | undefined): Session[] {
    if (id !== undefined) return this.byId.get(id) ?? [];
    return (this.interactive ??= this.subject.sessions.filter((session) => readCommand(session) === null));
  }
}
