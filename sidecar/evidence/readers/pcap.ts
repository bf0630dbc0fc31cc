import { PcapParser, type PcapPacket } from '../../formats/packets/pcap-file.js';
import type { OnUnreadable } from './chunks.js';
import { Cursor, type LimitOf, type Position } from './cursor.js';
import { SegmentReader } from './segments.js';

/** A packet is its own `Position`, which saves an object for each. */
export type StoredPacket = PcapPacket & Position;

/** Small, because many captures are merged in step and each holds one chunk. */
const CHUNK_BYTES = 64 * 1024;

/** Reads a chunk only when the packets of the one before have been taken. */
export class PcapReader extends SegmentReader<StoredPacket> {
  #parser = new PcapParser();
  #packets: StoredPacket[] = [];
  #taken = 0;
  #isDamageReported = false;

  protected next(cursor: Cursor): StoredPacket | undefined {
    while (this.#taken === this.#packets.length) {
      this.#packets = [];
      this.#taken = 0;
      const { damage } = this.#parser;
      if (damage && !this.#isDamageReported) this.onUnreadable(cursor.path, damage);
      this.#isDamageReported = damage !== undefined;
      const chunk = damage ? undefined : cursor.takeUpTo(CHUNK_BYTES);
      if (!chunk) return undefined;
      this.#packets = this.#parser.push(chunk, cursor.path);
    }
    return this.#packets[this.#taken++];
  }

  protected endSegment(cursor: Cursor): void {
    const cut = cursor.offset - this.#parser.wholeBytes;
    if (cut > 0 && !this.#parser.damage) this.onUnreadable(cursor.path, `its last ${cut} bytes are a cut record`);
    this.#parser = new PcapParser();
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
