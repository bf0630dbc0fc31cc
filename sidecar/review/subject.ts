import { basename } from 'node:path';
import type { Chain } from '../evidence/chain.js';
import { readJournal } from '../evidence/journal.js';
import { locate, sessionsAround, type Evidence, type Session } from '../evidence/locate.js';
import type { JournalEntry } from '../evidence/schema.js';
import { History } from '../verify/history.js';
import { Relevance } from '../verify/journal.js';
import type { Redactor } from './redact/redact.js';
import { redactorFor } from './redact/typed.js';
import { lastOf, startOf } from './summary.js';

const isRecorded = ({ opening }: Session): boolean => opening?.kind !== 'unrecorded';

/** The run's id. Its folder can be renamed, but its sessions keep the id that SSH carried. */
export const runIdOf = ({ sessions, runs }: Evidence): string | undefined =>
  sessions.find((session) => session.opening && isRecorded(session))?.run ?? runs[0]?.run;

/** What the labs' journals say, and which of it concerns this evidence, judged as `verify` judges it. */
export function readJournals(evidence: Evidence): {
  chains: Chain<JournalEntry>[];
  history: History;
  relevance: Relevance;
} {
  // Each harvested run has its own copy of a lab's journal, in a folder named for the lab's key.
  const longest = new Map<string, Chain<JournalEntry>>();
  for (const lab of evidence.labs) {
    const chain = readJournal(lab);
    const known = longest.get(basename(lab))?.entries.length ?? -1;
    if (chain && chain.entries.length > known) longest.set(basename(lab), chain);
  }
  const history = new History();
  for (const [lab, { entries, torn }] of longest) history.add(lab, entries, torn.length > 0);
  const present = evidence.sessions
    .filter(({ opening }) => opening)
    .map((session) => ({ ...session, span: [startOf(session), lastOf(session)] as [number, number] }));
  const run = evidence.scope === 'run' ? runIdOf(evidence) : undefined;
  return {
    chains: [...longest.values()],
    history,
    relevance: new Relevance(history, present, { harvested: false, run }),
  };
}

/** The evidence at `path`, less the unrecorded logins that were plainly another run's, and a redactor for it. */
export function openSubject(path: string): { evidence: Evidence; redactor: Redactor } {
  const evidence = locate(path);
  if (evidence.scope === 'run' && !evidence.sessions.every(isRecorded)) {
    const { relevance } = readJournals(evidence);
    evidence.sessions = evidence.sessions.filter(
      (session) => isRecorded(session) || relevance.ofUnrecorded([startOf(session), lastOf(session)]),
    );
  }
  return { evidence, redactor: redactorFor(sessionsAround(evidence)) };
}
