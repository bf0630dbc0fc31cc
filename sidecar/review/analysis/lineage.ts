import { processKey, type Call } from '../model/call.js';
import type { Actor } from '../model/event.js';
import { RecentMap } from './bounded.js';

/** A process, whether or not it has run a program of its own. */
export interface Kin {
  /** The command that it runs: its last exec, or else its parent's command. */
  actor?: Actor;
  /** Its parent had exited before its first record. */
  orphan?: true;
  /** It has run a program. */
  ran: boolean;
  /** After this its pid is another process's. */
  until?: number;
  parent?: Kin;
  depth: number;
  /** Its forks, less the children that have shown themselves. */
  unseen: number;
}

/** The processes of one audit session whose children have not all shown themselves. */
interface Forkers {
  kin: Set<Kin>;
  /** How many of those children have come as orphans of no certain parent. */
  adopted: number;
}

export const FORKS = new Set<string | undefined>(['clone', 'clone3', 'fork', 'vfork']);
const MAX_PROCESSES = 40_000;
const MAX_SESSIONS = 2048;
const MAX_FORKERS = 64;
const MAX_DEPTH = 128;

function commonAncestor(a: Kin | undefined, b: Kin | undefined): Kin | undefined {
  while (a && b && a !== b) [a, b] = a.depth > b.depth ? [a.parent, b] : [a, b.parent];
  return a && b;
}

/**
 * Follows forks. A fork's record has the child's pid in Kali's namespace, and the child's records have the host's, so a
 * child is tied to its parent by its own `ppid`. An orphan's is that of Kali's init, and it is tied by elimination.
 */
export class Lineage {
  private readonly processes = new RecentMap<string, Kin>(MAX_PROCESSES);
  private readonly sessions = new RecentMap<number | undefined, Forkers>(MAX_SESSIONS);

  of(call: Call, pid = call.pid): Kin | undefined {
    const kin = this.processes.get(processKey(call, pid));
    return kin && call.time <= (kin.until ?? Infinity) ? kin : undefined;
  }

  see(call: Call): void {
    const known = this.of(call);
    const parent = known?.ran ? undefined : this.of(call, call.ppid);
    // Nothing says when a subshell ended, so a new parent is the sign that its pid is in use again.
    const kin = known && (!parent || known.parent === parent) ? known : this.add(parent, this.forkersOf(call));
    if (FORKS.has(call.syscall) && call.success) this.count(kin, 1, this.forkersOf(call));
    // A shell that lives long is the last to be forgotten.
    if (call.syscall === 'exit_group') this.processes.delete(processKey(call));
    else this.processes.use(processKey(call), kin);
  }

  /** Lets go of a process if its pid was free by this time. */
  forget(key: string, time: number): void {
    if ((this.processes.get(key)?.until ?? Infinity) < time) this.processes.delete(key);
  }

  private add(known: Kin | undefined, forkers: Forkers): Kin {
    if (known) this.count(known, -1, forkers);
    const from = known ?? this.adopt(forkers);
    const parent = from && from.depth >= MAX_DEPTH ? from.parent : from;
    const orphan = !known && from ? true : undefined;
    return {
      actor: from?.actor,
      orphan,
      ran: false,
      until: undefined,
      parent,
      depth: (parent?.depth ?? 0) + 1,
      unseen: 0,
    };
  }

  /** The one process that is short of a child, or the nearest from which all such descend. */
  private adopt(forkers: Forkers): Kin | undefined {
    const [first, ...others] = forkers.kin;
    if (!first) return undefined;
    if (others.length === 0) this.count(first, -1, forkers);
    else {
      forkers.adopted++;
      this.count(first, 0, forkers);
    }
    return others.reduce(commonAncestor, first);
  }

  private count(kin: Kin, change: number, forkers: Forkers): void {
    kin.unseen += change;
    if (kin.unseen > 0) forkers.kin.add(kin);
    else forkers.kin.delete(kin);
    if (forkers.kin.size > MAX_FORKERS) {
      // A thread counts as a child that never shows itself. The oldest two such parents become their ancestor.
      const [a, b] = forkers.kin;
      const [ancestor, unseen] = [commonAncestor(a, b), a!.unseen + b!.unseen];
      for (const old of [a!, b!]) this.count(old, -old.unseen, { ...forkers, adopted: 0 });
      if (ancestor) this.count(ancestor, unseen, forkers);
    }
    if (forkers.adopted === 0 || [...forkers.kin].reduce((sum, { unseen }) => sum + unseen, 0) > forkers.adopted)
      return;
    for (const settled of forkers.kin) settled.unseen = 0;
    forkers.kin.clear();
    forkers.adopted = 0;
  }

  private forkersOf({ ses }: Call): Forkers {
    return this.sessions.use(ses, this.sessions.get(ses) ?? { kin: new Set<Kin>(), adopted: 0 });
  }
}
