// What a harvest was asked for, and which of the volume's paths that comes to.
import { basename } from 'node:path';
import { CaptureError } from '../../base/errors.js';
import { indexFile } from '../journal-files.js';
import { isId, LAB_FOLDERS, OLDER_JOURNAL } from '../layout.js';
import type { History } from '../verify/history.js';
import type { Kept } from './held.js';
import { entriesIn, runsIn, type Listing } from './listing.js';

const MAX_LISTED = 10;
const { journal, audit, pacct, packets, archive, unrecorded } = LAB_FOLDERS;

/** With no run, every run. */
export interface Selection {
  run?: string;
  session?: string;
  /** Of the run's sessions only these, but with all that no session owns. */
  sessions?: string[];
}

/** At the top of a volume: not the journal, which has been copied, nor the sidecar's hidden working files. */
export const isEvidence = (name: string): boolean => isId(name) && name !== journal;

export const foldersToList = (run: string | undefined): string[] =>
  run === undefined ? ['.'] : [run, unrecorded, packets, archive, OLDER_JOURNAL];

/** The sessions that are not kept, and what is small and changes all the time. */
export function changedIn(listing: Listing, kept: Kept): string[] {
  const runs = new Set([...runsIn(listing), unrecorded]);
  const sessions = entriesIn(listing, (folder) => runs.has(folder)).filter((path) => !kept.sessions.has(path));
  const indexes = entriesIn(listing, (folder) => folder === OLDER_JOURNAL).map((path) => indexFile(basename(path)));
  const unexpected = [...listing].flatMap(([path, { isFolder }]) => (!isFolder && isEvidence(path) ? path : []));
  return [...sessions, ...unexpected, audit, pacct, ...indexes];
}

export function notFound(origin: string, { run, session }: Selection, history: History): CaptureError {
  const there = [...history.sessions.values()].filter((each) => !each.pruned && each.run !== unrecorded);
  const names = [...new Set(there.flatMap((each) => (!session ? each.run : each.run === run ? each.session : [])))];
  const subject = session ? `session ${run}/${session}` : run ? `run ${run}` : 'evidence volume';
  const known = names.length > 0 ? `; its newest are ${names.slice(-MAX_LISTED).join(', ')}` : '';
  return new CaptureError('NOT_IN_SOURCE', `${origin} has no ${subject}${known}`);
}
