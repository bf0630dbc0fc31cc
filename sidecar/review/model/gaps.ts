import { basename, relative } from 'node:path';
import type { Session } from '../../evidence/locate.js';
import type { OnUnreadable } from '../../evidence/readers/chunks.js';
import type { Gap } from '../../evidence/schema.js';
import { lastOf } from '../../evidence/session.js';
import type { Finding } from '../../evidence/verify/findings.js';
import type { EventBase } from './event.js';
import type { Subject } from './subject.js';

export type GapCause =
  /** The recorder wrote this gap. */
  | { type: 'recorded'; gap: Gap }
  | { type: 'clock-step'; stepMs: number }
  /** `file` is named apart from where the evidence is kept. `why` quotes nothing from it. */
  | { type: 'unreadable'; file?: string; why: string }
  | { type: 'unsealed' | 'unrecorded' }
  | { type: 'ended-early'; reason: string }
  | { type: 'denied'; run: string; session: string; missing: string[] }
  | { type: 'undecoded'; packets: number; why: string }
  /** The journal cannot vouch for some time. */
  | { type: 'journal'; finding: Finding }
  /** What `verify` finds altered or absent. */
  | { type: 'finding'; finding: Finding };

export interface FoundGap extends Pick<EventBase, 'source' | 'time' | 'until'> {
  cause: GapCause;
  /** The file that says so, or that cannot be read. */
  file: string;
  session?: Session;
}

const MAX_GAPS_OF_A_FILE = 10;

/** Where the readers report what they cannot read. */
export class Gaps {
  private readonly counts = new Map<string, number>();

  constructor(
    private readonly subject: Subject,
    readonly report: (gap: FoundGap) => void,
  ) {}

  /** For the files of a session, or those that no session owns. */
  inFilesOf(source: FoundGap['source'], session?: Session): OnUnreadable {
    return (file, why) => {
      const count = (this.counts.get(file) ?? 0) + 1;
      this.counts.set(file, count);
      if (count > MAX_GAPS_OF_A_FILE + 1) return;
      const last = session ? (this.subject.find(session.label) ?? session) : this.subject.sessions.at(-1);
      const cause: GapCause = {
        type: 'unreadable',
        file: session ? relative(session.folder, file) : basename(file),
        why: count > MAX_GAPS_OF_A_FILE ? 'more of it cannot be read' : why,
      };
      this.report({ source, time: last ? lastOf(last) : 0, cause, file, session });
    };
  }
}
