// What a power cut has left of a session whose files were not all on the disk itself.
import { appendFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { addTo } from '../base/groups.js';
import { parseManifest, readEvents, type Events } from './account.js';
import { signedFormat } from './chain.js';
import { isFile, readIfFile } from './files.js';
import { FILE_MODE, FILES, FORMAT_VERSION, isSessionFile } from './layout.js';
import { endsBlockWithZero, remainsOf, type SignedDigest } from './power-cut.js';
import type { Digest } from './schema.js';
import { sessionEntries, sessionFiles } from './session.js';

/** The length to keep of each file. */
export type Salvage = Map<string, number>;

const MANIFESTS: string[] = [FILES.manifest, FILES.pendingManifest];

function readSignedDigests(folder: string): {
  events?: Events;
  digests: Map<string, SignedDigest[]>;
  dropped: Set<string>;
} {
  const signed: [file: string, digest: Digest, seq: number][] = [];
  const dropped = new Set<string>();
  let synced = 0;
  const events = readEvents(folder, (event) => {
    if (event.type === 'dropped') dropped.add(event.file);
    if (event.type !== 'checkpoint') return;
    synced = event.synced ?? synced;
    for (const [file, digest] of Object.entries(event.files)) signed.push([file, digest, event.seq]);
  });
  const digests = new Map<string, SignedDigest[]>();
  for (const [file, digest, seq] of signed) addTo(digests, file, { ...digest, isSynced: seq < synced });
  return { events, digests, dropped };
}

const isUnfinished = (manifest: Buffer): boolean =>
  endsBlockWithZero(manifest, 0) || !/"sig":"\w{128}"\}\n/.test(manifest.toString('latin1'));

/**
 * Gives `whole` if the folder has all that its events and manifest name, and `changed` if it differs from them in a way
 * that no power cut explains. `wasSealed` says whether the journal has a seal for it.
 */
export function salvageOf(folder: string, wasSealed: boolean): Salvage | 'whole' | 'changed' {
  const { events, digests, dropped } = readSignedDigests(folder);
  const first = events?.entries[0];
  const isClosed = events?.entries.at(-1)?.type === 'close';
  const bytes =
    readIfFile(join(folder, FILES.manifest)) ??
    (isClosed ? readIfFile(join(folder, FILES.pendingManifest)) : undefined);
  const format = bytes && signedFormat(bytes);
  if (events?.newer || (format ?? 0) > FORMAT_VERSION) return 'whole';
  const manifest = format ? parseManifest(bytes) : undefined;
  // Format 1 does not say what had reached the disk. Only the seal that a later boot gives it can be pending.
  const isOld = (manifest ?? (first?.type === 'open' ? first : undefined))?.format === 1;
  if (isOld && (manifest ? manifest.end.reason !== 'interrupted' : !bytes && !wasSealed)) return 'whole';
  if (events?.damage || (bytes && !manifest && !isUnfinished(bytes))) return 'changed';

  for (const [file, digest] of Object.entries(manifest?.files ?? {})) {
    addTo(digests, file, { ...digest, isSynced: false });
  }
  const entries = sessionEntries(folder).filter(([file]) => !MANIFESTS.includes(file));
  if (entries.some(([file, entry]) => !entry.isFile() || !isSessionFile(file))) return 'changed';
  const [salvage, sizes] = [new Map() as Salvage, sessionFiles(folder)];
  let isWhole = first !== undefined && (manifest !== undefined || !(bytes || isClosed || wasSealed));
  for (const file of new Set([...entries.map(([file]) => file), ...digests.keys()])) {
    const path = join(folder, file);
    // The removal of a rotated pcap file may reach the disk before its `dropped` line does.
    const wasRemoved = !isFile(path) && file.startsWith(FILES.pcap) && file !== FILES.pcap && !manifest?.files[file];
    if (dropped.has(file) || wasRemoved) continue;
    const remains = remainsOf(path, digests.get(file) ?? []);
    if (!remains || (sizes.get(file) ?? 0) > (manifest?.files[file]?.size ?? Infinity)) return 'changed';
    isWhole &&= remains.isWhole;
    if (isFile(path)) salvage.set(file, remains.length);
  }
  if (isWhole) return 'whole';
  const lines = readIfFile(join(folder, FILES.events)) ?? Buffer.alloc(0);
  const end = lines.length - (events?.torn.length ?? 0);
  return salvage.set(FILES.events, isClosed ? lines.lastIndexOf(0x0a, end - 2) + 1 : end);
}

/** Cuts the files to the bytes that survived and removes the manifest, which leaves a session that is still open. */
export function applySalvage(folder: string, salvage: Salvage): void {
  if (!isFile(join(folder, FILES.events))) appendFileSync(join(folder, FILES.events), '', { mode: FILE_MODE });
  for (const [file, length] of salvage) truncateSync(join(folder, file), length);
  for (const file of MANIFESTS) rmSync(join(folder, file), { force: true });
}
