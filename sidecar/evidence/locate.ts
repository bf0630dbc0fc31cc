import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { CaptureError, isReadRefused, unlessMissing } from '../base/errors.js';
import { isFileManagerEntry, listFolder } from './files.js';
import { ATTEMPT_FOLDER, isRunId, LAB_FOLDERS, SEGMENT_FOLDERS } from './layout.js';
import {
  attemptsIn,
  holdsSession,
  isHarvestedRun,
  isSession,
  isVolume,
  runAround,
  runAt,
  sessionsOf,
  STATE,
  subfolders,
  type KnownSessions,
  type Run,
} from './runs.js';
import { GLOBAL_COPIES, GLOBAL_FOLDER, type Session } from './session.js';
import { idOf, meantPath } from './twins.js';

export { STATE, type Run, type Session };

export interface Evidence {
  path: string;
  layout: 'session' | 'run' | 'runs' | 'volume';
  /** In the order in which they opened. */
  sessions: Session[];
  /** The runs that it holds, or the one around a session. */
  runs: Run[];
  /** Folders laid out like the top of a volume, with a journal and the evidence that no session owns. */
  labs: string[];
  stateDir?: string;
  /** Why the sessions of one of its runs are not listed. */
  unreadable?: Error;
  /** Unowned segments to pass over, by name, as a bundle does with those of other runs. */
  leftOut?: Set<string>;
  /** The files that no session owns, where they have been listed already. */
  unowned?: Record<Segment['source'], string[]>;
}

function labsOf(run: Run): string[] {
  if (run.harvested) return subfolders(join(run.folder, STATE.labs));
  return isVolume(dirname(run.folder)) ? [dirname(run.folder)] : [];
}

/** One run's folders must not hide the others. That run stays listed, and fails when it is verified. */
function unlessUnreadable<Value>(read: () => Value, otherwise: (error: Error) => Value): Value {
  try {
    return read();
  } catch (error) {
    if (isReadRefused(error)) return otherwise(error as Error);
    throw error;
  }
}

/** Every harvested run has its own copy of the unrecorded logins, so each recording is taken once, sealed if any copy is. */
function distinctRecordings(copies: Session[]): Session[] {
  const found = new Map<string, Session>();
  for (const session of copies) {
    const id = session.opening?.id ?? session.folder;
    if (!found.get(id)?.seal) found.set(id, session);
  }
  return [...found.values()];
}

const compare = (a = '', b = ''): number => Number(a > b) - Number(a < b);

/** Sorts them in place. */
export const inOrderOfOpening = (sessions: Session[]): Session[] =>
  sessions.sort((a, b) => compare(a.opening?.openedAt, b.opening?.openedAt) || compare(a.label, b.label));

interface Given {
  only?: Session[];
  known?: KnownSessions;
}

function gather(path: string, layout: Evidence['layout'], runs: Run[], { only, known }: Given = {}): Evidence {
  let unreadable: Error | undefined;
  const passOver = (error: Error): [] => ((unreadable ??= error), []);
  const fromEach = <Item, Found>(items: Item[], list: (item: Item) => Found[]): Found[] =>
    items.flatMap((item) =>
      layout === 'runs' || layout === 'volume' ? unlessUnreadable(() => list(item), passOver) : list(item),
    );
  const labs = layout === 'volume' ? [path] : [...new Set(fromEach(runs, labsOf))];
  const own = runs.filter(({ run }) => run !== LAB_FOLDERS.unrecorded || labs.length === 0);
  const read = (run: Run): Session[] => sessionsOf({ ...run, known });
  const unrecordedIn = (lab: string): Session[] => read(runAt(join(lab, LAB_FOLDERS.unrecorded), false));
  const sessions = only ?? [...fromEach(own, read), ...distinctRecordings(fromEach(labs, unrecordedIn))];
  inOrderOfOpening(sessions);
  const parent = runs[0]?.harvested ? dirname(runs[0].folder) : '';
  return {
    path,
    layout,
    sessions,
    runs,
    labs,
    unreadable,
    stateDir: basename(parent) === STATE.runs ? dirname(parent) : undefined,
  };
}

function sessionAt(path: string): Evidence {
  const parent = dirname(path);
  const isAttempt = ATTEMPT_FOLDER.test(basename(path)) && !runAround(parent);
  const top = isAttempt ? parent : path;
  const run = runAround(dirname(top));
  const sessions = attemptsIn(top, run).filter(({ folder }) => !isAttempt || folder === path);
  return gather(path, 'session', run ? [run] : [], { only: sessions });
}

/** In a state folder's `runs/`, a folder that cannot be looked into is taken for a run. */
function harvestedRunsIn(parent: string): Run[] {
  return subfolders(parent).flatMap((folder) => {
    const read = (): Run[] => (isHarvestedRun(folder) ? [runAt(folder, true)] : []);
    if (basename(parent) !== STATE.runs) return read();
    return unlessUnreadable(read, () => [{ run: idOf(basename(folder)), folder, harvested: true }]);
  });
}

