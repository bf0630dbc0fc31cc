import { constants, lstatSync, openSync, readdirSync, readFileSync, type Dirent, type Stats } from 'node:fs';
import { CaptureError, codeOf, unlessMissing } from '../base/errors.js';

export function listFolder(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
    throw error;
  }
}

export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** A link, pipe or device in a file's place is never opened: evidence may come from someone else. */
export const isFile = (path: string): boolean => statOf(path)?.isFile() ?? false;

/** 0 for what is no file. */
export function sizeOf(path: string): number {
  const stats = statOf(path);
  return stats?.isFile() ? stats.size : 0;
}

export function readIfFile(path: string): Buffer | undefined {
  try {
    return isFile(path) ? unlessMissing(() => readFileSync(path)) : undefined;
  } catch (cause) {
    if (codeOf(cause) !== 'ERR_FS_FILE_TOO_LARGE') throw cause;
    const remedy = 'move it away and harvest again';
    throw new CaptureError('FILE_TOO_LARGE', `${path} is over 2 GiB, and cannot be read: ${remedy}`, { cause });
  }
}

/** Opens a file that was listed, unless it has gone. It follows no link, and waits for no pipe, that has taken its place. */
export const openListed = (path: string): number | undefined =>
  unlessMissing(() => openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));

const LITTER_FILE =
  /^(\.DS_Store|\._.*|\.localized|Icon\r|(eh)?Thumbs\.db|desktop\.ini|\.directory|.*[:\uf03a](Zone\.Identifier|encryptable))$/is;
/** None of these is an id, so none can be a run or a session. */
const LITTER_FOLDER =
  /^(\.(AppleDouble|Spotlight-V100|Trashes|Trash-\d+|fseventsd|TemporaryItems)|@eaDir|\$RECYCLE\.BIN)$/i;

/** What file managers and indexers leave in the folders that they visit. Nothing reads it. */
export const isFileManagerEntry = (entry: Dirent): boolean =>
  entry.isFile() ? LITTER_FILE.test(entry.name) : entry.isDirectory() && LITTER_FOLDER.test(entry.name);
