import { readFileSync } from 'node:fs';
import { unlessMissing } from '../base/errors.js';
import { formatIPv4, formatIPv6 } from '../formats/address.js';

export interface TcpSocket {
  state: 'listening' | 'connected' | 'other';
  address: string;
  port: number;
  inode: number;
  /** Tells this connection from any other on the host, also from a later one. */
  identity: string;
}

const STATES: Record<string, TcpSocket['state']> = { '0A': 'listening', '01': 'connected' };
const ROW = /^ *\d+: (\w{8}|\w{32}):(\w{4}) (\w+:\w{4}) (\w\w)(?: +\S+){5} +(\d+)/gm;

/** The text of /proc/net/tcp or tcp6, where an address is 32-bit words in the processor's order. */
export function parseTcpTable(text: string): TcpSocket[] {
  return [...text.matchAll(ROW)].map(([, address, port, peer, state, inode]) => {
    const bytes = Buffer.from(address!, 'hex').swap32();
    return {
      state: STATES[state!] ?? 'other',
      address: bytes.length === 4 ? formatIPv4(bytes, 0) : formatIPv6(bytes, 0),
      port: parseInt(port!, 16),
      inode: Number(inode),
      identity: `${peer}/${inode}`,
    };
  });
}

/** Those of this network namespace. */
export const tcpSockets = (): TcpSocket[] =>
  ['tcp', 'tcp6'].flatMap((name) =>
    parseTcpTable(unlessMissing(() => readFileSync(`/proc/net/${name}`, 'latin1')) ?? ''),
  );
