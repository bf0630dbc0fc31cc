import { formatIPv4, formatIPv6 } from '../address.js';
import { ETHER, Headers, IP, TCP_FLAGS, word } from './headers.js';
import { directionAt, LINKS, type Direction } from './links.js';
import type { PcapPacket } from './pcap-file.js';

export { TCP_FLAGS, type Direction };

export interface IpPacket {
  kind: 'ip';
  /** `tcp`, `udp`, `icmp` (for IPv6 too), `arp` (for IPv4 addresses), `fragment` for any but the first piece, or `ip-NUMBER`. */
  protocol: string;
  source: string;
  destination: string;
  /** 0 where the protocol has none. */
  sourcePort: number;
  destinationPort: number;
  /** TCP's flags, ICMP's type, or ARP's operation. */
  flags: number;
  /** TCP's sequence number, or an ICMP echo's identifier. */
  serial: number;
  /** What follows the transport header, by the IP header's count. */
  payloadBytes: number;
  /** Where that starts in the bytes that were given. */
  payloadAt: number;
  /** TCP's acknowledgement number, as a signed number. */
  acknowledged: number;
  /** Set on every piece of a datagram that was fragmented. */
  fragmentId?: number;
  /** For an ICMP error, the packet that it is about. */
  quoted?: IpPacket;
}

export type Packet =
  | IpPacket
  | { kind: 'not-ip'; etherType: number }
  /** Too short for its own headers. */
  | { kind: 'malformed' }
  | { kind: 'unsupported'; linkType: number };

const NAMES = new Map<number, string>([
  [IP.tcp, 'tcp'],
  [IP.udp, 'udp'],
  [IP.icmp, 'icmp'],
  [IP.icmp6, 'icmp'],
  [IP.arp, 'arp'],
  [IP.fragment, 'fragment'],
]);
const PROTOCOLS = Array.from({ length: IP.arp + 1 }, (_, number) => NAMES.get(number) ?? `ip-${number}`);
/** With -1, which stands for a link header that is cut. */
const KNOWN_TYPES = [-1, ETHER.ipv4, ETHER.ipv6, ETHER.arp];
/** Destination unreachable and time exceeded, by protocol number. The other errors refuse nothing. */
const REFUSALS: Record<number, number[]> = { [IP.icmp]: [3, 11], [IP.icmp6]: [1, 3] };
const headers = new Headers();

function packetOf(bytes: Buffer, end: number): IpPacket {
  const { protocol, sourcePort, destinationPort, flags, serial, payloadBytes, payloadAt, headerBytes } = headers;
  const acknowledgedAt = payloadAt - headerBytes + 8;
  const format = headers.isIPv6 ? formatIPv6 : formatIPv4;
  return {
    kind: 'ip',
    protocol: PROTOCOLS[protocol]!,
    source: format(bytes, headers.sourceAt),
    destination: format(bytes, headers.destinationAt),
    sourcePort,
    destinationPort,
    flags,
    serial: serial >>> 0,
    payloadBytes,
    payloadAt,
    acknowledged: protocol === IP.tcp && acknowledgedAt + 4 <= end ? word(bytes, acknowledgedAt) : 0,
    fragmentId: headers.isFragmented ? headers.fragmentId : undefined,
  };
}

export function decodePacket(linkType: number, bytes: Buffer, start = 0, end = bytes.length): Packet {
  const link = LINKS.get(linkType);
  if (!link) return { kind: 'unsupported', linkType };
  if (!headers.read(link, bytes, start, end)) {
    const { etherType } = headers;
    return KNOWN_TYPES.includes(etherType) ? { kind: 'malformed' } : { kind: 'not-ip', etherType };
  }
  const packet = packetOf(bytes, end);
  const { protocol, flags, payloadAt } = headers;
  if (
    headers.isIcmp &&
    REFUSALS[protocol]!.includes(flags) &&
    headers.readIp(protocol === IP.icmp6, bytes, payloadAt, end)
  )
    packet.quoted = packetOf(bytes, end);
  return packet;
}

/** Which way a packet that decoded went. Only the cooked link types say. */
export const directionOf = ({ linkType, chunk, start }: PcapPacket): Direction | undefined =>
  directionAt(LINKS.get(linkType)!, chunk, start);
