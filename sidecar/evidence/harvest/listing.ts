// What a volume holds, and a stamp by which a later harvest can tell that it has not changed.
import { isRunId } from '../layout.js';
import { sha256 } from '../signature.js';

/**
 * By path, for the volume's top two levels: runs and their sessions, and the lab's own folders and their segments. A
 * stamp of the second level covers all that is below it.
 */
export type Listing = Map<string, { isFolder: boolean; stamp: string }>;

/**
 * Lists those of its arguments that are folders. Writing, replacing, adding or removing a file changes its own or its
 * folder's ctime, which no program can set. It takes GNU find, as every release of the sidecar's image has.
 */
export const LIST_SCRIPT =
  'for each; do shift; [ -d "$each" ] && set -- "$@" "$each"; done; ' +
  'LC_ALL=C exec find "$@" -ignore_readdir_race ' +
  String.raw`-path './*/*/*' -printf ' %s:%C@' -o -printf '\0%y%p\0%s:%C@'`;

export function parseListing(output: string): Listing {
  const [listing, fields]: [Listing, string[]] = [new Map(), output.split('\0')];
  for (let at = 1; at + 1 < fields.length; at += 2) {
    const [type, path] = [fields[at]![0], fields[at]!.slice('d./'.length)];
    if (path) listing.set(path, { isFolder: type === 'd', stamp: sha256(fields[at + 1]!).slice(0, 32) });
  }
  return listing;
}

/** The entry of a listing that covers a path. */
export const entryOf = (path: string): string => path.split('/', 2).join('/');

/** The second-level entries in these folders. */
export const entriesIn = (listing: Listing, isWanted: (folder: string) => boolean): string[] =>
  [...listing.keys()].filter((path) => path.includes('/') && isWanted(path.slice(0, path.indexOf('/'))));

export const runsIn = (listing: Listing): string[] =>
  [...listing].flatMap(([path, { isFolder }]) => (isFolder && isRunId(path) ? path : [])).sort();
