import { lstatSync, readdirSync, readFileSync, type Dirent } from 'node:fs';
import { codeOf, unlessMissing } from '../errors.js';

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
