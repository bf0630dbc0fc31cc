import type { Owner } from '../source.js';

/** One audit session: a login, and all that descends from it. */
export class Login {
  /** Processes that have ended, and left children that audit has yet to see. */
  parents: Process[] = [];
  /** Children that were first seen under a foster parent, and so may be those of any of `parents`. */
  orphans = 0;
  hasMadeSocket = false;
  /** The parent of its first process that audit saw. That is the wrapper, whose own fork can be audited much later. */
  rootPid?: number;

  processes = 0;

  constructor(
    readonly ses: number,
    public owner: Owner,
  ) {}
}

/** A number of sockets of one kind, and since when there has been any. */
export class Tally {
  private count = 0;
  sinceMs = Infinity;

  add(atMs: number): void {
    this.count++;
    this.sinceMs = Math.min(this.sinceMs, atMs);
  }

  remove(): void {
    if (--this.count === 0) this.sinceMs = Infinity;
  }

  hadAny(atMs: number): boolean {
    return this.sinceMs <= atMs;
  }
}

/** A call is stamped as it begins, by a clock that lags by up to a tick. Other threads run on for a moment. */
export const EXIT_SLACK_MS = 30;

/** The sockets that one process made. Audit does not report a close, so they last until it and its later children end. */
export class Holder {
  untilMs = Infinity;
  /** TCP sockets on which no connect has returned. One that blocks is audited only after its SYN. */
  readonly fresh = new Tally();
  /** Those, and TCP sockets whose connect has led to no handshake: it was translated, or it may be tried again. */
  readonly unsettled = new Tally();
  /** Listeners whose port the kernel chose. */
  readonly anyPort = new Tally();
  /** UDP sockets with no known peer or port. */
  readonly loose = new Tally();
  /** Such sockets whose descriptor has been used again. They are closed, unless they were duplicated first. */
  readonly replaced = new Tally();
  /** Any raw socket can send any protocol, if it writes the IP header itself. */
  readonly raw = new Tally();
  /** Since when it has had a socket that gets every packet of a protocol, or of `ANY_PROTOCOL`. */
  readonly taps = new Map<number, number>();
  /** The processes that hold these sockets. */
  processes = 1;

  constructor(readonly login: Login) {}

  /** Whether it may have a TCP or UDP socket that no address names. */
  get isVague(): boolean {
    return [this.unsettled, this.anyPort, this.loose, this.replaced].some(({ sinceMs }) => sinceMs < Infinity);
  }

  livesAt(atMs: number): boolean {
    return atMs <= this.untilMs + EXIT_SLACK_MS;
  }
}

export interface Process {
  pid: number;
  login: Login;
  own?: Holder;
  /** Its own, and those that it inherited. */
  held: Holder[];
  /** Forks, less the children seen. A child's first call can be audited before its parent's fork. */
  unseen: number;
}

export interface ProcessEvents {
  ended(holder: Holder): void;
  /** This login may have sockets that cannot be followed. */
  untraceable(login: Login): void;
}

const MAX_PROCESSES = 65_536;
const MAX_HELD = 64;
const MAX_PARENTS = 256;
const MAX_AWAITED = 65_536;

/** Follows who holds whose sockets, through fork and exit. A fork's record has no host pid, so children are counted. */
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
  caller(owner: Owner, ses: number, pid: number, parentPid: () => number, atMs: number): Process {
    const known = this.live.get(pid);
    let login = this.logins.get(ses);
    if (!login) this.logins.set(ses, (login = new Login(ses, owner)));
    if (this.logins.size > MAX_PROCESSES) this.dropOldestLogin();
    login.owner = owner ?? login.owner;
    if (known?.login === login) return known;
    if (known) this.end(known, atMs);
    login.processes++;
    const process: Process = { pid, login, held: [], unseen: 0 };
    this.inherit(process, parentPid(), atMs);
    if (this.live.set(pid, process).size > MAX_PROCESSES) this.giveUp(this.live.values().next().value!, atMs);
    return process;
  }

  /** clone3 keeps its flags out of audit's sight, and mostly makes threads. Its other users wait for the child's exec. */
  forked(process: Process, mayBeThread: boolean): void {
    if (!mayBeThread || process.unseen < 0) process.unseen++;
  }

  holderOf(process: Process): Holder {
    process.login.hasMadeSocket = true;
    if (!process.own) process.held.push((process.own = new Holder(process.login)));
    return process.own;
  }

  exited(process: Process, atMs: number): void {
    if (this.awaited.add(process.pid).size > MAX_AWAITED) this.awaited.delete(this.awaited.keys().next().value!);
    this.end(process, atMs);
  }

  /** Audit says nothing of a process that a signal ends. */
  accounted(pid: number, atMs: number): void {
    const process = this.awaited.delete(pid) ? undefined : this.live.get(pid);
    if (process) this.end(process, atMs);
  }

  private inherit(child: Process, parentPid: number, atMs: number): void {
    const { login } = child;
    login.rootPid ??= parentPid;
    if (child.pid === login.rootPid) return void child.unseen--;
    const alive = this.live.get(parentPid);
    const parent = alive?.login === login ? alive : login.parents.findLast(({ pid }) => pid === parentPid);
    if (parent) parent.unseen--;
    else if (login.parents.length > 0) login.orphans++;
    else if (login.hasMadeSocket) this.events.untraceable(login);
    child.held = parent ? [...parent.held] : [...new Set(login.parents.flatMap(({ held }) => held))];
    if (child.held.length > MAX_HELD) this.events.untraceable(login);
    child.held.splice(MAX_HELD);
    for (const holder of child.held) holder.processes++;
    if (login.parents.reduce((sum, { unseen }) => sum + unseen, 0) > login.orphans) return;
    for (const ended of login.parents.splice(0)) this.release(ended, atMs);
    login.orphans = 0;
  }

  private end(process: Process, atMs: number): void {
    const { login } = process;
    this.live.delete(process.pid);
    login.processes--;
    if (process.unseen > 0) login.parents.push(process);
    else this.release(process, atMs);
    this.forgetIfOver(login);
    if (login.parents.length <= MAX_PARENTS) return;
    const oldest = login.parents.shift()!;
    if (oldest.held.length > 0) this.events.untraceable(login);
    this.release(oldest, atMs);
  }

  private forgetIfOver({ ses, owner, processes, parents }: Login): void {
    const holdsNothing = processes === 0 && parents.every(({ held }) => held.length === 0);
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
    else for (const parent of login.parents.splice(0)) this.release(parent, 0);
  }

  private release({ held }: Process, atMs: number): void {
    for (const holder of held) {
      if (--holder.processes > 0) continue;
      holder.untilMs = atMs;
      this.events.ended(holder);
    }
  }
}
