import { plural } from '../../../base/amounts.js';
import type { Evidence } from '../../../evidence/locate.js';
import { REACH, type Row } from '../../analysis/row.js';

/** Format 1 holds changes under these alone. */
const FORMAT_1_FOLDERS = ['/home/kali', '/tmp', '/root', '/etc'];
const MAX_IDS = 100_000;

const isUnder = (path: string, top: string): boolean => `${path}/`.startsWith(top === '/' ? top : `${top}/`);

function matches(path: string, top: string): boolean {
  // A name that the kernel did not log may be any in its folder.
  if (path === '?/?' || (path.endsWith('/?') && top.startsWith(path.slice(0, -1)))) return true;
  return path.startsWith('?/') ? top.endsWith(path.slice(1)) : isUnder(path, top);
}

/** Counts rows by a file's device and inode. What does not fit is counted as if it were any file. */
class Tally {
  private readonly counts = new Map<string, number>();
  private overflow = 0;

  add(id: string | undefined): void {
    if (id === undefined) return;
    if (this.counts.size < MAX_IDS || this.counts.has(id)) this.counts.set(id, (this.counts.get(id) ?? 0) + 1);
    else this.overflow++;
  }

  /** Of all, or of those that `other` has too. */
  total(other?: Tally): number {
    let sum = this.overflow;
    for (const [id, count] of this.counts) if (!other || other.overflow > 0 || other.counts.has(id)) sum += count;
    return sum;
  }
}

/** Finds the rows of some paths, and keeps count of the others that may have been theirs. */
export class PathSearch {
  private readonly found = { rows: 0, files: new Tally(), folders: new Tally() };
  private readonly passed = { rows: 0, untold: 0, files: new Tally(), folders: new Tally() };
  private readonly detours = new Set<string>();
  /** The wanted paths that were seen to be files, so that their inodes are known. */
  private readonly plain = new Set<string>();

  constructor(
    private readonly wanted: string[],
    private readonly evidence: Evidence,
  ) {}

  accepts(row: Row): boolean {
    const { paths = [], aliases = [], [REACH]: { detour, older, folder, movesContents } = {} } = row;
    const hit = [...paths, ...aliases].some((path) =>
      this.wanted.some((top) => matches(path, top) || (movesContents && isUnder(top, path))),
    );
    if (hit) this.found.rows++;
    if (row.kind !== 'file' || row.error) return hit;
    if (detour) this.detours.add(detour);
    else if (hit) {
      this.found.files.add(older);
      if (paths.every((path) => this.wanted.some((top) => path !== top && isUnder(path, top))))
        this.found.folders.add(folder);
      if (older && /^(?:write|truncate) /.test(row.text))
        for (const path of [...paths, ...aliases]) if (this.wanted.includes(path)) this.plain.add(path);
    } else if (paths.some((path) => path[0] === '?') || (paths.length === 0 && !row.inferred)) this.passed.untold++;
    else {
      this.passed.rows++;
      this.passed.files.add(older);
      this.passed.folders.add(folder);
    }
    return hit;
  }

  /** Why the rows that were found may not be all. */
  doubts(): string[] {
    const { found, passed, wanted } = this;
    const linked =
      found.rows === 0
        ? passed.rows
        : passed.files.total(wanted.every((top) => this.plain.has(top)) ? found.files : undefined) +
          passed.folders.total(found.folders);
    const unwatched =
      this.evidence.sessions.some(({ opening }) => opening?.format === 1) &&
      !wanted.every((top) => FORMAT_1_FOLDERS.some((folder) => isUnder(top, folder)));
    return [
      passed.untold > 0 && `the path of ${plural(passed.untold, 'change')} cannot be told`,
      linked > 0 && `${plural(linked, 'change')} under other names may have reached it through a link`,
      this.detours.size > 0 && `${[...this.detours].sort().join(' and ')} can hide where a change went`,
      unwatched && `format 1 has changes only under ${FORMAT_1_FOLDERS.join(', ')}`,
    ].filter((doubt) => doubt !== false);
  }
}
