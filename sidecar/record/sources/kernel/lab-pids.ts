import { addTo } from '../../../base/groups.js';
import type { PacctRecord } from '../../../formats/pacct.js';

/** Accounting gives a start in whole seconds, which may be one off either way. */
export const SLACK_MS = 2000;
const MAX_PIDS = 131_072;

/** Audit saw a pid in this audit session, between these times. */
interface Sighting {
  ses: number;
  firstMs: number;
  lastMs: number;
  /**
   * Audit has only seen a signal reach it. It may have been a zombie, for which no further accounting record will come.
   */
  signalled: boolean;
}

/**
 * The host pids that audit has seen in the lab. An accounting record has only pids, so this is how it is tied to a
 * session.
 */
export class LabPids {
  private readonly byPid = new Map<number, Sighting[]>();
  private gapEndMs = -Infinity;

  /** `evicted` is called with the audit session of each process that is forgotten because the table is full. */
  constructor(private readonly evicted?: (ses: number) => void) {}

  add(pid: number, ses: number, atMs: number, signalled = false): void {
    const last = this.byPid.get(pid)?.at(-1);
    if (last?.ses === ses) {
      last.lastMs = Math.max(last.lastMs, atMs);
      last.signalled &&= signalled;
      return;
    }
    addTo(this.byPid, pid, { ses, firstMs: atMs, lastMs: atMs, signalled });
    if (this.byPid.size <= MAX_PIDS) return;
    const [oldest, forgotten] = this.byPid.entries().next().value!;
    this.byPid.delete(oldest);
    for (const old of forgotten) if (!old.signalled) this.evicted?.(old.ses);
  }

  has(pid: number): boolean {
    return this.byPid.has(pid);
  }

  /**
   * The audit session of a process that has exited, found by its own pid within its lifetime, or else by its parent's.
   * The process is then forgotten.
   */
  take({ pid, ppid, start, elapsedMs }: PacctRecord): number | undefined {
    const [fromMs, toMs] = [start * 1000 - SLACK_MS, start * 1000 + elapsedMs + SLACK_MS];
    const sightings = this.byPid.get(pid) ?? [];
    const index = sightings.findIndex(({ firstMs, lastMs }) => firstMs <= toMs && lastMs >= fromMs);
    const own = sightings[index];
    // Sightings that are left are of later processes with this pid, since audit is read ahead of accounting.
    const later = sightings.filter(({ lastMs }, at) => lastMs > toMs || (index >= 0 && at > index));
    if (later.length > 0) this.byPid.set(pid, later);
    else this.byPid.delete(pid);
    // A process is forgotten when it exits, so a sighting of `ppid` is of the parent, and not of an earlier process
    // with that pid. A gap may hide that exit. After one, audit must have seen the parent since the gap, or since the
    // child's start.
    const isParent = ({ firstMs, lastMs, signalled }: Sighting): boolean =>
      !signalled && firstMs <= toMs && lastMs >= Math.min(this.gapEndMs, fromMs);
    return (own ?? this.byPid.get(ppid)?.find(isParent))?.ses;
  }

  /** Records are missing up to `atMs`, so any of these pids may have exited and gone to a process of the host. */
  noteGap(atMs: number): void {
    this.gapEndMs = atMs;
  }

  /** Forgets a process that had exited by `atMs`, and whose record will not come. */
  drop(pid: number, atMs: number): void {
    if (this.byPid.get(pid)?.every(({ lastMs }) => lastMs <= atMs)) this.byPid.delete(pid);
  }
}
