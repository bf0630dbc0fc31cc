import { lstatSync, readdirSync, readFileSync, type Dirent } from 'node:fs';
import { codeOf, unlessMissing } from '../base/errors.js';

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

const LITTER_FILE =
  /^(\.DS_Store|\._.*|\.localized|Icon\r|(eh)?Thumbs\.db|desktop\.ini|\.directory|.*[:\uf03a](Zone\.Identifier|encryptable))$/is;
/** None of these is an id, so none can be a run or a session. */
const LITTER_FOLDER =
  /^(\.(AppleDouble|Spotlight-V100|Trashes|Trash-\d+|fseventsd|TemporaryItems)|@eaDir|\$RECYCLE\.BIN)$/i;

/** What file managers and indexers leave in the folders that they visit. Nothing reads it. */
export const isFileManagerEntry = (entry: Dirent): boolean =>
  entry.isFile() ? LITTER_FILE.test(entry.name) : entry.isDirectory() && LITTER_FOLDER.test(entry.name);
