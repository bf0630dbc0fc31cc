// The blocks of a pcapng file, little-endian and with times in microseconds, which is the format's default.
import type { OutputBuffer } from './output-buffer.js';
import type { PcapPacket } from './pcap-file.js';

/** Each one's type, and its length with its fixed fields alone. */
const SECTION = { type: 0x0a0d0d0a, bytes: 28 };
const INTERFACE = { type: 1, bytes: 20 };
const PACKET = { type: 6, bytes: 32 };
const OPTION = { comment: 1, application: 4 };
const BYTE_ORDER_MARK = 0x1a2b3c4d;
const VERSION_1_0 = 1;
/** Half of a section's length, which may be left unknown. */
const UNKNOWN = 0xffffffff;
/** An option's length has 16 bits. */
const MAX_OPTION_BYTES = 0xffff;

const padded = (length: number): number => (length + 3) & ~3;

/** A list of one option. */
function options(code: number, text: string): Buffer {
  const list = Buffer.alloc(4 + padded(Math.min(MAX_OPTION_BYTES, Buffer.byteLength(text))) + 4);
  const length = list.write(text, 4, Math.min(MAX_OPTION_BYTES, list.length - 8));
  list.writeUInt16LE(code, 0);
  list.writeUInt16LE(length, 2);
  return list.subarray(0, 4 + padded(length) + 4);
}

export function writeSection(out: OutputBuffer, application: string): void {
  const optionList = options(OPTION.application, application);
  const size = SECTION.bytes + optionList.length;
  out.word(SECTION.type).word(size).word(BYTE_ORDER_MARK).word(VERSION_1_0).word(UNKNOWN).word(UNKNOWN);
  out.bytes(optionList).word(size);
}

/** Interfaces are numbered in the order of their blocks. A snapshot length of 0 sets no limit. */
export function writeInterface(out: OutputBuffer, linkType: number): void {
  out.word(INTERFACE.type).word(INTERFACE.bytes);
  out.word(linkType & 0xffff).word(0);
  out.word(INTERFACE.bytes);
}

/** Made once for the many packets that have the same. */
export const commentOption = (text: string): Buffer => options(OPTION.comment, text);

export function writePacket(out: OutputBuffer, interfaceId: number, packet: PcapPacket, comment: Buffer): void {
  const { timeUs, length, bytes } = packet;
  const size = PACKET.bytes + padded(bytes.length) + comment.length;
  out.word(PACKET.type).word(size).word(interfaceId);
  out.word(Math.floor(timeUs / 2 ** 32)).word(timeUs >>> 0);
  out.word(bytes.length).word(length).bytes(bytes).pad().bytes(comment).word(size);
}
