import type { Action } from '../../../formats/audit/file-call.js';
import { errorOf, type Call } from '../../model/call.js';
import type { CallEvent } from '../../model/event.js';

/** A path is absolute, or `?/NAME` where the folder is unknown. */
export type ChangedFile = { path: string } | { unnamed: 'in-memory' | 'open-already' | 'unknown' };

/** A change to the file system. */
export interface FileEvent extends CallEvent<'file'> {
  /** `other` is a call of format 1 that no rule of today's selects. */
  action: Action | 'other';
  /** The source comes before the destination. */
  files: ChangedFile[];
  /** Other paths that the evidence shows to lead to the same files. */
  aliases?: string[];
  /** The kernel did not give the whole path: it is that of the open which the descriptor appears to come from. */
  inferred?: true;
  /** What a symbolic link points to. */
  target?: string;
  /** The mode of a chmod, or the owner of a chown. */
  value?: string;
  /** The size of the ring that io_uring was asked for. */
  entries?: number;
  /** It made a file with O_TMPFILE. */
  hasNoNameYet?: true;
  /** The mode of a file that was made setuid or setgid. */
  setIdMode?: number;
  /** The device and inode of a file that is older than the evidence, and to which unknown links may lead. */
  olderId?: string;
  /** The same of the folder in which it made or removed a name. */
  folderId?: string;
}

export function pathsOf({ files }: FileEvent): string[] {
  const paths = [];
  for (const file of files) if ('path' in file) paths.push(file.path);
  return paths;
}

/** It failed only because a file did not exist, or existed already. */
export function changedNothing(call: Call): boolean {
  const error = errorOf(call);
  return error === 'ENOENT' || error === 'EEXIST';
}
