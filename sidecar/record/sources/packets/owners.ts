import { Candidates, tapsAt } from './candidates.js';
import { Flows, NOBODY, type Flow } from './flows.js';
import { Headers, IP, isSynFlags, TCP_FLAGS } from '../../../formats/packets/headers.js';
import { directionAt, type Direction, type Link } from '../../../formats/packets/links.js';
import type { Holder } from './holders.js';
import type { Ledger } from './ledger.js';
import { Neighbours } from './neighbours.js';
import { ANY_PROTOCOL } from './sockets.js';
import type { Tables } from './tables.js';

/** A server cannot send more than this to a socket that nobody reads. */
const UNREAD_BYTES = 256 * 1024;
/** The kernel's SYN has options beyond the segment size, and its other packets have timestamps. */
const BARE_HEADER_BYTES = 24;
const IDLE_DATAGRAMS_MS = 120_000;
/** The time for which the kernel keeps a datagram's pieces. */
const FRAGMENTS_MS = 30_000;
/** A handshake and sshd's banner. */
const HEALTH_CHECK_BYTES = 256;
const { syn, ack, fin, rst } = TCP_FLAGS;

/** Decides whose each packet can be. `find` leaves its answer in the fields, and allocates only when a flow starts. */
export class Owners {
  holders = NOBODY;
  /** Those with a socket that gets every such packet, whoever sent it. */
  listeners = NOBODY;
  /** If not, a session whose sockets are unknown may own it too. */
  isExplained = false;
  /**
   * A call names a peer and no local port, so a flow that it explains can still be that of a like call which audit lost. This is
   * the earliest time at which such a loss can have ended: a connection is made by one call, but any old socket can send a datagram.
   */
  lostCallMs = Infinity;
  /** Kali's own probe of its sshd, which is no evidence. */
  isHealthCheck = false;
  private readonly headers = new Headers();
  private readonly flows = new Flows();
  private readonly candidates: Candidates;
  private readonly neighbours: Neighbours;
  private readonly taps = new Map<number, { version: number; holders: readonly Holder[] }>();

  constructor(
    private readonly ledger: Ledger,
    sshPort: number,
    tables: Pick<Tables, 'gateways'>,
  ) {
    this.candidates = new Candidates(ledger.sockets, sshPort);
    this.neighbours = new Neighbours(ledger.sockets, this.flows, tables);
  }

  find(link: Link, bytes: Buffer, start: number, end: number, atMs: number): void {
    const { headers, neighbours } = this;
    this.ledger.reach(atMs);
    this.isExplained = this.isHealthCheck = false;
    this.lostCallMs = -Infinity;
    const isRead = headers.read(link, bytes, start, end);
    this.listeners = this.tapsOf(isRead ? headers.protocol : ANY_PROTOCOL, atMs);
    const direction = directionAt(link, bytes, start)!;
    if (!isRead) this.holders = neighbours.rawHolders(atMs);
    else if (neighbours.isDiscovery(headers)) {
      this.holders = neighbours.ofDiscovery(headers, bytes, end, direction, atMs);
      if (direction === 'in') this.candidates.resolvedMs = atMs;
    } else if (headers.protocol === IP.fragment) this.ofLaterPiece(bytes, direction, atMs);
    else if (headers.isError) this.ofError(bytes, end, direction, atMs);
    else this.ofFlow(bytes, direction, atMs);
  }

  /** Every packet from before `storedMs` has been stored. */
  forget(storedMs: number): void {
    this.ledger.forget(storedMs);
    this.neighbours.forget(storedMs);
  }

  private tapsOf(protocol: number, atMs: number): readonly Holder[] {
    const { version, sockets } = this.ledger;
    const known = this.taps.get(protocol);
    if (known?.version === version) return known.holders;
    const holders = [...sockets.tapping].filter((holder) => holder.livesAt(atMs) && tapsAt(holder, protocol, atMs));
    this.taps.set(protocol, { version, holders });
    return holders;
  }

