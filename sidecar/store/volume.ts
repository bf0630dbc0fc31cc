import { createPublicKey, randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import * as layout from '../evidence/layout.js';
import { CaptureError } from '../errors.js';
import { listFolder, readIfFile } from '../evidence/files.js';
import type { End, Opening, SessionEvent } from '../evidence/schema.js';
import { tryLock } from '../linux/descriptors.js';
import type { Logger } from '../log.js';
import type { Settings } from '../settings.js';
import { ChainFile } from './chain-file.js';
import { loadIdentity, type Identity } from './identity.js';
import { Journal, type JournalledSession } from './journal.js';
import { noLosses } from './losses.js';
import { Recording } from './recording.js';
import { replaceFile } from './replace.js';
import { Storage } from './storage.js';
import { Unowned } from './unowned.js';

/** What the volume does not fill in by itself. */
export type OpeningDetails = Omit<Opening, 'format' | 'id' | 'attempt' | 'loginUid' | 'bootId' | 'publicKey'>;

function lockFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: layout.FOLDER_MODE });
  if (!tryLock(openSync(folder, 'r'))) {
    throw new CaptureError(
      'VOLUME_LOCKED',
      `another sidecar is using ${folder}: stop it, or give this one its own volume`,
    );
  }
  chmodSync(folder, layout.FOLDER_MODE);
}

/** The evidence volume, for its only writer. */
export class Volume {
  readonly lossTotals = noLosses();
  readonly journal: Journal;
  readonly unowned: Unowned;

  private constructor(
    readonly storage: Storage,
    readonly identity: Identity,
    stateFolder: string,
    readonly log: Logger,
  ) {
    for (const folder of Object.values(layout.LAB_FOLDERS)) storage.makeFolder(folder);
    this.journal = new Journal(storage, identity, stateFolder, this.lossTotals);
    this.unowned = new Unowned(storage, this.journal);
  }

  static async open(settings: Settings, log: Logger): Promise<Volume> {
    const { root, state, budget } = settings;
    for (const folder of [root, state]) lockFolder(folder);
    const volume = new Volume(new Storage(root, budget), await loadIdentity(settings), state, log);
    const keyFile = join(root, layout.PUBLIC_KEY_FILE);
    const pem = createPublicKey(volume.identity.key).export({ type: 'spki', format: 'pem' }) as string;
    if (readIfFile(keyFile)?.toString() !== pem) await replaceFile(keyFile, pem, layout.FILE_MODE);
    return volume;
  }

  /** Undefined if not even the reserve has room for it. */
  begin(details: OpeningDetails): Recording | undefined {
    const recording = this.create(details);
    const detail = `${details.run}/${details.session} could not be stored at all`;
    if (!recording) this.unowned.lose({ source: 'terminal', reason: this.storage.refusal, count: 'unknown', detail });
    return recording;
  }

  private create(details: OpeningDetails): Recording | undefined {
    const { key, ...lab } = this.identity;
    const name = { id: randomBytes(8).toString('hex'), run: details.run, session: details.session, attempt: 1 };
    const entries = listFolder(join(this.storage.root, layout.sessionFolder(name)));
    const attemptOf = (folder: string): number => Number(layout.ATTEMPT_FOLDER.exec(folder)?.[1] ?? 1);
    name.attempt += entries.reduce((last, entry) => Math.max(last, attemptOf(entry.name)), 0);
    if (!this.journal.flush()) return undefined;
    this.journal.append({ type: 'open', ...name });
    const folder = layout.sessionFolder(name);
    const events = this.storage.makeFolder(folder) && this.storage.create(join(folder, layout.FILES.events));
    if (!events) return this.abandon(name);
    const opening: Opening = { format: layout.FORMAT_VERSION, ...name, ...details, ...lab };
    const recording = new Recording(opening, this, new ChainFile<SessionEvent>(events, this.storage, key));
    recording.note({ type: 'open', ...opening });
    return recording;
  }

  enterSeal({ id, run, session, attempt }: JournalledSession, manifest: string, reason: End['reason']): void {
    this.journal.append({ type: 'seal', id, run, session, attempt, manifest, reason });
  }

  /** Withdraws a session that was journalled and of which nothing was stored. The caller records the gap. */
  abandon(name: JournalledSession): undefined {
    this.journal.append({ type: 'prune', ...name });
    const folder = layout.sessionFolder(name);
    const empty = listFolder(join(this.storage.root, folder)).every((entry) => entry.name === layout.FILES.events);
    if (empty) this.storage.remove(folder, 0);
    return undefined;
  }
}
