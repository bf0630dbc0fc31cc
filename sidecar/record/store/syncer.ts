import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../../base/clock.js';
import { codeOf } from '../../base/errors.js';
import { syncToDisk } from '../../base/replace-file.js';
import { dropCachedPages } from '../../linux/page-cache.js';

/** Leaves one of the four threads that Node has for file operations. The file system commits these syncs together. */
const AT_ONCE = 3;
const PAUSE_MS = 200;
/**
 * A file that has grown by this much is synced early, and then leaves the page cache. Its next bytes reuse that memory,
 * which is far cheaper than memory that a limit must first reclaim, or a virtual machine get from its host.
 */
const BULK_BYTES = 16 * 1024 * 1024;

/** Called as a round begins. What it returns is called as the round ends, with the error's code if it failed. */
export type SyncListener = () => ((fault: string | undefined) => void) | undefined;

/** Gets what has been written onto the disk itself, in rounds, on other threads. */
export class Syncer {
  readonly listeners = new Set<SyncListener>();
  /** How much each has grown since the last round. */
  private dirty = new Map<string, number>();
  private readonly moves = new Map<string, string>();
  private last: Promise<unknown> = Promise.resolve();
  private next?: Promise<boolean>;
  private startedUs = -Infinity;
  /** Once a sync has failed, the page cache may hold the only copy of some bytes. */
  private hasFailed = false;

  /** Has the next round sync this file or folder. */
  mark(path: string, addedBytes = 0): void {
    const grown = (this.dirty.get(path) ?? 0) + addedBytes;
    this.dirty.set(path, grown);
    if (grown >= BULK_BYTES) void this.sync();
  }

  /** Call it before a rename, since a round may be about to open the old path. */
  moving(from: string, to: string): void {
    this.moves.set(from, to);
  }

  /** Whether all that was marked before this call has reached the disk. Calls that wait together share a round. */
  sync(isUrgent = false): Promise<boolean> {
    this.next ??= this.last.then(async () => {
      const pauseMs = isUrgent ? 0 : PAUSE_MS - (clock.monotonicUs() - this.startedUs) / 1000;
      await (pauseMs > 0 ? sleep(pauseMs) : nextTurn());
      this.next = undefined;
      return this.round();
    });
    this.last = this.next;
    return this.next;
  }

  private async round(): Promise<boolean> {
    const endings = [...this.listeners].map((listener) => listener());
    const [paths, moved] = [this.dirty.entries(), [...this.moves.keys()]];
    if (this.dirty.size > 0) this.startedUs = clock.monotonicUs();
    this.dirty = new Map();
    let fault: string | undefined;
    const work = async (): Promise<void> => {
      for (const [path, grown] of paths) fault = (await this.syncPath(path, grown >= BULK_BYTES)) ?? fault;
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    for (const path of moved) this.moves.delete(path);
    for (const ending of endings) ending?.(fault);
    return fault === undefined;
  }

  /**
   * A new descriptor will do: Linux reports a failed writeback to it too, unless it has already reported it to another.
   */
  private async syncPath(path: string, isBulk: boolean): Promise<string | undefined> {
    try {
      await syncToDisk(path, isBulk && !this.hasFailed ? dropCachedPages : undefined);
      return undefined;
    } catch (error) {
      const [code = 'EIO', movedTo] = [codeOf(error), this.moves.get(path)];
      if (code === 'ENOENT') return movedTo && this.syncPath(movedTo, isBulk);
      this.hasFailed = true;
      this.mark(path);
      return code;
    }
  }
}
