import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { clock } from '../../base/clock.js';
import { listFolder } from '../../evidence/files.js';
import { LAB_FOLDERS, stampOf } from '../../evidence/layout.js';
import { remainsOf } from '../../evidence/power-cut.js';
import type { Digest } from '../../evidence/schema.js';
import { sha256 } from '../../evidence/signature.js';
import { EvidenceFile } from './file.js';
import type { Journal } from './journal.js';
import type { GapReport } from './gap-log.js';
import type { EvidenceFolder } from './evidence-folder.js';
import type { Storage } from './storage.js';

type SegmentSource = 'audit' | 'pacct' | 'packets';
const NAMES: Record<SegmentSource, (stamp: number) => string> = {
  audit: (stamp) => `audit-${stamp}.log`,
  pacct: (stamp) => `pacct-${stamp}`,
  packets: (stamp) => `packets-${stamp}.pcap`,
};

/** The first path of an archived segment, by which the journal knows it. */
export const firstPathOf = (name: string): string =>
  `${name.startsWith('audit') ? LAB_FOLDERS.audit : LAB_FOLDERS.pacct}/${name}`;

/** The segments that hold what no open session owns. They have no manifest: the journal signs their digests. */
export class Unowned implements EvidenceFolder {
  private readonly live = new Map<string, EvidenceFile>();
  private readonly runs = new Map<string, string | undefined>();
  private lastStamp = 0;

  constructor(
    private readonly storage: Storage,
    private readonly journal: Journal,
  ) {
    const { unsettled } = journal;
    const present = (Object.keys(NAMES) as SegmentSource[]).flatMap((source) => this.segments(source));
    this.lastStamp = present.reduce((last, name) => Math.max(last, stampOf(name)), unsettled.newestSegment);
    const { damage, summary } = journal.history;
    const isUnknown = (name: string): boolean =>
      damage !== undefined ||
      (!summary.names.has(basename(name)) && stampOf(name) > (summary.header?.newestSegment ?? 0));
    for (const name of new Set([...unsettled.segments.keys(), ...present.filter(isUnknown)])) this.recover(name);
  }

  /** Finishes a segment that the last boot was writing, with what a power cut may have left of it. */
  private recover(name: string): void {
    const { storage, journal } = this;
    const archived = `${LAB_FOLDERS.archive}/${basename(name)}`;
    const place = existsSync(join(storage.root, archived)) ? archived : name;
    const last = journal.unsettled.segments.get(name)?.at(-1);
    const remains = remainsOf(join(storage.root, place), journal.unsettled.signedDigestsOf(name));
    const entry = { type: 'segment', file: name, final: true, run: last?.run } as const;
    // A file that was changed keeps the hash that it was signed with.
    if (!remains) return void journal.append({ ...entry, size: last!.size, sha256: last!.sha256 });
    let digest: Digest = { size: 0, sha256: sha256('') };
    storage.essential(() => (digest = EvidenceFile.resume(join(storage.root, place), remains.length).close().digest()));
    storage.markWithFolders(place);
    journal.append({ ...entry, ...digest, pending: true, recovered: true });
  }

  /** A source's segments that have not been archived, oldest first. */
  segments(source: SegmentSource): string[] {
    const folder = LAB_FOLDERS[source];
    const names = listFolder(join(this.storage.root, folder)).map(({ name }) => name);
    return names.flatMap((name) => (name === NAMES[source](stampOf(name)) ? `${folder}/${name}` : [])).sort();
  }

  nextName(source: SegmentSource): string {
    this.lastStamp = Math.max(this.lastStamp + 1, clock.wallMs());
    return `${LAB_FOLDERS[source]}/${NAMES[source](this.lastStamp)}`;
  }

  /** With a `run`, the file takes only what that run's jobs did after their sessions had closed. */
  create(name: string, header?: Uint8Array, run?: string): EvidenceFile | undefined {
    this.runs.set(name, run);
    const file = this.storage.create(name, header);
    if (!file) return void this.runs.delete(name);
    this.live.set(name, file);
    this.journalDigest(name, false);
    return file;
  }

  finish(name: string): void {
    this.live.get(name)!.close();
    this.journalDigest(name, true);
    this.runs.delete(name);
    this.live.delete(name);
  }

  archive(name: string): boolean {
    return this.storage.move(name, join(LAB_FOLDERS.archive, basename(name)));
  }

  /**
   * The file is removed only once its `dropped` line has been synced. Otherwise a power cut could make it look deleted.
   */
  drop(name: string, digest: Digest, nowAt = name): Promise<void> {
    this.journal.append({ type: 'dropped', file: name, ...digest });
    return this.storage.syncer.sync().then(() => this.storage.remove(nowAt, digest.size));
  }

  reportGap(report: GapReport): void {
    this.journal.gaps.add(report);
  }

  checkpoint(): void {
    for (const [name, file] of this.live) if (file.checkpointed < file.size) this.journalDigest(name, false);
  }

  private journalDigest(name: string, final: boolean): void {
    const file = this.live.get(name)!;
    file.checkpointed = file.size;
    this.journal.append({
      type: 'segment',
      file: name,
      ...file.digest(),
      final,
      run: this.runs.get(name),
      pending: true,
    });
  }

  close(): void {
    for (const name of this.live.keys()) this.finish(name);
  }
}
