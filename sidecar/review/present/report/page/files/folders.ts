// Which paths are listed one by one, and which are folded into their folder.
import { groupBy } from '../../../../../base/groups.js';
import { printable } from '../../../../../base/printable.js';
import type { FileRow } from '../../data/files.js';

export type Path = { name: string; rows: FileRow[] };
/** `name` ends with a slash. */
export type Folder = { name: string; paths: Path[]; isPartial: boolean };

/** Folders are opened, the smallest first, while the list has no more rows than this. */
const ROOM = 40;
/** A step that touched no more paths than this did so on purpose, and a folder does not hide them. */
const FEW = 12;

/** In order of path and then of time. A slash sorts before any character of a name, so a folder's paths stay together. */
export function sortRows(rows: FileRow[]): FileRow[] {
  return [...groupBy(rows, ([path]) => path)]
    .map(([path, alike]) => ({ key: printable(path).replaceAll('/', '\0'), alike }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .flatMap(({ alike }) => alike.sort((a, b) => a[2] - b[2]));
}

/** The rows are sorted. */
export function pathsOf(rows: FileRow[]): Path[] {
  const paths: Path[] = [];
  for (const row of rows) {
    if (paths.at(-1)?.name === row[0]) paths.at(-1)!.rows.push(row);
    else paths.push({ name: row[0], rows: [row] });
  }
  return paths;
}

/** The deepest folder that holds all of them. They are sorted, so the first and the last tell. */
function commonFolder(paths: Path[]): string {
  const [first, last] = [paths[0]!.name, paths.at(-1)!.name];
  let length = 0;
  while (length < first.length && first[length] === last[length]) length++;
  return first.slice(0, first.slice(0, length).lastIndexOf('/') + 1);
}

/** One level down: a group for each name in their common folder. */
function split(paths: Path[]): Path[][] {
  const depth = commonFolder(paths).length;
  const groups: Path[][] = [];
  let folder = '';
  for (const path of paths) {
    if (folder !== '' && path.name.startsWith(folder)) groups.at(-1)!.push(path);
    else {
      folder = path.name.slice(0, path.name.indexOf('/', depth) + 1);
      if (folder.length <= depth) folder = '';
      groups.push([path]);
    }
  }
  return groups;
}

/** Those that are flagged, and those of steps that did little here, unless there are many such. */
function standingOut(paths: Path[]): Set<Path> {
  const sizes = new Map<number, number>();
  for (const { rows } of paths)
    for (const [index, row] of rows.entries())
      if (row[3] !== rows[index - 1]?.[3]) sizes.set(row[3], (sizes.get(row[3]) ?? 0) + 1);
  const flagged = paths.filter(({ rows }) => rows.some((row) => row[4]?.flag));
  const rare = paths.filter(({ rows }) => rows.some((row) => sizes.get(row[3])! <= FEW));
  return new Set([...flagged.slice(0, FEW), ...(rare.length <= FEW ? rare : [])]);
}

function groupsOf(paths: Path[]): Path[][] {
  const groups = split(paths);
  const closed = new Set<Path[]>();
  while (groups.length < ROOM) {
    const [next] = groups.filter((group) => group.length > 1 && !closed.has(group)).sort((a, b) => a.length - b.length);
    if (!next) break;
    const parts = split(next);
    if (parts.length === 1 || groups.length + parts.length > ROOM) closed.add(next);
    else groups.splice(groups.indexOf(next), 1, ...parts);
  }
  return groups;
}

/** Each folder has fewer paths than `paths`, unless they are the whole list. */
export function entriesOf(paths: Path[], isInFolder = false): (Path | Folder)[] {
  if (paths.length <= ROOM) return paths;
  let groups = groupsOf(paths);
  // A list that is one crowded folder is folded too, where that lets some paths stand out.
  if (!isInFolder && groups.length > ROOM && standingOut(paths).size > 0) groups = [paths];
  return groups.flatMap((group): (Path | Folder)[] => {
    if (group.length === 1) return group;
    const apart = standingOut(group);
    if (apart.size >= group.length - 1) return group;
    const folded = group.filter((path) => !apart.has(path));
    const folder = { name: commonFolder(group), paths: folded, isPartial: apart.size > 0 };
    return [folder, ...group.filter((path) => apart.has(path))];
  });
}
