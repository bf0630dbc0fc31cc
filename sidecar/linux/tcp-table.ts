import { readFileSync } from 'node:fs';
import { unlessMissing } from '../base/errors.js';
import { parseSockets, TCP_STATE } from '../formats/proc-net.js';

export interface TcpSocket {
  state: 'listening' | 'connected' | 'other';
  address: string;
  port: number;
  inode: number;
  /** Tells this connection from any other on the host, also from a later one. */
  identity: string;
}

const STATES: Record<number, TcpSocket['state']> = {
  [TCP_STATE.listening]: 'listening',
  [TCP_STATE.established]: 'connected',
};

/** The text of /proc/net/tcp or tcp6. */
export const parseTcpTable = (text: string): TcpSocket[] =>
  parseSockets(text).map(({ state, address, port, peer, peerPort, inode }) => ({
    state: STATES[state] ?? 'other',
    address,
    port,
    inode,
    identity: `${peer}:${peerPort}/${inode}`,
  }));

/** Those of this network namespace. */
export const tcpSockets = (): TcpSocket[] =>
  ['tcp', 'tcp6'].flatMap((name) =>
    parseTcpTable(unlessMissing(() => readFileSync(`/proc/net/${name}`, 'latin1')) ?? ''),
  );
