import { SocketCalls } from './socket-calls.js';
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
  /**
   * The first two are named after the holder's count that includes them. `unknown` is one that was inherited,
   * duplicated or passed.
   */
  state: 'unconnectedTcp' | 'unaddressedUdp' | 'tcp' | 'udp' | 'other' | 'unknown';
  port?: number;
}

/** `tcp` or `udp` for an ordinary socket. For any other, the protocol of which it receives every packet. */
function kindOf(family: number, flags: number, protocol: number): number | 'tcp' | 'udp' {
  // The type's upper bits are SOCK_NONBLOCK and SOCK_CLOEXEC.
  const type = flags & 0xf;
  if (family === AF_PACKET || type === SOCK.packet) return ANY_PROTOCOL;
  if (type === SOCK.stream && [0, IP.tcp, IPPROTO.mptcp].includes(protocol)) return 'tcp';
  if (type === SOCK.datagram && [0, IP.udp].includes(protocol)) return 'udp';
  return protocol === 0 || protocol === IPPROTO.raw ? ANY_PROTOCOL : protocol;
}

/**
 * What audit has reported of each holder's sockets, indexed so that a new flow quickly finds those that can be its own.
 */
export class Sockets {
  readonly connects = new SocketCalls<string>(({ holder, atMs }) =>
    this.forgetAddress(holder, 'tcpWithoutHandshake', atMs),
  );
  readonly accepts = new SocketCalls<string>(() => undefined);
  readonly listeners = new SocketCalls<number>(({ holder, atMs }) =>
    this.forgetAddress(holder, 'unknownPortListeners', atMs),
  );
  readonly datagrams = new Set<DatagramSocket>();
  /** The holders that may have a socket with no known peer or port. Only these must be searched for each new flow. */
  readonly unaddressed = new Set<Holder>();
  /** The holders of a raw, packet or ICMP socket. */
  readonly sniffers = new Set<Holder>();
  /** The hosts to which each holder has connected, and when it first did, for ARP. */
  readonly hosts = new Map<Holder, Map<string, number>>();
  private readonly descriptors = new Map<Holder, Map<number, Descriptor>>();

  open(holder: Holder, fd: number, [family = 0, flags = 0, protocol = 0]: number[], atMs: number): void {
    const kind = kindOf(family, flags, protocol);
    this.replace(
      holder,
      fd,
      { state: kind === 'tcp' ? 'unconnectedTcp' : kind === 'udp' ? 'unaddressedUdp' : 'other' },
      atMs,
    );
    if (kind === 'tcp') for (const count of [holder.unconnectedTcp, holder.tcpWithoutHandshake]) count.add(atMs);
    else if (kind === 'udp') holder.unaddressedUdp.add(atMs);
    else if (!holder.sniffsSinceMs.has(kind)) holder.sniffsSinceMs.set(kind, atMs);
    if (kind === ANY_PROTOCOL || (flags & 0xf) === SOCK.raw) holder.raw.add(atMs);
  }

  /** A connect that fails leaves a UDP socket as it was. */
  connect(holder: Holder, fd: number, host: string, port: number, succeeded: boolean, atMs: number): void {
    const descriptor = this.descriptor(holder, fd);
    const { state } = descriptor;
    const peer = peerKey(host, port);
    const hosts = this.hosts.get(holder) ?? new Map<string, number>();
    if (hosts.size < MAX_DESCRIPTORS && !hosts.has(host)) this.hosts.set(holder, hosts.set(host, atMs));
    if (state === 'unconnectedTcp' || state === 'tcp' || state === 'unknown') {
      if (state === 'unconnectedTcp') this.markAddressed(holder, descriptor);
      else holder.tcpWithoutHandshake.add(atMs);
      this.connects.add(peer, holder, atMs);
    }
    if (succeeded && (state === 'unaddressedUdp' || state === 'udp' || state === 'unknown')) {
      this.markAddressed(holder, descriptor);
      this.addDatagram({ holder, fromMs: atMs, peer, closedMs: Infinity });
    }
  }

