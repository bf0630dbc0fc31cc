import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isFile } from '../../evidence/files.js';
import { PartCache, placeOf } from '../../evidence/journal-files.js';
import { JOURNAL_FILE, OLDER_JOURNAL } from '../../evidence/layout.js';
import { type Evidence, type Session } from '../../evidence/locate.js';
import { lastOf, startOf } from '../../evidence/session.js';
import { History, type Interval } from '../../evidence/verify/history.js';
import { Relevance } from '../../evidence/verify/journal.js';
import { focusOn } from '../../evidence/verify/lab.js';
import type { Redactor } from '../redact/redactor.js';
import { redactorFor } from '../redact/learn.js';

const spanOf = (session: Session): Interval => [startOf(session), lastOf(session)];
const isRecorded = ({ opening }: Session): boolean => opening?.kind !== 'unrecorded';

/** The run's id. Its folder can be renamed, but its sessions keep the id that SSH carried. */
export const runIdOf = ({ sessions, runs }: Evidence): string | undefined =>
  sessions.find((session) => session.opening && isRecorded(session))?.run ?? runs[0]?.run;

/** Each harvested run has its own copy of a lab's journal, in a folder named for the lab's key, with the parts that it needs. */
function newestCopies(labs: string[]): { newest: string[]; cache: PartCache } {
  const rank = (lab: string): [number, number] => {
    const path = join(lab, JOURNAL_FILE);
    return [placeOf(path)?.number ?? -1, lstatSync(path, { throwIfNoEntry: false })?.size ?? -1];
  };
  const ranked = labs
    .map((lab) => ({ lab, rank: rank(lab) }))
    .sort((a, b) => a.rank[0] - b.rank[0] || a.rank[1] - b.rank[1]);
  const elsewhere = (path: string): string | undefined =>
    labs.map((lab) => join(lab, path.slice(path.lastIndexOf(OLDER_JOURNAL)))).find(isFile);
  const cache = new PartCache((path) => (path.includes(OLDER_JOURNAL) && !isFile(path) && elsewhere(path)) || path);
  return { newest: [...new Map(ranked.map(({ lab }) => [basename(lab), lab])).values()], cache };
}

/** What the labs' journals say, and which of it concerns this evidence, judged as `verify` judges it. */
export function readJournals(evidence: Evidence): { history: History; relevance: Relevance } {
  const { newest, cache } = newestCopies(evidence.labs);
  const isOneRun = evidence.layout === 'run' || evidence.layout === 'session';
  const history = new History(newest, isOneRun ? focusOn(evidence.sessions, runIdOf(evidence)) : undefined, cache);
  const present = evidence.sessions.flatMap((session) =>
    session.opening ? { run: session.run, span: spanOf(session) } : [],
  );
  const run = evidence.layout === 'run' ? runIdOf(evidence) : undefined;
  return { history, relevance: new Relevance(history, present, run) };
}

/** The evidence, less the unrecorded logins outside its time, and a redactor for it. */
export function openSubject(located: Evidence): { evidence: Evidence; redactor: Redactor } {
  const evidence = { ...located };
  if (evidence.layout === 'run' && !evidence.sessions.every(isRecorded)) {
    const { relevance } = readJournals(evidence);
    evidence.sessions = evidence.sessions.filter(
      (session) => isRecorded(session) || relevance.ofUnrecorded(spanOf(session)),
    );
  }
  return { evidence, redactor: redactorFor(evidence) };
}
