import type { Budget } from './budget.js';
import type { PcapPacket } from './pcap-file.js';

/** When a packet was captured, and where it is stored. */
export type Stamp = Pick<PcapPacket, 'timeUs' | 'file' | 'offset'>;

/** Without the packet's bytes, which would keep a whole chunk of its file in memory. */
export const copyStamp = ({ timeUs, file, offset }: Stamp): Stamp => ({ timeUs, file, offset });

/** What one packet carries. */
export interface Payload {
  bytes: Buffer;
  /** On the wire, which `bytes` may fall short of. */
  length: number;
  stamp: Stamp;
}

export interface StreamReader {
  data(bytes: Buffer, stamp: Stamp): void;
  /** This many bytes were sent here, and are not in the capture. */
  missing(length: number): void;
  /** `isFin` says that the sender closed the stream, and not that the capture stops. */
  end(isFin: boolean): void;
}

interface Early extends Payload {
  sequence: number;
  isFin: boolean;
}

/** Past either of these, the bytes that the early packets wait for count as missing. */
const MAX_EARLY_BYTES = 4 * 1024 * 1024;
export const MAX_EARLY_PACKETS = 2048;
const PACKET_OVERHEAD = 256;

/** Puts one direction of a connection in order. Where packets overlap, the bytes that were in order first count. */
export class TcpStream {
  hasEnded = false;
  /** Sequence numbers wrap, so they are compared by their signed 32-bit difference. */
  private next: number | undefined;
  private readonly early: Early[] = [];
  private earlyBytes = 0;

  constructor(
    private readonly reader: StreamReader,
    private readonly budget: Budget,
  ) {}

  /** The number of its first byte. Without one, it starts at the first packet that is added. */
  startAt(sequence: number): void {
    this.next ??= sequence | 0;
  }

  add(sequence: number, payload: Payload, isFin: boolean): void {
    this.startAt(sequence);
    while (!this.hasEnded && this.ahead(sequence) > 0) {
      if (this.keep(sequence, payload, isFin)) return;
      this.skipTo(
        this.early[0] && this.ahead(this.early[0].sequence) < this.ahead(sequence) ? this.early[0].sequence : sequence,
      );
    }
    this.deliver(sequence, payload, isFin);
    this.drain();
  }

  /** Whether bytes before this number have not come. A FIN takes one number, and is no byte. */
  lacksBefore(sequence: number): boolean {
    return this.next !== undefined && !this.hasEnded && this.ahead(sequence) > (this.early[0] ? 0 : 1);
  }

  /** The peer has received all before this number, so nothing before it will be sent again. */
  acknowledge(sequence: number): void {
    while (this.early[0] && this.ahead(this.early[0].sequence) <= this.ahead(sequence))
      this.skipTo(this.early[0].sequence);
    if (this.ahead(sequence) > 1) this.skipTo(sequence);
  }

  /** Gives up on the bytes that the early packets wait for. */
  flush(): void {
    while (this.early[0]) this.skipTo(this.early[0].sequence);
  }

  /** No more packets will come. */
  finish(): void {
    this.flush();
    this.end(false);
  }

  private ahead(sequence: number): number {
    return (sequence - this.next!) | 0;
  }

  private keep(sequence: number, { bytes, length, stamp }: Payload, isFin: boolean): boolean {
    const { early } = this;
    const size = bytes.length + PACKET_OVERHEAD;
    if (early.length >= MAX_EARLY_PACKETS || this.earlyBytes + size > MAX_EARLY_BYTES || !this.budget.take(size))
      return false;
    this.earlyBytes += size;
    const before = early.findLastIndex((other) => this.ahead(other.sequence) <= this.ahead(sequence));
    early.splice(before + 1, 0, { sequence, bytes: Buffer.from(bytes), length, stamp: copyStamp(stamp), isFin });
    return true;
  }

  private skipTo(sequence: number): void {
    if (!this.hasEnded) this.reader.missing(this.ahead(sequence));
    this.next = sequence | 0;
    this.drain();
  }

  private drain(): void {
    while (this.early[0] && (this.hasEnded || this.ahead(this.early[0].sequence) <= 0)) {
      const packet = this.early.shift()!;
      this.earlyBytes -= packet.bytes.length + PACKET_OVERHEAD;
      this.budget.giveBack(packet.bytes.length + PACKET_OVERHEAD);
      this.deliver(packet.sequence, packet, packet.isFin);
    }
  }

  private deliver(sequence: number, { bytes, length, stamp }: Payload, isFin: boolean): void {
    const known = -this.ahead(sequence);
    if (this.hasEnded || known > length) return;
    this.next = (sequence + length) | 0;
    if (known < bytes.length) this.reader.data(known === 0 ? bytes : bytes.subarray(known), stamp);
    const uncaptured = length - Math.max(known, bytes.length);
    if (uncaptured > 0) this.reader.missing(uncaptured);
    if (isFin) this.end(true);
  }

  private end(isFin: boolean): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.reader.end(isFin);
  }
}
