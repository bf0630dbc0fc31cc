import { CaptureError } from '../../errors.js';

export const FILE_HEADER_BYTES = 24;
export const RECORD_HEADER_BYTES = 16;
const MAGIC = 0xa1b2c3d4;
const SNAPSHOT_LENGTH = 262_144;
const LINUX_SLL2 = 276;

/** What tcpdump writes for `-i any`, for sessions that open before it has. */
export const DEFAULT_FILE_HEADER = Buffer.alloc(FILE_HEADER_BYTES);
DEFAULT_FILE_HEADER.writeUInt32LE(MAGIC, 0);
DEFAULT_FILE_HEADER.writeUInt16LE(2, 4);
DEFAULT_FILE_HEADER.writeUInt16LE(4, 6);
DEFAULT_FILE_HEADER.writeUInt32LE(SNAPSHOT_LENGTH, 16);
DEFAULT_FILE_HEADER.writeUInt32LE(LINUX_SLL2, 20);

export const linkTypeOf = (fileHeader: Buffer): number => fileHeader.readUInt32LE(20);

/** The two headers that `-i any` gives a packet, by link type. */
export const COOKED_HEADERS: Record<number, { length: number; deviceTypeAt: number; directionAt: number }> = {
  113: { length: 16, deviceTypeAt: 2, directionAt: 1 },
  [LINUX_SLL2]: { length: 20, deviceTypeAt: 8, directionAt: 10 },
};

/** Whole records, side by side. Record `i` runs from `offsets[i]` to `offsets[i + 1]`. */
export interface Batch {
  bytes: Buffer;
  offsets: number[];
}

export const timeMsOf = ({ bytes, offsets }: Batch, index: number): number =>
  bytes.readUInt32LE(offsets[index]!) * 1000 + bytes.readUInt32LE(offsets[index]! + 4) / 1000;

export interface StreamEvents {
  /** Whether the packet in `bytes` from `start` to `end` is the recorder's own, and so no evidence. */
  isOwn(linkType: number, bytes: Buffer, start: number, end: number): boolean;
  batch(batch: Batch): void;
}

/** Cuts tcpdump's output at record boundaries. */
export class PcapStream {
  header?: Buffer;
  private held: Buffer[] = [];
  private missing = FILE_HEADER_BYTES;

  constructor(private readonly events: StreamEvents) {}

  push(chunk: Buffer): void {
    this.held.push(chunk);
    if ((this.missing -= chunk.length) > 0) return;
    const bytes = this.held.length === 1 ? chunk : Buffer.concat(this.held);
    let at = 0;
    if (!this.header) {
      if (bytes.readUInt32LE(0) !== MAGIC)
        throw new CaptureError('BAD_PCAP', 'tcpdump wrote no little-endian pcap header');
      this.header = Buffer.from(bytes.subarray(0, (at = FILE_HEADER_BYTES)));
    }
    const linkType = linkTypeOf(this.header);
    let offsets = [at];
    const emit = (): void => void (offsets.length > 1 && this.events.batch({ bytes, offsets }));
    let end = at + RECORD_HEADER_BYTES;
    for (; end <= bytes.length; end = at + RECORD_HEADER_BYTES) {
      const length = bytes.readUInt32LE(at + 8);
      if (length > SNAPSHOT_LENGTH) throw new CaptureError('BAD_PCAP', `tcpdump wrote a record of ${length} bytes`);
      if ((end += length) > bytes.length) break;
      if (this.events.isOwn(linkType, bytes, at + RECORD_HEADER_BYTES, end)) {
        emit();
        offsets = [];
      }
      offsets.push((at = end));
    }
    emit();
    this.held = at < bytes.length ? [bytes.subarray(at)] : [];
    this.missing = end - bytes.length;
  }
}
