import { dropOldest } from '../../../base/drop-oldest.js';
import type { Owner } from '../source.js';
import { Holder, Login, type Process } from './holders.js';

export interface ProcessEvents {
  ended(holder: Holder): void;
  /** This login may have sockets that cannot be followed. */
  untraceable(login: Login): void;
}

const MAX_PROCESSES = 65_536;
const MAX_HELD = 64;
const MAX_ENDED_PARENTS = 256;
const MAX_AWAITED = 65_536;

/**
 * Follows which processes have which sockets, through fork and exit. A fork's record lacks the child's host pid, so
 * children are counted until they make a call.
 */
export class Processes {
  private readonly live = new Map<number, Process>();
  private readonly logins = new Map<number, Login>();
  /** Pids whose exit was audited, so that their accounting record does not end the pid's next user. */
  private readonly awaited = new Set<number>();

  constructor(private readonly events: ProcessEvents) {}

  /** What a closed session's jobs do from now on is its run's. */
  closed(ses: number, run: string | undefined): void {
    const login = this.logins.get(ses);
    if (!login) return;
    login.owner = run;
    this.forgetIfOver(login);
  }

  /** The process that made a call. */
  caller(owner: Owner, ses: number, pid: number, parentPid: number, atMs: number): Process {
    const known = this.live.get(pid);
    let login = this.logins.get(ses);
    if (!login) this.logins.set(ses, (login = new Login(ses, owner)));
    if (this.logins.size > MAX_PROCESSES) this.dropOldestLogin();
    login.owner = owner ?? login.owner;
    if (known?.login === login) return known;
    if (known) this.end(known, atMs);
    login.processes++;
    const process: Process = { pid, login, held: [], unseenChildren: 0 };
    this.inherit(process, parentPid, atMs);
    if (this.live.set(pid, process).size > MAX_PROCESSES) this.giveUp(this.live.values().next().value!, atMs);
    return process;
  }

  /**
   * Audit cannot see clone3's flags, and it mostly makes threads. Callers that make a process with it wait for the
   * child's exec, so that child has been seen already.
   */
  forked(process: Process, mayBeThread: boolean): void {
    if (!mayBeThread || process.unseenChildren < 0) process.unseenChildren++;
  }

  holderOf(process: Process): Holder {
    process.login.hasMadeSocket = true;
    if (!process.own) process.held.push((process.own = new Holder(process.login)));
    return process.own;
  }

  exited(process: Process, atMs: number): void {
    this.awaited.add(process.pid);
    dropOldest(this.awaited, MAX_AWAITED);
    this.end(process, atMs);
  }

  /** Ends a process by its accounting record, which is the only sign of one that a signal ends. */
  accounted(pid: number, atMs: number): void {
    const process = this.awaited.delete(pid) ? undefined : this.live.get(pid);
    if (process) this.end(process, atMs);
  }

  private inherit(child: Process, parentPid: number, atMs: number): void {
    const { login } = child;
    login.rootPid ??= parentPid;
    if (child.pid === login.rootPid) return void child.unseenChildren--;
    const alive = this.live.get(parentPid);
    const parent = alive?.login === login ? alive : login.endedParents.findLast(({ pid }) => pid === parentPid);
    if (parent) parent.unseenChildren--;
    else if (login.endedParents.length > 0) login.orphans++;
    else if (login.hasMadeSocket) this.events.untraceable(login);
    child.held = parent ? [...parent.held] : [...new Set(login.endedParents.flatMap(({ held }) => held))];
    if (child.held.length > MAX_HELD) this.events.untraceable(login);
    child.held.splice(MAX_HELD);
    for (const holder of child.held) holder.processes++;
    if (login.endedParents.reduce((sum, { unseenChildren }) => sum + unseenChildren, 0) > login.orphans) return;
    for (const ended of login.endedParents.splice(0)) this.release(ended, atMs);
    login.orphans = 0;
  }

  private end(process: Process, atMs: number): void {
    const { login } = process;
    this.live.delete(process.pid);
    login.processes--;
    if (process.unseenChildren > 0) login.endedParents.push(process);
    else this.release(process, atMs);
    this.forgetIfOver(login);
    if (login.endedParents.length <= MAX_ENDED_PARENTS) return;
    const oldest = login.endedParents.shift()!;
    if (oldest.held.length > 0) this.events.untraceable(login);
    this.release(oldest, atMs);
  }

  private forgetIfOver({ ses, owner, processes, endedParents }: Login): void {
    const holdsNothing = processes === 0 && endedParents.every(({ held }) => held.length === 0);
    if (holdsNothing && typeof owner !== 'object') this.logins.delete(ses);
  }

  private giveUp(process: Process, atMs: number): void {
    this.events.untraceable(process.login);
    this.end(process, atMs);
  }

  private dropOldestLogin(): void {
    const [ses, login] = this.logins.entries().next().value!;
    this.logins.delete(ses);
    // A shell can stay open for longer than it takes that many others to come and go.
    if (typeof login.owner === 'object') this.logins.set(ses, login);
    else for (const parent of login.endedParents.splice(0)) this.release(parent, 0);
  }

  private release({ held }: Process, atMs: number): void {
    for (const holder of held) {
      if (--holder.processes > 0) continue;
      holder.untilMs = atMs;
      this.events.ended(holder);
    }
  }
}
