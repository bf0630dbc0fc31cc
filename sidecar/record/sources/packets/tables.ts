// What the kernel lists of the network namespace, which the sidecar shares with Kali.
import { readFileSync } from 'node:fs';
import { unlessMissing } from '../../../base/errors.js';
import { formatIPv4, formatIPv6 } from '../../../formats/address.js';

const rowsOf = (name: string): string[][] =>
  (unlessMissing(() => readFileSync(`/proc/net/${name}`, 'latin1')) ?? '')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([first]) => /^[\da-f]+:?$/i.test(first!) || name === 'route');

const format = (bytes: Buffer): string => (bytes.length === 4 ? formatIPv4(bytes, 0) : formatIPv6(bytes, 0));
/** These files print an address as 32-bit words in the processor's order. */
const addressOf = (hex: string): string => format(Buffer.from(hex, 'hex').swap32());

export interface SocketRow {
  port: number;
  peer: string;
  peerPort: number;
}

const socketsIn = (name: string): (SocketRow & { state: string })[] =>
  [name, `${name}6`].flatMap(rowsOf).map(([, local, remote, state]) => {
    const [peer, peerPort] = remote!.split(':');
    const port = parseInt(local!.split(':')[1]!, 16);
    return { port, peer: addressOf(peer!), peerPort: parseInt(peerPort!, 16), state: state! };
  });

const TCP_ESTABLISHED = '01';
/** tcpdump's, the markers' and the one that watches sshd's port. */
const OWN_PACKET_SOCKETS = 3;

export const tables = {
  udp: (): SocketRow[] => socketsIn('udp'),
  connections: (): SocketRow[] => socketsIn('tcp').filter(({ state }) => state === TCP_ESTABLISHED),
  hasRawSockets: (): boolean =>
    rowsOf('packet').length > OWN_PACKET_SOCKETS || ['raw', 'raw6'].some((name) => rowsOf(name).length > 0),
  gateways: (): string[] => [
    ...rowsOf('route').flatMap(([, , hex]) => (/^[\dA-F]{8}$/.test(hex ?? '') ? addressOf(hex!) : [])),
    ...rowsOf('ipv6_route').map((row) => format(Buffer.from(row[4]!, 'hex'))),
  ],
};
export type Tables = typeof tables;
