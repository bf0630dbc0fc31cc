// One direction of HTTP/1, as RFC 9112 frames it. It takes what servers take, and finds its way again after damage.
import type { Budget } from '../packets/budget.js';
import { copyStamp, type Stamp, type StreamReader } from '../packets/tcp-stream.js';
import type { Flaw } from './exchange.js';
import { mayStartMessage, readFirstLine } from './http-first-line.js';
import { LineFinder } from './lines.js';

/** A request has a method, and a response has a status. */
export interface Message {
  start: Stamp;
  untilUs: number;
  method?: string;
  path?: string;
  status?: number;
  host?: string;
  bodyBytes: number;
  flaw?: Flaw;
  length?: number;
  isChunked?: boolean;
  expectsContinue?: boolean;
  /** The listener sets this on a request. */
  isAnswered?: boolean;
}

export interface MessageListener {
  /** Its first line has been read. */
  begin(message: Message): void;
  /** Whether a response has a body depends on its request. `tunnel` is the end of HTTP on the connection. */
  bodyOf(response: Message): 'none' | 'framed' | 'tunnel';
  end(): void;
  /** Whole messages may be among bytes that are missing. */
  lose(isAtStart: boolean): void;
}

/** When `lost`, a message is looked for only at the start of each packet. */
type State = 'lost' | 'first-line' | 'headers' | 'body' | 'chunk-size' | 'chunk' | 'chunk-end' | 'trailers';

const HEADERS = ['host', 'content-length', 'transfer-encoding', 'expect'];
const LENGTH = /^\d{1,15}$/;
const CHUNK_SIZE = /^[ \t]*([0-9a-f]{1,13})[ \t]*(?:;|$)/i;

export class HttpStream implements StreamReader {
  /** Set while it has bytes that are no message, and no message has come since. */
  flaw: Flaw | undefined;
  private state: State = 'first-line';
  private readonly line: LineFinder;
  private message: Message | undefined;
  /** The packet in which a first line began. */
  private lineStart: Stamp | undefined;
  /** Of a body or a chunk. It is infinite for a body that ends with the connection. */
  private left = 0;

  constructor(
    private readonly listener: MessageListener,
    budget: Budget,
  ) {
    this.line = new LineFinder(budget);
  }

  get isInMessage(): boolean {
    return this.message !== undefined;
  }

  data(bytes: Buffer, stamp: Stamp): void {
    const { line } = this;
    if (this.state === 'lost') {
      if (!mayStartMessage(bytes)) return;
      this.state = 'first-line';
    } else if (this.mayOmitBody && mayStartMessage(bytes)) this.endMessage();
    for (let at = 0; at >= 0 && at < bytes.length && (this.state as State) !== 'lost';) {
      if (this.message) this.message.untilUs = stamp.timeUs;
      if (this.state === 'body' || this.state === 'chunk') at += this.skip(bytes.length - at);
      else {
        if (this.state === 'first-line' && !line.isInLine) {
          // A binary protocol may never send a line break.
          if (bytes[at]! > 0x7e || (bytes[at]! < 0x20 && bytes[at] !== 0x0d && bytes[at] !== 0x0a)) this.state = 'lost';
          if (this.state === 'lost') break;
          this.lineStart = copyStamp(stamp);
        }
        at = line.read(bytes, at);
        if (at >= 0) this.takeLine();
      }
    }
    if (this.state === 'lost') this.flaw ??= 'malformed';
    line.forgetPacket();
  }

  missing(length: number): void {
    if ((this.state === 'body' || this.state === 'chunk') && this.skip(length) === length) return;
    const isAtStart = this.state === 'first-line' && !this.line.isInLine;
    this.breakOff('missing');
    this.listener.lose(isAtStart);
  }

  end(isFin: boolean): void {
    this.breakOff(isFin && this.left === Infinity ? undefined : 'unfinished');
  }

  /** A client that asked whether to go on, and got a final answer, may send its next request in place of the body. */
  private get mayOmitBody(): boolean {
    const { expectsContinue, isAnswered, bodyBytes } = this.message ?? {};
    return expectsContinue === true && isAnswered === true && bodyBytes === 0 && this.state !== 'headers';
  }

  private breakOff(flaw: Flaw | undefined): void {
    if (this.line.isInLine) {
      this.line.breakOff();
      this.flaw ??= flaw;
      if (this.state === 'first-line') this.begin(false);
    }
    if (this.message) this.message.flaw ??= flaw;
    this.endMessage('lost');
  }

  /** Returns how many of them belong to the body or chunk. */
  private skip(length: number): number {
    const taken = Math.min(length, this.left);
    this.message!.bodyBytes += taken;
    if ((this.left -= taken) > 0) return taken;
    if (this.state === 'body') this.endMessage();
    else this.state = 'chunk-end';
    return taken;
  }

  private takeLine(): void {
    const { line, state } = this;
    if (state === 'first-line') {
      if (!line.isEmpty) this.begin(!line.isCut);
    } else if (state === 'headers') {
      if (line.isEmpty) this.startBody();
      else for (const name of HEADERS) if (line.startsWith(name)) this.takeHeader(name, line.text(name.length));
    } else if (state === 'trailers') {
      if (line.isEmpty) this.endMessage();
    } else if (state === 'chunk-end' && line.isEmpty) this.state = 'chunk-size';
    else {
      const size = state === 'chunk-size' && CHUNK_SIZE.exec(line.text())?.[1];
      if (!size) return this.breakOff('malformed');
      this.left = parseInt(size, 16);
      this.state = this.left === 0 ? 'trailers' : 'chunk';
    }
  }

  private begin(isWhole: boolean): void {
    const first = readFirstLine(this.line.text(), isWhole);
    this.state = first ? 'headers' : 'lost';
    if (!first) return;
    const start = this.lineStart!;
    const { method, path, status } = first;
    const flaw = this.line.isCut ? 'limit' : first.flaw;
    this.flaw = undefined;
    this.listener.begin(
      (this.message = {
        start,
        untilUs: start.timeUs,
        method,
        path,
        status,
        bodyBytes: 0,
        flaw,
        host: undefined,
        length: undefined,
        isAnswered: false,
      }),
    );
  }

  private takeHeader(name: string, rest: string): void {
    const message = this.message!;
    const colon = rest.indexOf(':');
    if (colon < 0 || rest.slice(0, colon).trim() !== '') return;
    if (this.line.isCut) return void (message.flaw ??= 'limit');
    const value = rest.slice(colon + 1).trim();
    if (name === 'host') message.host ??= value;
    else if (name === 'expect') message.expectsContinue = true;
    else if (name === 'transfer-encoding') message.isChunked = /chunked$/i.test(value);
    else {
      const length = LENGTH.test(value) ? Number(value) : undefined;
      if (length === undefined || (message.length ??= length) !== length) message.flaw ??= 'malformed';
    }
  }

  private startBody(): void {
    const message = this.message!;
    const isRequest = message.status === undefined;
    const body = isRequest ? 'framed' : this.listener.bodyOf(message);
    if (body !== 'framed') return this.endMessage(body === 'tunnel' ? 'lost' : 'first-line');
    if (message.isChunked) return void (this.state = 'chunk-size');
    this.state = 'body';
    this.left = message.length ?? (isRequest ? 0 : Infinity);
    if (this.left === 0) this.endMessage();
  }

  private endMessage(next: State = 'first-line'): void {
    const { message } = this;
    this.message = undefined;
    this.state = next;
    this.left = 0;
    if (message) this.listener.end();
  }
}
