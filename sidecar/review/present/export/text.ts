import type { Session } from '../../../evidence/locate.js';
import type { Redacted } from '../../redact/redacted.js';
import { words } from '../../redact/words.js';
import { parseMoment } from '../recording.js';
import type { Review } from '../review.js';
import type { SessionFormat } from './format.js';

function* lines(review: Review, session: Session, untilUs: number | undefined): Generator<Redacted> {
  const display = review.display(session);
  for (const line of display.lines({ untilUs })) yield words`${line.text}\n`;
  review.warnOfDamage(session, display);
}

/** The lines as they were displayed. */
export const text: SessionFormat = {
  takes: ['until'],
  ofSession: (review, session, { until }) => ({
    text: lines(review, session, until === undefined ? undefined : parseMoment('--until', until, session).toUs),
  }),
};
