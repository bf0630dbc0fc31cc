import { SSHD_PROBE_ADDRESS } from '../../paths.js';
import { decodePacket, TCP_FLAGS } from './decode.js';
import { COOKED_HEADERS, linkTypeOf, RECORD_HEADER_BYTES, type Batch } from './stream.js';

const OUTGOING = 4;
const IPV6_HEADER_BYTES = 40;

/** Leaves out the data of Kali's own sshd, but not its SYN, FIN and RST, nor the agent's SSH to other hosts. */
export function captureFilter(sshPort: number): string {
  const ownSshd = `((inbound and tcp dst port ${sshPort}) or (outbound and tcp src port ${sshPort}))`;
  const plainData = '((ip and tcp[13] & 7 == 0) or (ip6 and ip6[53] & 7 == 0))';
  const probe = `(src ${SSHD_PROBE_ADDRESS} and dst ${SSHD_PROBE_ADDRESS} and tcp port ${sshPort})`;
  return `not (${ownSshd} and ${plainData}) and not ${probe}`;
}

/** Whether Kali starts a connection from its sshd's port, as `nmap -g 22` does. The filter hides what follows. */
export function borrowsPort({ bytes, offsets }: Batch, fileHeader: Buffer, sshPort: number): boolean {
  const linkType = linkTypeOf(fileHeader);
  const link = COOKED_HEADERS[linkType];
  for (let index = 1; link && index < offsets.length; index++) {
    const [start, end] = [offsets[index - 1]! + RECORD_HEADER_BYTES, offsets[index]!];
    // Decoding every packet of a scan would cost more than storing it, so the port is looked at first.
    const versionByte = bytes[start + link.length] ?? 0;
    const portAt = start + link.length + (versionByte >> 4 === 4 ? 4 * (versionByte & 0x0f) : IPV6_HEADER_BYTES);
    if (portAt + 2 > end || bytes.readUInt16BE(portAt) !== sshPort || bytes[start + link.directionAt] !== OUTGOING)
      continue;
    const packet = decodePacket(linkType, bytes.subarray(start, end));
    const opens = packet.kind === 'ip' && (packet.flags & (TCP_FLAGS.syn | TCP_FLAGS.ack)) === TCP_FLAGS.syn;
    if (opens && packet.protocol === 'tcp') return true;
  }
  return false;
}
