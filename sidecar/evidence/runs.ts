// Tells the folders of sessions, runs and volumes apart, and lists a run's sessions.
import { existsSync, lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isFile, isFileManagerEntry, listFolder } from './files.js';
import {
  ATTEMPT_FOLDER,
  FILES,
  isId,
  JOURNAL_FILE,
  LAB_FOLDERS,
  PUBLIC_KEY_FILE,
  sessionFolder,
  type SessionName,
} from './layout.js';
import { isOwnEntry, readSession, type Outline, type Session } from './session.js';
import { fold, idOf, isTwinName, spelling, twinName } from './twins.js';

/** Names in a state folder: `runs/<run>/{kali-side,kali-lab,mcp-side}`. */
export const STATE = { runs: 'runs', sessions: 'kali-side', labs: 'kali-lab', mcp: 'mcp-side' } as const;

/** Where a harvest puts a recording whose name another has taken. It stays within a file name's 255 bytes. */
export const displacedName = ({ session, id }: Outline): string => `${session.slice(0, 246)}.${id.slice(0, 8)}`;

export interface Run {
  run: string;
  folder: string;
  /** Laid out by a harvest, and not as on the volume. */
  harvested: boolean;
  mcpSide?: string;
}

/** With `listed`, only those whose names are not yet in it, and it then gains them. */
export const subfolders = (folder: string, listed?: Set<string>): string[] =>
  listFolder(folder).flatMap((entry) => {
    if (listed?.has(entry.name) || !entry.isDirectory() || isFileManagerEntry(entry)) return [];
    listed?.add(entry.name);
    return join(folder, entry.name);
  });

// The agent chooses session ids, so a folder's name alone proves nothing. APTL has a manifest.json of its own.
export const isSession = (folder: string): boolean =>
  [FILES.events, FILES.timing, FILES.audit].some((file) => isFile(join(folder, file)));
export const holdsSession = (folder: string): boolean =>
  isSession(folder) || subfolders(folder).some((sub) => ATTEMPT_FOLDER.test(basename(sub)) && isSession(sub));
const hasSubfolder = (folder: string, names: string[]): boolean =>
  names.some(
    (name) =>
      lstatSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory() &&
      spelling(join(folder, name)) === name &&
      !isSession(join(folder, name)),
  );
export const isHarvestedRun = (folder: string): boolean =>
  hasSubfolder(folder, [STATE.sessions, STATE.labs, STATE.mcp]);
export const isVolume = (folder: string): boolean =>
  [JOURNAL_FILE, PUBLIC_KEY_FILE].some((file) => isFile(join(folder, file))) ||
  hasSubfolder(folder, [LAB_FOLDERS.audit, LAB_FOLDERS.journal]);

export function runAt(folder: string, harvested: boolean): Run {
  const mcpSide = harvested && hasSubfolder(folder, [STATE.mcp]) ? join(folder, STATE.mcp) : undefined;
  const run = { run: idOf(basename(folder)), folder, harvested, mcpSide };
  if (!isTwinName(basename(folder)) || twinName(run.run) === basename(folder)) return run;
  // The folder's name has only the start of a long id.
  const signed = sessionFoldersOf(run)
    .flatMap((sub) => attemptsIn(sub, run))
    .find(({ run }) => twinName(run) === basename(folder));
  return { ...run, run: signed?.run ?? run.run };
}

/** The run whose session folders `folder` holds. */
export function runAround(folder: string): Run | undefined {
  if (isVolume(dirname(folder))) return runAt(folder, false);
  return basename(folder) === STATE.sessions ? runAt(dirname(folder), true) : undefined;
}

/** The id that a folder stands for, given the id that a recording in it was signed with. */
function idAt(folder: string, signed: string | undefined, { harvested }: Run): string {
  const name = basename(folder);
  if (signed === undefined || signed === name) return idOf(name);
  // On a disk that ignores case, MCP-red copies an id into its twin's folder. Both folders are there after a swap.
  const isShared =
    harvested && fold(signed) === fold(name) && !listFolder(dirname(folder)).some((entry) => entry.name === signed);
  return isShared || name === twinName(signed) ? signed : idOf(name);
}

/** A session's first attempt, unless it was pruned, and the later ones inside it. */
export function attemptsIn(folder: string, run?: Run): Session[] {
  const placeOf = (attempt: number) =>
    run &&
    ((opening?: Outline): SessionName => ({
      run: opening?.run === run.run || !opening ? run.run : idAt(run.folder, opening.run, run),
      session: idAt(folder, opening?.session, run),
      attempt,
    }));
  const read = (path: string, attempt: number): Session => readSession(path, placeOf(attempt), run?.mcpSide);
  const entries = listFolder(folder);
  const later = entries.flatMap((entry) => {
    const number = entry.isDirectory() && ATTEMPT_FOLDER.exec(entry.name)?.[1];
    return number ? read(join(folder, entry.name), Number(number)) : [];
  });
  return entries.some(isOwnEntry) ? [read(folder, 1), ...later] : later;
}

/** The attempts in those of a run's session folders that need not be read again. */
export type KnownSessions = ReadonlyMap<string, Session[]>;

const sessionFoldersOf = (run: Run): string[] =>
  subfolders(run.harvested ? join(run.folder, STATE.sessions) : run.folder);

/**
 * The other folder in which a harvest has put this same recording, so that MCP-red cannot copy its twin over it (see
 * twins.ts).
 */
export function keptApart({ opening, folder }: Session, run: Run): string | undefined {
  if (!run.harvested || !opening || !isId(opening.run) || !isId(opening.session)) return undefined;
  const own = isTwinName(basename(run.folder)) ? [] : [join(dirname(run.folder), twinName(opening.run))];
  const others = [
    ...own.flatMap((home) => [twinName(opening.session), opening.session].map((name) => [home, name] as const)),
    [run.folder, twinName(opening.session)] as const,
  ].map(([home, session]) => join(home, STATE.sessions, sessionFolder({ ...opening, run: '.', session })));
  return others.find((other) => other !== folder && isSession(other) && readSession(other).opening?.id === opening.id);
}

/** MCP-red's copies of the recordings that are kept apart. They may be mixed with a twin's files, so nothing reads them. */
export function repeatedIn(run: Run, read: Session[]): Session[] {
  const known = new Set(read.map(({ folder }) => folder));
  const others = subfolders(join(run.folder, STATE.sessions)).filter((folder) => !known.has(folder));
  return others.flatMap((folder) => attemptsIn(folder, run)).filter((session) => keptApart(session, run));
}

export function sessionsOf(run: Run & { known?: KnownSessions }): Session[] {
  const folders = sessionFoldersOf(run);
  const sessions = folders.flatMap((folder) => {
    const attempts = run.known?.get(folder);
    // MCP-red may have begun its folder since they were read.
    for (const each of attempts ?? []) each.mcpSide = run.mcpSide;
    return attempts ?? attemptsIn(folder, run);
  });
  const runIds = [...new Set(sessions.flatMap(({ opening }) => opening?.run ?? []))];
  const hasTwins = folders.some(isTwinName) || runIds.some((id) => existsSync(join(dirname(run.folder), twinName(id))));
  return hasTwins ? sessions.filter((session) => !keptApart(session, run)) : sessions;
}
