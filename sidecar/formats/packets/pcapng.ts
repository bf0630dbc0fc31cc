// The blocks of a pcapng file, little-endian and with times in microseconds, which is the format's default.
import type { PcapPacket } from './pcap-file.js';

const BLOCK = { section: 0x0a0d0d0a, interface: 1, packet: 6 };
const OPTION = { comment: 1, application: 4 };
const BYTE_ORDER_MARK = 0x1a2b3c4d;
const VERSION_1_0 = 1;
/** Half of a section's length, which may be left unknown. */
const UNKNOWN = 0xffffffff;
/** An option's length has 16 bits. */
const MAX_OPTION_BYTES = 0xffff;
const NOTHING: Buffer = Buffer.alloc(0);

const padded = (length: number): number => (length + 3) & ~3;

/** A list of one option. */
function options(code: number, text: string): Buffer {
  const list = Buffer.alloc(4 + padded(Math.min(MAX_OPTION_BYTES, Buffer.byteLength(text))) + 4);
  const length = list.write(text, 4, Math.min(MAX_OPTION_BYTES, list.length - 8));
  list.writeUInt16LE(code, 0);
  list.writeUInt16LE(length, 2);
  return list.subarray(0, 4 + padded(length) + 4);
}

function block(type: number, fields: number[], data = NOTHING, optionList = NOTHING): Buffer {
  const dataAt = 8 + 4 * fields.length;
  const optionsAt = dataAt + padded(data.length);
  const bytes = Buffer.allocUnsafe(optionsAt + optionList.length + 4);
  bytes.writeUInt32LE(type, 0);
  bytes.writeUInt32LE(bytes.length, 4);
  fields.forEach((field, index) => bytes.writeUInt32LE(field, 8 + 4 * index));
  bytes.fill(0, dataAt + data.length, optionsAt);
  bytes.set(data, dataAt);
  bytes.set(optionList, optionsAt);
  bytes.writeUInt32LE(bytes.length, bytes.length - 4);
  return bytes;
}

export const sectionBlock = (application: string): Buffer =>
  block(
    BLOCK.section,
    [BYTE_ORDER_MARK, VERSION_1_0, UNKNOWN, UNKNOWN],
    NOTHING,
    options(OPTION.application, application),
  );

/** Interfaces are numbered in the order of their blocks. A snapshot length of 0 sets no limit. */
export const interfaceBlock = (linkType: number): Buffer => block(BLOCK.interface, [linkType & 0xffff, 0]);

/** Made once for the many packets that have the same. */
export const commentOption = (text: string): Buffer => options(OPTION.comment, text);

export function packetBlock(interfaceId: number, { timeUs, length, bytes }: PcapPacket, comment: Buffer): Buffer {
  const fields = [interfaceId, Math.floor(timeUs / 2 ** 32), timeUs % 2 ** 32, bytes.length, length];
  return block(BLOCK.packet, fields, bytes, comment);
}
