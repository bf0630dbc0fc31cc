import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { iso } from '../../base/clock.js';
import { accountFromEvents } from '../../evidence/account.js';
import { FILE_MODE, FILES, sessionFolder, SOURCES, type SourceName } from '../../evidence/layout.js';
import type { Digest, End, Link, Manifest, Opening, SessionEvent } from '../../evidence/schema.js';
import { sha256, signedJson } from '../../evidence/signature.js';
import type { ChainFile } from './chain-file.js';
import type { EvidenceFile } from './file.js';
import { addCounts, GapLog, type Count, type GapReport } from './gap-log.js';
import type { EvidenceFolder } from './evidence-folder.js';
import type { SyncListener } from './syncer.js';
import type { RecordingVolume } from './recording-volume.js';

/**
 * A shell that stays open for days overlaps any number of sessions, so only this many are listed, and the rest counted.
 */
const MAX_LISTED_OVERLAPS = 1000;

/** One attempt's folder, from its `open` event to its seal. */
export class Recording implements EvidenceFolder {
  readonly folder: string;
  readonly files = new Map<string, EvidenceFile>();
  readonly recorded: Record<SourceName, Count> = { terminal: 0, packets: 0, audit: 0, pacct: 0 };
  private readonly overlaps = { runs: new Set<string>(), sessions: [] as string[], unlisted: 0 };
  private readonly gapLog: GapLog;
  private readonly folders = new Set(['.']);
  /** Files that could not be made, with their headers. Those that a source then writes to are tried again. */
  private readonly notCreated = new Map<string, { header?: Uint8Array; reason: string; isWanted?: boolean }>();
  /**
   * Counts of the lines of `events.jsonl`: up to the newest checkpoint that names a file, those that have been synced,
   * and those that a checkpoint says have been.
   */
  private readonly lines = { checkpointed: 0, synced: 0, announced: 0 };
  private manifest?: Buffer;
  private manifestWritten = false;

  constructor(
    readonly opening: Opening,
    private readonly volume: RecordingVolume,
    private readonly chain: ChainFile<SessionEvent>,
    /** The events that the manifest sums up. */
    private readonly events: (SessionEvent & Link)[] = [],
  ) {
    this.folder = sessionFolder(opening);
    this.gapLog = new GapLog(volume.gapTotals, {
      write: (gap) => this.note(gap),
      isBlocked: () => chain.isBlocked,
      isFull: () => volume.storage.isFull,
    });
    volume.storage.syncer.listeners.add(this.syncListener);
  }

  private readonly syncListener: SyncListener = () => {
    const { seq } = this.chain.written;
    return (fault) => {
      if (!fault) return void (this.lines.synced = seq);
      if (this.lines.synced === seq) return;
      // A later sync can succeed although this one's data is gone, so no further line is ever counted as synced.
      this.volume.storage.syncer.listeners.delete(this.syncListener);
    };
  };

  create(name: string, header?: Uint8Array): EvidenceFile | undefined {
    const { storage } = this.volume;
    const folder = dirname(name);
    if (!this.folders.has(folder) && storage.makeFolder(join(this.folder, folder))) this.folders.add(folder);
    const file = this.folders.has(folder) ? storage.create(join(this.folder, name), header) : undefined;
    if (!file) return void this.notCreated.set(name, { reason: storage.refusal, ...this.notCreated.get(name), header });
    this.notCreated.delete(name);
    this.files.set(name, file);
    return file;
  }

  /** Appends `count` units of a source to its files, or records that they were lost. */
  write(source: SourceName, count: number, ...parts: [name: string, pieces: Uint8Array[]][]): boolean {
    const { storage } = this.volume;
    const notCreated = parts.flatMap(([name]) => this.notCreated.get(name) ?? []);
    for (const each of notCreated) each.isWanted = true;
    const written =
      !this.manifest &&
      parts.every(([name]) => this.files.has(name)) &&
      storage.append(...parts.map(([name, pieces]): [EvidenceFile, Uint8Array[]] => [this.files.get(name)!, pieces]));
    if (written) this.count(source, count);
    else {
      const reason = this.manifest ? 'after-seal' : (notCreated[0]?.reason ?? storage.refusal);
      const fromMs = Math.max(Date.parse(this.opening.openedAt), this.volume.handedOver.get(source) ?? 0);
      this.reportGap({ source, reason, count, fromMs });
    }
    return written;
  }

