import { Unfinished, type Budget } from '../packets/budget.js';
import { copyStamp, type Stamp } from '../packets/tcp-stream.js';
import type { Flaw, Handshake } from './exchange.js';

const RECORD = { alert: 21, handshake: 22, headerBytes: 5 };
const HELLO = { client: 1, server: 2, headerBytes: 4 };
const EXTENSION = { serverName: 0, supportedVersions: 43 };
/** With the headers of its records. */
export const MAX_HELLO_BYTES = 32 * 1024;
const MAX_NAME_BYTES = 255;
const VERSIONS = ['SSL 3.0', 'TLS 1.0', 'TLS 1.1', 'TLS 1.2', 'TLS 1.3'];
const UNREADABLE = 'unreadable answer';

/** Whether these bytes, however few, can be the start of a client's hello. */
export const mayStartHello = (bytes: Buffer): boolean =>
  bytes[0] === RECORD.handshake &&
  (bytes[1] ?? 3) === 3 &&
  (bytes[2] ?? 0) <= 4 &&
  (bytes[5] ?? HELLO.client) === HELLO.client;

/** A hello's first extension of this type, as far as it goes. `isWhole` is false if the hello's lengths do not add up. */
function extensionOf(hello: Buffer, type: number): { found: Buffer | undefined; isWhole: boolean } {
  let found: Buffer | undefined;
  const short = (at: number): number => (at + 2 <= hello.length ? hello.readUInt16BE(at) : hello.length);
  // A version and 32 random bytes, and then the session's id.
  let at = HELLO.headerBytes + 34;
  at += 1 + (hello[at] ?? 0);
  // A client lists ciphers and compressions, and a server names one of each.
  if (hello[0] === HELLO.client) {
    at += 2 + short(at);
    at += 1 + (hello[at] ?? 0);
  } else at += 3;
  if (at === hello.length) return { found, isWhole: true };
  for (at += 2; at + 4 <= hello.length; at += 4 + short(at + 2))
    if (short(at) === type) found ??= hello.subarray(at + 4, at + 4 + short(at + 2));
  return { found, isWhole: at === hello.length };
}

/** The list's length, the kind of name, the name's length, and the name. */
function nameIn(list: Buffer): string | undefined {
  const length = list.length >= 5 && list[2] === 0 ? list.readUInt16BE(3) : 0;
  return length > 0 && length <= Math.min(MAX_NAME_BYTES, list.length - 5)
    ? list.toString('utf8', 5, 5 + length)
    : undefined;
}

/** Gathers the first handshake message of one direction, which can be spread over packets and over records. */
class Hello {
  /** Set once no more is needed. */
  state: 'whole' | Flaw | undefined;
  /** The type of its first record. */
  type: number | undefined;
  readonly message: Unfinished;
  private header: number[] = [];
  private recordLeft = 0;
  private taken = 0;

  constructor(budget: Budget) {
    this.message = new Unfinished(budget, MAX_HELLO_BYTES);
  }

  add(bytes: Buffer): void {
    this.type ??= bytes[0];
    for (let at = 0; at < bytes.length && !this.state;) {
      const length = Math.min(this.recordLeft, this.due, bytes.length - at) || 1;
      if ((this.taken += length) > MAX_HELLO_BYTES) this.state = 'limit';
      if (this.recordLeft === 0) this.addToHeader(bytes[at]!);
      else {
        this.recordLeft -= length;
        if (!this.message.append(bytes.subarray(at, at + length))) this.state = 'limit';
        else if (this.due === 0) this.state = 'whole';
      }
      at += length;
    }
  }

  private get due(): number {
    return HELLO.headerBytes + this.message.numberAt(1, 3) - this.message.length;
  }

  private addToHeader(byte: number): void {
    const { header } = this;
    header.push(byte);
    if (header[0] !== RECORD.handshake) this.state = 'malformed';
    if (header.length < RECORD.headerBytes) return;
    this.recordLeft = (header[3]! << 8) | header[4]!;
    this.header = [];
  }
}

function answerOf({ type, message: { bytes } }: Hello): string | undefined {
  if (type === undefined) return undefined;
  if (type === RECORD.alert) return 'alert';
  if (type !== RECORD.handshake) return 'not TLS';
  if (bytes[0] !== HELLO.server) return UNREADABLE;
  // TLS 1.3 says 1.2 in the hello itself.
  const { found, isWhole } = extensionOf(bytes, EXTENSION.supportedVersions);
  const [major, minor = -1] = found ?? (isWhole ? bytes.subarray(HELLO.headerBytes) : []);
  return major === 0x7f ? 'TLS 1.3 draft' : (major === 3 && VERSIONS[minor]) || UNREADABLE;
}

/** Reads a client's hello and the server's first answer. All that follows is of no use without keys. */
export class HandshakeReader {
  private readonly client: Hello;
  private readonly server: Hello;
  private readonly start: Stamp;
  private untilUs: number;

  constructor(start: Stamp, budget: Budget) {
    [this.client, this.server] = [new Hello(budget), new Hello(budget)];
    this.start = copyStamp(start);
    this.untilUs = start.timeUs;
  }

  /** What began like a hello has turned out to be none. */
  get isMistaken(): boolean {
    const { message, state } = this.client;
    if (message.length === 0) return state !== undefined && state !== 'limit';
    return message.byteAt(0) !== HELLO.client || (message.byteAt(HELLO.headerBytes) ?? 3) !== 3;
  }

  get isDone(): boolean {
    return this.client.state !== undefined && this.server.state !== undefined;
  }

  data(isFromClient: boolean, bytes: Buffer, { timeUs }: Stamp): void {
    const hello = isFromClient ? this.client : this.server;
    if (!hello.state) this.untilUs = timeUs;
    hello.add(bytes);
  }

  missing(isFromClient: boolean): void {
    (isFromClient ? this.client : this.server).state ??= 'missing';
  }

  /** Nothing if it was no hello. */
  finish(): Handshake | undefined {
    const { client, server, start, untilUs } = this;
    client.state ??= 'unfinished';
    const { found: list, isWhole } = extensionOf(client.message.bytes, EXTENSION.serverName);
    const name = list && nameIn(list);
    let flaw: Flaw | undefined = client.state === 'whole' ? undefined : client.state;
    if (!isWhole || (list && !name)) flaw ??= 'malformed';
    if (server.state === 'missing' || server.state === 'limit') flaw ??= server.state;
    const handshake: Handshake = { kind: 'tls', start, untilUs, name, status: answerOf(server), flaw };
    const { isMistaken } = this;
    client.message.clear();
    server.message.clear();
    return isMistaken ? undefined : handshake;
  }
}
