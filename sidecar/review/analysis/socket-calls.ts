import { SEND_CALLS } from '../../formats/audit/syscalls.js';
import { errorOf, type Call } from '../model/call.js';
import { dropOlderHalf } from './bounded.js';

export const SOCKET_CALLS = new Set(['socket', 'connect', 'bind', 'listen', 'accept', 'accept4']);

/** `ping` is ICMP's datagram socket. `other` is a protocol such as SCTP. */
export type SocketKind = 'tcp' | 'udp' | 'ping' | 'raw ICMP' | 'raw' | 'packet' | 'other';

export interface Endpoint {
  host: string;
  port: number;
}

/** What a call did to an IP socket. `socket` is unknown where its `socket` call is not in the evidence, as in format 1. */
export type SocketCall =
  | { action: 'open'; socket: SocketKind }
  | { action: 'connect'; socket?: SocketKind; peer: Endpoint }
  /** Only one that failed is audited. */
  | { action: 'send'; peer: Endpoint }
  | { action: 'bind' | 'listen'; socket?: SocketKind; local: Endpoint }
  | { action: 'accept'; peer: Endpoint; local?: Endpoint };

const FAMILY = { inet: 2, inet6: 10, packet: 17 };
const TYPE = { stream: 1, datagram: 2, raw: 3, packet: 10 };
const [ICMP, TCP, UDP] = [
  [1, 58],
  // 262 is Multipath TCP, which Go asks for first.
  [0, 6, 262],
  [0, 17],
];
const MAX_KNOWN_SOCKETS = 20_000;

function kindOf([family = 0, flags = 0, protocol = 0]: number[]): SocketKind | undefined {
  // The type's upper bits are SOCK_NONBLOCK and SOCK_CLOEXEC.
  const type = flags & 0xf;
  if (family === FAMILY.packet || type === TYPE.packet) return 'packet';
  if (family !== FAMILY.inet && family !== FAMILY.inet6) return undefined;
  if (type === TYPE.raw) return ICMP.includes(protocol) ? 'raw ICMP' : 'raw';
  if (type === TYPE.datagram && ICMP.includes(protocol)) return 'ping';
  if (type === TYPE.datagram && UDP.includes(protocol)) return 'udp';
  return type === TYPE.stream && TCP.includes(protocol) ? 'tcp' : 'other';
}

/**
 * Names a socket by its audit session, process and descriptor, in 11, 22 and 20 bits. Linux has no larger pids, and by
 * default no larger descriptors. A number needs no string to be made for each call.
 */
export function socketKey({ syscall, ses = 0, pid = 0, exit = 0, args }: Call): number {
  const descriptor = syscall === 'socket' ? exit : (args?.[0] ?? 0);
  return ((ses & 0x7ff) * 2 ** 22 + pid) * 2 ** 20 + (descriptor & 0xfffff);
}

/** Remembers each socket's kind and bound address, which later calls on it do not repeat. */
export class SocketCalls {
  private readonly known = new Map<number, { socket?: SocketKind; local?: Endpoint }>();

  /** Nothing for a call on another family of socket, or one that did nothing. */
  read(call: Call): SocketCall | undefined {
    const { syscall = '', address, success } = call;
    if (SEND_CALLS.includes(syscall) && address?.family === 'inet')
      return { action: 'send', peer: { host: address.host, port: address.port } };
    if (!SOCKET_CALLS.has(syscall)) return undefined;
    const key = socketKey(call);
    if (syscall === 'socket') {
      const socket = kindOf(call.args ?? []);
      if (success) dropOlderHalf(this.known.set(key, { socket }), MAX_KNOWN_SOCKETS);
      return socket && { action: 'open', socket };
    }
    // The making of a Unix socket is not audited, so only its use shows that the descriptor is no longer an IP socket's.
    if (address && address.family !== 'inet') this.known.delete(key);
    const { socket, local } = this.known.get(key) ?? {};
    if (syscall === 'listen') return local && { action: 'listen', socket, local };
    if (address?.family !== 'inet') return undefined;
    const endpoint = { host: address.host, port: address.port };
    if (syscall === 'bind') {
      if (success) dropOlderHalf(this.known.set(key, { socket, local: endpoint }), MAX_KNOWN_SOCKETS);
      return { action: 'bind', socket, local: endpoint };
    }
    if (syscall !== 'connect') return success ? { action: 'accept', peer: endpoint, local } : undefined;
    // A second call on a socket only asks how the first went.
    const error = errorOf(call);
    return error === 'EALREADY' || error === 'EISCONN' ? undefined : { action: 'connect', socket, peer: endpoint };
  }
}
