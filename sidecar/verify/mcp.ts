import { join } from 'node:path';
import { CaptureError } from '../errors.js';
import { readAccount } from '../evidence/account.js';
import { listFolder } from '../evidence/files.js';
import { isId } from '../evidence/layout.js';
import { sessionsAround, type Evidence, type Session } from '../evidence/locate.js';
import { readSessionCopy, type CopiedChunk } from '../evidence/mcp.js';
import { endedCleanly, startOf } from '../evidence/session.js';
import { readTerminal } from '../evidence/terminal.js';
import { compareCopy, type Attempt } from './copy.js';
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

/** Holds each of MCP-red's copies against the recordings of its id. `reported` are the sessions known to be absent. */
export function checkMcpCopies(evidence: Evidence, run: string, reported: Set<string>): Finding[] {
  const mcpSide = evidence.runs[0]?.mcpSide;
  if (!mcpSide) return [];
  const byId = new Map<string, Session[]>();
  for (const session of sessionsAround(evidence).filter((each) => each.mcpSide)) {
    byId.set(session.session, [...(byId.get(session.session) ?? []), session]);
  }
  const copied = listFolder(join(mcpSide, 'sessions')).flatMap(({ name }) => /^(.*)\.jsonl$/.exec(name)?.[1] ?? []);
  const ids =
    evidence.scope === 'session' ? [...new Set(evidence.sessions.map(({ session }) => session))] : copied.sort();
  // A session that the journal has is among `reported`.
  const why =
    evidence.labs.length > 0
      ? ', and the journal lacks it: it was not recorded, or began after the last harvest'
      : ': harvest the run';
  return ids.filter(isId).flatMap((id) => {
    const attempts = byId.get(id);
    if (attempts) return compareId(mcpSide, id, attempts);
    const label = `${run}/${id}`;
    return reported.has(label) ? [] : finding('NOT_HARVESTED', label, `only MCP-red's copy is here${why}`);
  });
}
