import { EventEmitter } from 'node:events';
import pcapParser, { type PacketHeader } from 'pcap-parser';
import { FILE_HEADER_BYTES, RECORD_HEADER_BYTES, SNAPSHOT_LENGTH } from './pcap.js';

export interface PcapPacket {
  /** Epoch microseconds. */
  timeUs: number;
  /** On the wire, which `bytes` may fall short of. */
  length: number;
  linkType: number;
  bytes: Buffer;
  /** Where the packet's record header is. */
  file: string;
  offset: number;
}

const ignore = (): void => {};

/** Parses one pcap file, of either byte order, as its chunks arrive. */
export class PcapParser {
  /** The length of the file header and the whole records so far. */
  wholeBytes = 0;
  /** Why nothing after `wholeBytes` can be read. */
  damage: string | undefined;
  readonly #stream = Object.assign(new EventEmitter(), { pause: ignore, resume: ignore });
  readonly #parser = pcapParser.parse(this.#stream);
  readonly #parse = this.#stream.listeners('data')[0] as (bytes: Buffer) => void;
  readonly #packets: PcapPacket[] = [];
  #linkType = 0;
  #file = '';

  constructor() {
    // pcap-parser has queued a call on the stream, whose listeners would keep its buffer alive until the event loop turns.
    this.#stream.removeAllListeners();
    this.#parser.on('error', () => (this.damage = 'it is not a pcap file with microsecond times'));
    this.#parser.on('globalHeader', (header: { linkLayerType: number }) => {
      this.#linkType = header.linkLayerType;
      this.wholeBytes = FILE_HEADER_BYTES;
    });
    this.#parser.on('packetHeader', ({ capturedLength }: PacketHeader) => {
      // This is libpcap's own limit. pcap-parser has none, and would buffer up to 4 GB for a damaged length.
      if (capturedLength > SNAPSHOT_LENGTH)
        this.damage ??= `the record at byte ${this.wholeBytes} has an impossible length`;
    });
    this.#parser.on('packet', ({ header, data }: { header: PacketHeader; data: Buffer }) => {
      if (this.damage) return;
      this.#packets.push({
        timeUs: header.timestampSeconds * 1e6 + header.timestampMicroseconds,
        length: header.originalLength,
        linkType: this.#linkType,
        bytes: data,
        file: this.#file,
        offset: this.wholeBytes,
      });
      this.wholeBytes += RECORD_HEADER_BYTES + data.length;
    });
  }

  /** The packets that this chunk completes. `file` only labels them. */
  push(chunk: Buffer, file: string): PcapPacket[] {
    this.#file = file;
    // Left to itself, pcap-parser joins chunks with `new Buffer`, which prints a deprecation warning.
    const bytes = this.#parser.buffer ? Buffer.concat([this.#parser.buffer, chunk]) : chunk;
    this.#parser.buffer = null;
    this.#parse(bytes);
    this.#releaseChunk();
    return this.#packets.splice(0);
  }

  /** Even an empty slice would keep the whole chunk in memory. */
  #releaseChunk(): void {
    if (this.#parser.buffer?.length === 0) this.#parser.buffer = null;
  }
}
