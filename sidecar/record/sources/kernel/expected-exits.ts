import { dropOldest } from '../../../base/drop-oldest.js';
import type { PacctRecord } from '../../../formats/pacct.js';
import { SLACK_MS } from './lab-pids.js';

const MAX_RECENT = 4096;

export interface Exit {
  pid: number;
  ses: number;
  atMs: number;
  noticedUs: number;
}

/**
 * The exits that audit has seen, and whose accounting records are still to come. The kernel drops such a record
 * silently if its write fails.
 */
export class ExpectedExits {
  /** Oldest first. The caller takes out old ones, so the table holds the last half minute at most. */
  private readonly byPid = new Map<number, Exit & { needsRecord: boolean }>();
  /** By pid, the latest time at which each recently accounted process can have ended. */
  private readonly recent = new Map<number, number>();

  /** The last thread to end is the one that is accounted, and that can be before another's exit_group is audited. */
  add(exit: Exit): void {
    this.byPid.delete(exit.pid);
    this.byPid.set(exit.pid, { ...exit, needsRecord: exit.atMs > (this.recent.get(exit.pid) ?? 0) });
  }

  account({ pid, start, elapsedMs }: PacctRecord): void {
    this.byPid.delete(pid);
    this.recent.set(pid, start * 1000 + elapsedMs + SLACK_MS);
    dropOldest(this.recent, MAX_RECENT);
  }

  hasBetween(afterUs: number, untilUs: number): boolean {
    for (const { noticedUs, needsRecord } of this.byPid.values())
      if (needsRecord && noticedUs > afterUs) return noticedUs <= untilUs;
    return false;
  }

  /** Removes and gives those that were noticed by `untilUs`, of the audit sessions that `isWanted` accepts. */
  *take(untilUs: number, isWanted: (ses: number) => boolean): Generator<Exit & { needsRecord: boolean }> {
    for (const exit of this.byPid.values()) {
      if (exit.noticedUs > untilUs) return;
      if (isWanted(exit.ses) && this.byPid.delete(exit.pid)) yield exit;
    }
  }
}
