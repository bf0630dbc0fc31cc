import { dirname, join } from 'node:path';
import { describeExposed } from '../evidence/exposures.js';
import { isFile } from '../evidence/files.js';
import { FILES, LAB_FOLDERS, sessionFolder } from '../evidence/layout.js';
import type { Evidence, Session } from '../evidence/locate.js';
import { readSession } from '../evidence/session.js';
import { sha256 } from '../evidence/signature.js';
import { examine, type SessionFacts } from './examine.js';
import { finding, verdictOf, type Finding } from './findings.js';
import type { History } from './history.js';
import { checkRoster, checkSeal, Relevance, type Present, type Scope } from './journal.js';
import { labLabel, measureSegments, type Journals } from './lab.js';
import { checkMcpCopies } from './mcp.js';
import type { Measurer } from './measure.js';
import { checkAdditions, checkCopies, checkCoverage, leftOutOf } from './segments.js';
import { checkSession } from './session.js';

/** What the parts of one verification share. */
export interface Work {
  measurer: Measurer;
  journals: Journals;
  keys: Set<string>;
}

/** A run's name. A run that was copied out of its state folder or volume may be in a folder of any name. */
function runName({ runs: [run], sessions, stateDir, labs }: Evidence): string | undefined {
  const named = new Set(
    sessions.flatMap(({ opening }) => (opening && opening.kind !== 'unrecorded' ? opening.run : [])),
  );
  const isInPlace = run?.harvested ? stateDir !== undefined : labs.length > 0;
  return run && !isInPlace && named.size === 1 ? [...named][0] : run?.run;
}

/** On a live volume, sessions that opened between the listing of its folders and the reading of its journal. */
function lateSessions({ sessions, labs }: Evidence, history: History, { run }: Scope): Session[] {
  const listed = new Set(sessions.map(({ label }) => label));
  return [...history.sessions.values()].flatMap((name) => {
    const label = sessionFolder(name);
    const isLate = !name.pruned && !listed.has(label) && [run ?? name.run, LAB_FOLDERS.unrecorded].includes(name.run);
    return isLate && isFile(join(labs[0]!, label, FILES.events)) ? readSession(join(labs[0]!, label), name) : [];
  });
}

function presenceOf({ label, place, opening, manifest, manifestBytes, events }: SessionFacts): Present {
  const lastAt = manifest?.closedAt ?? events?.lastAt;
  return {
    label,
    run: opening?.run ?? place?.run ?? '',
    id: opening?.id,
    span: opening && [Date.parse(opening.openedAt), Date.parse(lastAt!)],
    seal: manifestBytes && sha256(manifestBytes),
  };
}

interface Checked extends Present {
  session: Session;
  findings: Finding[];
}

async function checkSessions(evidence: Evidence, history: History, scope: Scope, work: Work): Promise<Checked[]> {
  const late = evidence.scope === 'session' || scope.harvested ? [] : lateSessions(evidence, history, scope);
  const checked: Checked[] = [];
  for (const session of [...evidence.sessions, ...late]) {
    let { place } = session;
    if (place && scope.run && place.run === evidence.runs[0]!.run) place = { ...place, run: scope.run };
    const facts = await examine({ ...session, place }, work.measurer);
    const present = presenceOf(facts);
    const findings = checkSession(facts);
    if (facts.opening && !findings.some(({ code }) => code.startsWith('BAD_'))) work.keys.add(facts.opening.publicKey);
    if (verdictOf(findings) !== 'altered') findings.push(...checkSeal(present, history, scope));
    const { exposed, run } = facts.opening ?? {};
    if (exposed) findings.push(finding('PROTECTIONS_VOID', run!, describeExposed(exposed)));
    checked.push(Object.assign(present, { session, findings }));
  }
  return checked;
}

function* checkFolder({ scope, runs, labs }: Evidence, run: string, hasSessions: boolean): Generator<Finding> {
  if (scope === 'run' && labs.length === 0) {
    yield finding('NO_JOURNAL', run, 'no journal is here, so a missing session would not show: harvest fetches it');
  }
  if (runs[0] && runs[0].run !== run) yield finding('RENAMED', run, `this run's folder is named ${runs[0].run}`);
  if (!hasSessions) yield finding('NO_SESSIONS', run, 'no session is here');
}

/** Verifies a session, a run or a volume, and says which sessions belong to it. */
export async function verifyPart(evidence: Evidence, work: Work): Promise<[Finding[], Session[]]> {
  const run = evidence.scope === 'volume' ? undefined : runName(evidence);
  const scope: Scope = { harvested: evidence.runs[0]?.harvested ?? false, run };
  const { history, findings: ofJournals } = work.journals.read(evidence);
  const segments = await measureSegments(evidence, history, work.measurer);
  const checked = await checkSessions(evidence, history, scope, work);

  const isSingle = evidence.scope === 'session';
  const relevance = new Relevance(history, checked, isSingle ? undefined : run);
  const belongs = ({ run, span }: Present): boolean =>
    run !== LAB_FOLDERS.unrecorded || !span || relevance.ofUnrecorded(span);
  const sessions = checked.filter(belongs).map(({ session }) => session);
  const parts: Iterable<Finding>[] = [
    ofJournals,
    checked.flatMap((each) => each.findings.filter(({ level }) => level === 'altered' || belongs(each))),
    checkCopies(segments, history),
  ];
  if (!isSingle && history.keys.size > 0) {
    const lab = labLabel(evidence, evidence.labs[0]!);
    const relabel = (each: Finding): Finding => ({
      ...each,
      subject: labLabel(evidence, join(dirname(evidence.labs[0]!), each.subject)),
    });
    for (const key of history.keys) work.keys.add(key);
    parts.push(
      checkRoster(history, checked, scope, relevance),
      history.holes.flatMap((hole) => (relevance.ofHole(hole.span) ? relabel(hole.finding) : [])),
      checkCoverage(segments, history, lab, scope, leftOutOf(evidence)),
      evidence.labs.length === 1 ? checkAdditions(segments, history, lab) : [],
    );
  }
  if (run) parts.push(checkFolder(evidence, run, sessions.length > 0));
  const findings = parts.flatMap((part) => [...part]);
  const ofCopies = run ? checkMcpCopies(evidence, run, new Set(findings.map(({ subject }) => subject))) : [];
  return [[...findings, ...ofCopies], sessions];
}
