import { TCP_FLAGS, type IpPacket } from '../../../formats/packets/decode.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import type { Merged } from '../../model/packets.js';
import { isSyn } from './ends.js';
import { isFromItsServer, type Flow } from './flow.js';
import { OpenFlows } from './open-flows.js';

/** Longer than the 64 s between the last two SYNs that Linux sends. */
export const IDLE_MS = 130_000;
const CLOSED_MS = 5000;
/** Packets that were captured on different CPUs, or took different routes, are out of order by less than this. */
export const REORDER_MS = 1000;
/** How long Linux waits for the rest of a datagram. */
const REASSEMBLY_MS = 30_000;
const MIN_SWEEP_FLOWS = 8192;
const MAX_OPEN_FLOWS = 100_000;
const MAX_DATAGRAMS = 65_536;
const ARP_REQUEST = 1;
const { rst, fin } = TCP_FLAGS;

function isOver(flow: Flow, time: number): boolean {
  const established = flow.protocol === 'tcp' && flow.answered && !flow.closed;
  return !established && time - flow.until > (flow.closed && flow.sentBytes === 0 ? CLOSED_MS : IDLE_MS);
}

const datagramKey = ({ source, destination, fragmentId }: IpPacket): string => `${source} ${destination} ${fragmentId}`;

function count(flow: Flow, time: number, bytes: number, packets = 1): void {
  flow.until = Math.max(flow.until, time);
  flow.packets += packets;
  flow.bytes += bytes;
}

/** Sorts packets into flows. An ICMP error counts as part of the flow that caused it, and a later fragment as part of its first's. */
export class FlowTable {
  private readonly open = new OpenFlows();
  private readonly datagrams = new Map<string, { flow: Flow; time: number }>();
  private sweepAt = MIN_SWEEP_FLOWS;

  /** `start` makes the flow whose first packet this is. `hasChangedHands` is asked of a UDP client's packets. */
  constructor(
    private readonly start: (packet: IpPacket, merged: Merged) => Flow,
    private readonly hasChangedHands: (flow: Flow, packet: IpPacket) => boolean,
    private readonly finish: (flow: Flow) => void,
  ) {}

  /** Returns the flow that the packet is counted in. */
  add(packet: IpPacket, merged: Merged): Flow {
    const { timeUs, length } = merged.packet;
    const time = timeUs / 1000;
    const { protocol, flags } = packet;
    const datagram = protocol === 'fragment' ? this.datagrams.get(datagramKey(packet)) : undefined;
    if (datagram && time - datagram.time <= REASSEMBLY_MS) {
      count(datagram.flow, time, length);
      return datagram.flow;
    }
    const cause = packet.quoted && this.open.find(packet.quoted);
    const isRefusal = cause !== undefined && !isOver(cause, time);
    const flow = isRefusal ? cause : this.flowOf(packet, merged, time);
    count(flow, time, length);
    if (packet.fragmentId !== undefined && protocol !== 'fragment') this.gatherFragments(packet, flow, time);
    if (isRefusal) {
      flow.refused ||= !flow.answered;
      return flow;
    }

    const isReset = protocol === 'tcp' && (flags & rst) !== 0;
    if (isReset || (protocol === 'tcp' && (flags & fin) !== 0 && flow.answered)) flow.closed = true;
    if (!isFromItsServer(packet, flow)) flow.sentBytes += packet.payloadBytes;
    else if (isReset) flow.refused ||= !flow.answered;
    else {
      flow.answered = true;
      flow.receivedBytes += packet.payloadBytes;
    }
    return flow;
  }

  /** Finishes the flows that are over by this time, which at the end of the evidence is all. */
  advance(completeUpTo: number): void {
    for (const flow of this.open.oldestFirst())
      if (completeUpTo === Infinity || isOver(flow, completeUpTo)) this.end(flow);
  }

  private flowOf(packet: IpPacket, merged: Merged, time: number): Flow {
    const known = this.open.find(packet);
    if (known?.lacksSyn && !known.refused && isSyn(packet) && time - known.time <= REORDER_MS)
      return this.takeOvertakenSyn(known, packet, merged);
    if (known && !isOver(known, time) && !this.startsAgain(known, packet)) return known;
    if (known) this.end(known);
    if (this.open.size >= this.sweepAt) this.sweep(time);
    const flow = this.start(packet, merged);
    this.open.add(flow, packet);
    return flow;
  }

  private startsAgain(flow: Flow, packet: IpPacket): boolean {
    if (packet.protocol === 'arp') return packet.flags === ARP_REQUEST && flow.answered;
    if (packet.protocol === 'udp') return !isFromItsServer(packet, flow) && this.hasChangedHands(flow, packet);
    // A SYN that is sent again keeps its sequence number.
    return isSyn(packet) && (flow.closed || flow.serial !== packet.serial);
  }

  private takeOvertakenSyn(flow: Flow, syn: IpPacket, merged: Merged): Flow {
    // The flow may already have used up the connect that explains it.
    if (!flow.owner.actor || isFromItsServer(syn, flow)) flow.owner = this.start(syn, merged).owner;
    const ends = { client: syn.source, clientPort: syn.sourcePort, host: syn.destination, port: syn.destinationPort };
    return Object.assign(flow, ends, { lacksSyn: false, serial: syn.serial, digest: undefined });
  }

  /** Later fragments that overtook the first have made a flow of their own meanwhile. */
  private gatherFragments(first: IpPacket, flow: Flow, time: number): void {
    dropOlderHalf(this.datagrams.set(datagramKey(first), { flow, time }), MAX_DATAGRAMS);
    const early = this.open.find({ ...first, protocol: 'fragment', sourcePort: 0, destinationPort: 0 });
    if (!early || time - early.until > REASSEMBLY_MS) return;
    this.open.delete(early);
    count(flow, time, early.bytes, early.packets);
  }

  private end(flow: Flow): void {
    this.open.delete(flow);
    this.finish(flow);
  }

  private sweep(time: number): void {
    const { open } = this;
    const most = open.size >= MAX_OPEN_FLOWS ? open.size - MAX_OPEN_FLOWS / 2 : Infinity;
    // A scan's probes go before a conversation that is merely quiet.
    for (const flow of open.oldestFirst())
      if (isOver(flow, time) || (open.size > most && (flow.closed || !flow.answered))) this.end(flow);
    if (open.size > most) for (const flow of open.oldestFirst().slice(0, open.size - most)) this.end(flow);
    this.sweepAt = Math.min(MAX_OPEN_FLOWS, Math.max(MIN_SWEEP_FLOWS, 2 * open.size));
  }
}
