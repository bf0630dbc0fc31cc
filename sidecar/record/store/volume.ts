import { createPublicKey, randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { clock, iso } from '../../base/clock.js';
import * as layout from '../../evidence/layout.js';
import { CaptureError } from '../../base/errors.js';
import { listFolder, readIfFile } from '../../evidence/files.js';
import type { End, Opening, SessionEvent } from '../../evidence/schema.js';
import { tryLockFolder } from '../../linux/folder-lock.js';
import type { Logger } from '../../base/log.js';
import type { Settings } from '../../options/settings.js';
import { ChainFile } from './chain-file.js';
import { loadIdentity, type Identity } from './identity.js';
import { Journal, type JournalledSession } from './journal.js';
import { noGaps } from './gap-log.js';
import { Recording } from './recording.js';
import { recover } from './recovery.js';
import { replaceFile } from '../../base/replace-file.js';
import { Storage } from './storage.js';
import { Unowned } from './unowned.js';
import { Unstored } from './unstored.js';

/** What the volume does not fill in by itself. */
export type OpeningDetails = Omit<Opening, 'format' | 'id' | 'attempt' | 'loginUid' | 'bootId' | 'publicKey'>;

function claimFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: layout.FOLDER_MODE });
  if (!tryLockFolder(folder)) {
    throw new CaptureError(
      'VOLUME_LOCKED',
      `another sidecar is using ${folder}: stop it, or give this one its own volume`,
    );
  }
  chmodSync(folder, layout.FOLDER_MODE);
}

/** The evidence volume, for its only writer. */
export class Volume {
  readonly gapTotals = noGaps();
  readonly journal: Journal;
  readonly unowned: Unowned;
  readonly unstored: Unstored;
  /**
   * For each source that works, a time before which it has given the store all of its records. The other sources are in
   * a gap.
   */
  readonly handedOver = new Map<layout.SourceName, number>();
  /** How many sessions have been sealed since boot. */
  sealed = 0;
  isClosed = false;
  /** Seals that the disk has refused so far. */
  private readonly refused = new Map<Recording, End>();
  private syncedUpToMs = clock.wallMs();

  /** Begins the journal and nothing else. `open` also locks the folders and recovers from a crash. */
  constructor(
    readonly storage: Storage,
    readonly identity: Identity,
    stateFolder: string,
    readonly log: Logger,
    partBytes?: number,
  ) {
    for (const folder of Object.values(layout.LAB_FOLDERS)) storage.makeFolder(folder);
    this.journal = new Journal(storage, identity, stateFolder, this.gapTotals, partBytes);
    this.unowned = new Unowned(storage, this.journal);
    this.unstored = new Unstored(this.journal.gaps, storage);
  }

  /** `partBytes` is the size at which the journal begins a new part. */
  static async open(settings: Settings, log: Logger, partBytes?: number): Promise<Volume> {
    const { root, state, budget } = settings;
    for (const folder of [root, state]) claimFolder(folder);
    const volume = new Volume(new Storage(root, budget, log), await loadIdentity(settings), state, log, partBytes);
    const { storage, identity } = volume;
    // The public key must not reach the disk before the journal's `boot` line, which names it.
    await storage.syncer.sync(true);
    const keyFile = join(root, layout.PUBLIC_KEY_FILE);
    const pem = createPublicKey(identity.key).export({ type: 'spki', format: 'pem' }) as string;
    if (readIfFile(keyFile)?.toString() !== pem) await replaceFile(keyFile, pem, layout.FILE_MODE, true);
    recover(volume);
    storage.syncer.listeners.add(() => volume.beginSync());
    return volume;
  }

  /** All that happened before this time is in the files, or in a gap. */
  get writtenUpToMs(): number {
    return Math.min(clock.wallMs(), ...this.handedOver.values());
  }

  /**
   * Opens a session's recording. Undefined if not even the reserve has room for it, and the caller then records the
   * gap.
   */
  begin(details: OpeningDetails): Recording | undefined {
    const { key, ...lab } = this.identity;
    const name = { id: randomBytes(8).toString('hex'), run: details.run, session: details.session, attempt: 1 };
    const entries = listFolder(join(this.storage.root, layout.sessionFolder(name)));
    const attemptOf = (folder: string): number => Number(layout.ATTEMPT_FOLDER.exec(folder)?.[1] ?? 1);
    name.attempt += entries.reduce((last, entry) => Math.max(last, attemptOf(entry.name)), 0);
    if (!this.journal.flush()) return undefined;
    if (!this.journal.append({ type: 'open', ...name })) return this.abandon(name);
    const folder = layout.sessionFolder(name);
    const events = this.storage.makeFolder(folder) && this.storage.create(join(folder, layout.FILES.events));
    if (!events) return this.abandon(name);
    const opening: Opening = { format: layout.FORMAT_VERSION, ...name, ...details, ...lab };
    const chain = new ChainFile<SessionEvent>(events, this.storage, key);
    const first = { type: 'open' as const, ...opening };
    const line = { ...first, ...chain.head, at: iso() };
    chain.queue(first, line.at);
    if (chain.flush()) return new Recording(opening, this, chain, [line]);
    events.close();
    return this.abandon(name);
  }

  /** A seal that the disk refuses is tried again each second. If it never succeeds, the next boot seals the session. */
  seal(recording: Recording, end: End): void {
    if (!recording.seal(end)) return void this.refused.set(recording, end);
    this.refused.delete(recording);
    this.sealed++;
    this.log.debug({ folder: recording.folder, reason: end.reason }, 'sealed');
  }

  /** Called once a second. */
  tick(): void {
    this.writeWhatWaits(false);
    if (this.journal.isPartFull) {
      this.unowned.checkpoint();
      this.journal.beginNextPart();
    }
    void this.storage.syncer.sync();
  }

  /** The sources must have stopped. */
  async close(reason: string, since?: string): Promise<void> {
    this.isClosed = true;
    this.unowned.close();
    this.storage.refresh();
    this.writeWhatWaits(true);
    await this.storage.syncer.sync(true);
    this.journal.gaps.flush(true);
    this.journal.append({ type: 'stop', reason, since });
    await this.storage.syncer.sync(true);
  }

  private writeWhatWaits(all: boolean): void {
    this.journal.flush();
    this.journal.gaps.flush(all);
    for (const [recording, end] of this.refused) this.seal(recording, end);
  }

  private beginSync(): (fault: string | undefined) => void {
    const upToMs = this.writtenUpToMs;
    const ending = this.journal.beginSync(upToMs);
    return (fault) => {
      ending(fault);
      const detail = `the disk reported ${fault}, so what was written in this time may not be on it`;
      for (const source of fault ? layout.SOURCES : []) {
        this.unowned.reportGap({ source, reason: 'sync-failed', count: 'unknown', fromMs: this.syncedUpToMs, detail });
      }
      if (!fault) this.syncedUpToMs = upToMs;
    };
  }

  journalSeal({ id, run, session, attempt }: JournalledSession, manifest: string, reason: End['reason']): void {
    this.journal.append({ type: 'seal', id, run, session, attempt, manifest, reason, pending: true });
    void this.storage.syncer.sync();
  }

  /** Withdraws a session that was journalled and of which nothing was stored. The caller records the gap. */
  abandon(name: JournalledSession): undefined {
    this.journal.append({ type: 'prune', ...name, unstored: true });
    const folder = layout.sessionFolder(name);
    const empty = listFolder(join(this.storage.root, folder)).every((entry) => entry.name === layout.FILES.events);
    if (empty) this.storage.remove(folder, 0);
    return undefined;
  }
}
