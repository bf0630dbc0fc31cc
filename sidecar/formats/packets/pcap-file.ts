import { EventEmitter } from 'node:events';
import pcapParser, { type GlobalHeader } from 'pcap-parser';
import { NO_BYTES } from './budget.js';
import { FILE_HEADER_BYTES, RECORD_HEADER_BYTES, SNAPSHOT_LENGTH } from './pcap.js';

/** A packet that lies in `chunk` from `start` to `end`. It keeps that whole chunk of its file in memory. */
export class PcapPacket {
  constructor(
    /** Epoch microseconds. */
    readonly timeUs: number,
    /** On the wire, which its bytes may fall short of. */
    readonly length: number,
    readonly linkType: number,
    readonly chunk: Buffer,
    readonly start: number,
    readonly end: number,
    /** Where its record header is. */
    readonly file: string,
    readonly offset: number,
  ) {}

  get bytes(): Buffer {
    return this.chunk.subarray(this.start, this.end);
  }
}

interface FileHeader {
  linkType: number;
  isLittleEndian: boolean;
}

const ignore = (): void => {};
const viewOf = ({ buffer, byteOffset, length }: Buffer): DataView => new DataView(buffer, byteOffset, length);

/** pcap-parser is given no more than this header, since it makes three buffers and three events of each record. */
function readFileHeader(bytes: Buffer): FileHeader | undefined {
  const stream = Object.assign(new EventEmitter(), { pause: ignore, resume: ignore });
  const parser = pcapParser.parse(stream).on('error', ignore);
  let header: FileHeader | undefined;
  parser.on('globalHeader', ({ linkLayerType }: GlobalHeader) => {
    header = { linkType: linkLayerType, isLittleEndian: parser.endianness === 'LE' };
  });
  stream.emit('data', bytes.subarray(0, FILE_HEADER_BYTES));
  // pcap-parser has queued a call on the stream, whose listeners would keep the bytes alive until the event loop turns.
  stream.removeAllListeners();
  return header;
}

/** Parses one pcap file, of either byte order, as its chunks arrive. */
export class PcapParser {
  /** The length of the file header and the whole records so far. */
  wholeBytes = 0;
  /** Why nothing after `wholeBytes` can be read. */
  damage: string | undefined;
  private header: FileHeader | undefined;
  private chunk = NO_BYTES;
  private view = viewOf(NO_BYTES);
  private at = 0;
  /** While `chunk` is a record that was joined from two chunks: the rest of the second. */
  private following = NO_BYTES;

  /** Call it once `next` has given nothing. */
  push(chunk: Buffer): void {
    const rest = this.chunk.subarray(this.at);
    const isInRecord = this.header !== undefined && rest.length >= RECORD_HEADER_BYTES;
    const joined = isInRecord ? this.recordEnd() - this.chunk.length : chunk.length;
    this.hold(rest.length > 0 ? Buffer.concat([rest, chunk.subarray(0, joined)]) : chunk);
    this.following = chunk.length > joined ? chunk.subarray(joined) : NO_BYTES;
    if (this.header || this.chunk.length < FILE_HEADER_BYTES) return;
    this.header = readFileHeader(this.chunk);
    if (this.header) this.wholeBytes = this.at = FILE_HEADER_BYTES;
    else this.damage = 'it is not a pcap file with microsecond times';
  }

  /** Nothing until more has been pushed. `file` only labels the packet. */
  next(file: string): PcapPacket | undefined {
    if (this.at === this.chunk.length) {
      this.hold(this.following);
      this.following = NO_BYTES;
    }
    const { header, chunk, view, at, wholeBytes } = this;
    const start = at + RECORD_HEADER_BYTES;
    if (!header || start > chunk.length) return undefined;
    const { linkType, isLittleEndian } = header;
    const end = this.recordEnd();
    // This is libpcap's own limit. Without it, a damaged length would have up to 4 GB buffered.
    if (end - start > SNAPSHOT_LENGTH) this.damage = `the record at byte ${wholeBytes} has an impossible length`;
    if (this.damage || end > chunk.length) return undefined;
    this.at = end;
    this.wholeBytes += end - at;
    const timeUs = view.getUint32(at, isLittleEndian) * 1e6 + view.getUint32(at + 4, isLittleEndian);
    const length = view.getUint32(at + 12, isLittleEndian);
    return new PcapPacket(timeUs, length, linkType, chunk, start, end, file, wholeBytes);
  }

  private recordEnd(): number {
    return this.at + RECORD_HEADER_BYTES + this.view.getUint32(this.at + 8, this.header!.isLittleEndian);
  }

  private hold(chunk: Buffer): void {
    this.chunk = chunk;
    this.view = viewOf(chunk);
    this.at = 0;
  }
}
