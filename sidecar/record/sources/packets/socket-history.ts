import { clock } from '../../../base/clock.js';
import { addTo } from '../../../base/groups.js';
import { timeOf, type AuditEvent } from '../../../formats/audit/assemble.js';
import { decodeEvent, type DecodedEvent } from '../../../formats/audit/decode.js';
import { actorOf } from '../audit/actor.js';
import { KEYS } from '../audit/rules.js';
import type { Owner } from '../source.js';
import type { SocketCall } from './socket-calls.js';
import { EXIT_SLACK_MS, type Holder, type Login, type Process } from './holders.js';
import { Processes } from './processes.js';
import { peerKey, Sockets } from './sockets.js';
import type { SocketRow } from '../../../formats/proc-net.js';

const CLONE_FILES = 0x400;
const AF_UNSPEC = 0;
/** Longer than a packet can wait for ARP, which asks three times, a second apart. */
const KEEP_ENDED_MS = 5000;
const MAX_CHANGES = 65_536;

/**
 * What is known of the lab's sockets over time, from its audited calls. Audit is always read ahead of the packets, so
 * this also holds changes that are later than the packet in hand.
 */
export class SocketHistory {
  readonly sockets = new Sockets();
  readonly processes: Processes;
  /** Rises whenever a flow's owners may have changed. */
  version = 1;
  /** The times at which owners change, and which the packets have yet to reach. */
  private changeTimes: number[] = [];
  private nextChangeMs = Infinity;
  private oldestEndMs = Infinity;
  /** Whether a UDP socket has been connected or bound since the kernel's table was read. */
  private hasUnlisted = false;

  constructor(private readonly untraceable: (login: Login) => void) {
    this.processes = new Processes({ untraceable, ended: (holder) => this.ended(holder) });
  }

  /** Returns the call's audit session. */
  call(owner: Owner, event: AuditEvent): number {
    const [{ ses, pid, ppid = NaN, key }, atMs] = [actorOf(event), timeOf(event)];
    const process = this.processes.caller(owner, ses, pid, ppid, atMs);
    if (key === KEYS.exit) this.processes.exited(process, atMs);
    else if (key === KEYS.fork) this.fork(process, decodeEvent(event));
    else if (key === KEYS.net) this.socketCall(process, decodeEvent(event));
    if (key === KEYS.net && process.own) this.sockets.reindex(process.own);
    return ses;
  }

  /** Called with each packet's time. */
  advanceTo(atMs: number): void {
    if (atMs < this.nextChangeMs) return;
    this.version++;
    if (this.nextChangeMs === -Infinity) this.changeTimes.sort((a, b) => b - a);
    while (this.changeTimes.length > 0 && this.changeTimes.at(-1)! <= atMs) this.changeTimes.pop();
    this.nextChangeMs = this.changeTimes.at(-1) ?? Infinity;
  }

  /** Called when a connect has had its handshake. Its socket can start no other flow without a further call. */
  handshakeDone(call: SocketCall): void {
    call.hadHandshake = true;
    call.holder.tcpWithoutHandshake.remove();
    this.sockets.reindex(call.holder);
    this.version++;
  }

  /** Since when a process of the lab has listened on this TCP port. */
  listenedSinceMs(port: number): number {
    const calls = this.sockets.listeners.get(port) ?? [];
    return calls.find(({ holder }) => holder.untilMs === Infinity)?.atMs ?? Infinity;
  }

  /** Whether there are UDP sockets that the kernel's table could show to be closed. `all` includes those seen open. */
  wantsTable(all: boolean): boolean {
    return this.hasUnlisted || (all && this.sockets.datagrams.size > 0);
  }

  /** A connected or bound UDP socket is in this table for as long as it is open. */
  readTable(rows: SocketRow[], atMs = clock.wallMs()): void {
    this.hasUnlisted = false;
    const bound = new Set(rows.map(({ port }) => port));
    const byPeer = new Map<string, number[]>();
    for (const { peer, peerPort, port } of rows) {
      const key = peerKey(peer, peerPort);
      addTo(byPeer, key, port);
    }
    for (const socket of this.sockets.datagrams) {
      if (socket.closedMs < Infinity) continue;
      const ports = socket.peer ? byPeer.get(socket.peer) : bound.has(socket.port!) && [socket.port!];
      if (ports && socket.listed) continue;
      if (ports) socket.listed = { ports, atMs };
      else this.oldestEndMs = Math.min(this.oldestEndMs, (socket.closedMs = atMs + 1));
      this.addChangeTime(atMs + 2);
    }
  }

  /** Every packet from before `storedMs` has been stored. */
  forget(storedMs: number): void {
    const beforeMs = storedMs - KEEP_ENDED_MS;
    // Each sweep takes a few seconds' worth, so that its cost is not paid at every tick.
    if (this.oldestEndMs > beforeMs - KEEP_ENDED_MS) return;
    this.advanceTo(beforeMs);
    this.oldestEndMs = Infinity;
    const isKept = (endMs: number): boolean => {
      if (endMs >= beforeMs) this.oldestEndMs = Math.min(this.oldestEndMs, endMs);
      return endMs >= beforeMs;
    };
    this.sockets.forget(({ untilMs }) => isKept(untilMs));
    for (const socket of this.sockets.datagrams) if (!isKept(socket.closedMs)) this.sockets.datagrams.delete(socket);
  }

  private addChangeTime(atMs: number): void {
    if (this.changeTimes.at(-1) !== atMs && this.changeTimes.push(atMs) > MAX_CHANGES)
      this.changeTimes.splice(0, MAX_CHANGES / 2);
    this.nextChangeMs = -Infinity;
  }

  private ended({ untilMs }: Holder): void {
    this.oldestEndMs = Math.min(this.oldestEndMs, untilMs);
    this.addChangeTime(untilMs + EXIT_SLACK_MS + 1);
  }

  private fork(process: Process, { syscall, success, args }: DecodedEvent): void {
    if (!success) return;
    // With one table of descriptors, the parent holds what the child makes.
    if (syscall === 'clone' && args![0]! & CLONE_FILES) this.untraceable(process.login);
    this.processes.forked(process, syscall === 'clone3');
  }

  private socketCall(
    process: Process,
    { syscall, success = false, exit, args = [], address, time }: DecodedEvent,
  ): void {
    const { sockets } = this;
    const [fd = -1] = args;
    const isUnspecified = address?.family === 'other' && address.number === AF_UNSPEC;
    if (!success && (syscall !== 'connect' || address?.family !== 'inet')) return;
    if (address && address.family !== 'inet' && !isUnspecified) {
      const isNamed = syscall === 'bind' || (syscall === 'connect' && process.own);
      return isNamed ? sockets.markNotIp(this.processes.holderOf(process), fd, time) : undefined;
    }
    const holder = (): Holder => this.processes.holderOf(process);
    if (syscall === 'socket') sockets.open(holder(), exit!, args, time);
    else if (syscall === 'listen') sockets.listen(holder(), fd, time);
    else if (!address) return;
    else if (address.family !== 'inet') sockets.disconnect(holder(), fd, time);
    else if (syscall === 'connect') sockets.connect(holder(), fd, address.host, address.port, success, time);
    else if (syscall === 'bind') sockets.bind(holder(), fd, address.port, time);
    else sockets.accept(holder(), exit!, address.host, address.port, time);
    this.hasUnlisted ||= (syscall === 'connect' || syscall === 'bind') && sockets.datagrams.size > 0;
    this.addChangeTime(time);
  }
}
