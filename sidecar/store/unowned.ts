import { renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import { clock } from '../clock.js';
import { listFolder } from '../evidence/files.js';
import { LAB_FOLDERS } from '../evidence/layout.js';
import type { Digest } from '../evidence/schema.js';
import { EvidenceFile } from './file.js';
import type { Journal } from './journal.js';
import type { Loss } from './losses.js';
import type { Shelf } from './shelf.js';
import type { Storage } from './storage.js';

type Owner = 'audit' | 'pacct' | 'packets';
const NAMES: Record<Owner, (stamp: number) => string> = {
  audit: (stamp) => `audit-${stamp}.log`,
  pacct: (stamp) => `pacct-${stamp}`,
  packets: (stamp) => `packets-${stamp}.pcap`,
};

/** The time in a segment's name. */
export const stampOf = (name: string): number => Number(/\d+/.exec(basename(name))?.[0] ?? 0);

/** The first path of an archived segment, by which the journal knows it. */
export const firstPathOf = (name: string): string =>
  `${name.startsWith('audit') ? LAB_FOLDERS.audit : LAB_FOLDERS.pacct}/${name}`;

/** Kali's activity that no open session owns. The journal stands in for a manifest. */
export class Unowned implements Shelf {
  private readonly live = new Map<string, EvidenceFile>();
  private readonly runs = new Map<string, string | undefined>();
  private lastStamp = 0;

  constructor(
    private readonly storage: Storage,
    private readonly journal: Journal,
  ) {
    for (const name of (Object.keys(NAMES) as Owner[]).flatMap((source) => this.segments(source))) {
      this.lastStamp = Math.max(this.lastStamp, stampOf(name));
      if (journal.history.finished.has(name)) continue;
      this.live.set(name, EvidenceFile.resume(join(storage.root, name)));
      this.finish(name);
    }
  }

  /** A source's segments that have not been archived, oldest first. */
  segments(source: Owner): string[] {
    const folder = LAB_FOLDERS[source];
    const names = listFolder(join(this.storage.root, folder)).map(({ name }) => name);
    return names.flatMap((name) => (name === NAMES[source](stampOf(name)) ? `${folder}/${name}` : [])).sort();
  }

  nextName(source: Owner): string {
    this.lastStamp = Math.max(this.lastStamp + 1, clock.wallMs());
    return `${LAB_FOLDERS[source]}/${NAMES[source](this.lastStamp)}`;
  }

  /** With a `run`, the file takes only what that run's jobs did after their sessions had closed. */
  create(name: string, header?: Uint8Array, run?: string): EvidenceFile | undefined {
    // A file is in the journal before a later one begins.
    this.checkpoint();
    this.runs.set(name, run);
    const file = this.storage.create(name, header);
    if (file) this.live.set(name, file);
    return file;
  }

  finish(name: string): void {
    this.journal.append({
      type: 'segment',
      file: name,
      ...this.live.get(name)!.close().digest(),
      final: true,
      run: this.runs.get(name),
    });
    this.runs.delete(name);
    this.live.delete(name);
  }

  archive(name: string): boolean {
    const { root } = this.storage;
    return this.storage.essential(() => renameSync(join(root, name), join(root, LAB_FOLDERS.archive, basename(name))));
  }

  drop(name: string, digest: Digest, nowAt = name): void {
    this.journal.append({ type: 'dropped', file: name, ...digest });
    this.storage.remove(nowAt, digest.size);
  }

  lose(loss: Loss): void {
    this.journal.losses.add(loss);
  }

  checkpoint(): void {
    for (const [name, file] of this.live) {
      if (file.checkpointed === file.size) continue;
      file.checkpointed = file.size;
      this.journal.append({ type: 'segment', file: name, ...file.digest(), final: false, run: this.runs.get(name) });
    }
  }

  close(): void {
    for (const name of this.live.keys()) this.finish(name);
  }
}
