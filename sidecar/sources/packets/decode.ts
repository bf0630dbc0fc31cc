import { formatIPv4, formatIPv6 } from '../address.js';

export const TCP_FLAGS = { fin: 0x01, syn: 0x02, rst: 0x04, ack: 0x10 } as const;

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
  /** For an ICMP error, the packet that it is about. */
  quoted?: IpPacket;
}

export type Packet =
  | IpPacket
  | { kind: 'not-ip'; etherType: number }
  /** Too short for its own headers. */
  | { kind: 'malformed' }
  | { kind: 'unsupported'; linkType: number };

/** Ethernet, and Linux "cooked" versions 1 and 2. */
const LINKS = new Map([
  [1, { typeAt: 12, length: 14 }],
  [113, { typeAt: 14, length: 16 }],
  [276, { typeAt: 0, length: 20 }],
]);
const ETHER = { ipv4: 0x0800, arp: 0x0806, ipv6: 0x86dd, vlan: 0x8100, outerVlan: 0x88a8 };
const IP = { icmp: 1, tcp: 6, udp: 17, fragment: 44, icmp6: 58 };
/** Hop-by-hop, routing and destination options. */
const IPV6_OPTIONS = [0, 43, 60];
const QUOTED_BYTES = 128;
const ICMP_ECHO = [0, 8, 128, 129];
/** Destination unreachable and time exceeded, by protocol number. */
const ICMP_ERRORS = { [IP.icmp]: [3, 11], [IP.icmp6]: [1, 3] };
const MALFORMED: Packet = { kind: 'malformed' };

export function decodePacket(linkType: number, bytes: Buffer): Packet {
  const link = LINKS.get(linkType);
  if (!link) return { kind: 'unsupported', linkType };
  let at = link.length;
  if (bytes.length < at) return MALFORMED;
  let etherType = bytes.readUInt16BE(link.typeAt);
  for (; etherType === ETHER.vlan || etherType === ETHER.outerVlan; at += 4) {
    if (bytes.length < at + 4) return MALFORMED;
    etherType = bytes.readUInt16BE(at + 2);
  }
  if (etherType === ETHER.ipv4) return decodeIPv4(bytes, at);
  if (etherType === ETHER.arp) return decodeArp(bytes, at);
  return etherType === ETHER.ipv6 ? decodeIPv6(bytes, at) : { kind: 'not-ip', etherType };
}

export type Direction = 'in' | 'out' | 'loopback';
const ARPHRD_LOOPBACK = 772;
const PACKET_OUTGOING = 4;

/** Which way a packet that decoded went. Only the cooked link types say. */
export function directionOf(linkType: number, bytes: Buffer): Direction | undefined {
  if (linkType !== 113 && linkType !== 276) return undefined;
  const [deviceAt, typeAt] = linkType === 113 ? [2, 1] : [8, 10];
  if (bytes.readUInt16BE(deviceAt) === ARPHRD_LOOPBACK) return 'loopback';
  return bytes[typeAt] === PACKET_OUTGOING ? 'out' : 'in';
}

function decodeArp(bytes: Buffer, at: number): Packet {
  // Addresses of 6 and 4 bytes: Ethernet and IPv4.
  if (bytes.length < at + 28 || bytes.readUInt16BE(at + 4) !== 0x0604) return MALFORMED;
  const [source, destination] = [formatIPv4(bytes, at + 14), formatIPv4(bytes, at + 24)];
  const flags = bytes[at + 7]!;
  return {
    kind: 'ip',
    protocol: 'arp',
    source,
    destination,
    sourcePort: 0,
    destinationPort: 0,
    flags,
    serial: 0,
    payloadBytes: 0,
  };
}

function decodeIPv4(bytes: Buffer, at: number): Packet {
  if (bytes.length < at + 20) return MALFORMED;
  const headerBytes = (bytes[at]! & 0x0f) * 4;
  if (headerBytes < 20) return MALFORMED;
  // Segmentation offload leaves the length 0 in a packet of over 64 kB.
  const end = at + (bytes.readUInt16BE(at + 2) || bytes.length - at);
  const protocol = (bytes.readUInt16BE(at + 6) & 0x1fff) === 0 ? bytes[at + 9]! : IP.fragment;
  const [source, destination] = [formatIPv4(bytes, at + 12), formatIPv4(bytes, at + 16)];
  return decodeTransport(bytes, at + headerBytes, end, protocol, source, destination);
}

function decodeIPv6(bytes: Buffer, start: number): Packet {
  let at = start + 40;
  if (bytes.length < at) return MALFORMED;
  const end = at + (bytes.readUInt16BE(start + 4) || bytes.length - at);
  let protocol = bytes[start + 6]!;
  while (protocol === IP.fragment || IPV6_OPTIONS.includes(protocol)) {
    if (bytes.length < at + 8) return MALFORMED;
    const fragment = protocol === IP.fragment;
    const later = fragment && bytes.readUInt16BE(at + 2) >>> 3 !== 0;
    if (!later) protocol = bytes[at]!;
    at += fragment ? 8 : (bytes[at + 1]! + 1) * 8;
    if (later) break;
  }
  return decodeTransport(bytes, at, end, protocol, formatIPv6(bytes, start + 8), formatIPv6(bytes, start + 24));
}

function decodeTransport(
  bytes: Buffer,
  at: number,
  end: number,
  number: number,
  source: string,
  destination: string,
): Packet {
  let protocol;
  let headerBytes = 8;
  let flags = 0;
  let serial = 0;
  const hasPorts = number === IP.tcp || number === IP.udp;
  if (number === IP.tcp) {
    // A scanner's first fragment can end after the ports.
    protocol = 'tcp';
    headerBytes = ((bytes[at + 12] ?? 0x50) >>> 4) * 4;
    flags = bytes[at + 13] ?? 0;
    if (bytes.length >= at + 8) serial = bytes.readUInt32BE(at + 4);
  } else if (number === IP.udp) protocol = 'udp';
  else if (number === IP.icmp || number === IP.icmp6) {
    protocol = 'icmp';
    flags = bytes[at] ?? 0;
    if (ICMP_ECHO.includes(flags) && bytes.length >= at + 6) serial = bytes.readUInt16BE(at + 4);
  } else {
    protocol = number === IP.fragment ? 'fragment' : `ip-${number}`;
    headerBytes = 0;
  }
  if (hasPorts && bytes.length < at + 4) return MALFORMED;
  const packet: IpPacket = {
    kind: 'ip',
    protocol,
    source,
    destination,
    sourcePort: hasPorts ? bytes.readUInt16BE(at) : 0,
    destinationPort: hasPorts ? bytes.readUInt16BE(at + 2) : 0,
    flags,
    serial,
    payloadBytes: Math.max(0, end - at - headerBytes),
  };
  if (protocol === 'icmp' && ICMP_ERRORS[number]!.includes(flags)) {
    // Only the quoted headers matter, and the cut stops errors that quote errors.
    const inner = bytes.subarray(at + headerBytes, at + headerBytes + QUOTED_BYTES);
    const quoted = number === IP.icmp ? decodeIPv4(inner, 0) : decodeIPv6(inner, 0);
    if (quoted.kind === 'ip') packet.quoted = quoted;
  }
  return packet;
}
