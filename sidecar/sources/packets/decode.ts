import { formatIPv4, formatIPv6 } from '../address.js';

export const TCP_FLAGS = { fin: 0x01, syn: 0x02, rst: 0x04, ack: 0x10 } as const;

export interface IpPacket {
  kind: 'ip';
  /** `tcp`, `udp`, `icmp` (for IPv6 too), `fragment` for any but the first piece, or `ip-NUMBER`. */
  protocol: string;
  source: string;
  destination: string;
  /** 0 where the protocol has none. */
  sourcePort: number;
  destinationPort: number;
  /** TCP's flags, or ICMP's type. */
  flags: number;
  /** What follows the transport header, by the IP header's count. */
  payloadBytes: number;
}

export type Packet =
  | IpPacket
  /** ARP and the like. */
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
const ETHER = { ipv4: 0x0800, ipv6: 0x86dd, vlan: 0x8100, outerVlan: 0x88a8 };
const IP = { icmp: 1, tcp: 6, udp: 17, fragment: 44, icmp6: 58 };
/** Hop-by-hop, routing and destination options. */
const IPV6_OPTIONS = [0, 43, 60];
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
  return etherType === ETHER.ipv6 ? decodeIPv6(bytes, at) : { kind: 'not-ip', etherType };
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
  const hasPorts = number === IP.tcp || number === IP.udp;
  if (number === IP.tcp) {
    // A scanner's first fragment can end after the ports.
    protocol = 'tcp';
    headerBytes = ((bytes[at + 12] ?? 0x50) >>> 4) * 4;
    flags = bytes[at + 13] ?? 0;
  } else if (number === IP.udp) protocol = 'udp';
  else if (number === IP.icmp || number === IP.icmp6) {
    protocol = 'icmp';
    flags = bytes[at] ?? 0;
  } else {
    protocol = number === IP.fragment ? 'fragment' : `ip-${number}`;
    headerBytes = 0;
  }
  if (hasPorts && bytes.length < at + 4) return MALFORMED;
  return {
    kind: 'ip',
    protocol,
    source,
    destination,
    sourcePort: hasPorts ? bytes.readUInt16BE(at) : 0,
    destinationPort: hasPorts ? bytes.readUInt16BE(at + 2) : 0,
    flags,
    payloadBytes: Math.max(0, end - at - headerBytes),
  };
}
