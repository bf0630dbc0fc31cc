import { Claims } from './claims.js';
import type { Holder } from './holders.js';
import { IP } from '../../../formats/packets/headers.js';

export const ANY_PROTOCOL = -1;
/** Docker answers DNS here, behind address translation: a query is captured with another port than it was sent to. */
export const DOCKER_DNS = '127.0.0.11';
/** A connect to the unspecified address goes to loopback. */
const ALIASES: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };
const AF_PACKET = 17;
const SOCK = { stream: 1, datagram: 2, raw: 3, packet: 10 };
const IPPROTO = { raw: 255, mptcp: 262 };
const MAX_DATAGRAM_SOCKETS = 2048;
const MAX_DESCRIPTORS = 4096;

export const peerKey = (host: string, port: number): string =>
  `${ALIASES[host] ?? host} ${host === DOCKER_DNS ? 0 : port}`;

/** A UDP socket that is connected to `peer`, or bound to `port`. It can still send to anyone. */
export interface DatagramSocket {
  holder: Holder;
  fromMs: number;
  peer?: string;
  port?: number;
  /** From the kernel's table: the local ports of all sockets with this peer, and when it was first read. */
  listed?: { ports: number[]; atMs: number };
  closedMs: number;
}

interface Descriptor {
  /** `unknown` is one that was inherited, duplicated or passed. */
  state: 'fresh' | 'loose' | 'tcp' | 'udp' | 'other' | 'unknown';
  port?: number;
}

/** The protocol of which a socket gets every packet, or else the transport by which its packets can be told. */
function kindOf(family: number, flags: number, protocol: number): number | 'tcp' | 'udp' {
  // The type's upper bits are SOCK_NONBLOCK and SOCK_CLOEXEC.
  const type = flags & 0xf;
  if (family === AF_PACKET || type === SOCK.packet) return ANY_PROTOCOL;
  if (type === SOCK.stream && [0, IP.tcp, IPPROTO.mptcp].includes(protocol)) return 'tcp';
  if (type === SOCK.datagram && [0, IP.udp].includes(protocol)) return 'udp';
  return protocol === 0 || protocol === IPPROTO.raw ? ANY_PROTOCOL : protocol;
}

/** What audit has told of each holder's sockets, arranged so that a new flow finds those that can be its own. */
export class Sockets {
  readonly connects = new Claims<string>(({ holder, atMs }) => this.widen(holder, 'unsettled', atMs));
  readonly accepts = new Claims<string>(() => undefined);
  readonly listeners = new Claims<number>(({ holder, atMs }) => this.widen(holder, 'anyPort', atMs));
  readonly datagrams = new Set<DatagramSocket>();
  /** The holders that may have a socket that no address names. The others cost a new flow nothing. */
  readonly vague = new Set<Holder>();
  /** Those with a raw, packet or ICMP socket. */
  readonly tapping = new Set<Holder>();
  /** The hosts to which each holder has connected, and when it first did, for ARP. */
  readonly hosts = new Map<Holder, Map<string, number>>();
  private readonly descriptors = new Map<Holder, Map<number, Descriptor>>();

  open(holder: Holder, fd: number, [family = 0, flags = 0, protocol = 0]: number[], atMs: number): void {
    const kind = kindOf(family, flags, protocol);
    this.replace(holder, fd, { state: kind === 'tcp' ? 'fresh' : kind === 'udp' ? 'loose' : 'other' }, atMs);
    if (kind === 'tcp') for (const tally of [holder.fresh, holder.unsettled]) tally.add(atMs);
    else if (kind === 'udp') holder.loose.add(atMs);
    else if (!holder.taps.has(kind)) holder.taps.set(kind, atMs);
    if (kind === ANY_PROTOCOL || (flags & 0xf) === SOCK.raw) holder.raw.add(atMs);
  }

  /** A connect that fails leaves a UDP socket as it was. */
  connect(holder: Holder, fd: number, host: string, port: number, succeeded: boolean, atMs: number): void {
    const descriptor = this.descriptor(holder, fd);
    const { state } = descriptor;
    const peer = peerKey(host, port);
    const hosts = this.hosts.get(holder) ?? new Map<string, number>();
    if (hosts.size < MAX_DESCRIPTORS && !hosts.has(host)) this.hosts.set(holder, hosts.set(host, atMs));
    if (state === 'fresh' || state === 'tcp' || state === 'unknown') {
      if (state === 'fresh') this.resolve(holder, descriptor);
      else holder.unsettled.add(atMs);
      this.connects.add(peer, holder, atMs);
    }
    if (succeeded && (state === 'loose' || state === 'udp' || state === 'unknown')) {
      this.resolve(holder, descriptor);
      this.addDatagram({ holder, fromMs: atMs, peer, closedMs: Infinity });
    }
  }

