// What a copy from the lab should have had, and lacks.
import { basename } from 'node:path';
import { readAccount, readEvents } from '../account.js';
import { FILES, LAB_FOLDERS, SEGMENT_FOLDERS, sessionFolder } from '../layout.js';
import { unownedCopies, type Evidence, type Session } from '../locate.js';
import { sessionFiles } from '../session.js';
import type { History } from '../verify/history.js';
import type { Kept } from './held.js';
import type { Selection } from './selection.js';

const { unrecorded } = LAB_FOLDERS;

/** A path that the copy should have had, and the volume's folders that may hold it. */
export interface Omission {
  path: string;
  subfolders: string[];
  /** The label of the downloaded session that lacks it. */
  label?: string;
  /** The recording or segment that it belongs to, which the lab may have removed on purpose. */
  owner?: string;
}

/** `docker cp` skips a file that it cannot read and exits 0, and a copy that crosses a seal lacks the manifest. */
function missingFiles({ folder, seal, end, opening }: Session, history: History): string[] {
  const sizes = sessionFiles(folder);
  if (seal) {
    const files = Object.entries(readAccount(folder).manifest?.files ?? {});
    return files.flatMap(([file, { size }]) => ((sizes.get(file) ?? -1) < size ? file : []));
  }
  if (sizes.has(FILES.manifest)) return [];
  if (history.sessions.get(opening?.id ?? '')?.seal || (end && !sizes.has(FILES.pendingManifest)))
    return [FILES.manifest];
  // Only files that a checkpoint names are missed: a full disk can keep a file from being made, and rotation removes
  // later pcap segments.
  const signed = new Set<string>([FILES.events]);
  readEvents(folder, (event) => {
    if (event.type === 'checkpoint') for (const file of Object.keys(event.files)) signed.add(file);
  });
  return Object.values(FILES).filter((file) => !sizes.has(file) && signed.has(file));
}

export function* omissionsIn(
  downloaded: Evidence,
  history: History,
  selection: Selection,
  kept: Kept,
): Generator<Omission> {
  const { run, session, sessions } = selection;
  for (const each of downloaded.sessions) {
    const subfolders = [`${each.place!.run}/${each.place!.session}`];
    for (const file of missingFiles(each, history))
      yield { path: `${each.label}/${file}`, subfolders, label: each.label, owner: each.opening?.id };
  }
  const labels = new Set(downloaded.sessions.map(({ label }) => label));
  const keptIds = new Set([...kept.sessions.values()].flat().map(({ opening }) => opening?.id));
  for (const [id, name] of history.sessions) {
    const isWanted = session
      ? name.run === run && name.session === session
      : name.run === unrecorded || (name.run === (run ?? name.run) && sessions?.includes(name.session) !== false);
    if (isWanted && name.seal && !name.pruned && !keptIds.has(id) && !labels.has(sessionFolder(name))) {
      yield { path: sessionFolder(name), subfolders: [`${name.run}/${name.session}`], owner: id };
    }
  }
  const names = new Set(unownedCopies({ ...downloaded, sessions: [] }).map(({ name }) => name));
  for (const file of kept.files.keys()) names.add(basename(file));
  for (const [name, { file, dropped }] of session ? [] : history.segments) {
    if (!dropped && !names.has(name)) yield { path: file, subfolders: SEGMENT_FOLDERS, owner: name };
  }
}