  /** A connect to AF_UNSPEC takes away a socket's peer. */
  disconnect(holder: Holder, fd: number, atMs: number): void {
    const { state } = this.descriptor(holder, fd);
    if (state === 'tcp' || state === 'unknown') holder.tcpWithoutHandshake.add(atMs);
    if (state === 'udp' || state === 'unknown') holder.replacedUdp.add(atMs);
  }

  bind(holder: Holder, fd: number, port: number, atMs: number): void {
    const descriptor = this.descriptor(holder, fd);
    if (port === 0) return;
    descriptor.port = port;
    if (descriptor.state !== 'unaddressedUdp' && descriptor.state !== 'unknown') return;
    this.markAddressed(holder, descriptor);
    this.addDatagram({ holder, fromMs: atMs, port, closedMs: Infinity });
  }

  /** Audit gives listen no address, so one on a descriptor that was never seen may be a Unix socket's. */
  listen(holder: Holder, fd: number, atMs: number): void {
    const descriptor = this.descriptor(holder, fd);
    if (descriptor.state === 'other') return;
    if (descriptor.state === 'unconnectedTcp') holder.tcpWithoutHandshake.remove();
    this.markAddressed(holder, descriptor);
    if (descriptor.port) this.listeners.add(descriptor.port, holder, atMs);
    else holder.unknownPortListeners.add(atMs);
  }

  accept(holder: Holder, fd: number, host: string, port: number, atMs: number): void {
    this.replace(holder, fd, { state: 'tcp' }, atMs);
    this.accepts.add(peerKey(host, port), holder, atMs);
  }

  /** A call has shown that this descriptor is now a Unix or netlink socket. */
  markNotIp(holder: Holder, fd: number, atMs: number): void {
    this.replace(holder, fd, { state: 'other' }, atMs);
  }

  /** Puts a holder in the sets that it now belongs to. To be called once its sockets have changed. */
  reindex(holder: Holder): void {
    if (holder.hasUnaddressed) this.unaddressed.add(holder);
    else this.unaddressed.delete(holder);
    if (holder.sniffsSinceMs.size > 0) this.sniffers.add(holder);
  }

  forget(isKept: (holder: Holder) => boolean): void {
    for (const index of [this.connects, this.accepts, this.listeners]) index.keep(isKept);
    for (const socket of this.datagrams) if (!isKept(socket.holder)) this.datagrams.delete(socket);
    for (const table of [this.unaddressed, this.sniffers, this.hosts, this.descriptors])
      for (const holder of table.keys()) if (!isKept(holder)) table.delete(holder);
  }

  /** Counts a socket as one with no known address, when its address has to be forgotten to stay within a limit. */
  private forgetAddress(
    holder: Holder,
    count: 'tcpWithoutHandshake' | 'unknownPortListeners' | 'replacedUdp',
    atMs: number,
  ): void {
    holder[count].add(atMs);
    this.reindex(holder);
  }

  private addDatagram(socket: DatagramSocket): void {
    if (this.datagrams.add(socket).size <= MAX_DATAGRAM_SOCKETS) return;
    const oldest = this.datagrams.values().next().value!;
    this.datagrams.delete(oldest);
    this.forgetAddress(oldest.holder, 'replacedUdp', oldest.fromMs);
  }

  /** Stops counting a socket as one with no known address. */
  private markAddressed(holder: Holder, descriptor: Descriptor): void {
    if (descriptor.state !== 'unconnectedTcp' && descriptor.state !== 'unaddressedUdp') return;
    holder[descriptor.state].remove();
    descriptor.state = descriptor.state === 'unconnectedTcp' ? 'tcp' : 'udp';
  }

  private descriptor(holder: Holder, fd: number): Descriptor {
    return this.descriptors.get(holder)?.get(fd) ?? this.replace(holder, fd, { state: 'unknown' }, 0);
  }

  private replace(holder: Holder, fd: number, descriptor: Descriptor, atMs: number): Descriptor {
    const table = this.descriptors.get(holder) ?? new Map<number, Descriptor>();
    const old = table.get(fd);
    if (old?.state === 'unaddressedUdp') holder.replacedUdp.add(Math.min(atMs, holder.unaddressedUdp.sinceMs));
    if (old) this.markAddressed(holder, old);
    if (old || table.size < MAX_DESCRIPTORS) this.descriptors.set(holder, table.set(fd, descriptor));
    return descriptor;
  }
}