  /** A connect to AF_UNSPEC makes a socket as good as new. */
  disconnect(holder: Holder, fd: number, atMs: number): void {
    const { state } = this.descriptor(holder, fd);
    if (state === 'tcp' || state === 'unknown') holder.unsettled.add(atMs);
    if (state === 'udp' || state === 'unknown') holder.replaced.add(atMs);
  }

  bind(holder: Holder, fd: number, port: number, atMs: number): void {
    const descriptor = this.descriptor(holder, fd);
    if (port === 0) return;
    descriptor.port = port;
    if (descriptor.state !== 'loose' && descriptor.state !== 'unknown') return;
    this.resolve(holder, descriptor);
    this.addDatagram({ holder, fromMs: atMs, port, closedMs: Infinity });
  }

  /** Audit gives listen no address, so one on a descriptor that was never seen may be a Unix socket's. */
  listen(holder: Holder, fd: number, atMs: number): void {
    const descriptor = this.descriptor(holder, fd);
    if (descriptor.state === 'other') return;
    if (descriptor.state === 'fresh') holder.unsettled.remove();
    this.resolve(holder, descriptor);
    if (descriptor.port) this.listeners.add(descriptor.port, holder, atMs);
    else holder.anyPort.add(atMs);
  }

  accept(holder: Holder, fd: number, host: string, port: number, atMs: number): void {
    this.replace(holder, fd, { state: 'tcp' }, atMs);
    this.accepts.add(peerKey(host, port), holder, atMs);
  }

  /** A call has shown that this descriptor is now a Unix or netlink socket. */
  foreign(holder: Holder, fd: number, atMs: number): void {
    this.replace(holder, fd, { state: 'other' }, atMs);
  }

  /** To be called once a holder's sockets have changed. */
  review(holder: Holder): void {
    if (holder.isVague) this.vague.add(holder);
    else this.vague.delete(holder);
    if (holder.taps.size > 0) this.tapping.add(holder);
  }

  forget(isKept: (holder: Holder) => boolean): void {
    for (const index of [this.connects, this.accepts, this.listeners]) index.keep(isKept);
    for (const socket of this.datagrams) if (!isKept(socket.holder)) this.datagrams.delete(socket);
    for (const table of [this.vague, this.tapping, this.hosts, this.descriptors])
      for (const holder of table.keys()) if (!isKept(holder)) table.delete(holder);
  }

  private widen(holder: Holder, tally: 'unsettled' | 'anyPort' | 'replaced', atMs: number): void {
    holder[tally].add(atMs);
    this.review(holder);
  }

  private addDatagram(socket: DatagramSocket): void {
    if (this.datagrams.add(socket).size <= MAX_DATAGRAM_SOCKETS) return;
    const oldest = this.datagrams.values().next().value!;
    this.datagrams.delete(oldest);
    this.widen(oldest.holder, 'replaced', oldest.fromMs);
  }

  private resolve(holder: Holder, descriptor: Descriptor): void {
    if (descriptor.state !== 'fresh' && descriptor.state !== 'loose') return;
    holder[descriptor.state].remove();
    descriptor.state = descriptor.state === 'fresh' ? 'tcp' : 'udp';
  }

  private descriptor(holder: Holder, fd: number): Descriptor {
    return this.descriptors.get(holder)?.get(fd) ?? this.replace(holder, fd, { state: 'unknown' }, 0);
  }

  private replace(holder: Holder, fd: number, descriptor: Descriptor, atMs: number): Descriptor {
    const table = this.descriptors.get(holder) ?? new Map<number, Descriptor>();
    const old = table.get(fd);
    if (old?.state === 'loose') holder.replaced.add(Math.min(atMs, holder.loose.sinceMs));
    if (old) this.resolve(holder, old);
    if (old || table.size < MAX_DESCRIPTORS) this.descriptors.set(holder, table.set(fd, descriptor));
    return descriptor;
  }
}
