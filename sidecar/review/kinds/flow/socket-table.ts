import { COARSE_MS } from '../../../base/clock.js';
import { ANY_ADDRESS } from '../../../formats/address.js';
import type { IpPacket } from '../../../formats/packets/decode.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import type { Endpoint, SocketKind } from '../../analysis/socket-calls.js';
import type { SocketUse, SocketUser } from './use-log.js';
import { UsesByPeer } from './uses-by-peer.js';
import { PROMPT_MS } from './uses.js';

/** A SYN waits for ARP, which asks three times, a second apart. */
export const CONNECT_TO_PACKET_MS = 3000;
/** A server that polls calls accept after the handshake. */
const PACKET_TO_ACCEPT_MS = 1000;
const MAX_HOSTS = 100_000;
const MAX_PROCESSES_OF_A_PEER = 64;
const MAX_HOLDERS = 256;
const ECHO_REQUESTS = [8, 128];

export const isEchoRequest = ({ protocol, flags }: IpPacket): boolean =>
  protocol === 'icmp' && ECHO_REQUESTS.includes(flags);

const carries = ({ socket }: SocketUse, protocol: string): boolean => socket === undefined || socket === protocol;

/** The kernel sends ARP for any socket. */
function canSend(socket: SocketKind | undefined, packet: IpPacket): boolean {
  if (socket === 'raw' || socket === 'packet' || packet.protocol === 'arp') return true;
  return socket === 'ping' ? isEchoRequest(packet) : packet.protocol === (socket === 'raw ICMP' ? 'icmp' : socket);
}

/** One call of each other session that fits as well as `taken`. Those that are left remember the doubt. */
function rivalsOf(taken: SocketUse, likely: SocketUse[]): SocketUse[] {
  if (!taken.rivals && likely.every(({ by }) => by.session === taken.by.session)) return [];
  const bySession = new Map([...(taken.rivals ?? []), ...likely].map((use) => [use.by.session, use]));
  bySession.delete(taken.by.session);
  const rivals = [...bySession.values()];
  for (const use of likely) if (rivals.length > 0) use.rivals = [taken, ...rivals];
  return rivals;
}

/** The sockets that Kali's processes have at one time. That time only moves forward. */
export class SocketTable {
  /** Whether more processes have held sockets at once than are kept. */
  isOverfull = false;
  private time = 0;
  private readonly queue: Iterator<SocketUse, undefined>[] = [];
  private next: SocketUse | undefined;
  private readonly unusedConnects = new UsesByPeer((use) => this.hasLapsed(use));
  /** A blocking accept is stamped when it began to wait, which can be hours before its connection. */
  private readonly unusedAccepts = new UsesByPeer((use) => this.hasEnded(use));
  /** Each process's first connect to a peer. */
  private readonly connected = new UsesByPeer((use) => this.hasEnded(use));
  /** The latest connect to each host, and then those that are yet to be made. */
  private readonly byHost = new Map<string, SocketUse[]>();
  private readonly byPort = new Map<number, SocketUse[]>();
  private holding: SocketUse[] = [];
  /** The kinds of socket that each session has held. A child can keep one after its maker has ended. */
  private readonly everHeld = new Map<string | null, Set<SocketKind | undefined>>();

  constructor(private readonly endOf: (user: SocketUser) => number | undefined) {}

  /** Uses in time order, which follow those that were given before. */
  append(uses: Iterator<SocketUse, undefined>): void {
    this.queue.push(uses);
    this.next ??= this.pull();
  }

  moveTo(time: number): void {
    this.time = time;
    for (; this.next && this.next.time <= time + PACKET_TO_ACCEPT_MS; this.next = this.pull()) this.take(this.next);
  }

  hasConnect(peer: Endpoint, protocol: string): boolean {
    return this.dueAmong(this.unusedConnects.of(peer), protocol).length > 0;
  }

  /**
   * Audit does not give a connect's local port, so a call explains one flow to its peer, and is then used up.
   * It comes first in the list, before the calls of other sessions that fit as well.
   */
  takeConnect(peer: Endpoint, protocol: string): SocketUse[] {
    const unused = this.unusedConnects.of(peer);
    const matching = this.dueAmong(unused, protocol);
    if (matching.length === 0) return matching;
    // getaddrinfo learns routes by connecting UDP sockets that never send. Such a call must not rival a later one.
    const prompt = matching.filter((use) => this.isPrompt(use));
    const taken = prompt.find((use) => use.socket) ?? prompt[0] ?? matching.at(-1)!;
    if (taken === unused[0]) unused.shift();
    else unused.splice(unused.indexOf(taken), 1);
    return [taken, ...rivalsOf(taken, prompt.length > 0 ? prompt : matching)];
  }

