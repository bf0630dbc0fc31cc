import { existsSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parseManifest, readEvents } from '../../evidence/account.js';
import { isFile, readIfFile } from '../../evidence/files.js';
import { FILES, isId, sessionFolder, SOURCES } from '../../evidence/layout.js';
import { attemptsIn, subfolders } from '../../evidence/runs.js';
import { applySalvage, salvageOf } from '../../evidence/salvage.js';
import { Opening, type End, type SessionEvent } from '../../evidence/schema.js';
import { sessionFiles } from '../../evidence/session.js';
import { sha256 } from '../../evidence/signature.js';
import { ChainFile } from './chain-file.js';
import { EvidenceFile } from './file.js';
import type { Journal, JournalledSession } from './journal.js';
import { Recording } from './recording.js';
import type { RecordingVolume } from './recording-volume.js';

interface BootingVolume extends RecordingVolume {
  readonly journal: Journal;
  readonly isClosed: boolean;
  seal(recording: Recording, end: End): void;
  abandon(name: JournalledSession): undefined;
}

/**
 * How long a crashed sidecar is taken to have held records unwritten, if it did not say. Packets wait in the kernel for
 * a second.
 */
const UNWRITTEN_MS = 2000;

/** Returns the recording if it still needs its seal. One that is damaged, or under another key, is left as it is. */
function reopen(volume: BootingVolume, name: JournalledSession, wasSealed: boolean): Recording | undefined {
  const { storage, journal, identity } = volume;
  const folder = join(storage.root, sessionFolder(name));
  const path = (file: string): string => join(folder, file);
  const salvage = salvageOf(folder, wasSealed);
  if (salvage === 'changed') return undefined;
  if (salvage !== 'whole') {
    if (existsSync(folder) && !storage.essential(() => applySalvage(folder, salvage))) return undefined;
    journal.append({ type: 'cut', ...name });
  }
  const events = readEvents(folder);
  const [first, last] = [events?.entries[0], events?.entries.at(-1)];
  if (last?.type === 'close' && existsSync(path(FILES.pendingManifest))) {
    renameSync(path(FILES.pendingManifest), path(FILES.manifest));
  }
  for (const event of events?.entries ?? []) if (event.type === 'dropped') rmSync(path(event.file), { force: true });
  const files = sessionFiles(folder);
  for (const file of files.keys()) storage.markWithFolders(join(sessionFolder(name), file));
  const manifest = readIfFile(path(FILES.manifest));
  const reason = manifest && parseManifest(manifest)?.end.reason;
  if (reason && !wasSealed) volume.journalSeal(name, sha256(manifest), reason);
  if (manifest || events?.damage || events?.newer || last?.type === 'close') return undefined;
  if (!events || !first) {
    const detail = 'the sidecar died before the start of these sessions was on the disk';
    volume.unowned.reportGap({
      source: 'terminal',
      reason: 'interrupted',
      count: 1,
      unit: 'sessions',
      run: name.run,
      detail,
    });
    return volume.abandon(name);
  }
  if (first.type !== 'open' || first.publicKey !== identity.publicKey) return undefined;

  rmSync(path(FILES.pendingManifest), { force: true });
  files.delete(FILES.pendingManifest);
  const file = EvidenceFile.resume(path(FILES.events), files.get(FILES.events)! - events.torn.length);
  const chain = new ChainFile<SessionEvent>(file, storage, identity.key, events.head);
  const recording = new Recording(Opening.parse(first), volume, chain, events.entries);
  for (const each of files.keys()) {
    if (each !== FILES.events) recording.files.set(each, EvidenceFile.resume(path(each)).close());
  }
  // After a power cut, a checkpoint may tell of bytes that are gone.
  const writtenUpTo = salvage === 'whole' ? events.checkpoint?.writtenUpTo : undefined;
  const fromMs = Math.max(Date.parse(first.openedAt), writtenUpTo ? Date.parse(writtenUpTo) : 0);
  for (const source of SOURCES) {
    recording.recorded[source] = 'unknown';
    recording.reportGap({ source, reason: 'interrupted', count: 'unknown', fromMs, toMs: null });
  }
  return recording;
}

function sealInterrupted(
  volume: BootingVolume,
  { id, run, session, attempt }: JournalledSession,
  wasSealed: boolean,
): void {
  const recording = reopen(volume, { id, run, session, attempt }, wasSealed);
  if (recording) volume.seal(recording, { reason: 'interrupted', code: null, signal: null });
}

/**
 * When recording stopped. After a crash, that is the last time up to which everything is known to have been written.
 */
function downSince({ history: { last, writtenUpTo } }: Journal): number {
  return last!.reason === 'crash' ? Math.min(last!.atMs, writtenUpTo ?? last!.atMs - UNWRITTEN_MS) : last!.atMs;
}

/** This gap goes on through the boot, and is given its end once the sidecar takes logins again. */
export function noteLoginsMissed({ journal, unowned }: BootingVolume, toMs: number | null): void {
  const { last } = journal.history;
  for (const source of last ? (['terminal', 'packets'] as const) : []) {
    const detail = `the sidecar's last run ended by ${last!.reason}`;
    unowned.reportGap({ source, reason: 'sidecar-down', count: 'unknown', fromMs: downSince(journal), toMs, detail });
  }
}

function noteDowntime(volume: BootingVolume): void {
  const { journal, unowned } = volume;
  noteLoginsMissed(volume, null);
  if (journal.history.last?.reason !== 'crash') return;
  // Audit and accounting records wait in the spool while the sidecar is away. But the cursor that says how far they
  // were read can reach the disk before the records do.
  const detail = 'if the power was cut, records that had been taken from the spool may not have reached the disk';
  for (const source of ['audit', 'pacct'] as const)
    unowned.reportGap({ source, reason: 'sidecar-down', count: 'unknown', fromMs: downSince(journal), detail });
}

/** After a fork, the journal no longer says which sessions were open. Recording does not wait for this search. */
async function searchForUnsealed(volume: BootingVolume): Promise<void> {
  for (const run of subfolders(volume.storage.root).filter((folder) => isId(basename(folder)))) {
    for (const folder of subfolders(run)) {
      await nextTurn();
      if (volume.isClosed) return;
      for (const { opening, folder: attempt } of attemptsIn(folder)) {
        const isOld = opening && !volume.journal.unsettled.sessions.has(opening.id);
        if (isOld && !isFile(join(attempt, FILES.manifest))) sealInterrupted(volume, opening, false);
      }
    }
  }
}

/** Seals the sessions that the last boot left open, and seals again those from which a power cut took bytes. */
export function recover(volume: BootingVolume): void {
  const { unsettled, history } = volume.journal;
  noteDowntime(volume);
  if (history.damage) return void searchForUnsealed(volume);
  for (const line of [...unsettled.sessions.values()]) sealInterrupted(volume, line, line.type === 'seal');
}
