import { LINUX_SLL2 } from './links.js';

export const FILE_HEADER_BYTES = 24;
export const RECORD_HEADER_BYTES = 16;
export const MAGIC = 0xa1b2c3d4;
export const SNAPSHOT_LENGTH = 262_144;

/** What tcpdump writes for `-i any`, for sessions that open before it has. */
export const DEFAULT_FILE_HEADER = Buffer.alloc(FILE_HEADER_BYTES);
DEFAULT_FILE_HEADER.writeUInt32LE(MAGIC, 0);
DEFAULT_FILE_HEADER.writeUInt16LE(2, 4);
DEFAULT_FILE_HEADER.writeUInt16LE(4, 6);
DEFAULT_FILE_HEADER.writeUInt32LE(SNAPSHOT_LENGTH, 16);
DEFAULT_FILE_HEADER.writeUInt32LE(LINUX_SLL2, 20);

export const linkTypeOf = (fileHeader: Buffer): number => fileHeader.readUInt32LE(20);

// The fields of the record that starts at `at`.
export const timeMsOf = (bytes: Buffer, at: number): number =>
  bytes.readUInt32LE(at) * 1000 + bytes.readUInt32LE(at + 4) / 1000;
export const endOf = (bytes: Buffer, at: number): number => at + RECORD_HEADER_BYTES + bytes.readUInt32LE(at + 8);
export const isTruncated = (bytes: Buffer, at: number): boolean =>
  bytes.readUInt32LE(at + 8) < bytes.readUInt32LE(at + 12);

/** `length` is the packet's on the wire. */
export function recordHeader(timeUs: number, captured: number, length: number): Buffer {
  return Buffer.from(Uint32Array.of(Math.floor(timeUs / 1e6), timeUs % 1e6, captured, length).buffer);
}
