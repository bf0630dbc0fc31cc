// When a session in the mirror has to be harvested again.
import { lstatSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { sha256 } from '../signature.js';
import { areSealed, listFiles, type Listed } from './folders.js';

/** An open session is copied whole, so a large one waits longer between copies. */
const OPEN_BYTES_PER_MS = 1000;
/** MCP-red copies a session just after it closes, and may put an older state over ours. */
const RECENT_MS = 60_000;

export interface Copied {
  at: number;
  isSealed: boolean;
  /** The state of its files in the mirror, and of those in `folder`. */
  ours: string;
  theirs?: string;
  folder?: string;
  /** When an entry was last added to its folder in the mirror. */
  entries?: number;
}

export const stateOf = (files: Map<string, Listed>): string => sha256(JSON.stringify([...files]));
export const filesIn = (folder: string): Map<string, Listed> => listFiles(dirname(folder), basename(folder));

/** Gives the session's present state if either side has changed. One that `isVisited` is looked at whatever its age. */
export function stateIfDue(session: string, known: Copied | undefined, isVisited: boolean): Copied | undefined {
  const at = performance.now();
  const age = at - (known?.at ?? -Infinity);
  // A later attempt is a new entry in the session's folder.
  const entries = lstatSync(session, { throwIfNoEntry: false })?.mtimeMs;
  if (known?.isSealed && age > RECENT_MS && !isVisited && known.entries === entries) return undefined;
  const files = filesIn(session);
  const [ours, isSealed] = [stateOf(files), areSealed(files)];
  if (known?.ours === ours && (!known.folder || known.theirs === stateOf(filesIn(known.folder)))) return undefined;
  const bytes = [...files.values()].reduce((sum, { size }) => sum + size, 0);
  return isSealed || age > bytes / OPEN_BYTES_PER_MS ? { at, isSealed, ours, entries } : undefined;
}
