import { lstatSync, readdirSync, readFileSync, type Dirent } from 'node:fs';
import { basename, join } from 'node:path';
import { codeOf, messageOf, unlessMissing } from '../errors.js';
import { readChain } from './chain.js';
import { ATTEMPT_FOLDER, FILES, sessionFolder, type SessionName } from './layout.js';
import { End, Gap, Manifest, Opening, SessionEvent, type Denial, type Link } from './schema.js';

/** What MCP-red copies into each harvested session, and from where on the volume. */
export const GLOBAL_FOLDER = '_global';
export const GLOBAL_COPIES = { _audit: `${GLOBAL_FOLDER}/audit`, '_proc-acct': `${GLOBAL_FOLDER}/proc-acct` } as const;

/** What a session says of itself, in its manifest or else in its events. Nothing here has been verified. */
interface Account {
  opening?: Opening;
  manifest?: Manifest;
  end?: End;
  /** When it closed, or else the time of its newest event. */
  lastAt?: string;
  gaps: Gap[];
  denials: Denial[];
  clockSteps: Manifest['clockSteps'];
  auditSession: number | null;
  /** Why the account is missing or partial. */
  problem?: string;
}

export interface Session extends SessionName, Account {
  label: string;
  folder: string;
  /** The name that the folder's position implies. A folder that was copied out alone has none. */
  place?: SessionName;
  mcpSide?: string;
}

export function listFolder(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
    throw error;
  }
}

/** A link, pipe or device in a file's place is never opened: evidence may come from someone else. */
export function isFile(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return false;
    throw error;
  }
}

export const readIfFile = (path: string): Buffer | undefined =>
  isFile(path) ? unlessMissing(() => readFileSync(path)) : undefined;

export function parseManifest(bytes: Buffer): Manifest | undefined {
  try {
    return Manifest.parse(JSON.parse(bytes.toString()));
  } catch {
    return undefined;
  }
}

export function accountFromEvents(events: (SessionEvent & Link)[]): Account {
  const account: Account = { gaps: [], denials: [], clockSteps: [], auditSession: null, lastAt: events.at(-1)?.at };
  for (const event of events) {
    if (event.type === 'open') account.opening = Opening.parse(event);
    else if (event.type === 'close') account.end = End.parse(event);
    else if (event.type === 'gap') account.gaps.push(Gap.parse(event));
    else if (event.type === 'denial') account.denials.push({ missing: event.missing, mode: event.mode });
    else if (event.type === 'clock-step') account.clockSteps.push({ at: event.at, stepMs: event.stepMs });
    else if (event.type === 'audit-session') account.auditSession = event.ses;
  }
  return account;
}

function readAccount(folder: string): Account {
  try {
    const bytes = readIfFile(join(folder, FILES.manifest));
    const manifest = bytes && parseManifest(bytes);
    if (manifest) {
      const { end, closedAt: lastAt, gaps, denials, clockSteps, auditSession } = manifest;
      return { opening: manifest, manifest, end, lastAt, gaps, denials, clockSteps, auditSession };
    }
    const chain = readChain(readIfFile(join(folder, FILES.events)) ?? Buffer.alloc(0), SessionEvent);
    const account = accountFromEvents(chain.entries);
    if (bytes) account.problem = `${FILES.manifest} is not a valid manifest`;
    else if (chain.damage) account.problem = `${FILES.events} ${chain.damage}`;
    else if (!account.opening) account.problem = `${FILES.events} is missing or empty`;
    return account;
  } catch (error) {
    return { ...accountFromEvents([]), problem: messageOf(error) };
  }
}

export function readSession(folder: string, place?: SessionName, mcpSide?: string): Session {
  const account = readAccount(folder);
  const { run, session, attempt } = account.opening ?? place ?? { run: '?', session: basename(folder), attempt: 1 };
  const name = { run, session, attempt };
  return { ...name, ...account, label: sessionFolder(place ?? name), folder, place, mcpSide };
}

/** Endings after which nothing more passed through the channel. */
export const CLEAN_ENDS: readonly End['reason'][] = ['exit', 'disconnect', 'policy'];

export const isComplete = ({ manifest }: Session): boolean =>
  manifest !== undefined && manifest.gaps.length === 0 && CLEAN_ENDS.includes(manifest.end.reason);

/** Whether an entry of a session's folder is the session's, and not a later attempt or MCP-red's addition. */
export const isOwnEntry = (entry: Dirent): boolean =>
  !entry.isDirectory() || (entry.name !== GLOBAL_FOLDER && !ATTEMPT_FOLDER.test(entry.name));

/** Everything of a session's own but folders, by relative path. */
export function sessionEntries(folder: string, prefix = ''): [path: string, entry: Dirent][] {
  return listFolder(join(folder, prefix)).flatMap((entry): [string, Dirent][] => {
    if (prefix === '' && !isOwnEntry(entry)) return [];
    return entry.isDirectory() ? sessionEntries(folder, `${prefix}${entry.name}/`) : [[prefix + entry.name, entry]];
  });
}

/** The size of each of a session's own files. */
export function sessionFiles(folder: string): Map<string, number> {
  const sizeOf = (path: string): number => lstatSync(join(folder, path), { throwIfNoEntry: false })?.size ?? 0;
  return new Map(sessionEntries(folder).flatMap(([path, entry]) => (entry.isFile() ? [[path, sizeOf(path)]] : [])));
}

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
