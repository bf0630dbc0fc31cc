// The runs of a state folder or a volume, each with a page of its own.
import { join, relative } from 'node:path';
import { LAB_FOLDERS } from '../../../evidence/layout.js';
import type { Evidence } from '../../../evidence/locate.js';
import { isUnconfirmed, type Finding } from '../../../evidence/verify/findings.js';
import { missingOf } from '../../../evidence/verify/missing.js';
import { Roster } from '../../../evidence/verify/roster.js';
import { describeAlterations } from '../../../evidence/verify/trust.js';
import { verifyAll, type Verification } from '../../../evidence/verify/verify.js';
import { worstOf, type Status } from '../../check/outcome.js';
import type { Redacted } from '../../redact/redacted.js';
import type { Redactor } from '../../redact/redactor.js';
import { commandLine, formatBytes, own, plural, words } from '../../redact/words.js';
import type { Checked } from '../check/check.js';
import { checkEvidence, checkRuns, summarizeRun, type Checking, type RunSummary } from '../check/runs.js';
import { notEvaluatedInRuns } from '../check/summary.js';
import { describeVerdict } from '../verdict.js';
import type { Blocks } from './blocks.js';
import type { ReportData, RunRow, VolumeData } from './data/report.js';
import { redactorForAll } from './redactor.js';
import { runDataOf } from './run.js';
import { notEvaluatedOf } from './top/top.js';

/** Once the file has this much, only a run that is altered or has a high flag is added, up to twice as much. */
export const MAX_FILE_BYTES = 150_000_000;

export interface Writing {
  evidence: Evidence;
  /** Its path, as the reader is to type it. */
  given: string;
  checking: Checking;
  blocks: Blocks;
  maxBytes: number;
}

export interface Runs {
  data: Pick<ReportData, 'title' | 'isList' | 'runs' | 'volume' | 'notEvaluated' | 'lacksScope'>;
  /** Of a session or a run. */
  verification?: Verification;
  /** What the evidence is, such as `intact` or `not confirmed`. */
  outcome: string;
  /** As `check` would exit. */
  status: Status;
}

type Kept = Pick<RunRow, 'block' | 'verdict' | 'tone'> & { notEvaluated: Redacted[]; lacksScope?: boolean };

function verdictOf({ review, verdict }: Checked): Pick<RunRow, 'verdict' | 'tone'> {
  const { verification } = review.subject.examination;
  const { title } = describeVerdict({ ...verification, verdict });
  const lacksKey = verdict !== 'altered' && verification.findings.some(({ code }) => code === 'NO_TRUSTED_KEY');
  const tone = verdict === 'altered' ? 'altered' : verdict === 'intact' && !lacksKey ? 'good' : 'doubt';
  return { verdict: lacksKey ? words`${title}, no trusted key` : title, tone: own(tone) as RunRow['tone'] };
}

function rowOf({ run, verdict, start, steps, counts, worst, kept }: RunSummary<Kept>): RunRow {
  return {
    ...{ id: run, start, worst, block: kept?.block, counts: kept && { steps, ...counts } },
    verdict: kept?.verdict ?? own(verdict === 'altered' ? 'Altered' : 'Unreadable'),
    tone: kept?.tone ?? (own(verdict === 'altered' ? 'altered' : 'doubt') as RunRow['tone']),
  };
}

export async function oneRun({ evidence, given, checking, blocks }: Writing): Promise<Runs> {
  const checked = await checkEvidence(evidence, checking);
  const { describer, subject } = checked.review;
  const { verification } = subject.examination;
  const run = await runDataOf(checked, blocks, commandLine([describer.text(given)]));
  const kept = { block: blocks.addJson(run, true), ...verdictOf(checked), notEvaluated: [] };
  const summary = { ...summarizeRun(checked, checking.failOn), kept };
  return {
    data: { title: run.title, isList: false, runs: [rowOf(summary)], notEvaluated: [] },
    verification,
    outcome: isUnconfirmed(verification.findings) ? 'not confirmed' : checked.verdict,
    status: summary.status,
  };
}

