// The link-layer header that comes before each captured packet.

export const ARPHRD_LOOPBACK = 772;
export const PACKET_OUTGOING = 4;

export type Direction = 'in' | 'out' | 'loopback';

export interface Link {
  typeAt: number;
  length: number;
  /** Only the cooked link types, which `-i any` gives, say which way a packet went. */
  cooked?: { deviceTypeAt: number; directionAt: number };
}

export const LINUX_SLL2 = 276;
/** Ethernet, and Linux "cooked" versions 1 and 2. */
export const LINKS = new Map<number, Link>([
  [1, { typeAt: 12, length: 14 }],
  [113, { typeAt: 14, length: 16, cooked: { deviceTypeAt: 2, directionAt: 1 } }],
  [LINUX_SLL2, { typeAt: 0, length: 20, cooked: { deviceTypeAt: 8, directionAt: 10 } }],
]);

export function directionAt({ cooked }: Link, bytes: Buffer, start: number): Direction | undefined {
  if (!cooked) return undefined;
  const at = start + cooked.deviceTypeAt;
  if (((bytes[at]! << 8) | bytes[at + 1]!) === ARPHRD_LOOPBACK) return 'loopback';
  return bytes[start + cooked.directionAt] === PACKET_OUTGOING ? 'out' : 'in';
}

/** The header that libpcap makes from a packet socket's `sockaddr_ll`, in either cooked form. */
export function cookedHeader(linkType: number, from: Buffer): Buffer {
  const header = Buffer.alloc(LINKS.get(linkType)!.length);
  const [protocol, device, kind, size] = [from.readUInt16BE(2), from.readUInt16LE(8), from[10]!, from[11]!];
  const isVersion2 = linkType === LINUX_SLL2;
  const shorts = isVersion2 ? [protocol, 0, 0, from.readUInt16LE(4), device, (kind << 8) | size] : [kind, device, size];
  shorts.forEach((value, index) => header.writeUInt16BE(value, 2 * index));
  from.copy(header, 2 * shorts.length, 12, 12 + Math.min(size, 8));
  if (!isVersion2) header.writeUInt16BE(protocol, 14);
  return header;
}
