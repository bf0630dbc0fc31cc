import type { Session } from '../../../evidence/locate.js';
import type { Content } from '../output.js';
import type { Review } from '../review.js';

/** The options that only some formats take. */
export interface FormatOptions {
  until?: string;
  window?: boolean;
}

export interface ExportFormat {
  takes?: (keyof FormatOptions)[];
  /** It is not for a terminal. This says what to do instead. */
  unprintable?: string;
  write(review: Review, session: Session, options: FormatOptions): Content;
}
