import { join } from 'node:path';
import { readChain, type Chain } from '../evidence/chain.js';
import { FILES } from '../evidence/layout.js';
import { Opening, SessionEvent, type Digest, type Manifest } from '../evidence/schema.js';
import { isFile, parseManifest, readIfFile, sessionEntries, type Session } from '../evidence/session.js';
import type { Measure, Measurer } from './measure.js';

/** All that the checks need to know of one session's folder. */
export interface SessionFacts extends Pick<Session, 'label' | 'folder' | 'place'> {
  manifestBytes?: Buffer;
  manifest?: Manifest;
  opening?: Opening;
  hasPendingManifest: boolean;
  /** Read only when the manifest does not account for the folder. */
  events?: Chain<SessionEvent>;
  /** Each file's signed digests, oldest first. */
  digests: Map<string, Digest[]>;
  /** Null stands for anything but a regular file. */
  files: Map<string, Measure | null>;
}

export function addDigest(digests: Map<string, Digest[]>, file: string, digest: Digest): void {
  if (!digests.has(file)) digests.set(file, []);
  digests.get(file)!.push(digest);
}

function digestsOf(manifest: Manifest | undefined, events: Chain<SessionEvent> | undefined): Map<string, Digest[]> {
  const digests = new Map<string, Digest[]>();
  for (const event of events?.damage ? [] : (events?.entries ?? [])) {
    if (event.type === 'dropped') addDigest(digests, event.file, event);
    if (event.type !== 'checkpoint') continue;
    for (const [file, digest] of Object.entries(event.files)) addDigest(digests, file, digest);
  }
  for (const [file, digest] of Object.entries(manifest?.files ?? {})) digests.set(file, [digest]);
  return digests;
}

function readEvents(folder: string): Chain<SessionEvent> | undefined {
  const bytes = readIfFile(join(folder, FILES.events));
  return bytes && readChain(bytes, SessionEvent);
}

export async function examine({ label, folder, place }: Session, measurer: Measurer): Promise<SessionFacts> {
  // A live session may be sealed meanwhile, so these are read in the order in which the seal writes them.
  let events = isFile(join(folder, FILES.manifest)) ? undefined : readEvents(folder);
  const hasPendingManifest = isFile(join(folder, FILES.pendingManifest));
  const manifestBytes = readIfFile(join(folder, FILES.manifest));
  const manifest = manifestBytes && parseManifest(manifestBytes);
  const entries = sessionEntries(folder).filter(
    ([file, entry]) => !entry.isFile() || (file !== FILES.manifest && file !== FILES.pendingManifest),
  );
  if (manifestBytes && entries.some(([file]) => !manifest?.files[file])) events = readEvents(folder);

  const digests = digestsOf(manifest, events);
  const files: SessionFacts['files'] = new Map();
  for (const [file, entry] of entries) {
    const measure = entry.isFile() ? await measurer.measure(join(folder, file), digests.get(file) ?? []) : null;
    if (measure !== undefined) files.set(file, measure);
  }
  const opening = manifest ?? Opening.safeParse(events?.entries[0]).data;
  return { label, folder, place, manifestBytes, manifest, opening, hasPendingManifest, events, digests, files };
}
