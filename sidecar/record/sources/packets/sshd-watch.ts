import { isIPv4 } from 'node:net';
import { dropOldest } from '../../../base/drop-oldest.js';
import { clock } from '../../../base/clock.js';
import { onReadable } from '../../../linux/libc.js';
import { PacketSocket, type Received } from '../../../linux/packet-socket.js';
import { decodePacket } from '../../../formats/packets/decode.js';
import { watchProgram, type Client } from './filter.js';
import { isSynFlags, TCP_FLAGS } from '../../../formats/packets/headers.js';
import { cookedHeader, LINKS, PACKET_OUTGOING, type Link } from '../../../formats/packets/links.js';
import { RECORD_HEADER_BYTES, recordHeader, SNAPSHOT_LENGTH } from '../../../formats/packets/pcap.js';
import type { Tables } from './tables.js';

/**
 * The kernel's filter drops the data of this many logins, those that last had any. The data of the others is dropped
 * here.
 */
const MAX_FILTERED = 64;
const MAX_LOGINS = 4096;
const MAX_READS = 1024;
/** The last ACK of a connection follows its FINs. */
const CLOSING_MS = 2000;
/** For this long after a packet that was no login's, a dropped packet may have been another such. */
const OTHER_TRAFFIC_MS = 120_000;
const { syn, fin, rst } = TCP_FLAGS;

interface Login extends Client {
  sinceMs: number;
  /** Which ends have finished: 1 for the client and 2 for the server. */
  finished: number;
  closedMs?: number;
}

export interface WatchEvents {
  /** The link type of tcpdump's stream. */
  linkType(): number;
  packet(record: Buffer, link: Link): void;
  /** Since when a session has listened on sshd's port, if one does. */
  sessionListensSinceMs(): number;
}

function tailOf(host: string): number {
  if (isIPv4(host)) return Buffer.from(host.split('.').map(Number)).readUInt32BE();
  const [high = '', low = ''] = host.split(':').slice(-2);
  return parseInt(high || '0', 16) * 0x10000 + parseInt(low || '0', 16);
}

/**
 * Captures what uses the port of Kali's sshd and is no login to it. tcpdump cannot, because its filter is fixed, and
 * with every login's data in its ring a terminal's flood would push out the packets that matter.
 */
export class SshdWatch {
  private readonly socket: PacketSocket;
  private readonly logins = new Map<string, Login>();
  private filtered: Login[] = [];
  /** Connections that Kali itself opened from sshd's port. */
  private readonly outgoing = new Set<string>();
  /** When a packet that was no login's was last captured. */
  private keptMs = -Infinity;
  private lost = 0;

  constructor(
    private readonly sshPort: number,
    private readonly tables: Pick<Tables, 'connections' | 'hasRawSockets'>,
    private readonly events: WatchEvents,
  ) {
    this.socket = new PacketSocket(watchProgram(sshPort, []));
    this.learnFromKernel();
    onReadable(this.socket.fd, () => this.read());
  }

  /** Reads all that waits, and returns how many packets that were no login's may have been dropped since the last call. */
  flush(): number {
    for (let rounds = 0; rounds < 16 && !this.read(); rounds++);
    const [nowMs, listensSinceMs] = [clock.wallMs(), this.events.sessionListensSinceMs()];
    for (const [key, { closedMs = Infinity, sinceMs }] of this.logins)
      if (nowMs - closedMs > CLOSING_MS || sinceMs >= listensSinceMs) this.forget(key);
    const { lost } = this;
    this.lost = 0;
    return lost;
  }

  /** Returns whether it reached the end. */
  private read(): boolean {
    const drops = this.socket.takeDrops();
    // A login's SYN may be among them.
    if (drops > 0) this.learnFromKernel();
    let reads = 0;
    for (let received; reads < MAX_READS && (received = this.socket.receive()); reads++) this.take(received);
    // A new login's own data can fill the queue before it is in the filter, and is no gap. Other traffic on this port
    // needs a SYN, a bind or a raw socket, all of which would show.
    const mayHaveOtherTraffic = (): boolean =>
      clock.wallMs() - this.keptMs < OTHER_TRAFFIC_MS ||
      this.events.sessionListensSinceMs() < Infinity ||
      this.tables.hasRawSockets();
    if (drops > 0 && mayHaveOtherTraffic()) this.lost += drops;
    return reads < MAX_READS;
  }

  private take({ bytes, length, timeUs, from }: Received): void {
    const linkType = this.events.linkType();
    const header = cookedHeader(linkType, from);
    const frame = Buffer.concat([header, bytes.subarray(0, SNAPSHOT_LENGTH - header.length)]);
    const packet = decodePacket(linkType, frame);
    if (packet.kind === 'ip') {
      const isOutgoing = from[10] === PACKET_OUTGOING;
      const [host, port] = isOutgoing
        ? [packet.destination, packet.destinationPort]
        : [packet.source, packet.sourcePort];
      if (this.follow(host, port, packet.flags, isOutgoing, timeUs / 1000)) return;
    }
    this.keptMs = clock.wallMs();
    const size = RECORD_HEADER_BYTES + frame.length;
    const record = Buffer.concat([recordHeader(timeUs, frame.length, header.length + length), frame], size);
    this.events.packet(record, LINKS.get(linkType)!);
  }

  /** Returns whether the packet is a login's, or one that tcpdump has. */
  private follow(host: string, port: number, flags: number, isOutgoing: boolean, atMs: number): boolean {
    const key = `${host} ${port}`;
    if (isSynFlags(flags)) {
      this.forget(key);
      this.outgoing.delete(key);
      if (isOutgoing) this.outgoing.add(key);
      else if (this.events.sessionListensSinceMs() > atMs) this.remember(host, port, atMs);
      dropOldest(this.outgoing, MAX_LOGINS);
    }
    const login = this.logins.get(key);
    if (login && flags & (fin | rst)) {
      login.finished |= flags & rst || host.startsWith('127.') || host === '::1' ? 3 : isOutgoing ? 2 : 1;
      if (login.finished === 3) login.closedMs ??= atMs;
    }
    if (flags & (syn | fin | rst)) return true;
    if (login && !this.filtered.includes(login)) this.refilter([login, ...this.filtered].slice(0, MAX_FILTERED));
    return login !== undefined;
  }

  private learnFromKernel(): void {
    for (const { port, peer, peerPort } of this.tables.connections()) {
      const key = `${peer} ${peerPort}`;
      const isNew = port === this.sshPort && !this.logins.has(key) && !this.outgoing.has(key);
      if (isNew && this.events.sessionListensSinceMs() === Infinity) this.remember(peer, peerPort, clock.wallMs());
    }
  }

  private remember(host: string, port: number, sinceMs: number): void {
    this.logins.set(`${host} ${port}`, { port, addressTail: tailOf(host), sinceMs, finished: 0 });
    if (this.logins.size <= MAX_LOGINS) return;
    // A flood of SYNs must not push out the logins that have data.
    for (const [key, login] of this.logins) if (!this.filtered.includes(login)) return this.forget(key);
  }

  private forget(key: string): void {
    const login = this.logins.get(key);
    this.logins.delete(key);
    if (login && this.filtered.includes(login)) this.refilter(this.filtered.filter((other) => other !== login));
  }

  /** The old and the new filter must fit in net.core.optmem_max together. */
  private refilter(logins: Login[]): void {
    while (!this.socket.filter(watchProgram(this.sshPort, logins)) && logins.length > 0) logins.length >>= 1;
    this.filtered = logins;
  }
}
