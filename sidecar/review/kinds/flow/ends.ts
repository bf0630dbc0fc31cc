// Which end of a flow is its client, and which port its server really has.
import { TCP_FLAGS, type Direction, type IpPacket } from '../../../formats/packets/decode.js';
import { isSynFlags } from '../../../formats/packets/headers.js';
import { DNS_HEADER_BYTES } from '../../../formats/protocols/dns-message.js';
import { DNS_PORT } from '../../../formats/protocols/dns.js';
import { destinationOf, sourceOf } from './attribution.js';
import type { SocketTable } from './socket-table.js';

const DOCKER_RESOLVER = '127.0.0.11';
/** Linux's default, for the ports that it chooses. */
const FIRST_EPHEMERAL_PORT = 32768;
const { syn, ack } = TCP_FLAGS;

export const isSyn = ({ protocol, flags }: IpPacket): boolean => protocol === 'tcp' && isSynFlags(flags);
export const isSynAck = ({ protocol, flags }: IpPacket): boolean =>
  protocol === 'tcp' && (flags & (syn | ack)) === (syn | ack);

/** The first fragment of `nmap -f` ends before TCP's flags. */
export const hasCutHeader = ({ protocol, flags, fragmentId }: IpPacket): boolean =>
  protocol === 'tcp' && fragmentId !== undefined && flags === 0;

export const reversed = (packet: IpPacket): IpPacket => ({
  ...packet,
  source: packet.destination,
  sourcePort: packet.destinationPort,
  destination: packet.source,
  destinationPort: packet.sourcePort,
});

/** Whether the first packet that is seen of a flow came from its server. */
export function isFromServer(packet: IpPacket, direction: Direction | undefined, sockets: SocketTable): boolean {
  const { protocol, sourcePort, destinationPort, payloadBytes } = packet;
  if (protocol === 'udp') return direction === 'in' && sockets.connectedTo(sourceOf(packet), protocol).length > 0;
  if (protocol !== 'tcp' || isSyn(packet) || hasCutHeader(packet)) return false;
  // A scanner chooses any flags and ports.
  if (direction === 'out' && payloadBytes === 0 && sockets.holdersFor(packet).length > 0) return false;
  if (isSynAck(packet)) return true;
  const isServer = direction === 'in' ? sockets.connectedTo.bind(sockets) : sockets.boundTo.bind(sockets);
  const isClient = direction === 'in' ? sockets.boundTo.bind(sockets) : sockets.connectedTo.bind(sockets);
  if (isServer(sourceOf(packet), protocol).length > 0) return true;
  if (isClient(destinationOf(packet), protocol).length > 0) return false;
  return sourcePort < FIRST_EPHEMERAL_PORT && destinationPort >= FIRST_EPHEMERAL_PORT;
}

/** Docker's resolver listens on a port that the kernel chose. A query is captured after its port 53 was translated. */
export class DockerResolver {
  private tcpPort: number | undefined;

  constructor(private readonly sockets: SocketTable) {}

  restorePort(packet: IpPacket): void {
    const { protocol, destination, destinationPort, payloadBytes } = packet;
    if (destinationPort < FIRST_EPHEMERAL_PORT || destination !== DOCKER_RESOLVER) return;
    if (this.sockets.hasConnect(destinationOf(packet), protocol)) return;
    if (isSyn(packet) && this.sockets.hasConnect({ host: destination, port: DNS_PORT }, protocol))
      this.tcpPort = destinationPort;
    const isQuery = protocol === 'udp' ? payloadBytes >= DNS_HEADER_BYTES : destinationPort === this.tcpPort;
    if (isQuery) packet.destinationPort = DNS_PORT;
  }
}
