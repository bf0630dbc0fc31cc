import type { Session } from '../../../evidence/locate.js';
import type { Content } from '../output.js';
import type { Review } from '../review.js';

/** The options that only some formats take. */
export interface FormatOptions {
  until?: string;
  window?: boolean;
  /** In bytes. */
  maxSize?: number;
}

interface Traits {
  takes?: (keyof FormatOptions)[];
  /** It is not for a terminal. This says what to do instead. */
  unprintable?: string;
}

/** A format of one session's recording. */
export interface SessionFormat extends Traits {
  ofSession(review: Review, session: Session, options: FormatOptions): Content;
}

/** A format of whatever the path holds: a session, a run, a state folder or a volume. */
export interface RunFormat extends Traits {
  ofRun(review: Review, options: FormatOptions): Content;
}
