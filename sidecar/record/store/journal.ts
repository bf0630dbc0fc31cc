import { renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { clock, iso } from '../../base/clock.js';
import { CHAIN_START, extendChain } from '../../evidence/chain.js';
import { FORMAT_VERSION, JOURNAL_FILE, LAB_FOLDERS, type SessionName } from '../../evidence/layout.js';
import { JournalEntry, Link } from '../../evidence/schema.js';
import type { Unsettled } from '../../evidence/unsettled.js';
import { VERSION } from '../../base/version.js';
import { ChainFile } from './chain-file.js';
import { EvidenceFile } from './file.js';
import type { Identity } from './identity.js';
import { readHistory, type History } from './journal-history.js';
import { beginPart, keepPart } from './journal-rotation.js';
import { GapLog, type GapTotals } from './gap-log.js';
import { Note } from './note.js';
import { PartSummary } from './part-summary.js';
import type { Storage } from './storage.js';

export type JournalledSession = SessionName & { id: string };

/** A boot reads one part, and so do most harvests. */
const PART_BYTES = 1024 * 1024;
const MAX_OWED_LINES = 100;
/** Held ahead, since the state volume may be on the disk that fills. */
const OWED_NOTE_BYTES = 64 * 1024;

/** A head that is on the disk itself, as is all that the sources took in before `writtenUpTo`. */
const Synced = Link.pick({ seq: true, prev: true }).extend({ writtenUpTo: z.number().optional() });
/** What the journal's file lacked when it had `seq` lines. */
const Owed = z.object({ seq: z.number(), lines: z.array(JournalEntry) });

/** One chain across sessions and restarts. The state volume remembers its head, so that a cut end shows too. */
export class Journal {
  readonly losses: GapLog;
  /** As the boot found it. */
  readonly history: History & { writtenUpTo?: number };
  private summary: PartSummary;
  private chain: ChainFile<JournalEntry>;
  private headerBytes = 0;
  private readonly path: string;
  private readonly headNote: Note<z.infer<typeof Synced>>;
  private readonly owedNote: Note<z.infer<typeof Owed>>;
  /** Lines that wait for room, and that no later boot could work out again. */
  private owed: JournalEntry[] = [];
  private owesAny = true;
  /** The first line that the next `synced` may cover, and whether any from there on is pending. */
  private unsynced = { from: 0, isPending: false };

  constructor(
    private readonly storage: Storage,
    private readonly identity: Identity,
    stateFolder: string,
    totals: GapTotals,
    private readonly partBytes = PART_BYTES,
  ) {
    const path = (this.path = join(storage.root, JOURNAL_FILE));
    this.losses = new GapLog(totals, {
      write: (gap) => this.append(gap),
      isBlocked: () => this.chain.isBlocked,
      isFull: () => storage.isFull || storage.isFailing,
      changed: () => this.noteOwed(),
    });
    this.headNote = new Note(join(stateFolder, 'journal-head'), Synced);
    this.owedNote = new Note(join(stateFolder, 'journal-owed'), Owed, OWED_NOTE_BYTES);
    this.history = { ...readHistory(path, this.headNote.stored), writtenUpTo: this.headNote.stored?.writtenUpTo };
    const { head, torn, damage, gapLines } = this.history;
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    const kept = damage && size !== undefined ? `${LAB_FOLDERS.journal}/damaged-${clock.wallMs()}.jsonl` : null;
    if (kept) renameSync(path, join(storage.root, kept));
    this.summary = damage ? new PartSummary() : this.history.summary;
    this.unsynced.isPending = this.unsettled.lines().some((line) => 'pending' in line && line.pending);

    const file = EvidenceFile.resume(path, damage ? 0 : (size ?? 0) - torn.length);
    this.chain = new ChainFile(file, storage, identity.key, damage ? CHAIN_START : head);
    storage.syncer.mark(dirname(path));
    const { bootId, publicKey } = identity;
    this.queue({ type: 'boot', format: FORMAT_VERSION, version: VERSION, bootId, publicKey });
    if (damage) this.queue({ type: 'fork', kept, reason: damage });
    else if (torn.length > 0) this.queue({ type: 'torn', base64: torn.toString('base64') });
    const { seq = 0, lines = [] } = this.owedNote.stored ?? {};
    // A power cut can leave the note older than the journal.
    for (const line of lines) if (line.type !== 'gap' || (gapLines.get(line.id) ?? -1) < seq) this.queue(line);
    this.flush();
  }

  get unsettled(): Unsettled {
    return this.summary.unsettled;
  }

  append(entry: JournalEntry): boolean {
    this.queue(entry);
    return this.flush();
  }

  flush(): boolean {
    const flushed = this.chain.flush();
    if (flushed) this.owed = [];
    this.noteOwed();
    return flushed;
  }

  /** For a round of syncs that begins now. */
  beginSync(writtenUpTo: number | undefined): (fault: string | undefined) => void {
    const [head, { from, isPending }] = [this.chain.written, this.unsynced];
    this.unsynced = { from, isPending: isPending && this.chain.isBlocked };
    return (fault) => {
      // A second sync can succeed although the first one's data is gone, so those lines stay pending.
      if (fault || isPending) this.unsynced.from = head.seq;
      if (fault) return;
      if (head.seq > 0) this.headNote.save({ ...head, writtenUpTo });
      if (isPending && head.seq > from && this.append({ type: 'synced', from, synced: head.seq }))
        void this.storage.syncer.sync();
    };
  }

  get isPartFull(): boolean {
    return this.chain.file.size - this.headerBytes >= this.partBytes && !this.storage.isFull;
  }

  /** It waits for the disk, for a few small writes in each megabyte of the journal. */
  beginNextPart(): void {
    if (!this.flush()) return;
    const { storage, unsettled, chain } = this;
    storage.essential(() => {
      const entry = {
        type: 'part' as const,
        format: FORMAT_VERSION,
        publicKey: this.identity.publicKey,
        ...keepPart(storage.root, this.summary, chain.head),
        newestSegment: unsettled.newestSegment,
        carried: unsettled.lines(),
      };
      const at = iso();
      const [line, head] = extendChain(chain.head, at, entry, this.identity.key);
      const file = beginPart(storage.root, line);
      chain.file.close();
      [this.summary, this.headerBytes] = [new PartSummary(), line.length];
      this.chain = new ChainFile(file, storage, this.identity.key, head);
      this.summary.take({ ...entry, ...chain.head, at });
      storage.syncer.mark(dirname(this.path));
    });
  }

  private queue(entry: JournalEntry): void {
    const line = { ...entry, ...this.chain.head, at: iso() };
    this.chain.queue(entry, line.at);
    this.summary.take(line);
    this.unsynced.isPending ||= 'pending' in entry && entry.pending === true;
    const isOwed = ['gap', 'prune', 'dropped', 'denial'].includes(entry.type);
    if (isOwed && (entry.type !== 'denial' || this.owed.length < MAX_OWED_LINES)) this.owed.push(entry);
  }

  private noteOwed(): void {
    const lines = [...this.owed, ...this.losses.unwritten];
    if (this.owesAny || lines.length > 0) this.owedNote.save({ seq: this.chain.written.seq, lines });
    this.owesAny = lines.length > 0;
  }
}
