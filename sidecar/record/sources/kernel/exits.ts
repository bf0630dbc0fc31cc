import type { PacctRecord } from '../../../formats/pacct.js';
import { SLACK_MS } from '../pacct/ties.js';

const MAX_RECENT = 4096;

export interface Exit {
  pid: number;
  ses: number;
  atMs: number;
  noticedUs: number;
}

/** The processes that audit has seen exit. Each owes an accounting record, which the kernel drops unseen if a write fails. */
export class Exits {
  /** Oldest first. The oldest are taken in time, so the table holds the last half minute at most. */
  private readonly byPid = new Map<number, Exit & { isOwed: boolean }>();
  /** When the processes that were accounted last had ended at the latest. */
  private readonly recent = new Map<number, number>();

  /** The last thread to end is the one that is accounted, and that can be before another's exit_group is audited. */
  add(exit: Exit): void {
    this.byPid.delete(exit.pid);
    this.byPid.set(exit.pid, { ...exit, isOwed: exit.atMs > (this.recent.get(exit.pid) ?? 0) });
  }

  account({ pid, start, elapsedMs }: PacctRecord): void {
    this.byPid.delete(pid);
    this.recent.set(pid, start * 1000 + elapsedMs + SLACK_MS);
    if (this.recent.size > MAX_RECENT) this.recent.delete(this.recent.keys().next().value!);
  }

  hasBetween(afterUs: number, untilUs: number): boolean {
    for (const { noticedUs, isOwed } of this.byPid.values())
      if (isOwed && noticedUs > afterUs) return noticedUs <= untilUs;
    return false;
  }

  /** Removes and gives those that were noticed by `untilUs`, of the audit sessions that `isWanted` accepts. */
  *take(untilUs: number, isWanted: (ses: number) => boolean): Generator<Exit & { isOwed: boolean }> {
    for (const exit of this.byPid.values()) {
      if (exit.noticedUs > untilUs) return;
      if (isWanted(exit.ses) && this.byPid.delete(exit.pid)) yield exit;
    }
  }
}
