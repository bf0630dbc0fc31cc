import type { Dirent } from 'node:fs';
import { basename, join } from 'node:path';
import { readAccount, sealedBytes, type Account } from './account.js';
import { isFileManagerEntry, listFolder, sizeOf } from './files.js';
import { ATTEMPT_FOLDER, FILES, sessionFolder, type SessionName } from './layout.js';
import type { End, Opening } from './schema.js';

/** What MCP-red copies into each harvested session, and from where on the volume. */
export const GLOBAL_FOLDER = '_global';
export const GLOBAL_COPIES = { _audit: `${GLOBAL_FOLDER}/audit`, '_proc-acct': `${GLOBAL_FOLDER}/proc-acct` } as const;

/** A longer command is read again when it is needed. */
const MAX_KEPT_COMMAND = 256;

/** The fields of an opening whose size the agent cannot choose. */
export type Outline = Pick<
  Opening,
  keyof SessionName | 'id' | 'channel' | 'kind' | 'openedAt' | 'bootId' | 'cols' | 'format'
> &
  Partial<Pick<Opening, 'command'>>;

/** A small index entry, since one is held for every session. `readAccount` gives the rest. */
export interface Session extends SessionName, Pick<Account, 'end' | 'lastAt' | 'auditSession' | 'unreadable'> {
  label: string;
  folder: string;
  /** The name that the folder's position implies. A folder that was copied out alone has none. */
  place?: SessionName;
  mcpSide?: string;
  opening?: Outline;
  /** From the manifest, if it has one. */
  seal?: { bytes: number; overlapsOtherRuns: boolean };
  gapCount: number;
  /** Until it is sealed. */
  gaps?: Account['gaps'];
  clockStepped: boolean;
}

function outline({
  run,
  session,
  attempt,
  id,
  channel,
  kind,
  openedAt,
  bootId,
  cols,
  format,
  command,
}: Opening): Outline {
  const kept = command && command.length > MAX_KEPT_COMMAND ? undefined : command;
  return { run, session, attempt, id, channel, kind, openedAt, bootId, cols, format, command: kept };
}

/**
 * A folder's name may be only the start of an id, and the opening is then needed to tell which session it stands for.
 */
type Place = SessionName | ((opening?: Outline) => SessionName);

export function readSession(folder: string, at?: Place, mcpSide?: string): Session {
  const { opening, manifest, end, lastAt, auditSession, unreadable, gaps, clockSteps } = readAccount(folder);
  const place = typeof at === 'function' ? at(opening) : at;
  const { run, session, attempt } = opening ?? place ?? { run: '?', session: basename(folder), attempt: 1 };
  return {
    run,
    session,
    attempt,
    label: sessionFolder(place ?? { run, session, attempt }),
    folder,
    place,
    mcpSide,
    opening: opening && outline(opening),
    seal: manifest && {
      bytes: sealedBytes(manifest),
      overlapsOtherRuns: manifest.overlaps.runs.some((other) => other !== run),
    },
    end,
    lastAt,
    auditSession,
    unreadable,
    gapCount: gaps.length,
    gaps: manifest ? undefined : gaps,
    clockStepped: clockSteps.length > 0,
  };
}

/** What SSH asked for, not redacted. Null for an interactive shell, or when the session does not say. */
export const readCommand = ({ opening, folder }: Session): string | null =>
  (opening && opening.command === undefined ? readAccount(folder).opening : opening)?.command ?? null;

/** The same for each attempt of one SSH channel. */
export const channelKeyOf = ({ run, opening, folder }: Session): string => `${run} ${opening?.channel ?? folder}`;

export const startOf = ({ opening }: Session): number => (opening ? Date.parse(opening.openedAt) : 0);
export const lastOf = (session: Session): number => (session.lastAt ? Date.parse(session.lastAt) : startOf(session));
export const endOf = (session: Session): number => (session.end ? lastOf(session) : Infinity);

/** Endings after which nothing more passed through the channel. */
export const CLEAN_ENDS: readonly End['reason'][] = ['exit', 'disconnect', 'policy'];

export const endedCleanly = ({ seal, end }: Session): boolean => seal !== undefined && CLEAN_ENDS.includes(end!.reason);

/** Whether an entry of a session's folder is the session's, and not a later attempt or another program's addition. */
export const isOwnEntry = (entry: Dirent): boolean =>
  !isFileManagerEntry(entry) &&
  (!entry.isDirectory() || (entry.name !== GLOBAL_FOLDER && !ATTEMPT_FOLDER.test(entry.name)));

export interface SessionListing {
  /** Everything of the session's own but folders, by relative path. */
  entries: [path: string, entry: Dirent][];
  /** What file managers have left in it. */
  strays: string[];
  /** The folders of later attempts, which are not listed. */
  attempts: string[];
}

export function listSession(folder: string): SessionListing {
  const listing: SessionListing = { entries: [], strays: [], attempts: [] };
  const visit = (prefix: string, isOwn: boolean): void => {
    for (const entry of listFolder(`${folder}/${prefix}`)) {
      const path = prefix + entry.name;
      if (isFileManagerEntry(entry)) listing.strays.push(path);
      else if (entry.isDirectory() && ATTEMPT_FOLDER.test(path)) listing.attempts.push(path);
      else if (entry.isDirectory()) visit(`${path}/`, isOwn && path !== GLOBAL_FOLDER);
      else if (isOwn) listing.entries.push([path, entry]);
    }
  };
  visit('', true);
  return listing;
}

export const sessionEntries = (folder: string): SessionListing['entries'] => listSession(folder).entries;

/** The size of each of a session's own files. */
export function sessionFiles(folder: string): Map<string, number> {
  return new Map(
    sessionEntries(folder).flatMap(([path, entry]) => (entry.isFile() ? [[path, sizeOf(join(folder, path))]] : [])),
  );
}

export const sessionBytes = (folder: string): number =>
  [...sessionFiles(folder).values()].reduce((sum, size) => sum + size, 0);

/** A session's pcap segments, in order. */
export function pcapFiles(folder: string): string[] {
  const first = join(folder, FILES.pcap);
  const indexOf = (path: string): number => Number(path.slice(first.length));
  return listFolder(join(first, '..'))
    .filter((entry) => entry.isFile())
    .map((entry) => join(first, '..', entry.name))
    .filter((path) => path.startsWith(first) && /^\d*$/.test(path.slice(first.length)))
    .sort((a, b) => indexOf(a) - indexOf(b));
}
