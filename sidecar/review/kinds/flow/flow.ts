import type { Position } from '../../../evidence/readers/cursor.js';
import type { IpPacket } from '../../../formats/packets/decode.js';
import type { PcapPacket } from '../../../formats/packets/pcap-file.js';
import type { Conversation } from '../../../formats/protocols/conversation.js';
import type { Contact } from '../../analysis/folding.js';
import type { Tally } from '../../analysis/tally.js';
import type { FlowOwner } from './attribution.js';
import { hasCutHeader, isSyn } from './ends.js';

/** The packets between two endpoints. `host` and `port` are the server's, and its position is its first packet's. */
export interface Flow extends Contact, Position {
  protocol: string;
  client: string;
  clientPort: number;
  /** The first packet's TCP flags or ICMP type. */
  firstFlags: number;
  /** A TCP flow whose SYN was not captured. */
  lacksSyn: boolean;
  /** Its SYN's sequence number, its echo's identifier, or the id of a datagram of which it has only later fragments. */
  serial: number;
  /** Payload from the client, and from the server. */
  sentBytes: number;
  receivedBytes: number;
  refused: boolean;
  closed: boolean;
  owner: FlowOwner;
  /** Reads its payload. Null once there is nothing more to be read from it. */
  conversation: Conversation | null | undefined;
  tallies: Tally<Flow>[] | undefined;
  exchangeCount: number;
  /** Its unfolded event has been given, or is waiting. */
  hasBegun: boolean;
  /** Of its endpoints, for refs. It is made when one is first needed. */
  digest: string | undefined;
  /** Its place in `OpenFlows`, or -1. */
  bucket: number;
  nextInBucket: Flow | undefined;
}

export const serialOf = ({ protocol, serial, fragmentId }: IpPacket): number =>
  protocol === 'fragment' ? fragmentId! : serial;

export const isFromItsServer = ({ source, sourcePort }: IpPacket, { host, port }: Flow): boolean =>
  sourcePort === port && source === host;

/** `packet` is its first, as its client would have sent it. */
export function newFlow(packet: IpPacket, { timeUs, file, offset }: PcapPacket, owner: FlowOwner): Flow {
  return {
    file,
    offset,
    protocol: packet.protocol,
    client: packet.source,
    clientPort: packet.sourcePort,
    host: packet.destination,
    port: packet.destinationPort,
    firstFlags: packet.flags,
    lacksSyn: packet.protocol === 'tcp' && !isSyn(packet) && !hasCutHeader(packet),
    serial: serialOf(packet),
    time: timeUs / 1000,
    until: timeUs / 1000,
    packets: 0,
    bytes: 0,
    sentBytes: 0,
    receivedBytes: 0,
    answered: false,
    refused: false,
    closed: false,
    owner,
    conversation: undefined,
    tallies: undefined,
    exchangeCount: 0,
    hasBegun: false,
    digest: undefined,
    bucket: -1,
    nextInBucket: undefined,
  };
}