function recognise(path: string, known?: KnownSessions): Evidence | undefined {
  if (isSession(path)) return sessionAt(path);
  // A harvested lab looks like a volume that has lost all of its runs, so it stands for the run that it is part of.
  const labs = [path, dirname(path)].find((folder) => basename(folder) === STATE.labs);
  if (labs && subfolders(labs).some(isVolume)) return gather(path, 'run', [runAt(dirname(labs), true)]);
  if (isVolume(path)) {
    const folders = subfolders(path).filter((folder) => isRunId(idOf(basename(folder))));
    return gather(
      path,
      'volume',
      folders.map((folder) => runAt(folder, false)),
    );
  }
  const run = runAround(path) ?? (isHarvestedRun(path) ? runAt(path, true) : undefined);
  if (run) return gather(path, 'run', [run], { known });
  if (runAround(dirname(path)) || holdsSession(path)) return sessionAt(path);
  for (const parent of [join(path, STATE.runs), path]) {
    const runs = harvestedRunsIn(parent);
    if (runs.length > 0) return gather(path, 'runs', runs);
  }
  return subfolders(path).some(holdsSession) ? gather(path, 'run', [runAt(path, false)]) : undefined;
}

/** Finds the evidence at a session, an attempt, a run, a folder of runs, a state folder or a volume. */
export function locate(given: string, known?: KnownSessions): Evidence {
  const path = unlessMissing(() => realpathSync(meantPath(resolve(given))));
  if (!path) throw new CaptureError('NO_EVIDENCE', `${given} does not exist`);
  const evidence = lstatSync(path).isDirectory() && recognise(path, known);
  if (evidence) return evidence;
  throw new CaptureError('NO_EVIDENCE', `${given} holds no evidence: give the folder of a session, a run or a volume`);
}

/** The session whose own folder was given. */
export function sessionOf({ path, sessions }: Evidence): Session {
  const session = sessions.find(({ folder }) => folder === path);
  if (session) return session;
  const example = sessions[0] ? `, such as ${sessions[0].folder}` : '';
  throw new CaptureError('NOT_A_SESSION', `${path} is not a session: give one session's folder${example}`);
}

export interface Segment {
  source: 'audit' | 'pacct' | 'packets';
  name: string;
  path: string;
  /** The folder of the lab or session that has this copy. */
  holder: string;
}

const SEGMENT_PREFIXES = { audit: 'audit-', pacct: 'pacct-', packets: 'packets-' } as const;

const SEGMENT_SOURCES = Object.keys(SEGMENT_PREFIXES) as Segment['source'][];

function segmentsIn(holder: string, subfolders: string[]): Segment[] {
  return subfolders.flatMap((subfolder) =>
    listFolder(`${holder}/${subfolder}`).flatMap((entry) => {
      const { name } = entry;
      const source = SEGMENT_SOURCES.find((each) => name.startsWith(SEGMENT_PREFIXES[each]));
      const isSegment = source && entry.isFile() && !isFileManagerEntry(entry);
      return isSegment ? { source, name, path: `${holder}/${subfolder}/${name}`, holder } : [];
    }),
  );
}

/** Every copy of every file that no session owns. */
export function unownedCopies({ labs, sessions, leftOut }: Evidence): Segment[] {
  const withCopies = sessions.filter(({ folder }) => existsSync(`${folder}/${GLOBAL_FOLDER}`));
  return [
    ...labs.flatMap((lab) => segmentsIn(lab, SEGMENT_FOLDERS)),
    ...withCopies.flatMap(({ folder }) => segmentsIn(folder, Object.values(GLOBAL_COPIES))),
  ].filter(({ name }) => !leftOut?.has(name));
}

/**
 * The files that no session owns, oldest first. A file only grows, so its longest copy stands for all, among those of
 * the highest `rank`. A copy with no rank is passed over.
 */
export function unownedFiles(
  evidence: Evidence,
  rankOf: (path: string) => number | undefined = () => 0,
): Record<Segment['source'], string[]> {
  if (evidence.unowned) return evidence.unowned;
  const longest = new Map<string, Segment & { rank: number; size: number }>();
  for (const copy of unownedCopies(evidence)) {
    const [rank, size] = [rankOf(copy.path), lstatSync(copy.path, { throwIfNoEntry: false })?.size];
    if (rank === undefined || size === undefined) continue;
    const best = longest.get(copy.name);
    if (!best || (rank - best.rank || size - best.size) > 0) longest.set(copy.name, { ...copy, rank, size });
  }
  const files: Record<Segment['source'], string[]> = { audit: [], pacct: [], packets: [] };
  for (const { source, path } of [...longest.values()].sort((a, b) => compare(a.name, b.name)))
    files[source].push(path);
  return files;
}

/** Its sessions, and for a single session the rest of its run. */
export function sessionsAround({ layout, runs, sessions }: Evidence): Session[] {
  return layout === 'session' && runs[0] ? sessionsOf(runs[0]) : sessions;
}
