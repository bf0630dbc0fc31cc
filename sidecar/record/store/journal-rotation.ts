// Ends a part of the journal, and begins the next.
import {
  closeSync,
  constants,
  copyFileSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { unlessUnsupported } from '../../base/replace-file.js';
import type { ChainHead } from '../../evidence/chain.js';
import { extendIndex, indexFile, partFile, placeOf } from '../../evidence/journal-files.js';
import { FILE_MODE, FOLDER_MODE, JOURNAL_FILE } from '../../evidence/layout.js';
import type { PartHeader } from '../../evidence/schema.js';
import { EvidenceFile, writeWhole } from './file.js';
import type { PartSummary } from './part-summary.js';

function syncNow(path: string, flags = constants.O_RDONLY, write?: (fd: number) => void): void {
  const fd = openSync(path, flags, FILE_MODE);
  try {
    write?.(fd);
    fsyncSync(fd);
  } catch (error) {
    unlessUnsupported(error);
  } finally {
    closeSync(fd);
  }
}

const { O_WRONLY, O_CREAT, O_TRUNC } = constants;

/**
 * Links the current part into the folder of older ones, and adds its line to the index. Readers ignore both until the
 * next part's header names them.
 */
export function keepPart(
  root: string,
  summary: PartSummary,
  end: ChainHead,
): Pick<PartHeader, 'chain' | 'number' | 'index'> {
  const current = join(root, JOURNAL_FILE);
  const { chain, number } = summary.header ?? placeOf(current)!;
  const { size, hash } = summary.header?.index ?? { size: 0, hash: '' };
  const [kept, index] = [join(root, partFile(chain, number)), join(root, indexFile(chain))];
  for (const file of [kept, index]) mkdirSync(dirname(file), { recursive: true, mode: FOLDER_MODE });
  rmSync(kept, { force: true });
  try {
    linkSync(current, kept);
  } catch {
    // Some file systems have no hard links.
    copyFileSync(current, kept);
  }
  const line = summary.indexLine(end);
  syncNow(index, O_WRONLY | O_CREAT, (fd) => writeWhole(fd, [Buffer.from(line)], size));
  const chainFolder = dirname(dirname(kept));
  for (const path of [kept, dirname(kept), dirname(index), chainFolder, dirname(chainFolder), root]) syncNow(path);
  return { chain, number: number + 1, index: { size: size + Buffer.byteLength(line), hash: extendIndex(hash, line) } };
}

/**
 * Replaces the journal's file with one that holds only `header`. After a power cut, it is the old part or the new, and
 * whole. The temporary file lies outside `_journal/`, all of which a harvest copies.
 */
export function beginPart(root: string, header: Buffer): EvidenceFile {
  const next = join(root, '.journal.part');
  syncNow(next, O_WRONLY | O_CREAT | O_TRUNC, (fd) => writeWhole(fd, [header], 0));
  const file = EvidenceFile.resume(next);
  renameSync(next, (file.path = join(root, JOURNAL_FILE)));
  return file;
}
