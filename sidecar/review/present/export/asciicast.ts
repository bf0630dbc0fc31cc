import { readAccount } from '../../../evidence/account.js';
import type { Session } from '../../../evidence/session.js';
import { printableJson } from '../../../base/printable.js';
import type { Redactor } from '../../redact/redactor.js';
import { Display } from '../../redact/terminal/display.js';

/** A player allocates every cell, and the client chooses the size. */
const MAX_SIDE = 1000;

/** A session with no terminal, or whose client gave no size, has 0x0. */
const usable = (cols = 0, rows = 0): [number, number] => [
  Math.min(cols || 80, MAX_SIDE),
  Math.min(rows || 24, MAX_SIDE),
];

/** The lines of an asciicast v2 file. Its times count from the session's opening. */
export function* asciicast(session: Session, redactor: Redactor): Generator<string> {
  const { opening } = readAccount(session.folder);
  const [width, height] = usable(opening?.cols, opening?.rows);
  const header = {
    version: 2,
    width,
    height,
    timestamp: opening && Math.floor(Date.parse(opening.openedAt) / 1000),
    title: session.label,
    command: opening?.command ? redactor.text(opening.command) : undefined,
    env: opening?.term ? { TERM: redactor.text(opening.term) } : undefined,
  };
  yield `${printableJson(header)}\n`;
  for (const event of new Display(session, redactor).events()) {
    const body = event.kind === 'output' ? ['o', event.text] : ['r', usable(event.cols, event.rows).join('x')];
    yield `${JSON.stringify([event.atUs / 1e6, ...body])}\n`;
  }
}
