import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { Parser, type ReadEntry } from 'tar';
import { FILE_MODE, FOLDER_MODE } from '../layout.js';

/** Where a copy goes. Paths are relative to the folder that is copied. */
export interface Target {
  folder: string;
  /** Where a file or folder goes, at or below `folder`. */
  pathOf(path: string): string;
  wants(path: string): boolean;
  /** Told of a link or a device, which is never copied. */
  refuse(path: string): void;
}

/**
 * Writes out the files and folders below an archive's one top folder. It makes nothing else, so no path can lead out
 * through a link. Resolves to what was wrong with the archive, if anything; a failure to write rejects.
 */
export async function unpack(archive: Readable, target: Target): Promise<Error | undefined> {
  let damage: Error | undefined;
  const onReadEntry = (entry: ReadEntry): void => {
    const names = entry.path.split('/').slice(1);
    const path = join(...names, '.');
    const isSafe = !names.includes('..') && (entry.type === 'File' || entry.type === 'Directory');
    if (!target.wants(path)) entry.resume();
    else if (!isSafe) {
      target.refuse(names.join('/'));
      entry.resume();
    } else if (entry.type === 'Directory') {
      mkdirSync(target.pathOf(path), { recursive: true, mode: FOLDER_MODE });
      entry.resume();
    } else {
      mkdirSync(dirname(target.pathOf(path)), { recursive: true, mode: FOLDER_MODE });
      const fd = openSync(target.pathOf(path), 'w', FILE_MODE);
      entry.on('end', () => closeSync(fd)).on('data', (bytes) => writeFileSync(fd, bytes));
    }
  };
  const parser = new Parser({ strict: true, onReadEntry }).on('error', (error: Error) => (damage ??= error));
  // Every entry is consumed as it is parsed, so the parser holds nothing back.
  for await (const bytes of archive) parser.write(bytes as Buffer);
  parser.end();
  return damage;
}
