import { closeSync, lstatSync, mkdirSync, openSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { clock, iso } from '../clock.js';
import { codeOf } from '../errors.js';
import { listFolder } from '../evidence/files.js';
import { FILE_MODE, FOLDER_MODE, RESERVE_FILE } from '../evidence/layout.js';
import { allocate } from '../linux/descriptors.js';
import { EvidenceFile, lengthOf } from './file.js';

const MAX_RESERVE = 8 * 1024 * 1024;
const LOW_SHARE = 0.1;
const MAX_LOW_BYTES = 1024 ** 3;

export interface StorageStatus {
  /** `low` warns. Under `full`, sources lose what they record, and only gaps and seals are written. */
  state: 'ok' | 'low' | 'full';
  cause: string | null;
  since: string;
  usedBytes: number;
  budgetBytes: number;
  freeBytes: number;
}

/** Rations the evidence volume: a budget for all of it, and a reserve that only gaps and seals may use. */
export class Storage {
  private used = 0;
  private free = Infinity;
  private low = 0;
  private reserved = false;
  private overBudget = false;
  private fault = 'ENOSPC';
  private last?: Pick<StorageStatus, 'state' | 'since'>;

  constructor(
    readonly root: string,
    private readonly budget: number,
  ) {
    this.refresh();
  }

  /** Why `append` refuses, as a gap's reason. */
  get refusal(): string {
    return this.reserved ? 'budget-reached' : this.fault === 'ENOSPC' ? 'disk-full' : 'disk-error';
  }

  get status(): StorageStatus {
    const report = (state: StorageStatus['state'], cause: string | null): StorageStatus => {
      if (state !== this.last?.state) this.last = { state, since: iso() };
      return { ...this.last, cause, usedBytes: this.used, budgetBytes: this.budget, freeBytes: this.free };
    };
    const remedy = 'harvest, then run `aptl-capture prune`';
    if (!this.reserved)
      return report('full', `the volume takes no writes (${this.fault}): ${remedy}, or free disk space`);
    if (this.overBudget) return report('full', `APTL_CAPTURE_BUDGET is used up: ${remedy}`);
    if (this.free < this.low) return report('low', `the disk is nearly full: ${remedy}, or free disk space`);
    if (this.used > this.budget * (1 - LOW_SHARE))
      return report('low', `APTL_CAPTURE_BUDGET is nearly used up: ${remedy}`);
    return report('ok', null);
  }

  /** Counts what earlier runs left. It yields as it goes, so that recording does not wait for it. */
  async measure(folder = this.root, startedMs = clock.wallMs()): Promise<void> {
    await nextTurn();
    for (const entry of listFolder(folder)) {
      const path = join(folder, entry.name);
      const stats = entry.name === RESERVE_FILE ? undefined : lstatSync(path, { throwIfNoEntry: false });
      if (stats?.isDirectory()) await this.measure(path, startedMs);
      else if (stats && stats.mtimeMs < startedMs) this.used += stats.size;
    }
  }

  /** Rereads the free space, and takes the reserve back once there is room for twice as much. */
  refresh(): void {
    const { bavail, blocks, bsize } = statfsSync(this.root);
    const reserve = Math.min(MAX_RESERVE, Math.floor((blocks * bsize) / 8));
    this.free = bavail * bsize;
    this.low = Math.max(2 * reserve, Math.min(blocks * bsize * LOW_SHARE, MAX_LOW_BYTES));
    if (this.reserved || this.free < 2 * reserve) return;
    this.attempt(() => {
      const fd = openSync(join(this.root, RESERVE_FILE), 'a', FILE_MODE);
      // A file system that cannot allocate ahead gets no reserve, and still records.
      allocate(fd, reserve);
      closeSync(fd);
      this.reserved = true;
    });
  }

  /** For what sources record: all of it is written, or none. */
  append(...parts: [EvidenceFile, Uint8Array[]][]): boolean {
    const length = parts.reduce((sum, [, pieces]) => sum + lengthOf(pieces), 0);
    this.overBudget ||= this.used + length > this.budget;
    if (!this.reserved || this.overBudget || !this.attempt(() => EvidenceFile.appendAll(parts))) return false;
    this.used += length;
    return true;
  }

  /** For folders, gaps and seals: on failure, tries once more with the reserve given up. */
  essential(operation: () => void, bytes = 0): boolean {
    const done = this.attempt(operation) || this.attempt(operation);
    if (done) this.used += bytes;
    return done;
  }

  /** Creates a file, by its path on the volume, with its first bytes. */
  create(name: string, header?: Uint8Array): EvidenceFile | undefined {
    const path = join(this.root, name);
    let file: EvidenceFile | undefined;
    const write = (): void => {
      file ??= EvidenceFile.create(path);
      if (header) EvidenceFile.appendAll([[file, [header]]]);
    };
    if (this.essential(write, header?.length)) return file;
    if (file?.close()) rmSync(path);
    return undefined;
  }

  makeFolder(name: string): boolean {
    return this.essential(() => mkdirSync(join(this.root, name), { recursive: true, mode: FOLDER_MODE }));
  }

  remove(name: string, bytes: number): void {
    rmSync(join(this.root, name), { recursive: true, force: true });
    this.used = Math.max(0, this.used - bytes);
    this.overBudget = false;
  }

  private attempt(operation: () => void): boolean {
    try {
      operation();
      return true;
    } catch (error) {
      if (!codeOf(error)?.match(/^E[A-Z]+$/)) throw error;
      this.fault = codeOf(error)!;
      if (this.fault !== 'EROFS') rmSync(join(this.root, RESERVE_FILE), { force: true });
      this.reserved = false;
      return false;
    }
  }
}
