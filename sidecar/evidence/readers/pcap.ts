import { PcapParser, type PcapPacket } from '../../formats/packets/pcap-file.js';
import type { OnUnreadable } from './chunks.js';
import type { Cursor, LimitOf } from './cursor.js';
import { SegmentReader, type SegmentRecords } from './segments.js';

/** Chunks grow from this, because thousands of captures may each be waiting at their first packet. */
const FIRST_CHUNK_BYTES = 512;
/** Small, because many captures are merged in step and each holds one chunk. */
const MAX_CHUNK_BYTES = 64 * 1024;

/** Reads a chunk only when the packets of the one before have been taken. */
export class PcapReader extends SegmentReader<PcapPacket> {
  protected open(cursor: Cursor): SegmentRecords<PcapPacket> {
    const parser = new PcapParser();
    let reportedAt: number | undefined;
    const reportOnce = (why: string): void => {
      if (reportedAt !== parser.wholeBytes) this.onUnreadable(cursor.path, why);
      reportedAt = parser.wholeBytes;
    };
    const next = (): PcapPacket | undefined => {
      for (;;) {
        const packet = parser.next(cursor.path);
        if (packet) return packet;
        if (parser.damage) return void reportOnce(parser.damage);
        const chunk = cursor.takeUpTo(Math.min(MAX_CHUNK_BYTES, FIRST_CHUNK_BYTES + 32 * cursor.offset));
        if (!chunk) return undefined;
        parser.push(chunk);
      }
    };
    const end = (): void => {
      const cut = cursor.offset - parser.wholeBytes;
      if (cut > 0) reportOnce(`its last ${cut} bytes are a cut record`);
    };
    return { next, leave: end, end };
  }
}

export const readPcap = (file: string, onUnreadable: OnUnreadable, limitOf?: LimitOf): Generator<PcapPacket> =>
  new PcapReader(onUnreadable, limitOf).readAll([file]);
