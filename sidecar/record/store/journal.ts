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
import { readJournalAtBoot, type JournalAtBoot } from './journal-at-boot.js';
import { beginPart, keepPart } from './journal-rotation.js';
import { GapLog, type GapTotals } from './gap-log.js';
import { Note } from './note.js';
import { PartSummary } from './part-summary.js';
import type { Storage } from './storage.js';

export type JournalledSession = SessionName & { id: string };

/** Kept small, because a boot reads one whole part, and so do most harvests. */
const PART_BYTES = 1024 * 1024;
const MAX_UNWRITTEN_LINES = 100;
/** Allocated ahead, since the state volume may be on the disk that fills. */
const UNWRITTEN_NOTE_BYTES = 64 * 1024;

/** A head of the chain that has been synced, as has all that the sources took in before `writtenUpTo`. */
const SyncedHead = Link.pick({ seq: true, prev: true }).extend({ writtenUpTo: z.number().optional() });
/** The lines that were waiting for room when the journal's file had `seq` lines. */
const UnwrittenLines = z.object({ seq: z.number(), lines: z.array(JournalEntry) });

/**
 * The lab's one chain across sessions and restarts. The state volume remembers its head, so that the next boot notices
 * if lines were removed from its end.
 */
export class Journal {
  readonly gaps: GapLog;
  /** The journal as this boot found it. */
  readonly history: JournalAtBoot & { writtenUpTo?: number };
  private summary: PartSummary;
  private chain: ChainFile<JournalEntry>;
  private headerBytes = 0;
  private readonly path: string;
  private readonly headNote: Note<z.infer<typeof SyncedHead>>;
  private readonly unwrittenNote: Note<z.infer<typeof UnwrittenLines>>;
  /** Lines that wait for room, and that no later boot could work out again. */
  private unwritten: JournalEntry[] = [];
  private noteHasLines = true;
  /** The first line that the next `synced` line may cover, and whether any line from there on is `pending`. */
  private unsynced = { from: 0, isPending: false };

  constructor(
    private readonly storage: Storage,
    private readonly identity: Identity,
    stateFolder: string,
    totals: GapTotals,
    private readonly partBytes = PART_BYTES,
  ) {
    const path = (this.path = join(storage.root, JOURNAL_FILE));
    this.gaps = new GapLog(totals, {
      write: (gap) => this.append(gap),
      isBlocked: () => this.chain.isBlocked,
      isFull: () => storage.isFull || storage.isFailing,
      changed: () => this.saveUnwritten(),
    });
    this.headNote = new Note(join(stateFolder, 'journal-head'), SyncedHead);
    this.unwrittenNote = new Note(join(stateFolder, 'journal-owed'), UnwrittenLines, UNWRITTEN_NOTE_BYTES);
    this.history = { ...readJournalAtBoot(path, this.headNote.stored), writtenUpTo: this.headNote.stored?.writtenUpTo };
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
    const { seq = 0, lines = [] } = this.unwrittenNote.stored ?? {};
    // A power cut can leave the note older than the journal, which then has a later line for the same gap.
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
    if (flushed) this.unwritten = [];
    this.saveUnwritten();
    return flushed;
  }

  /** Call it as a round of syncs begins, and call its result as the round ends, with the errno's name if it failed. */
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

  /** This blocks for a few small syncs, once for each megabyte of the journal. */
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
    const mustSurvive = ['gap', 'prune', 'dropped', 'denial'].includes(entry.type);
    if (mustSurvive && (entry.type !== 'denial' || this.unwritten.length < MAX_UNWRITTEN_LINES))
      this.unwritten.push(entry);
  }

  private saveUnwritten(): void {
    const lines = [...this.unwritten, ...this.gaps.unwritten];
    if (this.noteHasLines || lines.length > 0) this.unwrittenNote.save({ seq: this.chain.written.seq, lines });
    this.noteHasLines = lines.length > 0;
  }
}
