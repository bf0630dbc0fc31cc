import type { Link } from './links.js';

export const TCP_FLAGS = { fin: 0x01, syn: 0x02, rst: 0x04, ack: 0x10 } as const;
/** IP's protocol numbers. ARP has none, so it gets one that no packet can carry. */
export const IP = { icmp: 1, igmp: 2, tcp: 6, udp: 17, fragment: 44, icmp6: 58, arp: 256 } as const;
export const ETHER = { ipv4: 0x0800, arp: 0x0806, ipv6: 0x86dd, vlan: 0x8100, outerVlan: 0x88a8 } as const;

const short = (bytes: Buffer, at: number): number => (bytes[at]! << 8) | bytes[at + 1]!;
export const word = (bytes: Buffer, at: number): number => (short(bytes, at) << 16) | short(bytes, at + 2);

/** Hop-by-hop, routing and destination options. */
const IPV6_OPTIONS = [0, 43, 60];
const ICMP_ECHO = [0, 8, 128, 129];
/** Unreachable, redirect or too big, time exceeded, and parameter problem. */
const [ICMP_ERRORS, ICMP6_ERRORS] = [
  [3, 5, 11, 12],
  [1, 2, 3, 4],
];

/** Where one packet's fields are. It is filled again for each, because a scan brings 100,000 in a second. */
export class Headers {
  /** -1 if the link's own header is cut. */
  etherType = 0;
  /** `IP.fragment` for any piece but the first. */
  protocol = 0;
  isIPv6 = false;
  sourceAt = 0;
  destinationAt = 0;
  sourcePort = 0;
  destinationPort = 0;
  /** TCP's flags, ICMP's type, or ARP's operation. */
  flags = 0;
  /** TCP's sequence number, or an ICMP echo's identifier, as a signed number. */
  serial = 0;
  isFragmented = false;
  fragmentId = 0;
  /** Of the transport's header, and then of what follows it by the IP header's count. */
  headerBytes = 0;
  payloadBytes = 0;
  payloadAt = 0;

  get isIcmp(): boolean {
    return this.protocol === IP.icmp || this.protocol === IP.icmp6;
  }

  /** Whether the payload is the start of the packet that this one is about. */
  get isError(): boolean {
    return this.isIcmp && (this.protocol === IP.icmp ? ICMP_ERRORS : ICMP6_ERRORS).includes(this.flags);
  }

  /** False unless it is IP or ARP, and long enough for its own headers. */
  read(link: Link, bytes: Buffer, start: number, end: number): boolean {
    let at = start + link.length;
    let type = at <= end ? short(bytes, start + link.typeAt) : -1;
    for (; type === ETHER.vlan || type === ETHER.outerVlan; at += 4) type = at + 4 <= end ? short(bytes, at + 2) : -1;
    this.etherType = type;
    if (type === ETHER.arp) return this.readArp(bytes, at, end);
    return (type === ETHER.ipv4 || type === ETHER.ipv6) && this.readIp(type === ETHER.ipv6, bytes, at, end);
  }

  readIp(isIPv6: boolean, bytes: Buffer, at: number, end: number): boolean {
    this.reset(isIPv6);
    return isIPv6 ? this.readIPv6(bytes, at, end) : this.readIPv4(bytes, at, end);
  }

  private reset(isIPv6: boolean): void {
    this.isIPv6 = isIPv6;
    this.isFragmented = false;
    this.sourcePort = this.destinationPort = this.flags = this.serial = this.headerBytes = this.payloadBytes = 0;
  }

  private readArp(bytes: Buffer, at: number, end: number): boolean {
    // Addresses of 6 and 4 bytes: Ethernet and IPv4.
    if (end < at + 28 || short(bytes, at + 4) !== 0x0604) return false;
    this.reset(false);
    this.protocol = IP.arp;
    this.sourceAt = at + 14;
    this.destinationAt = at + 24;
    this.flags = bytes[at + 7]!;
    return true;
  }

  private readIPv4(bytes: Buffer, at: number, end: number): boolean {
    const headerBytes = end < at + 20 ? 0 : (bytes[at]! & 0x0f) * 4;
    if (headerBytes < 20) return false;
    const place = short(bytes, at + 6);
    this.protocol = (place & 0x1fff) === 0 ? bytes[at + 9]! : IP.fragment;
    this.isFragmented = (place & 0x3fff) !== 0;
    this.fragmentId = short(bytes, at + 4);
    this.sourceAt = at + 12;
    this.destinationAt = at + 16;
    // Segmentation offload leaves the length 0 in a packet of over 64 kB.
    return this.readTransport(bytes, at + headerBytes, end, at + (short(bytes, at + 2) || end - at));
  }

  private readIPv6(bytes: Buffer, start: number, end: number): boolean {
    let at = start + 40;
    if (end < at) return false;
    const claimedEnd = at + (short(bytes, start + 4) || end - at);
    this.protocol = bytes[start + 6]!;
    this.sourceAt = start + 8;
    this.destinationAt = start + 24;
    while (this.protocol === IP.fragment || IPV6_OPTIONS.includes(this.protocol)) {
      if (end < at + 8) return false;
      const isFragment = this.protocol === IP.fragment;
      const isLater = isFragment && short(bytes, at + 2) >>> 3 !== 0;
      if (isFragment) this.fragmentId = word(bytes, at + 4);
      this.isFragmented ||= isFragment;
      if (!isLater) this.protocol = bytes[at]!;
      at += isFragment ? 8 : (bytes[at + 1]! + 1) * 8;
      if (isLater) break;
    }
    return this.readTransport(bytes, at, end, claimedEnd);
  }

  private readTransport(bytes: Buffer, at: number, end: number, claimedEnd: number): boolean {
    if (this.protocol === IP.tcp || this.protocol === IP.udp) {
      if (end < at + 4) return false;
      this.sourcePort = short(bytes, at);
      this.destinationPort = short(bytes, at + 2);
      this.headerBytes = 8;
    }
    if (this.protocol === IP.tcp) {
      // A scanner's first fragment can end after the ports.
      this.headerBytes = end > at + 12 ? (bytes[at + 12]! >>> 4) * 4 : 20;
      if (end > at + 13) this.flags = bytes[at + 13]!;
      if (end >= at + 8) this.serial = word(bytes, at + 4);
    } else if (this.isIcmp) {
      this.headerBytes = 8;
      if (end > at) this.flags = bytes[at]!;
      if (end >= at + 6 && ICMP_ECHO.includes(this.flags)) this.serial = short(bytes, at + 4);
    }
    this.payloadAt = at + this.headerBytes;
    this.payloadBytes = Math.max(0, claimedEnd - this.payloadAt);
    return true;
  }
}

export const isSynFlags = (flags: number): boolean => (flags & (TCP_FLAGS.syn | TCP_FLAGS.ack)) === TCP_FLAGS.syn;
