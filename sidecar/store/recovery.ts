import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseManifest } from '../evidence/account.js';
import { readChain } from '../evidence/chain.js';
import { readIfFile } from '../evidence/files.js';
import { FILES, sessionFolder, SOURCES } from '../evidence/layout.js';
import { locate } from '../evidence/locate.js';
import { Opening, SessionEvent } from '../evidence/schema.js';
import { sessionFiles } from '../evidence/session.js';
import { sha256 } from '../evidence/signature.js';
import { ChainFile } from './chain-file.js';
import { EvidenceFile } from './file.js';
import type { JournalledSession } from './journal.js';
import { Recording } from './recording.js';
import type { Volume } from './volume.js';

/** Returns the recording if it still needs its seal. One that is damaged, or under another key, is left as it is. */
function reopen(volume: Volume, name: JournalledSession): Recording | undefined {
  const folder = join(volume.storage.root, sessionFolder(name));
  const path = (file: string): string => join(folder, file);
  const bytes = readIfFile(path(FILES.events)) ?? Buffer.alloc(0);
  const { entries, head, torn, damage } = readChain(bytes, SessionEvent);
  const [first, last] = [entries[0], entries.at(-1)];
  if (last?.type === 'close' && existsSync(path(FILES.pendingManifest))) {
    renameSync(path(FILES.pendingManifest), path(FILES.manifest));
  }
  const manifest = readIfFile(path(FILES.manifest));
  const reason = manifest && parseManifest(manifest)?.end.reason;
  if (reason) volume.enterSeal(name, sha256(manifest), reason);
  if (manifest || damage || last?.type === 'close') return undefined;
  if (!last) {
    const detail = `${sessionFolder(name)} was opening as the sidecar died`;
    volume.unowned.lose({ source: 'terminal', reason: 'interrupted', count: 'unknown', detail });
    return volume.abandon(name);
  }
  if (first?.type !== 'open' || first.publicKey !== volume.identity.publicKey) return undefined;

  rmSync(path(FILES.pendingManifest), { force: true });
  for (const event of entries) if (event.type === 'dropped') rmSync(path(event.file), { force: true });
  const events = EvidenceFile.resume(path(FILES.events), bytes.length - torn.length);
  const chain = new ChainFile<SessionEvent>(events, volume.storage, volume.identity.key, head);
  const recording = new Recording(Opening.parse(first), volume, chain, entries);
  for (const file of sessionFiles(folder).keys()) {
    if (file !== FILES.events) recording.files.set(file, EvidenceFile.resume(path(file)).close());
  }
  for (const source of SOURCES) {
    recording.recorded[source] = 'unknown';
    recording.lose({ source, reason: 'interrupted', count: 'unknown', fromMs: Date.parse(last.at), toMs: null });
  }
  return recording;
}

/** The sessions that the last run left open, and a gap for the time since. Audit and pacct wait in the spool. */
export function* interruptedRecordings(volume: Volume): Generator<Recording> {
  const { last, forked, unsealed, finished } = volume.journal.history;
  for (const source of last ? (['terminal', 'packets'] as const) : []) {
    const loss = { source, reason: 'sidecar-down', count: 'unknown', fromMs: last!.atMs } as const;
    volume.unowned.lose({ ...loss, detail: `the sidecar's last run ended by ${last!.reason}` });
  }
  // After a fork, the journal no longer says which sessions were open.
  const names = forked
    ? locate(volume.storage.root).sessions.flatMap(({ opening, seal }) => (opening && !seal ? opening : []))
    : unsealed.values();
  for (const { id, run, session, attempt } of names) {
    const recording = reopen(volume, { id, run, session, attempt });
    if (recording) yield recording;
  }
  unsealed.clear();
  finished.clear();
}
