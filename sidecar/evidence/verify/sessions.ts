import { join } from 'node:path';
import { describeExposed } from '../exposures.js';
import { isFile } from '../files.js';
import { FILES, LAB_FOLDERS, sessionFolder } from '../layout.js';
import type { Evidence, Session } from '../locate.js';
import { readSession, sessionBytes } from '../session.js';
import { sha256 } from '../signature.js';
import { noteSessionFiles } from './altered-files.js';
import type { SessionCheck } from './confirmed.js';
import { readSessionFacts, type SessionFacts } from './session-facts.js';
import { finding, notSynced, verdictOf, type Finding } from './findings.js';
import type { History } from './history.js';
import { checkSeal, type PresentSession, type CheckContext } from './journal.js';
import type { PowerCut } from './power-cut.js';
import { checkSession, unsignedBytes } from './session.js';
import type { SharedState } from './shared-state.js';

/** Reading goes on while other threads check the signatures of this many sessions. */
const SIGNATURES_AHEAD = 32;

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

export type Checked = SessionCheck & { session: Session; isReused: boolean };

const powerCutMayExplain = ({ level, code }: Finding): boolean =>
  level === 'altered' && code !== 'SWAPPED' && code !== 'SEAL_MISMATCH';

export async function checkSessions(
  evidence: Evidence,
  history: History,
  context: CheckContext,
  { measurer, altered, confirmed }: SharedState,
  cut?: PowerCut,
): Promise<Checked[]> {
  async function check(session: Session, facts: SessionFacts): Promise<SessionCheck> {
    const present = presenceOf(facts);
    let findings = checkSession(facts, (await facts.isSigned) ?? false);
    const isSigned = facts.opening !== undefined && !findings.some(({ code }) => code.startsWith('BAD_'));
    const ofSeal = verdictOf(findings) === 'altered' ? undefined : checkSeal(present, history, context);
    findings.push(...(ofSeal ?? []));
    let unverifiedBytes = unsignedBytes(facts);
    if (findings.some(powerCutMayExplain) && cut?.ofSession(session)) {
      findings = [...findings.filter((each) => !powerCutMayExplain(each)), notSynced(facts.label)];
      unverifiedBytes = sessionBytes(facts.folder);
    }
    noteSessionFiles(altered, facts, findings);
    const mayGoOn = present.run === LAB_FOLDERS.unrecorded && !facts.manifest;
    if (mayGoOn && present.interval)
      present.interval[1] = history.sessions.get(present.id!)?.interval[1] ?? present.interval[1];
    const { exposed, run } = facts.opening ?? {};
    if (exposed) findings.push(finding('PROTECTIONS_VOID', run!, describeExposed(exposed)));
    const result = { ...present, findings, unverifiedBytes, isSigned, strays: facts.strays, attempts: facts.attempts };
    if (ofSeal?.length === 0 && !mayGoOn) confirmed?.sessions.set(session.folder, result);
    return result;
  }

  const late = evidence.layout === 'session' || context.harvested ? [] : lateSessions(evidence, history, context);
  const sessions = [...evidence.sessions, ...late];
  const checks = new Map<Session, Checked>();
  const waiting: [Session, SessionFacts][] = [];
  const catchUp = async (most: number): Promise<void> => {
    for (const [session, facts] of waiting.splice(0, waiting.length - most))
      checks.set(session, { ...(await check(session, facts)), session, isReused: false });
  };
  for (const session of sessions) {
    const earlier = confirmed?.sessions.get(session.folder);
    if (earlier && checkSeal(earlier, history, context).length === 0) {
      checks.set(session, { ...earlier, session, isReused: true });
      continue;
    }
    confirmed?.sessions.delete(session.folder);
    let { place } = session;
    if (place && context.run && place.run === evidence.runs[0]!.run) place = { ...place, run: context.run };
    waiting.push([session, await readSessionFacts({ ...session, place }, measurer)]);
    await catchUp(SIGNATURES_AHEAD);
  }
  await catchUp(0);
  return sessions.map((session) => checks.get(session)!);
}