  isPrompt(use: SocketUse): boolean {
    return this.time - use.time <= PROMPT_MS;
  }

  takeAccept(peer: Endpoint): SocketUse | undefined {
    return this.unusedAccepts.of(peer).shift();
  }

  /** The connect for which the kernel would be looking for this host now, if there is one. */
  connectAwaiting(host: string): SocketUse[] {
    const use = this.byHost.get(host)?.findLast((connect) => this.isDue(connect));
    const isWaiting = use && !this.hasLapsed(use) && (this.isPrompt(use) || !this.hasEnded(use));
    return isWaiting ? [use] : [];
  }

  /** Living processes that have connected to this peer, however long ago. */
  connectedTo(peer: Endpoint, protocol: string): SocketUse[] {
    return this.connected.of(peer).filter((use) => carries(use, protocol) && this.isAlive(use));
  }

  /** Living processes that listen on this address, or for UDP are bound to it. */
  boundTo({ host, port }: Endpoint, protocol: string): SocketUse[] {
    return (this.byPort.get(port) ?? []).filter(
      (use) => carries(use, protocol) && this.isAlive(use) && (use.host === host || ANY_ADDRESS.includes(use.host)),
    );
  }

  /** Living processes with a socket that names no peer, and that can have sent this. */
  holdersFor(packet: IpPacket): SocketUse[] {
    if (this.holding.some((use) => this.hasEnded(use))) this.holding = this.withoutEnded(this.holding);
    return this.holding.filter((use) => use.time <= this.time && canSend(use.socket, packet));
  }

  hasEverHeld(session: string, packet: IpPacket): boolean {
    return [...(this.everHeld.get(session) ?? [])].some((socket) => canSend(socket, packet));
  }

  /** Audit's clock moves once a tick, and accounting counts hundredths of a second. */
  hasEnded({ by }: SocketUse): boolean {
    return this.time > (this.endOf(by) ?? Infinity) + 2 * COARSE_MS;
  }

  private pull(): SocketUse | undefined {
    for (; this.queue[0]; this.queue.shift()) {
      const use = this.queue[0].next().value;
      if (use) return use;
    }
    return undefined;
  }

  private take(use: SocketUse): void {
    if (use.action === 'connect') this.connect(use);
    else if (use.action === 'accept') this.unusedAccepts.add(use);
    else if (use.action === 'hold') this.hold(use);
    else this.byPort.set(use.port, [...this.withoutEnded(this.byPort.get(use.port) ?? []), use]);
  }

  private connect(use: SocketUse): void {
    if (!this.hasLapsed(use)) this.unusedConnects.add(use);
    this.addToHost(use);
    const others = this.connected.of(use);
    if (others.some(({ by, socket }) => by.process === use.by.process && socket === use.socket)) return;
    if (others.length >= MAX_PROCESSES_OF_A_PEER) others.splice(0, Infinity, ...this.withoutEnded(others));
    if (others.length >= MAX_PROCESSES_OF_A_PEER) others.shift();
    this.connected.add(use);
  }

  private addToHost(use: SocketUse): void {
    const connects = this.byHost.get(use.host) ?? [];
    const last = connects.at(-1);
    if (!last) dropOlderHalf(this.byHost.set(use.host, connects), MAX_HOSTS);
    // One stands for those that its process makes at the same moment.
    else if (last.by === use.by && use.time - last.time <= PROMPT_MS) return;
    connects.push(use);
    while (connects[1] && this.isDue(connects[1])) connects.shift();
  }

  private hold(use: SocketUse): void {
    const { session } = use.by;
    this.everHeld.set(session, (this.everHeld.get(session) ?? new Set()).add(use.socket));
    if (this.holding.push(use) <= MAX_HOLDERS) return;
    this.holding = this.withoutEnded(this.holding);
    this.isOverfull ||= this.holding.splice(0, this.holding.length - MAX_HOLDERS).length > 0;
  }

  private dueAmong(connects: SocketUse[], protocol: string): SocketUse[] {
    const matching: SocketUse[] = [];
    for (const use of connects) {
      if (!this.isDue(use)) break;
      // A TCP connect returns only after its SYN, so one of unknown protocol explains nothing once its process has ended.
      if (carries(use, protocol) && (use.socket || !this.hasEnded(use))) matching.push(use);
    }
    return matching;
  }

  private isDue(connect: SocketUse): boolean {
    return connect.time <= this.time + 1;
  }

  private hasLapsed(connect: SocketUse): boolean {
    return this.time - connect.time > CONNECT_TO_PACKET_MS;
  }

  private withoutEnded(uses: SocketUse[]): SocketUse[] {
    return uses.filter((use) => !this.hasEnded(use));
  }

  private isAlive(use: SocketUse): boolean {
    return use.time <= this.time && !this.hasEnded(use);
  }
}
