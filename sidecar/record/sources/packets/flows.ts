import { formatIPv4, formatIPv6 } from '../../../formats/address.js';
import type { SocketCall } from './socket-calls.js';
import { IP, word, type Headers } from '../../../formats/packets/headers.js';
import type { Direction } from '../../../formats/packets/links.js';
import type { Holder } from './holders.js';
import { DOCKER_DNS } from './sockets.js';

/**
 * A scan makes a flow for each probe. So flows are kept in two tables of this size, and the older is dropped when the
 * newer fills, but for sessions' open connections.
 */
const GENERATION = 16_384;
const MAX_KEPT_CONNECTIONS = 8192;
const DOCKER_DNS_WORD = Buffer.from(DOCKER_DNS.split('.').map(Number)).readInt32BE();

export class Address {
  readonly text: string;
  private readonly words: number[];

  constructor(bytes: Buffer, at: number, isIPv6: boolean) {
    this.text = isIPv6 ? formatIPv6(bytes, at) : formatIPv4(bytes, at);
    this.words = (isIPv6 ? [0, 4, 8, 12] : [0]).map((offset) => word(bytes, at + offset));
  }

  isAt(bytes: Buffer, at: number, isIPv6: boolean): boolean {
    const { words } = this;
    if (words.length !== (isIPv6 ? 4 : 1)) return false;
    for (let index = 0; index < words.length; index++) if (words[index] !== word(bytes, at + 4 * index)) return false;
    return true;
  }
}

export const NOBODY: readonly Holder[] = [];

/** The packets between two endpoints. The client is the one that sent the first. */
export class Flow {
  next?: Flow;
  /** `tied` are the holders that a call ties to it. `holders` are those, and all others that may own it. */
  tied = NOBODY;
  holders = NOBODY;
  /** Whether a call explains each of its ends that is in Kali. */
  isExplained = false;
  /** The connect and the accept that it has been matched to. */
  connectCall?: SocketCall;
  acceptCall?: SocketCall;
  /**
   * The socket history's version when `holders` was worked out. It is -1 before the first time, and 0 when that must be
   * done again.
   */
  version = -1;
  hasSyn = false;
  /** Its first packet looks like one from a raw socket, and Kali had such a socket. */
  looksRaw = false;
  serial = 0;
  isEstablished = false;
  /** Data has flowed, so the client's connect must have returned. */
  hasData = false;
  isClosed = false;
  bytes = 0;
  // Unless a field starts as a floating-point value, V8 would allocate a number for each new time.
  lastMs = NaN;
  notedMs = -Infinity;

  constructor(
    readonly hash: number,
    readonly protocol: number,
    readonly direction: Direction,
    readonly client: Address,
    readonly clientPort: number,
    readonly server: Address,
    readonly serverPort: number,
    readonly startMs: number,
  ) {
    this.lastMs = startMs;
  }
}

/** Finds a packet's flow without allocating. */
export class Flows {
  /** Set by `find`. */
  isFromClient = true;
  private young = new Map<number, Flow>();
  private old = new Map<number, Flow>();
  private added = 0;
  private hash = 0;
  private sourcePort = 0;
  private destinationPort = 0;
  private readonly addresses = new Map<number, Address>();
  /** Random, so that nobody can choose addresses and ports that share a hash. */
  private readonly seed = (Math.random() * 2 ** 30) | 0;

