import { join } from 'node:path';
import { describeExposed } from '../exposures.js';
import { isFile } from '../files.js';
import { FILES, LAB_FOLDERS, sessionFolder } from '../layout.js';
import type { Evidence, Session } from '../locate.js';
import { readSession, sessionFiles } from '../session.js';
import { sha256 } from '../signature.js';
import { noteSessionFiles } from './altered-files.js';
import { readSessionFacts, type SessionFacts } from './session-facts.js';
import { finding, notSynced, verdictOf, type Finding } from './findings.js';
import type { History } from './history.js';
import { checkSeal, type PresentSession, type CheckContext } from './journal.js';
import type { PowerCut } from './power-cut.js';
import { checkSession, unsignedBytes } from './session.js';
import type { SharedState } from './shared-state.js';

/** On a live volume, sessions that opened between the listing of its folders and the reading of its journal. */
function lateSessions({ sessions, labs }: Evidence, history: History, { run }: CheckContext): Session[] {
  const listed = new Set(sessions.map(({ label }) => label));
  return [...history.sessions.values()].flatMap((name) => {
    const label = sessionFolder(name);
    const isLate = !name.pruned && !listed.has(label) && [run ?? name.run, LAB_FOLDERS.unrecorded].includes(name.run);
    return isLate && isFile(join(labs[0]!, label, FILES.events)) ? readSession(join(labs[0]!, label), name) : [];
  });
}

function presenceOf({ label, place, opening, manifest, manifestBytes, events }: SessionFacts): PresentSession {
  const lastAt = manifest?.closedAt ?? events?.lastAt;
  return {
    label,
    run: opening?.run ?? place?.run ?? '',
    id: opening?.id,
    interval: opening && [Date.parse(opening.openedAt), Date.parse(lastAt!)],
    seal: manifestBytes && sha256(manifestBytes),
    publicKey: opening?.publicKey,
  };
}

export interface Checked extends PresentSession {
  session: Session;
  findings: Finding[];
}

export async function checkSessions(
  evidence: Evidence,
  history: History,
  context: CheckContext,
  shared: SharedState,
  cut?: PowerCut,
): Promise<Checked[]> {
  const late = evidence.layout === 'session' || context.harvested ? [] : lateSessions(evidence, history, context);
  const checked: Checked[] = [];
  for (const session of [...evidence.sessions, ...late]) {
    let { place } = session;
    if (place && context.run && place.run === evidence.runs[0]!.run) place = { ...place, run: context.run };
    const facts = await readSessionFacts({ ...session, place }, shared.measurer);
    const present = presenceOf(facts);
    let findings = checkSession(facts);
    if (facts.opening && !findings.some(({ code }) => code.startsWith('BAD_')))
      shared.keys.add(facts.opening.publicKey);
    if (verdictOf(findings) !== 'altered') findings.push(...checkSeal(present, history, context));
    let unverified = unsignedBytes(facts);
    const powerCutMayExplain = ({ level, code }: Finding): boolean =>
      level === 'altered' && code !== 'SWAPPED' && code !== 'SEAL_MISMATCH';
    if (findings.some(powerCutMayExplain) && cut?.ofSession(session)) {
      findings = [...findings.filter((each) => !powerCutMayExplain(each)), notSynced(facts.label)];
      unverified = [...sessionFiles(facts.folder).values()].reduce((sum, size) => sum + size, 0);
    }
    noteSessionFiles(shared.altered, facts, findings);
    shared.unverified.sessions.set(facts.label, unverified);
    // An unrecorded login that has no seal may still go on.
    if (present.run === LAB_FOLDERS.unrecorded && present.interval && !facts.manifest)
      present.interval[1] = history.sessions.get(present.id!)?.interval[1] ?? present.interval[1];
    const { exposed, run } = facts.opening ?? {};
    if (exposed) findings.push(finding('PROTECTIONS_VOID', run!, describeExposed(exposed)));
    checked.push(Object.assign(present, { session, findings }));
  }
  return checked;
}
