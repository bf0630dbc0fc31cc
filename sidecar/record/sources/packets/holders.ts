import type { Owner } from '../source.js';

/** One audit session: a login, and all that descends from it. */
export class Login {
  /** Processes that have ended, and have children that audit has yet to see. */
  endedParents: Process[] = [];
  /**
   * How many children were first seen after the kernel had given them a new parent. Each may be the child of any of
   * `endedParents`.
   */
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

/** Counts sockets of one kind, and knows since when there has been at least one. */
export class SocketCount {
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

/**
 * How long a process may send packets after its exit's time stamp. That is taken as the call begins, from a clock that
 * lags by up to a tick, and other threads run on for a moment.
 */
export const EXIT_SLACK_MS = 30;

/**
 * A process that has made sockets, with what is known of them. Audit does not report a close, so they count as open
 * until it and the children that inherited them have ended.
 */
export class Holder {
  untilMs = Infinity;
  /** TCP sockets on which no connect has returned. One that blocks is audited only after its SYN. */
  readonly unconnectedTcp = new SocketCount();
  /**
   * The `unconnectedTcp` sockets, and those whose connect has led to no handshake: the address was translated, or the
   * kernel may try again.
   */
  readonly tcpWithoutHandshake = new SocketCount();
  /** Listeners whose port the kernel chose. */
  readonly unknownPortListeners = new SocketCount();
  /** UDP sockets with no known peer or port. */
  readonly unaddressedUdp = new SocketCount();
  /**
   * `unaddressedUdp` sockets whose descriptor has been used again. They are closed, unless they were duplicated first.
   */
  readonly replacedUdp = new SocketCount();
  /** Raw sockets. Each can send any protocol, if it writes the IP header itself. */
  readonly raw = new SocketCount();
  /** By protocol, or `ANY_PROTOCOL`: since when it has had a socket that receives every such packet. */
  readonly sniffsSinceMs = new Map<number, number>();
  /** How many live processes have these sockets. */
  processes = 1;

  constructor(readonly login: Login) {}

  /** Whether it may have a TCP or UDP socket whose peer and port are both unknown. */
  get hasUnaddressed(): boolean {
    return [this.tcpWithoutHandshake, this.unknownPortListeners, this.unaddressedUdp, this.replacedUdp].some(
      ({ sinceMs }) => sinceMs < Infinity,
    );
  }

  livesAt(atMs: number): boolean {
    return atMs <= this.untilMs + EXIT_SLACK_MS;
  }
}

export interface Process {
  pid: number;
  login: Login;
  own?: Holder;
  /** The holders whose sockets it has: itself, and the ancestors from which it inherited any. */
  held: Holder[];
  /**
   * Its forks, less its children that audit has seen. This can be negative, since a child's first call can be audited
   * before its parent's fork.
   */
  unseenChildren: number;
}
