import { appendFileSync, renameSync, statSync, watch } from 'node:fs';
import { dirname } from 'node:path';
import { unlessMissing } from '../errors.js';
import { FILE_MODE } from '../evidence/layout.js';
import { endOf, Follower } from '../sources/spool/follower.js';

export interface Bound {
  fileBytes: number;
  files: number;
}

export const BOUNDS = {
  audit: { fileBytes: 32 * 1024 * 1024, files: 8 },
  pacct: { fileBytes: 8 * 1024 * 1024, files: 4 },
} satisfies Record<string, Bound>;

export const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Moves `path` to `path.1`, and older files up by one. The oldest is overwritten. */
export function rotate(path: string, { files }: Bound): void {
  for (let index = files - 1; index > 0; index--) {
    unlessMissing(() => renameSync(index > 1 ? `${path}.${index - 1}` : path, `${path}.${index}`));
  }
}

export interface Mirror {
  copy(): void;
  stop(): void;
}

/** Copies what the host's own daemon appends to its log into the spool, in whole records. */
export function mirror(
  paths: { host: string; spool: string },
  bound: Bound,
  records: { size?: number; whole(bytes: Buffer): number },
  onLoss: () => void,
): Mirror {
  const follower = new Follower(paths.host, endOf(paths.host, records.size), onLoss);
  const append = (bytes: Buffer): number => {
    const length = records.whole(bytes);
    if (sizeOf(paths.spool) >= bound.fileBytes) rotate(paths.spool, bound);
    appendFileSync(paths.spool, bytes.subarray(0, length), { mode: FILE_MODE });
    return length;
  };
  const copy = (): void => {
    while (follower.pull(append));
  };
  const watcher = watch(dirname(paths.host), copy);
  return { copy, stop: () => watcher.close() };
}
