// Many runs, each checked by itself.
import { join as joinPath } from 'node:path';
import { CaptureError, isReadRefused, UsageError } from '../../../base/errors.js';
import { LAB_FOLDERS } from '../../../evidence/layout.js';
import { locate, type Evidence } from '../../../evidence/locate.js';
import { subfolders } from '../../../evidence/runs.js';
import type { Verdict } from '../../../evidence/verify/findings.js';
import { describeFinding } from '../../../evidence/verify/summary.js';
import { verifyAll, type Verification } from '../../../evidence/verify/verify.js';
import { STATUS, statusOf, type Status } from '../../check/outcome.js';
import type { Detector, Level } from '../../check/rule.js';
import { Subject } from '../../model/subject.js';
import type { EvidenceRedactor } from '../../redact/learn.js';
import type { Redacted } from '../../redact/redacted.js';
import { Redactor } from '../../redact/redactor.js';
import { own } from '../../redact/words.js';
import { Review } from '../review.js';
import { numbersOf } from '../steps/text.js';
import { checkRun, type Checked } from './check.js';
import { sentenceOf } from './describe.js';
import { countsOf, WORST_FIRST, type Counts } from './summary.js';

const VOLUME = '(the volume)';

export interface Checking {
  detectorsOf(subject: Subject): Detector[];
  failOn: Level;
  keyFile?: string;
  /** Knows the secrets of every run. Without it, each run learns only its own. */
  redactor?: EvidenceRedactor;
  /** The steps keep their effects, for a caller that shows them. */
  keepsEffects?: boolean;
}

/** What is kept of a run, once it has been checked. */
export interface RunSummary<Kept = unknown> {
  run: Redacted;
  path: Redacted;
  /** The path, not redacted. */
  folder: string;
  status: Status;
  verdict: Verdict | 'error';
  /** Epoch milliseconds. */
  start?: number;
  steps: number;
  counts: Counts;
  /** Its first flag of the highest level, or why it could not be checked. */
  worst: Redacted;
  kept?: Kept;
}

export const holdsRuns = ({ layout }: Evidence): boolean => layout === 'runs' || layout === 'volume';

export async function checkEvidence(
  evidence: Evidence,
  { detectorsOf, keyFile, redactor, keepsEffects }: Checking,
): Promise<Checked> {
  const subject = await Subject.open(evidence, { keyFile });
  return checkRun(new Review(subject, undefined, redactor), detectorsOf(subject), keepsEffects);
}

export function summarizeRun({ review, flags, steps, verdict }: Checked, failOn: Level): RunSummary<never> {
  const { subject, describer } = review;
  const worst = WORST_FIRST.map((level) => flags.find(({ rule }) => rule.level === level)).find(Boolean);
  return {
    run: describer.text(subject.evidence.runs[0]?.run ?? subject.sessions[0]?.run ?? '?'),
    path: describer.text(subject.evidence.path),
    folder: subject.evidence.path,
    status: statusOf(flags, verdict, failOn),
    verdict,
    start: Number.isFinite(subject.from) ? subject.from : undefined,
    steps: numbersOf(steps).size,
    counts: countsOf(flags),
    worst: worst ? sentenceOf(review, worst) : own(''),
  };
}

function unchecked(
  run: string,
  path: string,
  verdict: 'altered' | 'error',
  why: string,
  redactor = new Redactor(),
): RunSummary<never> {
  const status = verdict === 'altered' ? STATUS.failed : STATUS.error;
  const names = { run: redactor.text(run), path: redactor.text(path), folder: path };
  return { ...names, status, verdict, steps: 0, counts: countsOf([]), worst: redactor.ownText(why) };
}

/** On a volume, the logins that bypassed the recorder between runs belong to none of them. */
function foldersOf({ runs, layout, path }: Evidence): { run: string; folder: string }[] {
  const unrecorded = { run: LAB_FOLDERS.unrecorded, folder: joinPath(path, LAB_FOLDERS.unrecorded) };
  return layout === 'volume' && subfolders(unrecorded.folder).length > 0 ? [...runs, unrecorded] : runs;
}

/** Altered evidence, then the most flags of the highest level, then what could not be checked in full. */
function compare(a: RunSummary, b: RunSummary): number {
  const rankOf = ({ verdict, counts: { high, medium, low } }: RunSummary): number[] =>
    [verdict === 'altered', high, verdict === 'error', medium, verdict === 'incomplete', low].map(Number);
  const others = rankOf(b);
  return rankOf(a).reduce((order, rank, index) => order || others[index]! - rank, 0);
}

/** A fault of one run's files, which need not keep the others from being checked. */
export const isUnreadable = (error: unknown): error is Error =>
  error instanceof CaptureError ? !(error instanceof UsageError) : isReadRefused(error);

/**
 * Worst first. `keep` takes what else is wanted of each run, since only one is held at a time. `verifyVolume` is for a
 * caller that needs that result too.
 */
export async function checkRuns<Kept>(
  evidence: Evidence,
  checking: Checking,
  keep?: (checked: Checked) => Kept | Promise<Kept>,
  verifyVolume = (): Promise<Verification> => verifyAll([evidence], checking),
): Promise<RunSummary<Kept>[]> {
  const summaries: RunSummary<Kept>[] = [];
  const attempt = (run: string, folder: string, work: () => Promise<void>): Promise<void> =>
    work().catch((error: unknown) => {
      if (!isUnreadable(error)) throw error;
      // The volume's verification stops at the same file as a run's did.
      if (run === VOLUME && summaries.some(({ verdict }) => verdict === 'error')) return;
      summaries.push(unchecked(run, folder, 'error', error.message, checking.redactor));
    });
  for (const { run, folder } of foldersOf(evidence)) {
    await attempt(run, folder, async () => {
      const checked = await checkEvidence(locate(folder), checking);
      summaries.push({ ...summarizeRun(checked, checking.failOn), kept: await keep?.(checked) });
    });
  }
  // A run that was deleted whole is missed only by the volume's journal.
  if (evidence.layout === 'volume' && !summaries.some(({ verdict }) => verdict === 'altered')) {
    await attempt(VOLUME, evidence.path, async () => {
      const altered = (await verifyVolume()).findings.find(({ level }) => level === 'altered');
      if (altered)
        summaries.push(unchecked(VOLUME, evidence.path, 'altered', describeFinding(altered), checking.redactor));
    });
  }
  return summaries.sort(compare);
}
