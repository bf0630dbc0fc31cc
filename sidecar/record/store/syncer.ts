import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../../base/clock.js';
import { codeOf } from '../../base/errors.js';
import { syncToDisk } from '../../base/replace-file.js';

/** Leaves one of the four threads that Node has for file operations. The file system commits these syncs together. */
const AT_ONCE = 3;
const PAUSE_MS = 200;

/** Called as a round begins. What it returns is called as the round ends, with the error's code if it failed. */
export type SyncListener = () => ((fault: string | undefined) => void) | undefined;

/** Gets what has been written onto the disk itself, in rounds, on other threads. */
export class Syncer {
  readonly listeners = new Set<SyncListener>();
  private dirty = new Set<string>();
  private readonly moves = new Map<string, string>();
  private last: Promise<unknown> = Promise.resolve();
  private next?: Promise<boolean>;
  private startedUs = -Infinity;

  /** Has the next round sync this file or folder. */
  mark(path: string): void {
    this.dirty.add(path);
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
    const [paths, moved] = [this.dirty.values(), [...this.moves.keys()]];
    if (this.dirty.size > 0) this.startedUs = clock.monotonicUs();
    this.dirty = new Set();
    let fault: string | undefined;
    const work = async (): Promise<void> => {
      for (const path of paths) fault = (await this.syncPath(path)) ?? fault;
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    for (const path of moved) this.moves.delete(path);
    for (const ending of endings) ending?.(fault);
    return fault === undefined;
  }

  /**
   * A new descriptor will do: Linux reports a failed writeback to it too, unless it has already reported it to another.
   */
  private async syncPath(path: string): Promise<string | undefined> {
    try {
      await syncToDisk(path);
      return undefined;
    } catch (error) {
      const [code = 'EIO', movedTo] = [codeOf(error), this.moves.get(path)];
      if (code === 'ENOENT') return movedTo && this.syncPath(movedTo);
      this.mark(path);
      return code;
    }
  }
}
