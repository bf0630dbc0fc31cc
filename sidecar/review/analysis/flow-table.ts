import { TCP_FLAGS, type IpPacket } from '../../formats/packets/decode.js';
import type { Contact } from './folding.js';

/** The packets between two endpoints. `host` and `port` are the server's. */
export interface Flow<Owner> extends Contact {
  protocol: string;
  client: string;
  clientPort: number;
  /** The first packet's TCP flags or ICMP type. */
  opening: number;
  serial: number;
  /** Payload from the client, and from the server. */
  sentBytes: number;
  receivedBytes: number;
  refused: boolean;
  closed: boolean;
  owner: Owner;
}

/** Longer than the 64 s between the last two SYNs that Linux sends. */
const IDLE_MS = 130_000;
const CLOSED_MS = 5000;
const MIN_SWEEP_FLOWS = 8192;
const MAX_OPEN_FLOWS = 100_000;
const ARP_REQUEST = 1;
const { syn, ack, rst, fin } = TCP_FLAGS;

export const isSyn = (protocol: string, flags: number): boolean => protocol === 'tcp' && (flags & (syn | ack)) === syn;

function isOver(flow: Flow<unknown>, time: number): boolean {
  const established = flow.protocol === 'tcp' && flow.answered && !flow.closed;
  return !established && time - flow.until > (flow.closed && flow.sentBytes === 0 ? CLOSED_MS : IDLE_MS);
}

function keyOf({ protocol, source, destination, sourcePort, destinationPort, serial }: IpPacket): string {
  // Two pings to one host differ only in their identifiers.
  const channel = protocol === 'icmp' ? serial : protocol;
  return sourcePort < destinationPort || (sourcePort === destinationPort && source < destination)
    ? `${channel} ${source} ${sourcePort} ${destination} ${destinationPort}`
    : `${channel} ${destination} ${destinationPort} ${source} ${sourcePort}`;
}

function startsAgain(flow: Flow<unknown>, { protocol, flags, serial }: IpPacket): boolean {
  if (protocol === 'arp') return flags === ARP_REQUEST && flow.answered;
  // A SYN that is sent again keeps its sequence number.
  return isSyn(protocol, flags) && (flow.closed || flow.serial !== serial);
}

function count(flow: Flow<unknown>, time: number, length: number): void {
  flow.until = Math.max(flow.until, time);
  flow.packets++;
  flow.bytes += length;
}

/** Sorts packets into flows. An ICMP error counts as part of the flow that caused it. */
export class FlowTable<Owner> {
  private readonly open = new Map<string, Flow<Owner>>();
  private sweepAt = MIN_SWEEP_FLOWS;

  constructor(private readonly finish: (flow: Flow<Owner>) => void) {}

  /** `ownerOf` is called if the packet starts a flow. */
  add(packet: IpPacket, time: number, length: number, ownerOf: () => Owner): void {
    const cause = packet.quoted && this.open.get(keyOf(packet.quoted));
    if (cause && !isOver(cause, time)) {
      count(cause, time, length);
      cause.refused ||= !cause.answered;
      return;
    }

    const { protocol, source, sourcePort, flags } = packet;
    const key = keyOf(packet);
    let flow = this.open.get(key);
    if (flow && (isOver(flow, time) || startsAgain(flow, packet))) {
      this.open.delete(key);
      this.finish(flow);
      flow = undefined;
    }
    if (!flow) {
      if (this.open.size >= this.sweepAt) this.sweep(time);
      this.open.set(key, (flow = startFlow(packet, time, ownerOf())));
    }

    count(flow, time, length);
    const reset = protocol === 'tcp' && (flags & rst) !== 0;
    if (reset || (protocol === 'tcp' && (flags & fin) !== 0 && flow.answered)) flow.closed = true;
    if (source !== flow.host || sourcePort !== flow.port) flow.sentBytes += packet.payloadBytes;
    else if (reset) flow.refused ||= !flow.answered;
    else {
      flow.answered = true;
      flow.receivedBytes += packet.payloadBytes;
    }
  }

  flush(): void {
    for (const flow of this.open.values()) this.finish(flow);
    this.open.clear();
  }

  private sweep(time: number): void {
    let excess = this.open.size >= MAX_OPEN_FLOWS ? MAX_OPEN_FLOWS / 2 : 0;
    const remove = (key: string, flow: Flow<Owner>): void => {
      this.open.delete(key);
      this.finish(flow);
      excess--;
    };
    // A scan's probes go before a conversation that is merely quiet.
    for (const [key, flow] of this.open) {
      if (isOver(flow, time) || (excess > 0 && (flow.closed || !flow.answered))) remove(key, flow);
    }
    for (const [key, flow] of this.open) if (excess > 0) remove(key, flow);
    this.sweepAt = Math.min(MAX_OPEN_FLOWS, Math.max(MIN_SWEEP_FLOWS, 2 * this.open.size));
  }
}

function startFlow<Owner>(packet: IpPacket, time: number, owner: Owner): Flow<Owner> {
  return {
    protocol: packet.protocol,
    client: packet.source,
    clientPort: packet.sourcePort,
    host: packet.destination,
    port: packet.destinationPort,
    opening: packet.flags,
    serial: packet.serial,
    time,
    until: time,
    packets: 0,
    bytes: 0,
    sentBytes: 0,
    receivedBytes: 0,
    answered: false,
    refused: false,
    closed: false,
    owner,
  };
}
