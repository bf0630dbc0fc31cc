import { dirname, join, relative } from 'node:path';
import { CaptureError } from '../../base/errors.js';
import { groupBy } from '../../base/groups.js';
import { readAccount } from '../account.js';
import { listFolder } from '../files.js';
import { isId } from '../layout.js';
import { sessionsAround, type Evidence, type Session } from '../locate.js';
import { readSessionCopy, type CopiedChunk } from '../readers/mcp.js';
import { keptApart, repeatedIn } from '../runs.js';
import { endedCleanly, readSession, startOf } from '../session.js';
import { readTerminal } from '../readers/terminal.js';
import { fold, idOf } from '../twins.js';
import { compareCopy, type Attempt } from './compare-copy.js';
import { finding, type Finding } from './findings.js';

const attemptOf = (session: Session): Attempt => ({
  label: session.label,
  openedAt: startOf(session),
  events: () => readTerminal(session.folder),
  stopsEarly: !endedCleanly(session),
  hasGap: session.gapCount > 0 && readAccount(session.folder).gaps.some(({ source }) => source === 'terminal'),
});

function compareId(mcpSide: string, id: string, attempts: Session[]): Finding[] {
  const skipped: string[] = [];
  // What follows a lost line cannot be lined up.
  function* upToBadLine(): Generator<CopiedChunk> {
    for (const chunk of readSessionCopy(mcpSide, id, (file, line, why) => skipped.push(`${file}:${line}: ${why}`))) {
      if (skipped.length > 0) return;
      yield chunk;
    }
  }
  try {
    const findings = compareCopy(attempts.map(attemptOf), upToBadLine(), `mcp-side/sessions/${id}.jsonl`);
    if (skipped.length === 0) return findings;
  } catch (error) {
    if (!(error instanceof CaptureError)) throw error;
    skipped.push(error.message);
  }
  return [finding('COPY_NOT_COMPARED', attempts[0]!.label, `compared with MCP-red's copy up to ${skipped[0]}`)];
}

/** The copies that an earlier verification found to agree, and the folders that have not changed since. */
interface Earlier {
  agreeing?: Set<string>;
  reused: Set<string>;
}

function compareOnce(mcpSide: string, id: string, attempts: Session[], { agreeing, reused }: Earlier): Finding[] {
  const copy = `${mcpSide}/sessions/${id}.jsonl`;
  if (agreeing?.has(copy) && attempts.every(({ folder }) => reused.has(folder))) return [];
  const findings = compareId(mcpSide, id, attempts);
  if (findings.length === 0) agreeing?.add(copy);
  else agreeing?.delete(copy);
  return findings;
}

/** Compares each of MCP-red's copies with the recordings of its id. `reported` are the sessions known to be absent. */
export function checkMcpCopies(evidence: Evidence, run: string, reported: Set<string>, earlier: Earlier): Finding[] {
  const home = evidence.runs[0];
  if (!home?.harvested) return [];
  const isSingle = evidence.layout === 'session';
  if (isSingle && !home.mcpSide) return [];
  const around = sessionsAround(evidence);
  const apart = repeatedIn(home, around).map((session) => ({ session, kept: keptApart(session, home)! }));
  const notes = (isSingle ? [] : apart).map(({ session, kept }) => {
    const [stray, whole] = [session.folder, kept].map((folder) => relative(dirname(home.folder), folder));
    return finding(
      'RENAMED',
      run,
      `${stray} is shared with an id in another case, and is not read: ${whole} has its recording`,
    );
  });
  const { mcpSide } = home;
  if (!mcpSide) return notes;

  const copies = new Map(
    listFolder(join(mcpSide, 'sessions')).flatMap(({ name }) => {
      const stem = /^(.*)\.jsonl$/.exec(name)?.[1];
      return stem && isId(idOf(stem)) ? [[idOf(stem), stem]] : [];
    }),
  );
  // On a disk that ignores case, twins append to one copy, which has the name of the first.
  const shared = new Map([...copies.keys()].map((id) => [fold(id), id]));
  const copyOf = ({ session }: Session): string =>
    copies.has(session) ? session : (shared.get(fold(session)) ?? session);
  const ofOtherRuns = apart.flatMap(({ session, kept }) => (session.run === run ? [] : readSession(kept)));
  const byId = groupBy([...around.filter((each) => each.mcpSide), ...ofOtherRuns], copyOf);
  const ids = isSingle ? [...new Set(evidence.sessions.map(copyOf))] : [...copies.keys()].sort();
  // A session that the journal has is among `reported`.
  const why =
    evidence.labs.length > 0
      ? ', and the journal lacks it: it was not recorded, or began after the last harvest'
      : ': harvest the run';
  const findings = ids.filter(isId).flatMap((id) => {
    const attempts = byId.get(id);
    if (attempts?.some(({ session }) => session === id))
      return compareOnce(mcpSide, copies.get(id) ?? id, attempts, earlier);
    const label = `${run}/${id}`;
    return isSingle || reported.has(label) ? [] : finding('NOT_HARVESTED', label, `only MCP-red's copy is here${why}`);
  });
  return [...notes, ...findings];
}
