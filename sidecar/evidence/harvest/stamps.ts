// Tells whether harvested files have changed, without reading them.
import { hash } from 'node:crypto';
import { listFolder, statOf } from '../files.js';
import { GLOBAL_FOLDER } from '../session.js';

/** The paths that make up a file or a session's folder. Each is what follows its own path, so the first is empty. */
export interface Shape {
  own: string[];
  /** The files in `_global/`. Each new session links to them, which changes their ctime. */
  linked: string[];
}

export const FILE_SHAPE: Shape = { own: [''], linked: [] };

export type Stamp = [own: string, linked: string];

export function shapeOf(folder: string): Shape {
  const shape: Shape = { own: [''], linked: [] };
  const visit = (prefix: string): void => {
    for (const entry of listFolder(folder + prefix)) {
      const path = `${prefix}/${entry.name}`;
      (entry.isFile() && path.startsWith(`/${GLOBAL_FOLDER}/`) ? shape.linked : shape.own).push(path);
      if (entry.isDirectory()) visit(path);
    }
  };
  visit('');
  return shape;
}

/** A folder's ctime changes with its list of names, so no folder has to be listed again. */
function stampPaths(top: string, paths: string[], withCtime: boolean): string {
  const values = new Float64Array(4 * paths.length);
  for (const [index, path] of paths.entries()) {
    const stats = statOf(top + path);
    if (stats) values.set([stats.ino, stats.size, stats.mtimeMs, withCtime ? stats.ctimeMs : 1], 4 * index);
  }
  return hash('sha256', values, 'base64').slice(0, 22);
}

export const takeStamp = (top: string, { own, linked }: Shape): Stamp => [
  stampPaths(top, own, true),
  stampPaths(top, linked, false),
];

export class StampChecker {
  /** Sessions that have the same stamp for their linked files link to the same ones, which are looked at once. */
  readonly #unchangedLinks = new Set<string>();

  isUnchanged(top: string, { own, linked }: Shape, stamp: Stamp): boolean {
    if (stampPaths(top, own, true) !== stamp[0]) return false;
    if (!this.#unchangedLinks.has(stamp[1]) && stampPaths(top, linked, false) !== stamp[1]) return false;
    this.#unchangedLinks.add(stamp[1]);
    return true;
  }
}
