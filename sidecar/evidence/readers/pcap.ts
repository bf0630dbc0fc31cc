import { EventEmitter } from 'node:events';
import pcapParser, { type PacketHeader } from 'pcap-parser';
import { readChunks, type OnUnreadable } from './chunks.js';
import { FILE_HEADER_BYTES, RECORD_HEADER_BYTES } from '../../formats/packets/pcap.js';

export interface StoredPacket {
  /** Epoch microseconds. */
  timeUs: number;
  /** On the wire, which `bytes` may fall short of. */
  length: number;
  linkType: number;
  bytes: Buffer;
}

/** libpcap's own limit. pcap-parser has none, and would buffer up to 4 GB for a damaged length. */
const MAX_PACKET_BYTES = 262_144;

const ignore = (): void => {};

/** A stored file's packets. The parser is handed one chunk at a time, and only when its packets have been taken. */
export function* readPcap(file: string, onProblem: OnUnreadable, chunkBytes?: number): Generator<StoredPacket> {
  const source = Object.assign(new EventEmitter(), { pause: ignore, resume: ignore });
  const parser = pcapParser.parse(source);
  let ready: StoredPacket[] = [];
  let linkType = 0;
  let bytesRead = 0;
  let bytesParsed = 0;
  let damage: string | undefined;
  parser.on('error', () => (damage = 'it is not a pcap file with microsecond times'));
  parser.on('globalHeader', (header: { linkLayerType: number }) => {
    linkType = header.linkLayerType;
    bytesParsed = FILE_HEADER_BYTES;
  });
  parser.on('packetHeader', ({ capturedLength }: PacketHeader) => {
    if (capturedLength > MAX_PACKET_BYTES) damage ??= `the record at byte ${bytesParsed} has an impossible length`;
  });
  parser.on('packet', ({ header, data }: { header: PacketHeader; data: Buffer }) => {
    if (damage) return;
    bytesParsed += RECORD_HEADER_BYTES + data.length;
    const timeUs = header.timestampSeconds * 1e6 + header.timestampMicroseconds;
    ready.push({ timeUs, length: header.originalLength, linkType, bytes: data });
  });

  try {
    for (const chunk of readChunks(file, chunkBytes)) {
      bytesRead += chunk.length;
      // Left to itself, the parser joins chunks with `new Buffer`, which prints a deprecation warning.
      const bytes = parser.buffer ? Buffer.concat([parser.buffer, chunk]) : chunk;
      parser.buffer = null;
      source.emit('data', bytes);
      yield* ready;
      ready = [];
      if (damage) return onProblem(file, damage);
    }
    if (bytesParsed < bytesRead) onProblem(file, `its last ${bytesRead - bytesParsed} bytes are a cut record`);
  } finally {
    // The parser has queued a call on the source, which would keep its buffer alive until the event loop turns.
    source.removeAllListeners();
  }
}

/** The time of a file's first packet, without reading the rest. */
export function firstPacketUs(file: string): number | undefined {
  for (const { timeUs } of readPcap(file, ignore, 512)) return timeUs;
  return undefined;
}
