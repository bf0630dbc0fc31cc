import type { PacctRecord } from '../../../formats/pacct.js';

/** Accounting gives a start in whole seconds, which may be one off either way. */
export const SLACK_MS = 2000;
const MAX_PIDS = 131_072;

interface Tie {
  ses: number;
  firstMs: number;
  lastMs: number;
  /** Audit has only seen a signal reach it. It may have been a zombie, whose tie no exit will take. */
  signalled: boolean;
}

/** Accounting records carry host pids and nothing else. These are the pids that audit has seen in the lab. */
export class Ties {
  private readonly byPid = new Map<number, Tie[]>();
  private holeMs = -Infinity;

  /** `evicted` is told the audit session of each tie that a full table has to give up. */
  constructor(private readonly evicted?: (ses: number) => void) {}

  add(pid: number, ses: number, atMs: number, signalled = false): void {
    const ties = this.byPid.get(pid);
    const last = ties?.at(-1);
    const tie = { ses, firstMs: atMs, lastMs: atMs, signalled };
    if (last?.ses === ses)
      Object.assign(last, { lastMs: Math.max(last.lastMs, atMs), signalled: last.signalled && signalled });
    else if (!ties?.push(tie)) this.byPid.set(pid, [tie]);
    if (this.byPid.size <= MAX_PIDS) return;
    const [oldest, given] = this.byPid.entries().next().value!;
    this.byPid.delete(oldest);
    for (const old of given) if (!old.signalled) this.evicted?.(old.ses);
  }

  has(pid: number): boolean {
    return this.byPid.has(pid);
  }

  /** The audit session of a process that has exited: by its own pid, within its lifetime, or else by its parent's. */
  take({ pid, ppid, start, elapsedMs }: PacctRecord): number | undefined {
    const [fromMs, toMs] = [start * 1000 - SLACK_MS, start * 1000 + elapsedMs + SLACK_MS];
    const ties = this.byPid.get(pid) ?? [];
    const index = ties.findIndex(({ firstMs, lastMs }) => firstMs <= toMs && lastMs >= fromMs);
    const own = ties[index];
    // What is left belongs to later users of this pid, which audit has reached before accounting.
    const later = ties.filter(({ lastMs }, at) => lastMs > toMs || (index >= 0 && at > index));
    if (later.length > 0) this.byPid.set(pid, later);
    else this.byPid.delete(pid);
    // A parent's tie is taken when it exits, so one that is still here is of the parent, and not of its pid's last user.
    // After a hole that holds only for a parent that audit has seen since, or at the child's start, as its fork shows.
    const isParent = ({ firstMs, lastMs, signalled }: Tie): boolean =>
      !signalled && firstMs <= toMs && lastMs >= Math.min(this.holeMs, fromMs);
    return (own ?? this.byPid.get(ppid)?.find(isParent))?.ses;
  }

  /** Records are missing up to `atMs`, so any of these pids may have exited and gone to a process of the host. */
  noteHole(atMs: number): void {
    this.holeMs = atMs;
  }

  /** Forgets a process that had exited by `atMs`, and whose record will not come. */
  drop(pid: number, atMs: number): void {
    if (this.byPid.get(pid)?.every(({ lastMs }) => lastMs <= atMs)) this.byPid.delete(pid);
  }
}
