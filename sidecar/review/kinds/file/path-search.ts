import { pathsOf, type FileEvent } from './event.js';

/** Format 1 holds changes under these alone. */
export const FORMAT_1_FOLDERS = ['/home/kali', '/tmp', '/root', '/etc'] as const;
/** After these, files can change under other names or with no record. */
const DETOURS = ['chroot', 'io_uring', 'mount'] as const;
const MAX_IDS = 100_000;

const isUnder = (path: string, top: string): boolean => `${path}/`.startsWith(top === '/' ? top : `${top}/`);

function matches(path: string, top: string): boolean {
  // A name that the kernel did not log may be any in its folder.
  if (path === '?/?' || (path.endsWith('/?') && top.startsWith(path.slice(0, -1)))) return true;
  return path.startsWith('?/') ? top.endsWith(path.slice(1)) : isUnder(path, top);
}

/** Counts changes by a file's device and inode. What does not fit is counted as if it were any file. */
class IdCounts {
  private readonly counts = new Map<string, number>();
  private overflow = 0;

  add(id: string | undefined): void {
    if (id === undefined) return;
    if (this.counts.size < MAX_IDS || this.counts.has(id)) this.counts.set(id, (this.counts.get(id) ?? 0) + 1);
    else this.overflow++;
  }

  /** Of all, or of those that `other` has too. */
  total(other?: IdCounts): number {
    let sum = this.overflow;
    for (const [id, count] of this.counts) if (!other || other.overflow > 0 || other.counts.has(id)) sum += count;
    return sum;
  }
}

/** Why the changes that were found may not be all. */
export interface Doubts {
  /** Changes whose paths cannot be told. */
  untold: number;
  /** Changes under other names, which may have gone through a link. */
  linked: number;
  detours: (typeof DETOURS)[number][];
  /** Format 1 did not record changes there. */
  isUnwatched: boolean;
}

/** Finds the changes to some paths, and keeps count of the others that may have been theirs. */
export class PathSearch {
  private readonly found = { events: 0, files: new IdCounts(), folders: new IdCounts() };
  private readonly passed = { events: 0, untold: 0, files: new IdCounts(), folders: new IdCounts() };
  private readonly actions = new Set<string>();
  /** The wanted paths that were seen to be files, so that their inodes are known. */
  private readonly plain = new Set<string>();

  /** `spell` gives a path as the wanted ones are spelled. */
  constructor(
    private readonly wanted: string[],
    private readonly spell: (path: string) => string[] = (path) => [path],
  ) {}

  /** For a path that is no change, such as a socket's. */
  has(path: string): boolean {
    return this.isWanted([path], false);
  }

  accepts(event: FileEvent): boolean {
    const { action, aliases = [], olderId, folderId } = event;
    const paths = pathsOf(event);
    const isHit = this.isWanted([...paths, ...aliases], action === 'rename');
    if (event.error) return isHit;
    if (DETOURS.some((detour) => detour === action)) this.actions.add(action);
    else if (isHit) {
      this.found.files.add(olderId);
      if (paths.every((path) => this.wanted.some((top) => path !== top && isUnder(path, top))))
        this.found.folders.add(folderId);
      if (olderId && (action === 'write' || action === 'truncate'))
        for (const path of [...paths, ...aliases]) if (this.wanted.includes(path)) this.plain.add(path);
    } else if (paths.some((path) => path[0] === '?') || (paths.length === 0 && !event.inferred)) this.passed.untold++;
    else {
      this.passed.events++;
      this.passed.files.add(olderId);
      this.passed.folders.add(folderId);
    }
    return isHit;
  }

  doubts(hasFormat1: boolean): Doubts {
    const { found, passed, wanted } = this;
    const linked =
      found.events === 0
        ? passed.events
        : passed.files.total(wanted.every((top) => this.plain.has(top)) ? found.files : undefined) +
          passed.folders.total(found.folders);
    return {
      untold: passed.untold,
      linked,
      detours: DETOURS.filter((detour) => this.actions.has(detour)),
      isUnwatched: hasFormat1 && !wanted.every((top) => FORMAT_1_FOLDERS.some((folder) => isUnder(top, folder))),
    };
  }

  /** A rename changes every path below its own. */
  private isWanted(paths: string[], isRename: boolean): boolean {
    const isHit = paths
      .flatMap(this.spell)
      .some((path) => this.wanted.some((top) => matches(path, top) || (isRename && isUnder(top, path))));
    if (isHit) this.found.events++;
    return isHit;
  }
}
