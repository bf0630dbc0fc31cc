// A recorder goes on removing files while its volume is verified. It journals each removal before it makes it, so a
// reading of the journal that follows the reading of the files explains all that went meanwhile.
import { existsSync } from 'node:fs';
import { sessionFolder } from '../layout.js';
import type { History } from './history.js';
import type { Checked } from './sessions.js';

/** Marks in `history` what `later` says has been removed. Gives those of the checked sessions that are still there. */
export function allowForRemovals(history: History, later: History, checked: Checked[]): Checked[] {
  for (const [name, segment] of history.segments) if (later.segments.get(name)?.dropped) segment.dropped = true;
  for (const [id, session] of history.sessions) if (later.sessions.get(id)?.pruned) session.pruned = true;
  // A folder that went as it was read may not have said which recording it held.
  const pruned = new Set([...later.sessions.values()].filter((each) => each.pruned).map(sessionFolder));
  return checked.filter(({ label, session }) => !pruned.has(label) || existsSync(session.folder));
}
