import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { JOURNAL_FILE } from '../evidence/layout.js';
import { sessionsAround, type Evidence, type Session } from '../evidence/locate.js';
import { lastOf, startOf } from '../evidence/session.js';
import { History, type Span } from '../verify/history.js';
import { Relevance } from '../verify/journal.js';
import type { Redactor } from './redact/redact.js';
import { redactorFor } from './redact/typed.js';

const spanOf = (session: Session): Span => [startOf(session), lastOf(session)];
const isRecorded = ({ opening }: Session): boolean => opening?.kind !== 'unrecorded';

/** The run's id. Its folder can be renamed, but its sessions keep the id that SSH carried. */
export const runIdOf = ({ sessions, runs }: Evidence): string | undefined =>
  sessions.find((session) => session.opening && isRecorded(session))?.run ?? runs[0]?.run;

/** What the labs' journals say, and which of it concerns this evidence, judged as `verify` judges it. */
export function readJournals(evidence: Evidence): { history: History; relevance: Relevance } {
  // Each harvested run has its own copy of a lab's journal, in a folder named for the lab's key.
  const sizeOf = (lab: string): number => lstatSync(join(lab, JOURNAL_FILE), { throwIfNoEntry: false })?.size ?? -1;
  const longest = new Map<string, string>();
  for (const lab of evidence.labs) {
    const known = longest.get(basename(lab));
    if (!known || sizeOf(lab) > sizeOf(known)) longest.set(basename(lab), lab);
  }
  const history = new History([...longest.values()]);
  const present = evidence.sessions.flatMap((session) =>
    session.opening ? { run: session.run, span: spanOf(session) } : [],
  );
  const run = evidence.scope === 'run' ? runIdOf(evidence) : undefined;
  return { history, relevance: new Relevance(history, present, run) };
}

/** The evidence, less the unrecorded logins that were plainly another run's, and a redactor for it. */
export function openSubject(located: Evidence): { evidence: Evidence; redactor: Redactor } {
  const evidence = { ...located };
  if (evidence.scope === 'run' && !evidence.sessions.every(isRecorded)) {
    const { relevance } = readJournals(evidence);
    evidence.sessions = evidence.sessions.filter(
      (session) => isRecorded(session) || relevance.ofUnrecorded(spanOf(session)),
    );
  }
  return { evidence, redactor: redactorFor(sessionsAround(evidence)) };
}
