// What the kernel lists of the network namespace, which the sidecar shares with Kali.
import { readFileSync } from 'node:fs';
import { unlessMissing } from '../../../base/errors.js';
import { numberedRows, parseGateways, parseSockets, TCP_STATE, type SocketRow } from '../../../formats/proc-net.js';

const read = (name: string): string => unlessMissing(() => readFileSync(`/proc/net/${name}`, 'latin1')) ?? '';
const socketsIn = (name: string): SocketRow[] => [name, `${name}6`].map(read).flatMap(parseSockets);
const countIn = (name: string): number => numberedRows(read(name)).length;

/** tcpdump's, the markers' and the one that watches sshd's port. */
const OWN_PACKET_SOCKETS = 3;

export const tables = {
  udp: (): SocketRow[] => socketsIn('udp'),
  connections: (): SocketRow[] => socketsIn('tcp').filter(({ state }) => state === TCP_STATE.established),
  hasRawSockets: (): boolean => countIn('packet') > OWN_PACKET_SOCKETS || countIn('raw') > 0 || countIn('raw6') > 0,
  gateways: (): string[] => parseGateways(read('route'), read('ipv6_route')),
};
export type Tables = typeof tables;
