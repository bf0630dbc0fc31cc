// Finds out which protocol a flow carries, by its bytes and on any port, and reads the exchanges in it.
import type { Budget } from '../packets/budget.js';
import { TCP_FLAGS, type IpPacket } from '../packets/decode.js';
import { TcpStream, type Payload, type Stamp, type StreamReader } from '../packets/tcp-stream.js';
import { isPlainQuery } from './dns-message.js';
import { DNS_PORT, DnsStream, Lookups } from './dns.js';
import { isForProxy, type Exchange } from './exchange.js';
import { HttpStream } from './http-stream.js';
import { Requests } from './http.js';
import { HandshakeReader, mayStartHello } from './tls.js';

/** `isDirect` says that the flow's own client asked it of the flow's own server, and not through a proxy or tunnel. */
export type OnExchange = (exchange: Exchange, isDirect: boolean) => void;

export interface Conversation {
  /** Nothing more can be read from it. */
  readonly isDone: boolean;
  /** `side` is 0 for the client's packets, and 1 for the server's. */
  add(side: number, packet: IpPacket, payload: Payload): void;
  /** The requests and lookups whose answers have not come whole, as they stand. */
  unanswered(): Exchange[];
  finish(): void;
}

/** NetBIOS, mDNS and LLMNR have DNS's form, but are asked of a whole network and answered in other flows. */
const BROADCAST_PORTS = [137, 5353, 5355];
const { syn, fin, rst, ack } = TCP_FLAGS;

/** A query's length is under 5 kB. TLS starts with 0x16, and text with more or with a line break. */
const mayBeLength = (byte: number): boolean => byte < 0x14 && byte !== 0x0a && byte !== 0x0d;
const hasPort = ({ sourcePort, destinationPort }: IpPacket, port: number): boolean =>
  sourcePort === port || destinationPort === port;

class DnsDatagrams implements Conversation {
  readonly isDone = false;

  constructor(private readonly lookups: Lookups) {}

  add(_side: number, { fragmentId }: IpPacket, { bytes, length, stamp }: Payload): void {
    this.lookups.add(bytes, stamp, fragmentId !== undefined ? 'limit' : bytes.length < length ? 'missing' : undefined);
  }

  unanswered(): Exchange[] {
    return this.lookups.unanswered();
  }

  finish(): void {
    this.lookups.finish();
  }
}

/** Nothing unless the flow's first datagram shows it to be DNS. */
export function udpConversation(
  first: IpPacket,
  bytes: Buffer,
  emit: OnExchange,
  budget: Budget,
): Conversation | undefined {
  if (!hasPort(first, DNS_PORT) && (BROADCAST_PORTS.includes(first.destinationPort) || !isPlainQuery(bytes)))
    return undefined;
  return new DnsDatagrams(new Lookups((lookup) => emit(lookup, true), budget));
}

export class TcpConversation implements Conversation {
  isDone = false;
  private readonly streams: TcpStream[];
  private readonly requests: Requests;
  private readers: (HttpStream | DnsStream)[];
  private lookups: Lookups | undefined;
  private tls: { reader: HandshakeReader; side: number; isDirect: boolean } | undefined;
  private hasData = false;
  /** When the client sent the connection's first bytes. If HTTP starts later, they may have been for a SOCKS proxy. */
  private firstUs: number | undefined;
  private isDirect = false;

  /** `clientStart` is the number of the client's first byte, if its SYN was captured. */
  constructor(
    private readonly port: number,
    private readonly clientStart: number | undefined,
    private readonly emit: OnExchange,
    private readonly budget: Budget,
  ) {
    this.streams = [new TcpStream(this.readerFor(0), budget), new TcpStream(this.readerFor(1), budget)];
    if (clientStart !== undefined) this.streams[0]!.startAt(clientStart);
    const requests: Requests = new Requests((request) => {
      this.isDirect ||= request.start.timeUs === this.firstUs;
      emit(request, this.isDirect && requests.clientSide === 0 && !requests.isTunnel && !isForProxy(request));
    }, budget);
    this.requests = requests;
    this.readers = [new HttpStream(requests.listenerFor(0), budget), new HttpStream(requests.listenerFor(1), budget)];
  }

  add(side: number, { flags, serial, acknowledged }: IpPacket, payload: Payload): void {
    if (flags & rst) return;
    const stream = this.streams[side]!;
    const other = this.streams[1 - side]!;
    const sequence = flags & syn ? serial + 1 : serial;
    if (flags & syn) stream.startAt(sequence);
    if (payload.length === 0 && !(flags & fin)) return;
    // What this answers was sent before it. A bare ACK can be captured ahead of its data, by another CPU.
    if (flags & ack && payload.length > 0 && other.lacksBefore(acknowledged)) {
      // The missing bytes may answer this side's early packets, which must then be read first.
      stream.flush();
      other.acknowledge(acknowledged);
    }
    stream.add(sequence, payload, (flags & fin) !== 0);
    if ((stream.hasEnded && other.hasEnded) || this.tls?.reader.isDone) this.finish();
  }

  unanswered(): Exchange[] {
    return this.lookups?.unanswered() ?? this.requests.unanswered();
  }

  finish(): void {
    if (this.isDone) return;
    for (const stream of this.streams) stream.finish();
    this.isDone = true;
    this.requests.finish(this.readers[1 - (this.requests.clientSide ?? 0)]!.flaw);
    this.lookups?.finish(this.readers[1]!.flaw);
    this.endHandshake();
  }

  private readerFor(side: number): StreamReader {
    return {
      data: (bytes, stamp) => this.data(side, bytes, stamp),
      missing: (length) =>
        this.tls ? this.tls.reader.missing(side === this.tls.side) : this.readers[side]!.missing(length),
      end: (isFin) => this.readers[side]!.end(isFin),
    };
  }

  private data(side: number, bytes: Buffer, stamp: Stamp): void {
    const isFirst = !this.hasData && side === 0 && this.clientStart !== undefined;
    if (isFirst) this.firstUs = stamp.timeUs;
    if (!this.hasData && this.isDns(bytes)) {
      const lookups = (this.lookups = new Lookups((lookup) => this.emit(lookup, true), this.budget));
      this.readers = [0, 1].map(() => new DnsStream(lookups, this.budget));
    }
    this.hasData = true;
    const reader = this.readers[side]!;
    if (!this.tls && mayStartHello(bytes) && reader instanceof HttpStream && !reader.isInMessage)
      this.tls = { reader: new HandshakeReader(stamp, this.budget), side, isDirect: isFirst };
    if (!this.tls) return reader.data(bytes, stamp);
    this.tls.reader.data(side === this.tls.side, bytes, stamp);
    if (this.tls.reader.isMistaken) this.endHandshake();
  }

  private isDns(bytes: Buffer): boolean {
    return this.port === DNS_PORT ? mayBeLength(bytes[0]!) : isPlainQuery(bytes.subarray(2));
  }

  private endHandshake(): void {
    const handshake = this.tls?.reader.finish();
    if (handshake) this.emit(handshake, this.tls!.isDirect);
    this.tls = undefined;
  }
}