  /** With `asFragment`, it finds the entry that leads from a datagram's later fragments to the flow of its first. */
  find(headers: Headers, bytes: Buffer, asFragment = false): Flow | undefined {
    const { sourceAt, destinationAt, isIPv6 } = headers;
    const protocol = asFragment ? IP.fragment : headers.protocol;
    const from = (this.sourcePort = portOf(headers, bytes, sourceAt, headers.sourcePort, asFragment));
    const to = (this.destinationPort = portOf(headers, bytes, destinationAt, headers.destinationPort, asFragment));
    const sum = this.mix(bytes, sourceAt, isIPv6, from) + this.mix(bytes, destinationAt, isIPv6, to);
    this.hash = (sum + protocol) & 0x3fffffff;
    for (let table = this.young; ; table = this.old) {
      for (let flow = table.get(this.hash); flow; flow = flow.next) {
        if (flow.protocol !== protocol) continue;
        const { client, clientPort, server, serverPort } = flow;
        this.isFromClient =
          clientPort === from &&
          serverPort === to &&
          client.isAt(bytes, sourceAt, isIPv6) &&
          server.isAt(bytes, destinationAt, isIPv6);
        const isFromServer =
          !this.isFromClient &&
          clientPort === to &&
          serverPort === from &&
          client.isAt(bytes, destinationAt, isIPv6) &&
          server.isAt(bytes, sourceAt, isIPv6);
        if (!this.isFromClient && !isFromServer) continue;
        if (table === this.old) this.renew(flow);
        return flow;
      }
      if (table === this.old) return undefined;
    }
  }

  /** Starts the flow of the packet that `find` was last asked about, in place of `earlier`. */
  start(headers: Headers, bytes: Buffer, direction: Direction, atMs: number, earlier?: Flow, asFragment = false): Flow {
    const client = this.addressAt(bytes, headers.sourceAt, headers.isIPv6);
    const server = this.addressAt(bytes, headers.destinationAt, headers.isIPv6);
    const protocol = asFragment ? IP.fragment : headers.protocol;
    const flow = new Flow(this.hash, protocol, direction, client, this.sourcePort, server, this.destinationPort, atMs);
    if (earlier) unlink(this.young, earlier);
    if (++this.added > GENERATION) this.age();
    link(this.young, flow);
    this.isFromClient = true;
    return flow;
  }

  addressAt(bytes: Buffer, at: number, isIPv6: boolean): Address {
    const hash = this.mix(bytes, at, isIPv6, 0) & 0x3ff;
    let address = this.addresses.get(hash);
    if (!address?.isAt(bytes, at, isIPv6)) this.addresses.set(hash, (address = new Address(bytes, at, isIPv6)));
    return address;
  }

  private renew(flow: Flow): void {
    unlink(this.old, flow);
    link(this.young, flow);
    this.added++;
  }

  private age(): void {
    const kept: Flow[] = [];
    for (const first of this.old.values()) {
      for (let flow: Flow | undefined = first; flow; flow = flow.next)
        if (flow.hasData && !flow.isClosed && flow.holders.length > 0) kept.push(flow);
    }
    [this.old, this.young, this.added] = [this.young, new Map(), 0];
    kept.sort((a, b) => b.lastMs - a.lastMs);
    for (const flow of kept.slice(0, MAX_KEPT_CONNECTIONS)) link(this.old, flow);
  }

  private mix(bytes: Buffer, at: number, isIPv6: boolean, port: number): number {
    let hash = Math.imul(this.seed ^ port, 0x9e3779b1);
    for (let offset = isIPv6 ? 12 : 0; offset >= 0; offset -= 4) {
      hash = Math.imul(hash ^ (hash >>> 15) ^ word(bytes, at + offset), 0x85ebca6b);
    }
    return (hash ^ (hash >>> 13)) & 0x1fffffff;
  }
}

function portOf(headers: Headers, bytes: Buffer, addressAt: number, port: number, asFragment: boolean): number {
  if (asFragment) return headers.fragmentId;
  // Two pings to one host differ only in their identifiers.
  if (headers.isIcmp) return headers.serial;
  return !headers.isIPv6 && word(bytes, addressAt) === DOCKER_DNS_WORD ? 0 : port;
}

function link(table: Map<number, Flow>, flow: Flow): void {
  flow.next = table.get(flow.hash);
  table.set(flow.hash, flow);
}

function unlink(table: Map<number, Flow>, flow: Flow): void {
  let before = table.get(flow.hash);
  if (before === flow) return void (flow.next ? table.set(flow.hash, flow.next) : table.delete(flow.hash));
  while (before && before.next !== flow) before = before.next;
  if (before) before.next = flow.next;
}