  count(source: SourceName, count: number): void {
    this.recorded[source] = addCounts(this.recorded[source], count);
  }

  finish(name: string): void {
    this.files.get(name)!.close();
  }

  drop(name: string, digest: Digest): void {
    this.files.delete(name);
    this.note({ type: 'dropped', file: name, ...digest });
    this.volume.storage.remove(join(this.folder, name), digest.size);
  }

  reportGap(report: GapReport): void {
    if (this.manifest) this.volume.unowned.reportGap({ ...report, run: this.opening.run });
    else this.gapLog.add(report);
  }

  note(event: SessionEvent): void {
    if (this.manifest) return;
    if (event.type !== 'checkpoint') this.events.push({ ...event, ...this.chain.head, at: iso() });
    this.chain.queue(event);
    this.chain.flush();
  }

  overlap(other: Recording): void {
    if (this.overlaps.runs.size < MAX_LISTED_OVERLAPS) this.overlaps.runs.add(other.opening.run);
    if (this.overlaps.sessions.length < MAX_LISTED_OVERLAPS) this.overlaps.sessions.push(other.folder);
    else this.overlaps.unlisted++;
  }

  checkpoint(): void {
    const { chain, lines, volume } = this;
    chain.flush();
    this.gapLog.flush();
    for (const [name, { header, isWanted }] of this.notCreated)
      if (isWanted && !volume.storage.isFull) this.create(name, header);
    const grown = [...this.files].filter(([, file]) => file.size > file.checkpointed);
    const hasUnannouncedSync = lines.announced < lines.checkpointed && lines.checkpointed <= lines.synced;
    if ((grown.length === 0 && !hasUnannouncedSync) || chain.isBlocked) return;
    for (const [, file] of grown) file.checkpointed = file.size;
    const files = Object.fromEntries(grown.map(([name, file]) => [name, file.digest()]));
    this.note({ type: 'checkpoint', files, synced: lines.synced, writtenUpTo: iso(volume.writtenUpToMs) });
    lines.announced = lines.synced;
    if (grown.length > 0) lines.checkpointed = chain.head.seq;
  }

  /**
   * Returns false if the disk refused; call it again later. A crash between its steps leaves `close` only beside the
   * pending manifest, so `close` with no manifest at all always means that one was removed.
   */
  seal(end: End): boolean {
    const { storage } = this.volume;
    const manifest = (this.manifest ??= this.prepareManifest(end));
    const pending = join(storage.root, this.folder, FILES.pendingManifest);
    const write = (): void => writeFileSync(pending, manifest, { mode: FILE_MODE });
    this.manifestWritten ||= storage.essential(write, manifest.length);
    if (!this.manifestWritten || !this.chain.flush()) return false;
    if (!storage.move(join(this.folder, FILES.pendingManifest), join(this.folder, FILES.manifest))) return false;
    storage.syncer.listeners.delete(this.syncListener);
    this.chain.file.close();
    this.volume.journalSeal(this.opening, sha256(manifest), end.reason);
    return true;
  }

  private prepareManifest(end: End): Buffer {
    this.gapLog.flush(true);
    const closedAt = iso();
    this.chain.queue({ type: 'close', ...end }, closedAt);
    const { gaps, denials, clockSteps, auditSession } = accountFromEvents(this.events);
    const total = (source: SourceName) => ({
      recorded: this.recorded[source],
      lost: gaps.reduce<Count>((sum, gap) => (gap.source === source ? addCounts(sum, gap.count) : sum), 0),
    });
    const manifest: Manifest = {
      ...this.opening,
      closedAt,
      end,
      auditSession,
      denials,
      gaps,
      clockSteps,
      totals: Object.fromEntries(SOURCES.map((source) => [source, total(source)])) as Manifest['totals'],
      overlaps: { ...this.overlaps, runs: [...this.overlaps.runs] },
      files: {
        [FILES.events]: this.chain.finalDigest(),
        ...Object.fromEntries([...this.files].map(([name, file]) => [name, file.close().digest()])),
      },
    };
    return signedJson(manifest, this.volume.identity.key, 1);
  }
}
