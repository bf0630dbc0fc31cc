import { renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { iso } from '../clock.js';
import { accountFromEvents } from '../evidence/account.js';
import { FILE_MODE, FILES, sessionFolder, SOURCES, type SourceName } from '../evidence/layout.js';
import type { Digest, End, Link, Manifest, Opening, SessionEvent } from '../evidence/schema.js';
import { sha256, signedJson } from '../evidence/signature.js';
import type { ChainFile } from './chain-file.js';
import type { EvidenceFile } from './file.js';
import { addCounts, Losses, type Count, type Loss } from './losses.js';
import type { Shelf } from './shelf.js';
import type { Volume } from './volume.js';

/** A shell that stays open for days overlaps without end, so the list is cut, and the rest counted. */
const MAX_LISTED_OVERLAPS = 1000;

/** One attempt's folder, from its `open` event to its seal. */
export class Recording implements Shelf {
  readonly folder: string;
  readonly files = new Map<string, EvidenceFile>();
  readonly recorded: Record<SourceName, Count> = { terminal: 0, packets: 0, audit: 0, pacct: 0 };
  private readonly overlaps = { runs: new Set<string>(), sessions: [] as string[], unlisted: 0 };
  private readonly losses: Losses;
  private readonly folders = new Set(['.']);
  private manifest?: Buffer;
  private manifestWritten = false;

  constructor(
    readonly opening: Opening,
    private readonly volume: Volume,
    private readonly chain: ChainFile<SessionEvent>,
    /** The events that the manifest sums up. */
    private readonly events: (SessionEvent & Link)[] = [],
  ) {
    this.folder = sessionFolder(opening);
    this.losses = new Losses(volume.lossTotals, (gap) => this.note({ type: 'gap', ...gap }));
  }

  create(name: string, header?: Uint8Array): EvidenceFile | undefined {
    const { storage } = this.volume;
    if (!this.folders.has(dirname(name))) {
      if (!storage.makeFolder(join(this.folder, dirname(name)))) return undefined;
      this.folders.add(dirname(name));
    }
    const file = storage.create(join(this.folder, name), header);
    if (file) this.files.set(name, file);
    return file;
  }

  /** Appends `count` units of a source to its files, or records that they were lost. */
  write(source: SourceName, count: number, ...parts: [name: string, pieces: Uint8Array[]][]): boolean {
    const { storage } = this.volume;
    const written =
      parts.every(([name]) => this.files.has(name)) &&
      storage.append(...parts.map(([name, pieces]): [EvidenceFile, Uint8Array[]] => [this.files.get(name)!, pieces]));
    if (written) this.count(source, count);
    else this.lose({ source, reason: storage.refusal, count });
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

  lose(loss: Loss): void {
    this.losses.add(loss);
  }

  note(event: SessionEvent): void {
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
    this.losses.flush();
    const grown = [...this.files].filter(([, file]) => file.size > file.checkpointed);
    if (grown.length === 0 || !this.chain.flush()) return;
    for (const [, file] of grown) file.checkpointed = file.size;
    this.note({ type: 'checkpoint', files: Object.fromEntries(grown.map(([name, file]) => [name, file.digest()])) });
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
    if (!storage.essential(() => renameSync(pending, join(storage.root, this.folder, FILES.manifest)))) return false;
    this.chain.file.close();
    this.volume.enterSeal(this.opening, sha256(manifest), end.reason);
    return true;
  }

  private prepareManifest(end: End): Buffer {
    this.losses.flush(true);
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
