import { dropOlderHalf } from '../../analysis/bounded.js';
import type { Processes } from '../../analysis/processes.js';
import { SocketCalls, socketKey, type Endpoint, type SocketKind } from '../../analysis/socket-calls.js';
import { errorOf, type Call } from '../../model/call.js';
import { socketUse, UseLog, type SocketUse, type SocketUser } from './use-log.js';

/** A socket that is to be connected or bound is so at once, and a packet that needs no ARP leaves within its call. */
export const PROMPT_MS = 100;
/** Results that only a TCP connect gives, and only after its SYN has left. 512 is a call that a signal ended. */
const TCP_RESULTS = new Set(['EINPROGRESS', 'ECONNREFUSED', 'ETIMEDOUT', 'EHOSTUNREACH', 'EINTR', 'errno 512']);
const NO_PEER: Endpoint = { host: '', port: 0 };
const MAX_UNCONNECTED = 1024;
const MAX_REMEMBERED = 20_000;

/** Collects the uses of sockets from the calls, which come session by session, and gives them back in time order. */
export class SocketUses {
  private readonly calls = new SocketCalls();
  private log = new UseLog();
  private lastUser: SocketUser | undefined;
  /** UDP sockets that may yet be connected or bound. */
  private readonly undecided = new Map<number, SocketUse>();
  /** On a live run: the TCP sockets that have no address yet. */
  private readonly unconnected = new Map<number, SocketUse>();
  /** A process's first socket of each kind stands for the rest. */
  private readonly held = new Set<string>();
  /** For the processes whose end was not known when they made their calls. */
  private readonly ends = new Map<string, () => number | undefined>();

  /** `onConnect` is given on a live run. */
  constructor(
    private readonly processes: Processes,
    private readonly onConnect?: (use: SocketUse) => void,
  ) {}

  add(call: Call): void {
    const made = this.calls.read(call);
    if (!made || made.action === 'send') return;
    const error = errorOf(call);
    if (this.unconnected.size > 0 && made.action !== 'bind') this.unconnected.delete(socketKey(call));
    if (made.action === 'connect') {
      if (error && !TCP_RESULTS.has(error)) return;
      this.decide(call, true);
      // getaddrinfo connects to port 0 to learn a route.
      if (made.peer.port !== 0) this.keep(this.useOf(call, 'connect', made.peer, error ? 'tcp' : made.socket));
    } else if (error) return;
    else if (made.action === 'open') this.open(call, made.socket);
    else if (made.action === 'accept') this.keep(this.useOf(call, 'accept', made.peer, 'tcp'));
    else if (made.local.port === 0) return;
    else if (made.action === 'listen') this.keep(this.useOf(call, 'listen', made.local, 'tcp'));
    else if ((made.socket ?? 'udp') === 'udp') {
      this.decide(call, true);
      this.keep(this.useOf(call, 'bind', made.local, 'udp'));
    }
  }

  /** The uses that have come since the last call. */
  take(completeUpTo: number): Iterator<SocketUse, undefined> {
    for (const [key, use] of this.undecided) {
      if (use.time > completeUpTo) continue;
      this.undecided.delete(key);
      this.hold(use);
    }
    const { log } = this;
    this.log = new UseLog();
    return log.sorted();
  }

  /**
   * Audit logs a connect that blocks only when it returns. Until then, a SYN that no call explains is from the one living
   * process of these sessions that has a TCP socket with no address, or that has just made one. That socket is used up.
   */
  blockedAt(time: number, sessions: string[]): SocketUse | undefined {
    const isAlive = (use: SocketUse): boolean => use.time <= time + 1 && time <= (this.endOf(use.by) ?? time);
    const possible = [...this.unconnected].filter(([, use]) => sessions.includes(use.by.session!) && isAlive(use));
    const prompt = possible.filter(([, use]) => time - use.time <= PROMPT_MS);
    const [first, ...others] = prompt.length > 0 ? prompt : possible;
    if (!first || others.some(([, { by }]) => by.process !== first[1].by.process)) return undefined;
    this.unconnected.delete(first[0]);
    return first[1];
  }

  /** On a live volume a process's end becomes known after its calls. */
  readonly endOf = (user: SocketUser): number | undefined => (user.until ??= this.ends.get(user.process)?.());

  private open(call: Call, socket: SocketKind): void {
    this.decide(call, false);
    if (socket === 'tcp' && this.onConnect)
      dropOlderHalf(
        this.unconnected.set(socketKey(call), this.useOf(call, 'connect', NO_PEER, socket)),
        MAX_UNCONNECTED,
      );
    if (socket === 'tcp' || socket === 'other') return;
    const use = this.useOf(call, 'hold', NO_PEER, socket);
    if (socket !== 'udp' || this.undecided.size >= MAX_REMEMBERED) this.hold(use);
    else this.undecided.set(socketKey(call), use);
  }

  /** The descriptor of an undecided socket has got an address, or is another socket's now. */
  private decide(call: Call, hasAddress: boolean): void {
    const use = this.undecided.size > 0 && this.undecided.get(socketKey(call));
    if (!use) return;
    this.undecided.delete(socketKey(call));
    if (!hasAddress || call.time - use.time > PROMPT_MS) this.hold(use);
  }

  private hold(use: SocketUse): void {
    const key = `${use.by.process} ${use.socket}`;
    if (this.held.has(key)) return;
    dropOlderHalf(this.held.add(key), MAX_REMEMBERED);
    this.keep(use);
  }

  private keep(use: SocketUse): void {
    if (use.action === 'connect') this.onConnect?.(use);
    this.log.add(use);
  }

  private useOf(call: Call, action: SocketUse['action'], endpoint: Endpoint, socket?: SocketKind): SocketUse {
    return socketUse(action, call.time, this.userOf(call), socket, endpoint);
  }

  private userOf(call: Call): SocketUser {
    const { owner, server, time } = call;
    const actor = this.processes.actorOf(call);
    const last = this.lastUser;
    const isSame = last?.actor.pid === actor.pid && last.actor.command === actor.command && last.server === server;
    if (isSame && last.session === owner.session && time <= (last.until ?? time)) return last;
    const process = `${call.ses} ${actor.pid} ${actor.ref}`;
    const endOf = this.processes.endOf(call);
    const until = endOf();
    if (until === undefined) dropOlderHalf(this.ends.set(process, endOf), MAX_REMEMBERED);
    return (this.lastUser = { until, process, session: owner.session, actor, server });
  }
}
