import { CaptureError } from '../../../base/errors.js';
import { LINKS, type Link } from '../../../formats/packets/links.js';
import {
  endOf,
  FILE_HEADER_BYTES,
  linkTypeOf,
  MAGIC,
  RECORD_HEADER_BYTES,
  SNAPSHOT_LENGTH,
} from '../../../formats/packets/pcap.js';

const SLAB_BYTES = 1024 * 1024;
/** A slab with less room than this is left for a new one. */
const MIN_READ_BYTES = 16 * 1024;

/** Whole records, side by side. */
export interface Batch {
  bytes: Buffer;
  start: number;
  end: number;
  /** To be called, in order, once the records have been stored: their memory is then used again. */
  release?: () => void;
}

export interface StreamEvents {
  /** Whether the packet in `bytes` from `start` to `end` is the recorder's own, and so no evidence. */
  isOwn(link: Link, bytes: Buffer, start: number, end: number): boolean;
  batch(batch: Batch): void;
}

/**
 * Cuts tcpdump's output at record boundaries, without copying it or making an object for each packet. It is read
 * straight into large buffers (slabs) that are used again: new ones would outlive V8's young generation while they wait
 * for audit, and pile up until a full collection.
 */
export class PcapStream {
  header?: Buffer;
  link?: Link;
  private readonly spare: Buffer[] = [];
  private slab: Buffer = Buffer.allocUnsafeSlow(SLAB_BYTES);
  private parsed = 0;
  private filled = 0;

  constructor(private readonly events: StreamEvents) {}

  /** Where the next bytes are to be read. */
  room(): Buffer {
    if (SLAB_BYTES - this.filled < MIN_READ_BYTES) {
      const full = this.slab;
      this.slab = this.spare.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES);
      this.filled = full.copy(this.slab, 0, this.parsed, this.filled);
      this.parsed = 0;
      this.events.batch({ bytes: full, start: 0, end: 0, release: () => this.spare.push(full) });
    }
    return this.slab.subarray(this.filled);
  }

  /** Gives back the memory of a burst. */
  shrink(): void {
    this.spare.length = Math.min(this.spare.length, 1);
  }

  /** `count` bytes have been read into the room. */
  took(count: number): void {
    const bytes = this.slab;
    this.filled += count;
    if (!this.link && !this.readHeader()) return;
    let [start, at] = [this.parsed, this.parsed];
    try {
      while (at + RECORD_HEADER_BYTES <= this.filled) {
        const end = endOf(bytes, at);
        if (end - at > RECORD_HEADER_BYTES + SNAPSHOT_LENGTH)
          throw new CaptureError('BAD_PCAP', `tcpdump wrote a record of ${end - at} bytes`);
        if (end > this.filled) break;
        if (this.events.isOwn(this.link!, bytes, at + RECORD_HEADER_BYTES, end)) {
          if (start < at) this.events.batch({ bytes, start, end: at });
          start = end;
        }
        at = end;
      }
    } finally {
      this.parsed = at;
      if (start < at) this.events.batch({ bytes, start, end: at });
    }
  }

  private readHeader(): boolean {
    if (this.filled < FILE_HEADER_BYTES) return false;
    const link = LINKS.get(linkTypeOf(this.slab));
    if (this.slab.readUInt32LE(0) !== MAGIC || !link?.cooked)
      throw new CaptureError('BAD_PCAP', 'tcpdump wrote no little-endian header of a cooked capture');
    this.header = Buffer.from(this.slab.subarray(0, (this.parsed = FILE_HEADER_BYTES)));
    this.link = link;
    return true;
  }
}
