import { existsSync, fdatasync, openSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { clock } from '../clock.js';
import { CHAIN_START, scanChain, type ChainHead } from '../evidence/chain.js';
import { readChunks } from '../evidence/chunks.js';
import { FORMAT_VERSION, JOURNAL_FILE, LAB_FOLDERS, type SessionName } from '../evidence/layout.js';
import { JournalEntry, Link } from '../evidence/schema.js';
import { VERSION } from '../version.js';
import { ChainFile } from './chain-file.js';
import { EvidenceFile } from './file.js';
import type { Identity } from './identity.js';
import { Losses, type LossTotals } from './losses.js';
import { Note } from './note.js';
import type { Storage } from './storage.js';

export type JournalledSession = SessionName & { id: string };

/** What the journal says of the runs before this one. */
export interface History {
  /** The time of the last entry, and why that run ended. */
  last?: { atMs: number; reason: string };
  unsealed: Map<string, JournalledSession>;
  /** Unowned segments whose final hash is in the journal. */
  finished: Set<string>;
  forked: boolean;
}

function readHistory(path: string, expected: ChainHead | null | undefined) {
  const history: History = { unsealed: new Map(), finished: new Set(), forked: false };
  let reachesExpected = !expected;
  const scan = scanChain(existsSync(path) ? readChunks(path) : [], JournalEntry, (entry, head) => {
    history.last = { atMs: Date.parse(entry.at), reason: entry.type === 'stop' ? entry.reason : 'crash' };
    reachesExpected ||= head.prev === expected?.prev;
    if (entry.type === 'open') {
      const { id, run, session, attempt } = entry;
      history.unsealed.set(id, { id, run, session, attempt });
    } else if (entry.type === 'seal' || entry.type === 'prune') history.unsealed.delete(entry.id);
    else if (entry.type === 'segment' && entry.final) history.finished.add(entry.file);
    else if (entry.type === 'dropped') history.finished.delete(entry.file);
  });
  const damage =
    scan.damage ?? (reachesExpected ? undefined : `it lacks line ${expected!.seq}, which was written to it`);
  return { ...scan, history, damage };
}

/** One chain across sessions and restarts. The state volume remembers its head, so that a cut end shows too. */
export class Journal {
  readonly losses: Losses;
  readonly history: History;
  private readonly chain: ChainFile<JournalEntry>;
  private readonly headNote: Note<ChainHead>;
  private readonly syncFd: number;
  private syncedSize = 0;
  private syncing = false;

  constructor(storage: Storage, identity: Identity, stateFolder: string, totals: LossTotals) {
    this.losses = new Losses(totals, (gap) => this.append({ type: 'gap', ...gap }));
    const path = join(storage.root, JOURNAL_FILE);
    this.headNote = new Note(join(stateFolder, 'journal-head'), Link.pick({ seq: true, prev: true }));
    const { history, head, torn, damage } = readHistory(path, this.headNote.stored);
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    const kept = damage && size !== undefined ? `${LAB_FOLDERS.journal}/damaged-${clock.wallMs()}.jsonl` : null;
    if (kept) renameSync(path, join(storage.root, kept));
    this.history = damage ? { ...history, unsealed: new Map(), finished: new Set(), forked: true } : history;

    const file = EvidenceFile.resume(path, damage ? 0 : (size ?? 0) - torn.length);
    this.chain = new ChainFile(file, storage, identity.key, damage ? CHAIN_START : head);
    this.syncFd = openSync(path, 'r');
    const { bootId, publicKey } = identity;
    this.chain.queue({ type: 'boot', format: FORMAT_VERSION, version: VERSION, bootId, publicKey });
    if (damage) this.chain.queue({ type: 'fork', kept, reason: damage });
    else if (torn.length > 0) this.chain.queue({ type: 'torn', base64: torn.toString('base64') });
    this.flush();
  }

  append(entry: JournalEntry): boolean {
    this.chain.queue(entry);
    return this.flush();
  }

  flush(): boolean {
    const written = this.chain.file.size;
    const flushed = this.chain.flush();
    if (this.chain.file.size > written) this.headNote.save(this.chain.head);
    return flushed;
  }

  /** Starts a write to the disk itself, without waiting for it. */
  sync(): void {
    if (this.syncing || this.syncedSize === this.chain.file.size) return;
    [this.syncing, this.syncedSize] = [true, this.chain.file.size];
    fdatasync(this.syncFd, () => (this.syncing = false));
  }
}
