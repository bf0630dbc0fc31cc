import type { Direction, IpPacket } from '../../../formats/packets/decode.js';
import type { Endpoint } from '../../analysis/socket-calls.js';
import { byRule, oneOf, UNTIED, type Actor, type Attribution, type Server } from '../../model/event.js';
import type { Coverage } from './coverage.js';
import { isEchoRequest, type SocketTable } from './socket-table.js';
import { sessionsAmong, type Merged } from '../../model/packets.js';
import type { SocketUse } from './use-log.js';

export interface FlowOwner {
  attribution: Attribution;
  actor?: Actor;
  server?: Server;
  /** The call of `actor` that explains it, or one like that. */
  use?: SocketUse;
  /** It came in from another host, and nothing that was audited took it. */
  uninvited?: boolean;
}

/** A flow's first packet, as its client would have sent it. */
export interface Opening {
  packet: IpPacket;
  direction: Direction | undefined;
  time: number;
  /** False for a TCP connection that began before this packet. */
  isStart: boolean;
  /** The lab's own capture has no session. */
  holders: Merged['holders'];
}

/** iputils' ping connects a UDP socket to this port to learn its route, and sends nothing on it. */
export const PING_ROUTE_PORT = 1025;

export const sourceOf = ({ source, sourcePort }: IpPacket): Endpoint => ({ host: source, port: sourcePort });
export const destinationOf = (packet: IpPacket): Endpoint => ({
  host: packet.destination,
  port: packet.destinationPort,
});

const isRaw = ({ socket }: SocketUse): boolean => socket === 'raw' || socket === 'packet' || socket === 'raw ICMP';

/** With a rule, the uses of one session settle the matter. Else, or with `rivals`, each session is a candidate. */
function settle(uses: SocketUse[], rule: string | undefined, window: string, rivals: string[] = []): FlowOwner {
  const { session, process, actor, server } = uses[0]!.by;
  const isOneProcess = rivals.length === 0 && uses.every(({ by }) => by.process === process);
  let attribution: Attribution;
  if (rule && rivals.length === 0 && uses.every(({ by }) => by.session === session))
    attribution = session ? byRule(session, rule) : UNTIED;
  else attribution = oneOf([...uses.flatMap(({ by }) => by.session ?? []), ...rivals], window);
  return isOneProcess ? { attribution, actor, server, use: uses[0] } : { attribution };
}

export const ownerByConnect = (use: SocketUse): FlowOwner => settle([use], 'flow-matches-connect', '');

function sameOwner(a: FlowOwner, b: FlowOwner): boolean {
  const { session, basis, candidates } = a.attribution;
  const theirs = b.attribution;
  return (
    a.actor === b.actor &&
    a.uninvited === b.uninvited &&
    session === theirs.session &&
    basis === theirs.basis &&
    candidates?.length === theirs.candidates?.length &&
    (!candidates || candidates.every((label, index) => label === theirs.candidates![index]))
  );
}

/** Decides whose each new flow is, by the rules in docs/correlation.md. `sockets` must be at the flow's time. */
export class Attributor {
  private last: FlowOwner = { attribution: UNTIED };

  constructor(
    private readonly sockets: SocketTable,
    private readonly coverage: Coverage,
  ) {}

  ownerOf(opening: Opening): FlowOwner {
    const owner =
      this.byConnect(opening) ?? this.byAccept(opening) ?? this.bySocket(opening) ?? this.byListener(opening);
    const decided = owner ?? this.byWindow(opening);
    // A scan's flows share one owner, which may name hundreds of candidates.
    return sameOwner(decided, this.last) ? this.last : (this.last = decided);
  }

  /** Whether the process of a UDP flow has ended, and a newer socket can have been given the same port. */
  hasChangedHands({ owner: { use }, until }: { owner: FlowOwner; until: number }, packet: IpPacket): boolean {
    const { sockets } = this;
    if (!use || !sockets.hasEnded(use)) return false;
    return (
      sockets.hasConnect(destinationOf(packet), 'udp') || sockets.holdersFor(packet).some(({ time }) => time > until)
    );
  }