function volumeOf(findings: Finding[], { evidence, given }: Writing, redactor: Redactor): VolumeData | undefined {
  const roster = new Roster(evidence.sessions, (name) => redactor.text(name));
  const altered = findings.filter(({ level }) => level === 'altered');
  const says = [
    ...(altered.length > 0 ? [describeAlterations(altered, roster)] : []),
    ...missingOf({ findings }, roster).map((each) => each.says),
  ].map((sentence) => redactor.ownText(sentence));
  const command = words`aptl-capture verify ${commandLine([redactor.text(given)])}`;
  return says.length > 0 ? { isAltered: altered.length > 0, says, command } : undefined;
}

export async function manyRuns(writing: Writing): Promise<Runs> {
  const { evidence, given, checking, blocks, maxBytes } = writing;
  const redactor = redactorForAll(evidence);
  let whole: Promise<Verification> | undefined;
  const verifyVolume = (): Promise<Verification> => (whole ??= verifyAll([evidence], checking));
  const pathOf = (folder: string): Redacted =>
    commandLine([redactor.text(join(given, relative(evidence.path, folder)))]);
  const realRuns = evidence.runs.filter(({ run }) => run !== LAB_FOLDERS.unrecorded);
  const only = evidence.layout === 'volume' && realRuns.length === 1 ? realRuns[0]!.folder : undefined;
  const said = new Set<string>();
  let isConfirmed = true;
  const keep = async (checked: Checked): Promise<Kept> => {
    const {
      evidence: { path },
      examination,
    } = checked.review.subject;
    const isUrgent = checked.verdict === 'altered' || checked.flags.some(({ rule }) => rule.level === 'high');
    const fits = path === only || (await blocks.size()) < (isUrgent ? 2 : 1) * maxBytes;
    const block = fits ? blocks.addJson(await runDataOf(checked, blocks, pathOf(path)), path === only) : undefined;
    const { findings } = examination.verification;
    if (path === (only ?? path)) for (const each of findings) said.add(JSON.stringify(each));
    isConfirmed &&= !isUnconfirmed(findings);
    return { block, ...verdictOf(checked), ...notEvaluatedOf(checked) };
  };
  const summaries = await checkRuns(evidence, { ...checking, redactor }, keep, verifyVolume);
  const has = (verdict: RunSummary['verdict']): boolean => summaries.some((each) => each.verdict === verdict);
  const ofVolume = evidence.layout === 'volume' && !has('error') ? (await verifyVolume()).findings : [];
  const unsaid = ofVolume.filter((each) => each.level !== 'note' && !said.has(JSON.stringify(each)));
  const opening = summaries.find(({ folder, kept }) => folder === only && kept);
  const absenceOf = ({ folder, kept, worst }: RunSummary<Kept>): RunRow['absence'] => {
    if (folder === evidence.path)
      return { says: words`${worst}.`, command: words`aptl-capture verify ${pathOf(folder)}` };
    const says = kept
      ? words`This run is left out, since the file had reached ${formatBytes(maxBytes)}.`
      : words`This run could not be read: ${worst}.`;
    return { says, command: words`aptl-capture report ${pathOf(folder)} -o run.html` };
  };
  const data: Runs['data'] = {
    title: opening ? words`Run ${opening.run}` : plural(realRuns.length, 'run'),
    isList: !opening,
    runs: [...(opening ? [opening] : []), ...summaries.filter((each) => each !== opening)].map((summary) => ({
      ...rowOf(summary),
      absence: summary.kept?.block === undefined ? absenceOf(summary) : undefined,
    })),
    volume: volumeOf(unsaid, writing, redactor),
    notEvaluated: notEvaluatedInRuns(summaries.flatMap(({ kept }) => kept?.notEvaluated ?? [])),
    lacksScope: summaries.some(({ kept }) => kept?.lacksScope),
  };
  const unaltered = has('incomplete') || unsaid.length > 0 ? 'incomplete' : 'intact';
  const outcome = has('altered')
    ? 'altered'
    : has('error')
      ? 'partly unreadable'
      : isConfirmed
        ? unaltered
        : 'not confirmed';
  return { data, outcome, status: worstOf(summaries.map(({ status }) => status)) };
}
