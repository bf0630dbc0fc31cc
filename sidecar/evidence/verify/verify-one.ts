import { dirname, join } from 'node:path';
import { plural } from '../../base/amounts.js';
import { LAB_FOLDERS } from '../layout.js';
import type { Evidence } from '../locate.js';
import { noteSegments } from './altered-files.js';
import { finding, type Finding } from './findings.js';
import type { History } from './history.js';
import { checkSessionList, Relevance, type PresentSession, type CheckContext } from './journal.js';
import { copiesToMeasure, labLabel, measureSegments } from './lab.js';
import { checkStrayFiles } from './stray-files.js';
import { checkMcpCopies } from './mcp.js';
import { PowerCut, allowForPowerCut } from './power-cut.js';
import { allowForRemovals } from './removals.js';
import { checkAdditions, checkCopies, checkCoverage, leftOutOf, type MeasuredSegment } from './segments.js';
import { checkSessions, type Checked } from './sessions.js';
import type { SharedState } from './shared-state.js';

export interface Judged {
  findings: Finding[];
  /** Those that belong to the evidence: unrecorded logins outside its time do not. */
  sessions: Checked[];
  history: History;
  relevance: Relevance;
}

/** A run's name. A run that was copied out of its state folder or volume may be in a folder of any name. */
function runName({ runs: [run], sessions, stateDir, labs }: Evidence): string | undefined {
  const named = new Set(
    sessions.flatMap(({ opening }) => (opening && opening.kind !== 'unrecorded' ? opening.run : [])),
  );
  const isInPlace = run?.harvested ? stateDir !== undefined : labs.length > 0;
  return run && !isInPlace && named.size === 1 ? [...named][0] : run?.run;
}

function* checkFolder({ layout, runs, labs }: Evidence, run: string, hasSessions: boolean): Generator<Finding> {
  if (layout === 'run' && labs.length === 0) {
    yield finding('NO_JOURNAL', run, 'no journal is here, so a missing session would not show: harvest fetches it');
  }
  if (runs[0] && runs[0].run !== run) yield finding('RENAMED', run, `this run's folder is named ${runs[0].run}`);
  if (!hasSessions) yield finding('NO_SESSIONS', run, 'no session is here');
}

/**
 * Unrecorded logins outside every run count only against the volume. A run gets this note, so that someone who only
 * harvests hears of them.
 */
function checkElsewhere(checked: Checked[], relevance: Relevance, subject: string | undefined): Finding[] {
  const logins = checked.filter(
    ({ run, interval }) => run === LAB_FOLDERS.unrecorded && interval && relevance.isBetweenRuns(interval),
  );
  if (!subject || logins.length === 0) return [];
  const message = `the lab had ${plural(logins.length, 'unrecorded login')} outside this run's time, the newest being ${logins.at(-1)!.label}`;
  return [finding('UNRECORDED_ELSEWHERE', subject, message)];
}

/** A file only grows, so its longest copy stands for all. */
function countUnsigned(copies: MeasuredSegment[], unsigned: Map<string, number>): void {
  for (const { name, measure } of copies.toSorted((a, b) => (a.measure?.size ?? 0) - (b.measure?.size ?? 0))) {
    if (measure) unsigned.set(name, measure.size - measure.covered);
  }
}

/** What has been read of the evidence. */
interface Reading {
  context: CheckContext;
  history: History;
  ofJournals: Finding[];
  cut: PowerCut | undefined;
  segments: MeasuredSegment[];
  checked: Checked[];
}

