import { lstatSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { isFile, readIfFile } from '../files.js';
import { PartCache, placeOf } from '../journal-files.js';
import type { Focus } from '../journal-parts.js';
import { JOURNAL_FILE, LAB_FOLDERS, OLDER_JOURNAL, PUBLIC_KEY_FILE } from '../layout.js';
import { unownedCopies, type Evidence, type Segment, type Session } from '../locate.js';
import { lastOf, startOf } from '../session.js';
import { finding, newerFormat, type Finding } from './findings.js';
import { isSound, soundHistory, type History, type JournalEnd } from './history.js';
import { toPem } from './keys.js';
import type { Measure, Measurer } from './measure.js';
import type { MeasuredSegment } from './segments.js';
import type { Confirmed } from './confirmed.js';

/** How findings name a lab: `volume`, or `<run>/kali-lab/<key>`. */
export const labLabel = ({ runs }: Evidence, lab: string): string =>
  runs[0]?.harvested ? relative(dirname(runs[0].folder), lab) : 'volume';

/** What to read of the journal for a run, or for these sessions if there is no `run`. */
export function focusOn(sessions: Session[], run?: string, segments?: string[]): Focus {
  const own = sessions.filter(({ opening }) => opening && (!run || opening.kind !== 'unrecorded'));
  return { run, intervals: own.map((session) => [startOf(session), lastOf(session)]), segments };
}

function* checkJournal(
  evidence: Evidence,
  lab: string,
  end: JournalEnd | undefined,
  history: History,
): Generator<Finding> {
  const label = labLabel(evidence, lab);
  const pem = readIfFile(join(lab, PUBLIC_KEY_FILE))?.toString();
  // A first boot syncs the journal, then writes the key, and only then records.
  const neverStarted = !evidence.runs[0] && !end?.damage && (end?.head.seq ?? 0) <= 1 && pem === undefined;
  if (neverStarted && unownedCopies(evidence).length === 0)
    return yield finding('NO_SESSIONS', label, 'no sidecar has finished starting on it');
  if (!end) return yield finding('FILE_MISSING', label, 'is missing', JOURNAL_FILE);
  if (end.damage) return yield finding('BAD_CHAIN', label, end.damage, JOURNAL_FILE);
  if (end.newer) return yield newerFormat(label, end.newer, JOURNAL_FILE);
  if (end.head.seq === 0) return yield finding('FILE_CUT', label, 'has no entries', JOURNAL_FILE);
  for (const { file, damage } of end.faults) {
    if (damage && isFile(join(lab, file))) yield finding('BAD_CHAIN', label, damage, file);
    else if (evidence.runs[0]?.harvested)
      yield finding('NOT_HARVESTED', label, 'was never harvested: harvest the run again', file);
    else yield finding('FILE_MISSING', label, 'is a part of the journal, but missing', file);
  }
  if (pem === undefined) yield finding('FILE_MISSING', label, 'is missing', PUBLIC_KEY_FILE);
  else if (![...history.keys].some((key) => toPem(key) === pem))
    yield finding('FILE_CHANGED', label, 'is not a key that signed the journal', PUBLIC_KEY_FILE);
}

/** Each harvested run has its own copy of a lab's journal, in a folder that is named for the lab's key. */
function newestCopies(labs: string[]): string[] {
  const ranked = labs
    .map((lab) => {
      const path = join(lab, JOURNAL_FILE);
      return { lab, part: placeOf(path)?.number ?? -1, size: lstatSync(path, { throwIfNoEntry: false })?.size ?? -1 };
    })
    .sort((a, b) => a.part - b.part || a.size - b.size);
  return [...new Map(ranked.map(({ lab }) => [basename(lab), lab])).values()];
}

/** Reads labs' journals. Runs that were harvested together link to the same files, which are parsed once. */
export class Journals {
  readonly #soundLabs = new Set<string>();

  constructor(private readonly cache = new PartCache()) {}

  read(
    evidence: Evidence,
    run: string | undefined,
    copies: { name: string }[],
  ): { history: History; findings: Finding[] } {
    const { layout, labs, sessions } = evidence;
    const segments = copies.map(({ name }) => name);
    // A folder that cannot say when it was recorded is found by its run.
    const byRun = layout !== 'session' || sessions.some(({ opening }) => !opening);
    const focus = layout === 'volume' ? undefined : focusOn(sessions, byRun ? run : undefined, [...new Set(segments)]);
    const { history, ends } = soundHistory(labs, focus, this.cache);
    for (const [index, lab] of labs.entries()) if (isSound(ends[index])) this.#soundLabs.add(lab);
    return { history, findings: labs.flatMap((lab, index) => [...checkJournal(evidence, lab, ends[index], history)]) };
  }

  /** What the newest sound copies, of all that were read, say. A copy has only the older parts that its own run needs. */
  ofAllRuns(): History {
    const labs = [...this.#soundLabs];
    const inAnyCopy = (path: string): string | undefined =>
      labs.map((lab) => join(lab, path.slice(path.lastIndexOf(OLDER_JOURNAL)))).find(isFile);
    const find = (path: string): string => (path.includes(OLDER_JOURNAL) && !isFile(path) && inAnyCopy(path)) || path;
    return soundHistory(newestCopies(labs), undefined, this.cache.finding(find)).history;
  }
}

/** The copies of unowned files that bear on the verdict: not the lab's for one session, nor a confirmed session's. */
export function copiesToMeasure(evidence: Evidence, confirmed: Confirmed | undefined): Segment[] {
  const sessions = evidence.sessions.filter(({ folder }) => !confirmed?.sessions.has(folder));
  return unownedCopies({ ...evidence, sessions, labs: evidence.layout === 'session' ? [] : evidence.labs });
}

export async function measureSegments(
  evidence: Evidence,
  copies: Segment[],
  history: History,
  measurer: Measurer,
  known?: Confirmed['segments'],
): Promise<MeasuredSegment[]> {
  const subjects = new Map(evidence.sessions.map(({ folder, label }) => [folder, label]));
  for (const lab of evidence.labs) subjects.set(lab, labLabel(evidence, lab));
  const measured: MeasuredSegment[] = [];
  for (const { name, path: listed, holder } of copies) {
    const isLabs = evidence.labs.includes(holder);
    const measureAt = (path: string): Promise<Measure | undefined> =>
      measurer.measure(path, history.segmentDigests.get(name) ?? [], known?.get(path));
    let path = listed;
    let measure = await measureAt(path);
    // A live volume may have archived it since it was listed.
    if (!measure && isLabs) measure = await measureAt((path = join(holder, LAB_FOLDERS.archive, name)));
    if (measure?.hash && isLabs) known?.set(path, { size: measure.covered, sha256: measure.hash });
    measured.push({ name, path, subject: subjects.get(holder)!, file: path.slice(holder.length + 1), measure });
  }
  return measured;
}
