import { PcapParser, type PcapPacket } from '../../formats/packets/pcap-file.js';
import type { OnUnreadable } from './chunks.js';
import { Cursor, type LimitOf, type Position } from './cursor.js';
import { SegmentReader, type SegmentRecords } from './segments.js';

/** A packet is its own `Position`, which saves an object for each. */
export type StoredPacket = PcapPacket & Position;

/** Small, because many captures are merged in step and each holds one chunk. */
const CHUNK_BYTES = 64 * 1024;

/** Reads a chunk only when the packets of the one before have been taken. */
export class PcapReader extends SegmentReader<StoredPacket> {
  protected open(cursor: Cursor): SegmentRecords<StoredPacket> {
    const parser = new PcapParser();
    let packets: StoredPacket[] = [];
    let taken = 0;
    let reportedAt: number | undefined;
    const reportOnce = (why: string): void => {
      if (reportedAt !== parser.wholeBytes) this.onUnreadable(cursor.path, why);
      reportedAt = parser.wholeBytes;
    };
    const next = (): StoredPacket | undefined => {
      while (taken === packets.length) {
        [packets, taken] = [[], 0];
        if (parser.damage) return void reportOnce(parser.damage);
        const chunk = cursor.takeUpTo(CHUNK_BYTES);
        if (!chunk) return undefined;
        packets = parser.push(chunk, cursor.path);
      }
      return packets[taken++];
    };
    const end = (): void => {
      const cut = cursor.offset - parser.wholeBytes;
      if (cut > 0) reportOnce(`its last ${cut} bytes are a cut record`);
    };
    return { next, leave: end, end };
  }
}

export const readPcap = (file: string, onUnreadable: OnUnreadable, limitOf?: LimitOf): Generator<StoredPacket> =>
  new PcapReader(onUnreadable, limitOf).readAll([file]);

/** The time of a file's first packet, without reading the rest. */
export function firstPacketUs(file: string): number | undefined {
  const [cursor, parser] = [new Cursor(file), new PcapParser()];
  for (let chunk; !parser.damage && (chunk = cursor.takeUpTo(Math.max(512, cursor.offset)));) {
    const [first] = parser.push(chunk, file);
    if (first) return first.timeUs;
  }
  return undefined;
}
