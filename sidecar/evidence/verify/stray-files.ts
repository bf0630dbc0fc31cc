import { join, relative } from 'node:path';
import { plural } from '../../base/amounts.js';
import { isFileManagerEntry, listFolder } from '../files.js';
import { STATE, type Evidence } from '../locate.js';
import { finding, type Finding } from './findings.js';
import type { Checked } from './sessions.js';

const MAX_NAMED = 3;

/** A session's folder has been listed already, all but its later attempts. */
function collect(folder: string, listed: Map<string, Checked>, found: string[]): void {
  const session = listed.get(folder);
  for (const path of session?.strays ?? []) found.push(`${folder}/${path}`);
  for (const name of session?.attempts ?? []) collect(`${folder}/${name}`, listed, found);
  for (const entry of session ? [] : listFolder(folder)) {
    if (isFileManagerEntry(entry)) found.push(`${folder}/${entry.name}`);
    else if (entry.isDirectory()) collect(`${folder}/${entry.name}`, listed, found);
  }
}

/** One note for all that file managers have left in the evidence. */
export function checkStrayFiles(
  { path, layout, runs: [run] }: Evidence,
  checked: Checked[],
  subject: string,
): Finding[] {
  const root = layout === 'run' ? run!.folder : path;
  const listed = new Map(checked.map((each) => [each.session.folder, each]));
  const found: string[] = [];
  if (layout === 'run' && run!.harvested) {
    for (const { name } of listFolder(root).filter(isFileManagerEntry)) found.push(join(root, name));
    for (const name of [STATE.sessions, STATE.labs, STATE.mcp]) collect(join(root, name), listed, found);
  } else collect(root, listed, found);
  if (found.length === 0) return [];
  const first = found.slice(0, MAX_NAMED).map((each) => relative(root, each));
  const named = first.join(', ') + (found.length > MAX_NAMED ? ', ...' : '');
  return [
    finding('STRAY_FILES', subject, `${plural(found.length, 'file')} of a file manager, which nothing reads: ${named}`),
  ];
}
