import { join } from 'node:path';
import { parseManifest, readEvents, type Events } from '../account.js';
import { isFile, readIfFile, sizeOf } from '../files.js';
import { FILES } from '../layout.js';
import { Opening, type Digest, type Manifest } from '../schema.js';
import { listSession, type Session, type SessionListing } from '../session.js';
import { checkSignature } from '../signature.js';
import type { Measure, Measurer } from './measure.js';

/** All that the checks need to know of one session's folder. */
export interface SessionFacts extends Pick<Session, 'label' | 'folder' | 'place'>, Omit<SessionListing, 'entries'> {
  manifestBytes?: Buffer;
  manifest?: Manifest;
  /** Whether `manifest` is signed by its own key. Another thread finds that out. */
  isSigned?: Promise<boolean>;
  opening?: Opening;
  hasPendingManifest: boolean;
  /** Read only when the manifest does not account for the folder. */
  events?: Events;
  /** For each file, the newest signed digest that it is long enough for, and then the newest of all. */
  digests: Map<string, Digest[]>;
  /** Null stands for anything but a regular file. */
  files: Map<string, Measure | null>;
}

function readSigned(folder: string): Pick<SessionFacts, 'events' | 'digests'> {
  const digests = new Map<string, Digest[]>();
  const sizes = new Map<string, number>();
  function add(file: string, digest: Digest): void {
    if (!sizes.has(file)) sizes.set(file, sizeOf(join(folder, file)));
    const reached = digests.get(file)?.findLast(({ size }) => size <= sizes.get(file)!);
    digests.set(file, reached ? [reached, digest] : [digest]);
  }
  const events = readEvents(folder, (event) => {
    if (event.type === 'dropped') add(event.file, event);
    if (event.type === 'checkpoint') for (const [file, digest] of Object.entries(event.files)) add(file, digest);
  });
  if (events?.damage) digests.clear();
  return { events, digests };
}

export async function readSessionFacts({ label, folder, place }: Session, measurer: Measurer): Promise<SessionFacts> {
  const readManifest = (): Buffer | undefined => readIfFile(`${folder}/${FILES.manifest}`);
  let manifestBytes = readManifest();
  // A live session may be sealed meanwhile, so these are read in the order in which the seal writes them.
  let signed = manifestBytes ? undefined : readSigned(folder);
  const hasPendingManifest = !manifestBytes && isFile(join(folder, FILES.pendingManifest));
  manifestBytes ??= readManifest();
  const manifest = manifestBytes && parseManifest(manifestBytes);
  const isSigned = manifest && checkSignature(manifestBytes!, manifest.publicKey);
  const { entries: all, ...listing } = listSession(folder);
  const entries = all.filter(
    ([file, entry]) => !entry.isFile() || (file !== FILES.manifest && file !== FILES.pendingManifest),
  );
  if (manifestBytes && entries.some(([file]) => !manifest?.files[file])) signed = readSigned(folder);

  const { events, digests = new Map<string, Digest[]>() } = signed ?? {};
  for (const [file, digest] of Object.entries(manifest?.files ?? {})) digests.set(file, [digest]);
  const files: SessionFacts['files'] = new Map();
  for (const [file, entry] of entries) {
    const measure = entry.isFile() ? await measurer.measure(`${folder}/${file}`, digests.get(file) ?? []) : null;
    if (measure !== undefined) files.set(file, measure);
  }
  const opening = manifest ?? Opening.safeParse(events?.entries[0]).data;
  return {
    label,
    folder,
    place,
    manifestBytes,
    manifest,
    isSigned,
    opening,
    hasPendingManifest,
    events,
    digests,
    files,
    ...listing,
  };
}
