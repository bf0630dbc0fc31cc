import { Candidates, sniffsAt } from './candidates.js';
import { Flows, NOBODY, type Flow } from './flows.js';
import { Headers, IP, isSynFlags, TCP_FLAGS } from '../../../formats/packets/headers.js';
import { directionAt, type Direction, type Link } from '../../../formats/packets/links.js';
import type { Holder } from './holders.js';
import type { SocketHistory } from './socket-history.js';
import { Neighbours } from './neighbours.js';
import { ANY_PROTOCOL } from './sockets.js';
import type { Tables } from './tables.js';

/** A server cannot send more than this unless the client reads, so the client's connect has returned. */
const UNREAD_BYTES = 256 * 1024;
/**
 * A TCP header this short is a raw socket's. The kernel's SYN has options beyond the segment size, and its other
 * packets have timestamps.
 */
const RAW_HEADER_BYTES = 24;
const IDLE_DATAGRAMS_MS = 120_000;
/** The time for which the kernel keeps a datagram's pieces. */
const FRAGMENTS_MS = 30_000;
/** A handshake and sshd's banner. */
const HEALTH_CHECK_BYTES = 256;
const { syn, ack, fin, rst } = TCP_FLAGS;

/** Decides who can own each packet. `find` leaves its answer in the fields, and allocates only when a flow starts. */
export class Owners {
  holders = NOBODY;
  /** The holders of a socket that receives every such packet, whoever sent it. */
  sniffers = NOBODY;
  /** Whether calls explain the packet. If not, a session whose sockets are unknown may own it too. */
  isExplained = false;
  /**
   * A session that lost audit records after this time may own the packet too, even if a call explains it: calls give no
   * local port, so a lost call to the same peer would fit as well. For an outgoing connection this is its start. Any
   * older socket can send a datagram, so there it is -Infinity.
   */
  lostCallMs = Infinity;
  /** Kali's own probe of its sshd, which is no evidence. */
  isHealthCheck = false;
  private readonly headers = new Headers();
  private readonly flows = new Flows();
  private readonly candidates: Candidates;
  private readonly neighbours: Neighbours;
  private readonly sniffersByProtocol = new Map<number, { version: number; holders: readonly Holder[] }>();

  constructor(
    private readonly history: SocketHistory,
    sshPort: number,
    tables: Pick<Tables, 'gateways'>,
  ) {
    this.candidates = new Candidates(history.sockets, sshPort);
    this.neighbours = new Neighbours(history.sockets, this.flows, tables);
  }

  find(link: Link, bytes: Buffer, start: number, end: number, atMs: number): void {
    const { headers, neighbours } = this;
    this.history.advanceTo(atMs);
    this.isExplained = this.isHealthCheck = false;
    this.lostCallMs = -Infinity;
    const isRead = headers.read(link, bytes, start, end);
    this.sniffers = this.sniffersOf(isRead ? headers.protocol : ANY_PROTOCOL, atMs);
    const direction = directionAt(link, bytes, start)!;
    if (!isRead) this.holders = neighbours.rawHolders(atMs);
    else if (neighbours.isDiscovery(headers)) {
      this.holders = neighbours.ofDiscovery(headers, bytes, end, direction, atMs);
      if (direction === 'in') this.candidates.resolvedMs = atMs;
    } else if (headers.protocol === IP.fragment) this.ofLaterFragment(bytes, direction, atMs);
    else if (headers.isError) this.ofError(bytes, end, direction, atMs);
    else this.ofFlow(bytes, direction, atMs);
  }

  /** Every packet from before `storedMs` has been stored. */
  forget(storedMs: number): void {
    this.history.forget(storedMs);
    this.neighbours.forget(storedMs);
  }

  private sniffersOf(protocol: number, atMs: number): readonly Holder[] {
    const { version, sockets } = this.history;
    const known = this.sniffersByProtocol.get(protocol);
    if (known?.version === version) return known.holders;
    const holders = [...sockets.sniffers].filter((holder) => holder.livesAt(atMs) && sniffsAt(holder, protocol, atMs));
    this.sniffersByProtocol.set(protocol, { version, holders });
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
    pieces.holders = [...this.holders, ...this.sniffers];
    pieces.isExplained = this.isExplained;
  }

  private startFlow(bytes: Buffer, direction: Direction, atMs: number, earlier?: Flow): Flow {
    const { protocol, flags, serial, headerBytes } = this.headers;
    const flow = this.flows.start(this.headers, bytes, direction, atMs, earlier);
    flow.hasSyn = protocol === IP.tcp && isSynFlags(flags);
    flow.serial = serial;
    // If no process has a raw socket, a SYN without options is from a kernel that has them turned off.
    flow.looksRaw =
      headerBytes <= RAW_HEADER_BYTES && direction !== 'in' && this.neighbours.hasRawHolder(this.sniffers, atMs);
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
    const hasClientData = this.flows.isFromClient && payloadBytes > 0 && !(flags & syn);
    if (flow.hasData || !(hasClientData || flow.bytes > UNREAD_BYTES)) return;
    flow.hasData = true;
    flow.version = Math.min(flow.version, 0);
  }

  private answerFor(flow: Flow, atMs: number): void {
    const { history } = this;
    if (flow.version !== history.version) {
      this.candidates.decide(flow, atMs);
      if (flow.isEstablished && flow.connectCall && !flow.connectCall.hadHandshake)
        history.handshakeDone(flow.connectCall);
      flow.version = history.version;
    }
    this.holders = flow.holders;
    this.isExplained = flow.isExplained;
    if (flow.protocol === IP.tcp) this.lostCallMs = flow.direction === 'in' ? Infinity : flow.startMs;
  }

  private ofLaterFragment(bytes: Buffer, direction: Direction, atMs: number): void {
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
    if (headers.protocol === IP.fragment) return this.ofLaterFragment(bytes, direction === 'out' ? 'in' : 'out', atMs);
    // Over loopback, the kernel reports a neighbour that never answered, and quotes a packet that never left.
    if (direction === 'loopback') this.candidates.resolvedMs = atMs;
    const known = flows.find(headers, bytes);
    this.answerFor(known ?? this.startFlow(bytes, direction === 'out' ? 'in' : 'out', atMs), atMs);
  }
}
