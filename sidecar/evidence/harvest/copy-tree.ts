import { chmodSync, constants, copyFileSync, mkdirSync, type Dirent, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { unlessMissing } from '../../base/errors.js';
import { listFolder, statOf } from '../files.js';
import { FILE_MODE, FOLDER_MODE } from '../layout.js';
import type { Target } from './unpack.js';

type CopyFile = (from: string, to: string) => void;

export function copyFile(from: string, to: string): void {
  copyFileSync(from, to, constants.COPYFILE_FICLONE);
  chmodSync(to, FILE_MODE);
}

function copyEntry(root: string, path: string, entry: Dirent | Stats, target: Target, copy: CopyFile): void {
  if (!target.wants(path)) return;
  if (entry.isDirectory()) copyTree(root, target, copy, path);
  else if (!entry.isFile()) target.refuse(path);
  // A live volume renames and removes files.
  else unlessMissing(() => copy(join(root, path), target.pathOf(path)));
}

export function copyTree(root: string, target: Target, copy: CopyFile, prefix = ''): void {
  mkdirSync(target.pathOf(prefix), { recursive: true, mode: FOLDER_MODE });
  for (const entry of listFolder(join(root, prefix))) copyEntry(root, join(prefix, entry.name), entry, target, copy);
}

/** No link is followed below `root`. */
export function isFolderIn(root: string, subfolder: string): boolean {
  let folder = `${root}/.`;
  return subfolder.split('/').every((name) => statOf((folder += `/${name}`))?.isDirectory());
}

/** Copies those of the paths that are there, and are not reached through a link. */
export function copyPaths(root: string, paths: string[], target: Target): void {
  for (const path of paths) {
    const stats = isFolderIn(root, dirname(path)) && statOf(join(root, path));
    if (!stats) continue;
    mkdirSync(dirname(target.pathOf(path)), { recursive: true, mode: FOLDER_MODE });
    copyEntry(root, path, stats, target, copyFile);
  }
}