  private ofFlow(bytes: Buffer, direction: Direction, atMs: number): void {
    const { headers, flows } = this;
    const isTcp = headers.protocol === IP.tcp;
    let flow = flows.find(headers, bytes);
    // A SYN that is sent again keeps its sequence number.
    const isOver =
      flow &&
      (isTcp
        ? isSynFlags(headers.flags) && (flow.isClosed || !flow.hasSyn || flow.serial !== headers.serial)
        : atMs - flow.lastMs > IDLE_DATAGRAMS_MS);
    if (!flow || isOver) flow = this.startFlow(bytes, direction, atMs, flow);
    if (isTcp) this.followTcp(flow);
    flow.lastMs = atMs;
    this.answerFor(flow, atMs);
    this.neighbours.note(flow, atMs);
    this.isHealthCheck = flow.bytes <= HEALTH_CHECK_BYTES && this.candidates.isHealthCheck(flow);
    if (!headers.isFragmented) return;
    const pieces = flows.start(headers, bytes, direction, atMs, flows.find(headers, bytes, true), true);
    pieces.holders = [...this.holders, ...this.listeners];
    pieces.isExplained = this.isExplained;
  }

  private startFlow(bytes: Buffer, direction: Direction, atMs: number, earlier?: Flow): Flow {
    const { protocol, flags, serial, headerBytes } = this.headers;
    const flow = this.flows.start(this.headers, bytes, direction, atMs, earlier);
    flow.hasSyn = protocol === IP.tcp && isSynFlags(flags);
    flow.serial = serial;
    // Without a scanner about, a bare SYN is that of a kernel whose options have been turned off.
    flow.isBare =
      headerBytes <= BARE_HEADER_BYTES && direction !== 'in' && this.neighbours.hasRawHolder(this.listeners, atMs);
    return flow;
  }

  private followTcp(flow: Flow): void {
    const { flags, payloadBytes } = this.headers;
    flow.bytes += payloadBytes;
    if (flags & (fin | rst)) flow.isClosed ||= (flags & rst) !== 0 || this.flows.isFromClient;
    if (!flow.isEstablished && (flags & (syn | ack)) === (syn | ack) && !this.flows.isFromClient) {
      flow.isEstablished = true;
      flow.version = Math.min(flow.version, 0);
    }
    const hasSpoken = this.flows.isFromClient && payloadBytes > 0 && !(flags & syn);
    if (flow.isUnderWay || !(hasSpoken || flow.bytes > UNREAD_BYTES)) return;
    flow.isUnderWay = true;
    flow.version = Math.min(flow.version, 0);
  }

  private answerFor(flow: Flow, atMs: number): void {
    const { ledger } = this;
    if (flow.version !== ledger.version) {
      this.candidates.decide(flow, atMs);
      if (flow.isEstablished && flow.claim && !flow.claim.isSettled) ledger.settle(flow.claim);
      flow.version = ledger.version;
    }
    this.holders = flow.holders;
    this.isExplained = flow.isExplained;
    if (flow.protocol === IP.tcp) this.lostCallMs = flow.direction === 'in' ? Infinity : flow.startMs;
  }

  private ofLaterPiece(bytes: Buffer, direction: Direction, atMs: number): void {
    const { headers, flows } = this;
    const first = flows.find(headers, bytes, true);
    if (first && atMs - first.startMs <= FRAGMENTS_MS) {
      this.holders = first.holders;
      this.isExplained = first.isExplained;
      return;
    }
    // Pieces can overtake the first, which alone has the ports.
    const host = flows.addressAt(bytes, direction === 'in' ? headers.sourceAt : headers.destinationAt, headers.isIPv6);
    this.holders = this.neighbours.ofHost(host.text, atMs, true);
  }

  /** An error belongs to the flow that it quotes, which went the other way. */
  private ofError(bytes: Buffer, end: number, direction: Direction, atMs: number): void {
    const { headers, flows } = this;
    this.holders = NOBODY;
    if (!headers.readIp(headers.isIPv6, bytes, headers.payloadAt, end)) return;
    if (headers.protocol === IP.fragment) return this.ofLaterPiece(bytes, direction === 'out' ? 'in' : 'out', atMs);
    // Over loopback, the kernel reports a neighbour that never answered, and quotes a packet that never left.
    if (direction === 'loopback') this.candidates.resolvedMs = atMs;
    const known = flows.find(headers, bytes);
    this.answerFor(known ?? this.startFlow(bytes, direction === 'out' ? 'in' : 'out', atMs), atMs);
  }
}