function judge(evidence: Evidence, { context, history, ofJournals, cut, segments, checked }: Reading): Judged {
  const { run } = context;
  const ofSegments = allowForPowerCut(evidence, history, cut);
  const isSingle = evidence.layout === 'session';
  const relevance = new Relevance(history, checked, isSingle ? undefined : run);
  const belongs = ({ run, interval }: PresentSession): boolean =>
    run !== LAB_FOLDERS.unrecorded || !interval || relevance.ofUnrecorded(interval);
  const sessions = checked.filter(belongs);
  const groups: Iterable<Finding>[] = [
    ofJournals,
    checked.flatMap((each) => each.findings.filter(({ level }) => level === 'altered' || belongs(each))),
    ofSegments(checkCopies(segments, history)),
    checkStrayFiles(evidence, checked, isSingle ? (sessions[0]?.label ?? evidence.path) : (run ?? 'volume')),
    checkElsewhere(checked, relevance, run),
  ];
  if (!isSingle && history.keys.size > 0) {
    const lab = labLabel(evidence, evidence.labs[0]!);
    const relabel = (each: Finding): Finding => ({
      ...each,
      subject: labLabel(evidence, join(dirname(evidence.labs[0]!), each.subject)),
    });
    groups.push(
      checkSessionList(history, checked, context, relevance, cut),
      history.gaps.flatMap((each) => (relevance.ofGap(each.interval, each.gap) ? relabel(each.finding) : [])),
      ofSegments(checkCoverage(segments, history, lab, context, leftOutOf(evidence))),
      evidence.labs.length === 1 && !history.isPartial ? checkAdditions(segments, history, lab) : [],
    );
  }
  if (run) groups.push(checkFolder(evidence, run, sessions.length > 0));
  return { findings: groups.flatMap((group) => [...group]), sessions, history, relevance };
}

async function read(evidence: Evidence, context: CheckContext, shared: SharedState): Promise<Reading> {
  const { confirmed, journals, measurer } = shared;
  const listed = copiesToMeasure(evidence, confirmed);
  const { history, findings: ofJournals } = journals.read(evidence, context.run, listed);
  const isOnVolume = !context.harvested && evidence.labs.length > 0;
  const cut = isOnVolume ? new PowerCut(history) : undefined;
  // The journal can name a segment that was begun after the first listing.
  const copies = isOnVolume ? copiesToMeasure(evidence, confirmed) : listed;
  const segments = await measureSegments(evidence, copies, history, measurer, confirmed?.segments);
  const checked = await checkSessions(evidence, history, context, shared, cut);
  return { context, history, ofJournals, cut, segments, checked };
}

/** Verifies a session, a run or a volume. */
export async function verifyOne(evidence: Evidence, shared: SharedState): Promise<Judged> {
  const run = evidence.layout === 'volume' ? undefined : runName(evidence);
  const { confirmed } = shared;
  const reading = await read(evidence, { harvested: evidence.runs[0]?.harvested ?? false, run }, shared);
  const { history, segments, cut } = reading;
  let judged = judge(evidence, reading);
  if (cut && judged.findings.some(({ level, code }) => level === 'altered' || code === 'NOT_SYNCED')) {
    const later = shared.journals.read(evidence, run, segments).history;
    reading.checked = allowForRemovals(history, later, reading.checked);
    judged = judge(evidence, reading);
  }

  const [{ checked }, { findings }] = [reading, judged];
  countUnsigned(segments, shared.unsigned);
  for (const { isSigned, publicKey } of checked) if (isSigned) shared.keys.add(publicKey!);
  if (evidence.layout !== 'session') for (const key of history.keys) shared.keys.add(key);
  const reported = new Set(findings.map(({ subject }) => subject));
  const reused = new Set(checked.flatMap(({ session, isReused }) => (isReused ? session.folder : [])));
  const ofCopies = run ? checkMcpCopies(evidence, run, reported, { agreeing: confirmed?.copies, reused }) : [];
  // A session answers for its copies of the unowned files too.
  const altered = new Set(findings.flatMap(({ level, subject }) => (level === 'altered' ? subject : [])));
  for (const { label, session } of checked) if (altered.has(label)) confirmed?.sessions.delete(session.folder);
  noteSegments(shared.altered, segments, history, findings);
  return { ...judged, findings: [...findings, ...ofCopies] };
}
