import { readAccount } from '../../../evidence/account.js';
import type { Session } from '../../../evidence/session.js';
import type { Redacted } from '../../redact/redacted.js';
import type { Redactor } from '../../redact/redactor.js';
import type { Display } from '../../redact/terminal/display.js';
import { join, jsonLine, own } from '../../redact/words.js';
import type { Review } from '../review.js';
import type { SessionFormat } from './format.js';

/** A player allocates every cell, and the client chooses the size. */
const MAX_SIDE = 1000;

/** A session with no terminal, or whose client gave no size, has 0x0. */
const usable = (cols = 0, rows = 0): [number, number] => [
  Math.min(cols || 80, MAX_SIDE),
  Math.min(rows || 24, MAX_SIDE),
];

/** The lines of an asciicast v2 file. Its times count from the session's opening. */
export function* castOf(session: Session, display: Display, redactor: Redactor): Generator<Redacted> {
  const { opening } = readAccount(session.folder);
  const [width, height] = usable(opening?.cols, opening?.rows);
  yield jsonLine({
    version: 2,
    width,
    height,
    timestamp: opening && Math.floor(Date.parse(opening.openedAt) / 1000),
    title: redactor.text(session.label),
    command: opening?.command ? redactor.text(opening.command) : undefined,
    env: opening?.term ? { TERM: redactor.text(opening.term) } : undefined,
  });
  for (const event of display.events()) {
    const body =
      event.kind === 'output' ? [own('o'), event.text] : [own('r'), join(usable(event.cols, event.rows), 'x')];
    yield jsonLine([event.atUs / 1e6, ...body]);
  }
}

function* lines(review: Review, session: Session): Generator<Redacted> {
  const display = review.display(session);
  yield* castOf(session, display, review.redactor);
  review.warnOfDamage(session, display);
}

export const asciicast: SessionFormat = { ofSession: (review, session) => ({ text: lines(review, session) }) };
