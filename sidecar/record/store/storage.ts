import { closeSync, lstatSync, mkdirSync, openSync, renameSync, rmSync, statfsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { clock, iso } from '../../base/clock.js';
import { codeOf } from '../../base/errors.js';
import { listFolder } from '../../evidence/files.js';
import { FILE_MODE, FOLDER_MODE, RESERVE_FILE } from '../../evidence/layout.js';
import { allocate } from '../../linux/descriptors.js';
import type { Logger } from '../../base/log.js';
import { FaultLog } from './fault-log.js';
import { EvidenceFile, lengthOf } from './file.js';
import { Syncer } from './syncer.js';

const MAX_RESERVE = 8 * 1024 * 1024;
const LOW_SHARE = 0.1;
const MAX_LOW_BYTES = 1024 ** 3;
/** A session takes about this many files and folders. */
const MIN_FREE_INODES = 32;

export interface StorageStatus {
  /** `low` warns. Under `full`, sources lose what they record, and only gaps and seals are written. Under `failing`, a sync has failed. */
  state: 'ok' | 'low' | 'full' | 'failing';
  cause: string | null;
  since: string;
  usedBytes: number;
  budgetBytes: number;
  freeBytes: number;
}

/**
 * Makes every write to the evidence volume. It keeps to a budget, and holds back a reserve that only gaps and seals may
 * use.
 */
export class Storage {
  readonly syncer = new Syncer();
  private used = 0;
  private free = Infinity;
  private low = 0;
  private reserved = false;
  private overBudget = false;
  private fault = 'ENOSPC';
  private readonly faults: FaultLog;
  private last?: Pick<StorageStatus, 'state' | 'since'>;

  constructor(
    readonly root: string,
    private readonly budget: number,
    log: Logger,
  ) {
    this.faults = new FaultLog(log);
    this.takeReserve();
    this.syncer.listeners.add(() => (fault) => this.faults.synced(fault));
  }

  get isFull(): boolean {
    return !this.reserved || this.overBudget;
  }

  get isFailing(): boolean {
    return this.faults.failedSync !== undefined;
  }

  /** Why `append` refuses, as a gap's reason. */
  get refusal(): string {
    return this.reserved ? 'budget-reached' : ['ENOSPC', 'EDQUOT'].includes(this.fault) ? 'disk-full' : 'disk-error';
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
    if (this.faults.failedSync)
      return report(
        'failing',
        `a sync failed (${this.faults.failedSync.code}), so evidence may not be on the disk: check the disk, and harvest`,
      );
    if (this.free < this.low) return report('low', `the disk is nearly full: ${remedy}, or free disk space`);
    if (this.used > this.budget * (1 - LOW_SHARE))
      return report('low', `APTL_CAPTURE_BUDGET is nearly used up: ${remedy}`);
    return report('ok', null);
  }

  /** Adds what earlier boots left to the bytes in use. It yields as it goes, so that recording does not wait for it. */
  async measure(folder = this.root, startedMs = clock.wallMs()): Promise<void> {
    await nextTurn();
    for (const entry of listFolder(folder)) {
      const path = join(folder, entry.name);
      const stats = entry.name === RESERVE_FILE ? undefined : lstatSync(path, { throwIfNoEntry: false });
      if (stats?.isDirectory()) await this.measure(path, startedMs);
      // A file from the future was written before the clock was set back.
      else if (stats && (stats.mtimeMs < startedMs || stats.mtimeMs > clock.wallMs() + 1)) this.used += stats.size;
    }
  }

  refresh(): void {
    this.takeReserve();
    this.logChange();
  }

  /** Rereads the free space, and takes the reserve back once there is room for twice as much. */
  private takeReserve(): void {
    const { bavail, blocks, bsize, files, ffree } = statfsSync(this.root);
    const reserve = Math.min(MAX_RESERVE, Math.floor((blocks * bsize) / 8));
    this.free = bavail * bsize;
    this.low = Math.max(2 * reserve, Math.min(blocks * bsize * LOW_SHARE, MAX_LOW_BYTES));
    if (this.reserved || this.free < 2 * reserve || (files > 0 && ffree < MIN_FREE_INODES)) return;
    this.tryWrite(() => {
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
    if (this.isFull || !this.tryWrite(() => EvidenceFile.appendAll(parts))) return false;
    this.used += length;
    for (const [file, pieces] of parts) this.syncer.mark(file.path, lengthOf(pieces));
    return true;
  }

  /** For folders, gaps and seals. A first failure frees the reserve, and the operation is then tried once more. */
  essential(operation: () => void, bytes = 0): boolean {
    const done = this.tryWrite(operation) || this.tryWrite(operation);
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
    this.markWithFolders(name);
    if (this.essential(write, header?.length)) return file;
    if (file?.close()) this.tryWrite(() => rmSync(path));
    return undefined;
  }

  /** A new file is on the disk only once each folder that leads to it is. */
  markWithFolders(name: string): void {
    for (let path = name; path !== '.'; path = dirname(path)) this.syncer.mark(join(this.root, path));
    this.syncer.mark(this.root);
  }

  move(from: string, to: string): boolean {
    const paths = [join(this.root, from), join(this.root, to)] as const;
    this.syncer.moving(...paths);
    for (const path of [...paths.map(dirname), paths[1]]) this.syncer.mark(path);
    return this.essential(() => renameSync(...paths));
  }

  makeFolder(name: string): boolean {
    this.markWithFolders(name);
    return this.essential(() => mkdirSync(join(this.root, name), { recursive: true, mode: FOLDER_MODE }));
  }

  remove(name: string, bytes: number): void {
    if (!this.tryWrite(() => rmSync(join(this.root, name), { recursive: true, force: true }))) return;
    this.syncer.mark(dirname(join(this.root, name)));
    this.used = Math.max(0, this.used - bytes);
    this.overBudget = false;
  }

  /** After an error of the file system, it frees the reserve and returns false. */
  private tryWrite(operation: () => void): boolean {
    try {
      operation();
      return true;
    } catch (error) {
      if (!codeOf(error)?.match(/^E[A-Z]+$/)) throw error;
      this.fault = codeOf(error)!;
      this.reserved = false;
      this.logChange();
      try {
        rmSync(join(this.root, RESERVE_FILE), { force: true });
      } catch {
        // A disk that has failed or is read-only refuses this too.
      }
      return false;
    }
  }

  private logChange(): void {
    if (this.isFull) this.faults.writeRefused(this.refusal, this.status.cause);
    else this.faults.writeAccepted();
  }
}
