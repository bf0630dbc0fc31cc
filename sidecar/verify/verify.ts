import { join } from 'node:path';
import { FILES, LAB_FOLDERS, sessionFolder } from '../evidence/layout.js';
import { locate, type Evidence, type Session } from '../evidence/locate.js';
import { isFile, readSession } from '../evidence/session.js';
import { keyId, sha256 } from '../evidence/signature.js';
import { examine, type SessionFacts } from './examine.js';
import { finding, verdictOf, type Finding, type Verdict } from './findings.js';
import type { History } from './history.js';
import { checkRoster, checkSeal, Relevance, type Present, type Scope } from './journal.js';
import { checkKeys, loadTrust } from './keys.js';
import { Journals, labLabel, measureSegments } from './lab.js';
import { checkMcpCopies } from './mcp.js';
import { Measurer } from './measure.js';
import { checkAdditions, checkCopies, checkCoverage } from './segments.js';
import { checkSession } from './session.js';

export interface VerifyOptions {
  /** PEM keys to trust, in place of those pinned in the state folder. */
  keyFile?: string;
}

export interface Verification {
  verdict: Verdict;
  findings: Finding[];
  sessions: { label: string; folder: string; verdict: Verdict }[];
  keys: { id: string; publicKey: string; trusted: boolean }[];
  /** The file that named the trusted keys. */
  trustFile: string | null;
  /** What was hashed. */
  files: number;
  bytes: number;
}

/** What the parts of one verification share. */
interface Work {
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
  const lastAt = manifest?.closedAt ?? events?.entries.at(-1)?.at;
  return {
    label,
    run: opening?.run ?? place?.run ?? '',
    id: opening?.id,
    span: opening && [Date.parse(opening.openedAt), Date.parse(lastAt!)],
    seal: manifestBytes && sha256(manifestBytes),
  };
}

/** Verifies a session, a run or a volume. */
async function verifyPart(evidence: Evidence, { measurer, journals, keys }: Work): Promise<[Finding[], Session[]]> {
  const [home] = evidence.runs;
  const isWhole = evidence.scope !== 'session';
  const scope: Scope = {
    harvested: home?.harvested ?? false,
    run: evidence.scope === 'volume' ? undefined : runName(evidence),
  };
  const subject = scope.run ?? (isWhole ? 'volume' : evidence.sessions[0]?.label) ?? evidence.path;
  const { history, findings } = journals.read(evidence);
  const hasJournal = history.keys.size > 0;
  const segments = await measureSegments(evidence, history, measurer);
  const sessions = [
    ...evidence.sessions,
    ...(isWhole && !scope.harvested ? lateSessions(evidence, history, scope) : []),
  ];

  const checked: [Present, Finding[]][] = [];
  for (const session of sessions) {
    const { place } = session;
    const isMoved = scope.run && place && place.run === home?.run;
    const facts = await examine(isMoved ? { ...session, place: { ...place, run: scope.run! } } : session, measurer);
    const present = presenceOf(facts);
    const own = checkSession(facts);
    if (facts.opening && !own.some(({ code }) => code.startsWith('BAD_'))) keys.add(facts.opening.publicKey);
    checked.push([present, verdictOf(own) === 'altered' ? own : [...own, ...checkSeal(present, history, scope)]]);
  }

  const present = checked.map(([each]) => each);
  const relevance = new Relevance(history, present, isWhole ? scope : { harvested: scope.harvested });
  const isOthers = ({ run, span }: Present): boolean =>
    run === LAB_FOLDERS.unrecorded && !!span && !relevance.ofUnrecorded(span);
  const parts: Iterable<Finding>[] = [
    findings,
    checked.flatMap(([each, own]) => (isOthers(each) ? own.filter(({ level }) => level === 'altered') : own)),
    checkCopies(segments, history),
  ];
  if (isWhole && hasJournal) {
    const lab = labLabel(evidence, evidence.labs[0]!);
    for (const key of history.keys) keys.add(key);
    parts.push(
      checkRoster(history, present, scope, relevance),
      history.holes.flatMap((hole) => (relevance.ofHole(hole.span) ? hole.finding : [])),
      checkCoverage(segments, history, lab, scope.harvested),
      evidence.labs.length === 1 ? checkAdditions(segments, history, lab) : [],
    );
  }
  if (isWhole && evidence.labs.length === 0) {
    parts.push([
      finding(
        'NO_JOURNAL',
        subject,
        'no journal is here, so a missing session would not show: `aptl-capture harvest` fetches it',
      ),
    ]);
  }
  if (scope.run && scope.run !== home?.run)
    parts.push([finding('RENAMED', subject, `this run's folder is named ${home?.run}`)]);
  if (evidence.scope !== 'volume' && present.every(isOthers))
    parts.push([finding('NO_SESSIONS', subject, 'no session is here')]);
  const all = parts.flatMap((part) => [...part]);
  const reported = new Set(all.map((each) => each.subject));
  const relevant = sessions.filter((_, index) => !isOthers(present[index]!));
  return [[...all, ...checkMcpCopies(evidence, subject, reported)], relevant];
}

/** Verifies several pieces of evidence from one state folder or volume as one. */
export async function verifyAll(pieces: Evidence[], { keyFile }: VerifyOptions = {}): Promise<Verification> {
  const trust = loadTrust(keyFile, pieces[0]?.stateDir);
  const work: Work = { measurer: new Measurer(), journals: new Journals(), keys: new Set() };
  const distinct = new Map<string, Finding>();
  const sessions = new Map<string, Verification['sessions'][number]>();
  for (const piece of pieces) {
    for (const run of piece.scope === 'runs' ? piece.runs : [undefined]) {
      const [findings, checked] = await verifyPart(run ? locate(run.folder) : piece, work);
      const bySubject = new Map<string, Finding[]>(checked.map(({ label }) => [label, []]));
      for (const each of findings) {
        distinct.set(JSON.stringify(each), each);
        bySubject.get(each.subject)?.push(each);
      }
      for (const { label, folder } of checked)
        sessions.set(label, { label, folder, verdict: verdictOf(bySubject.get(label)!) });
    }
  }
  const findings = [...distinct.values(), ...checkKeys(work.keys, trust)];
  return {
    verdict: verdictOf(findings),
    findings,
    sessions: [...sessions.values()],
    keys: [...work.keys].map((key) => ({ id: keyId(key), publicKey: key, trusted: trust?.keys.has(key) ?? false })),
    trustFile: trust?.file ?? null,
    files: work.measurer.files,
    bytes: work.measurer.bytes,
  };
}

export const verifyEvidence = (evidence: Evidence, options?: VerifyOptions): Promise<Verification> =>
  verifyAll([evidence], options);

export const verifyPath = async (path: string, options?: VerifyOptions): Promise<Verification> =>
  verifyEvidence(locate(path), options);
