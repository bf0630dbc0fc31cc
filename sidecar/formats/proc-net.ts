// The tables in /proc/net.
import { formatIPv4, formatIPv6 } from './address.js';

export interface SocketRow {
  address: string;
  port: number;
  peer: string;
  peerPort: number;
  /** One of the kernel's TCP states, which it gives UDP sockets too. */
  state: number;
  inode: number;
}

export const TCP_STATE = { established: 1, listening: 10 } as const;

const fieldsOf = (text: string): string[][] => text.split('\n').map((line) => line.trim().split(/\s+/));

/** The fields of each row, in a table whose rows start with a number and whose heading does not. */
export const numberedRows = (text: string): string[][] =>
  fieldsOf(text).filter(([first]) => /^[\da-f]+:?$/i.test(first!));

const format = (bytes: Buffer): string => (bytes.length === 4 ? formatIPv4(bytes, 0) : formatIPv6(bytes, 0));
/** All but `ipv6_route` print an address as 32-bit words in the processor's order. */
const addressOf = (hex: string): string => format(Buffer.from(hex, 'hex').swap32());

const ENDPOINT = String.raw`([\dA-F]{8}|[\dA-F]{32}):([\dA-F]{4})`;
const SOCKET_ROW = new RegExp(String.raw`^ *\d+: ${ENDPOINT} ${ENDPOINT} (\w\w)(?: +\S+){5} +(\d+)`, 'gm');

/** `tcp`, `udp`, or their IPv6 forms. */
export const parseSockets = (text: string): SocketRow[] =>
  [...text.matchAll(SOCKET_ROW)].map(([, address, port, peer, peerPort, state, inode]) => ({
    address: addressOf(address!),
    port: parseInt(port!, 16),
    peer: addressOf(peer!),
    peerPort: parseInt(peerPort!, 16),
    state: parseInt(state!, 16),
    inode: Number(inode),
  }));

/** The next hop of each route. A route without one gives the unspecified address. */
export const parseGateways = (route: string, ipv6Route: string): string[] => [
  ...fieldsOf(route).flatMap(([, , hex = '']) => (/^[\dA-F]{8}$/.test(hex) ? addressOf(hex) : [])),
  ...numberedRows(ipv6Route).map((fields) => format(Buffer.from(fields[4]!, 'hex'))),
];