  private byConnect({ packet, direction, isStart }: Opening): FlowOwner | undefined {
    if (!isStart || direction === 'in') return undefined;
    const { sockets } = this;
    const isPing = isEchoRequest(packet);
    let uses: SocketUse[];
    if (packet.protocol === 'arp') uses = sockets.connectAwaiting(packet.destination);
    else if (isPing) uses = sockets.takeConnect({ host: packet.destination, port: PING_ROUTE_PORT }, 'udp');
    else uses = sockets.takeConnect(destinationOf(packet), packet.protocol);
    if (!uses[0]) return undefined;
    // An old connect may be one that sent nothing.
    if (!sockets.isPrompt(uses[0])) uses.push(...sockets.holdersFor(packet));
    return settle(uses, isPing ? 'flow-matches-ping' : 'flow-matches-connect', 'simultaneous-calls');
  }

  private byAccept({ packet, direction, isStart }: Opening): FlowOwner | undefined {
    const use =
      isStart && direction !== 'out' && packet.protocol === 'tcp' && this.sockets.takeAccept(sourceOf(packet));
    return use ? settle([use], 'flow-matches-accept', '') : undefined;
  }

  /** No call of that moment explains the flow, so it goes to the processes whose sockets can have sent it. */
  private bySocket(opening: Opening): FlowOwner | undefined {
    const { packet, direction, isStart, holders } = opening;
    if (direction === 'in') return undefined;
    const { sockets } = this;
    const { protocol } = packet;
    const bound = protocol === 'udp' ? sockets.boundTo(sourceOf(packet), protocol) : [];
    if (bound.length > 0) return settle(bound, 'flow-matches-bind', 'simultaneous-calls');
    const senders = [
      // A SYN is sent by a connect, and never later.
      ...(protocol === 'udp' || !isStart ? sockets.connectedTo(destinationOf(packet), protocol) : []),
      // A raw socket can send a bare ACK, but data in mid-stream belongs to a connection.
      ...(isStart || packet.payloadBytes === 0 ? sockets.holdersFor(packet) : []),
    ].filter((use) => this.mayStillHaveSocket(use, opening));
    if (senders.length === 0) return undefined;
    const rivals = sessionsAmong(holders).filter(
      (label) => !senders.some(({ by }) => by.session === label) && this.mayHaveUnknownSocket(label, opening),
    );
    const isProven = !sockets.isOverfull && senders.every((use) => this.knowsAllSockets(use, opening));
    const window = senders.every(isRaw) ? 'raw-socket-lifetime' : 'socket-lifetime';
    return settle(senders, isProven ? 'flow-from-only-socket' : undefined, window, rivals);
  }

  /** The recorder stores a packet with each session that can own it, and it can see which sockets were closed. */
  private mayStillHaveSocket({ by: { session } }: SocketUse, { holders, time }: Opening): boolean {
    const isHeldBy = (label: string | undefined): boolean => holders.some((holder) => holder.session === label);
    if (session === null || this.coverage.isFormat1(session) || isHeldBy(session)) return true;
    return isHeldBy(undefined) && !(this.coverage.isOpen(session, time) && this.coverage.isAudited(session, time));
  }

  private mayHaveUnknownSocket(label: string, { packet, time }: Opening): boolean {
    const { coverage } = this;
    return !coverage.isAudited(label, time) || (!coverage.isFormat1(label) && this.sockets.hasEverHeld(label, packet));
  }

  private knowsAllSockets({ by: { session, until } }: SocketUse, { packet, time, isStart }: Opening): boolean {
    const { coverage } = this;
    if (session === null) return true;
    // Format 1 shows TCP's connects and raw sockets alone, and only accounting shows that a process still lives.
    if (coverage.isFormat1(session) && (packet.protocol !== 'tcp' || !isStart || until === undefined)) return false;
    return coverage.isAudited(session, time) && coverage.hasNeighbours(session);
  }

  private byListener({ packet, direction }: Opening): FlowOwner | undefined {
    const isToKali = direction === 'in' || direction === 'loopback';
    const listeners = isToKali ? this.sockets.boundTo(destinationOf(packet), packet.protocol) : [];
    return listeners.length > 0 ? settle(listeners, 'flow-matches-listener', 'simultaneous-calls') : undefined;
  }

  private byWindow({ holders, isStart, direction }: Opening): FlowOwner {
    // A connection that began earlier is in a pcap of format 1 only because that session was open.
    const labels = sessionsAmong(holders).filter((label) => isStart || !this.coverage.isFormat1(label));
    return { attribution: oneOf(labels, 'session-window'), uninvited: direction === 'in' };
  }
}
