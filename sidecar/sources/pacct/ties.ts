import type { PacctRecord } from './record.js';

/** Accounting gives a start in whole seconds, which may be one off either way. */
const SLACK_MS = 2000;
const MAX_PIDS = 131_072;

interface Tie {
  ses: number;
  firstMs: number;
  lastMs: number;
}

/** Accounting records carry host pids and nothing else. These are the pids that audit has seen in the lab. */
export class Ties {
  private readonly byPid = new Map<number, Tie[]>();

  /** Returns false if the table was full, and its oldest pid had to go. */
  add(pid: number, ses: number, atMs: number): boolean {
    const ties = this.byPid.get(pid);
    const last = ties?.at(-1);
    if (last?.ses === ses) last.lastMs = Math.max(last.lastMs, atMs);
    else if (!ties?.push({ ses, firstMs: atMs, lastMs: atMs }))
      this.byPid.set(pid, [{ ses, firstMs: atMs, lastMs: atMs }]);
    return this.byPid.size <= MAX_PIDS || !this.byPid.delete(this.byPid.keys().next().value!);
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
    return (own ?? this.byPid.get(ppid)?.find(({ firstMs }) => firstMs <= toMs))?.ses;
  }

  /** After a hole in the records, any of these pids may have exited and gone to a process of the host. */
  clear(): void {
    this.byPid.clear();
  }
}
