import { join } from 'node:path';
import { plural } from '../../base/amounts.js';
import { isFileManagerEntry, listFolder } from '../files.js';
import { STATE, type Evidence } from '../locate.js';
import { finding, type Finding } from './findings.js';

const MAX_NAMED = 3;

function* strayFilesIn(root: string, prefix: string): Generator<string> {
  for (const entry of listFolder(join(root, prefix))) {
    if (isFileManagerEntry(entry)) yield join(prefix, entry.name);
    else if (entry.isDirectory()) yield* strayFilesIn(root, join(prefix, entry.name));
  }
}

/** One note for all that file managers have left in the evidence. */
export function checkStrayFiles({ path, layout, runs: [run] }: Evidence, subject: string): Finding[] {
  const root = layout === 'run' ? run!.folder : path;
  const atTop = listFolder(root)
    .filter(isFileManagerEntry)
    .map(({ name }) => name);
  const found =
    layout === 'run' && run!.harvested
      ? [...atTop, ...[STATE.sessions, STATE.labs, STATE.mcp].flatMap((name) => [...strayFilesIn(root, name)])]
      : [...strayFilesIn(root, '')];
  if (found.length === 0) return [];
  const named = found.slice(0, MAX_NAMED).join(', ') + (found.length > MAX_NAMED ? ', ...' : '');
  return [
    finding('STRAY_FILES', subject, `${plural(found.length, 'file')} of a file manager, which nothing reads: ${named}`),
  ];
}
