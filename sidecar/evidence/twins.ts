// Twins are ids that differ only in case, such as `Scan` and `scan`. Many disks take them for one name.
import { lstatSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sha256 } from './signature.js';

/** The name as a disk that ignores case compares it. Windows' file systems also ignore dots at the end. */
export const fold = (name: string): string => name.toLowerCase().replace(/\.+$/, '');

/** A name for an id that no other id can have on any disk, within a name's 255 bytes. No id has a tilde. */
export const twinName = (id: string): string => `${id.slice(0, 232)}~${sha256(id).slice(0, 16)}`;

export const isTwinName = (name: string): boolean => /~[0-9a-f]{16}$/.test(name);

/** The id that a name stands for, as far as the name tells. */
export const idOf = (name: string): string => (isTwinName(name) ? name.slice(0, name.lastIndexOf('~')) : name);

function isThere(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** The name under which the disk keeps the entry that it finds at `path`. */
export function spelling(path: string): string {
  const [folder, name] = [dirname(path), basename(path)];
  const other = name === name.toLowerCase() ? name.toUpperCase() : name.toLowerCase();
  if (other === name || !isThere(path) || !isThere(join(folder, other))) return name;
  try {
    const names = readdirSync(folder);
    return names.includes(name) ? name : (names.find((each) => fold(each) === fold(name)) ?? name);
  } catch {
    // One may pass through a folder that one may not list.
    return name;
  }
}

/**
 * Resolves an absolute path as the user meant it: an id leads to its `twinName` folder if there is one, and each name
 * is spelt as on the disk.
 */
export function meantPath(path: string): string {
  if (dirname(path) === path) return path;
  const [folder, name] = [meantPath(dirname(path)), basename(path)];
  return join(folder, isThere(join(folder, twinName(name))) ? twinName(name) : spelling(join(folder, name)));
}

/** Chooses names in a tree that is written afresh, so that it is whole on any disk. The first twin keeps its name. */
export class TwinNames {
  readonly #first = new Map<string, string>();

  /** `path` is relative. */
  of(path: string): string {
    return path.split('/').reduce((folder, name) => {
      if (name === '' || name === '.') return folder;
      const key = join(folder, fold(name));
      if (!this.#first.has(key)) this.#first.set(key, name);
      return join(folder, this.#first.get(key) === name ? name : twinName(name));
    }, '.');
  }
}
