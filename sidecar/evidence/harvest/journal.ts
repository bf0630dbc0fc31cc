// Which of the downloaded journal's files go into a harvested run: the current part, the index, and the older parts
// that the run needs.
import { join } from 'node:path';
import { Cursor } from '../readers/cursor.js';
import { isFile, listFolder } from '../files.js';
import { indexFile, partFile, placeOf } from '../journal-files.js';
import type { Focus, JournalPlan } from '../journal-parts.js';
import { JOURNAL_FILE, LAB_FOLDERS, stampOf } from '../layout.js';
import type { Evidence } from '../locate.js';
import { JournalEntry } from '../schema.js';
import type { History } from '../verify/history.js';
import { focusOn } from '../verify/lab.js';
import type { Kept } from './held.js';
import type { Selection } from './selection.js';

/** The segments in `_audit/` and `_proc-acct/` go with every session, so the lines that sign them do too. */
export function focusOfHarvest({ path, sessions }: Evidence, { run, session }: Selection, kept: Kept): Focus {
  const segments = [LAB_FOLDERS.audit, LAB_FOLDERS.pacct].flatMap((folder) => listFolder(join(path, folder)));
  const own = [...sessions, ...[...kept.sessions.values()].flat()].filter(({ place }) => place!.run === run);
  const byRun = !session || own.some(({ opening }) => !opening);
  return focusOn(
    own,
    byRun ? run : undefined,
    segments.map(({ name }) => name),
  );
}

/** The older parts first and the current one last, so that a reader never finds a part named that is not there. */
export const journalFiles = ({ header, older }: JournalPlan): string[] => [
  ...older.map(({ file }) => file),
  ...(header ? [indexFile(header.chain)] : []),
  JOURNAL_FILE,
];

/** A segment that only the unread parts of the journal could name is not of the time that was asked about. */
export const isOfItsTime = (name: string, history: History): boolean =>
  !history.isPartial || history.segments.has(name) || stampOf(name) > history.ends[0]!.plan.header!.newestSegment;

function typeOf(line: string | undefined): string | undefined {
  try {
    return JournalEntry.parse(JSON.parse(line ?? '')).type;
  } catch {
    return undefined;
  }
}

/**
 * Whether `from` may replace the earlier copy `to`, although it does not begin with the same bytes. A boot cuts off a
 * torn last line, and a power cut can take lines that were copied before they were synced. In both cases a `boot` line
 * is now where they were.
 */
function continues(from: string, to: string): boolean {
  const [next, old] = [new Cursor(from), new Cursor(to)];
  let line: string | undefined;
  let theirs: string | undefined;
  while ((line = old.line()) !== undefined && line === (theirs = next.line()));
  if (line === undefined) return true;
  if (typeOf(theirs) !== 'boot') return false;
  for (const lost = JSON.parse(theirs!).seq as number; line !== undefined; line = old.line()) {
    if (Number(/"synced":(\d+)/.exec(line)?.[1]) > lost || typeOf(line) === 'boot') return false;
  }
  return true;
}

/** What to do with the lab's current part where it differs from the harvested one. */
export function compareCurrentParts(volume: string, harvested: string): 'replace' | 'keep' | 'conflict' {
  const downloaded = join(volume, JOURNAL_FILE);
  const [next, old] = [placeOf(downloaded), placeOf(harvested)];
  if (!next || !old) return 'conflict';
  if (next.number < old.number) return 'keep';
  const same = next.number === old.number ? downloaded : join(volume, partFile(next.chain, old.number));
  return !isFile(same) || continues(same, harvested) ? 'replace' : 'conflict';
}
