import { dropOldest } from '../../../base/drop-oldest.js';
import type { Flow, Flows } from './flows.js';
import { IP, type Headers } from '../../../formats/packets/headers.js';
import type { Direction } from '../../../formats/packets/links.js';
import type { Holder } from './holders.js';
import type { Sockets } from './sockets.js';
import type { Tables } from './tables.js';

/** The kernel checks on a neighbour 5 s after its use, three times, a second apart. */
const RECHECK_MS = 9000;
const NOTE_EVERY_MS = 500;
const MAX_HOSTS = 4096;
const ICMP6 = { firstHousekeeping: 130, solicitation: 135, advertisement: 136, lastHousekeeping: 143 };

/** Finds the candidates for packets that name a host and no port: ARP, neighbour discovery, and stray fragments. */
export class Neighbours {
  /** When each holder last had a packet with each host. */
  private readonly recent = new Map<string, Map<Holder, number>>();
  private gateways = { hosts: [] as string[], readMs: -Infinity };

  constructor(
    private readonly sockets: Sockets,
    private readonly flows: Flows,
    private readonly tables: Pick<Tables, 'gateways'>,
  ) {}

  isDiscovery({ protocol, flags }: Headers): boolean {
    const isHousekeeping = flags >= ICMP6.firstHousekeeping && flags <= ICMP6.lastHousekeeping;
    return protocol === IP.arp || protocol === IP.igmp || (protocol === IP.icmp6 && isHousekeeping);
  }

  note(flow: Flow, atMs: number): void {
    if (atMs - flow.notedMs < NOTE_EVERY_MS || flow.direction === 'loopback' || flow.holders.length === 0) return;
    flow.notedMs = atMs;
    const { text } = flow.direction === 'out' ? flow.server : flow.client;
    let holders = this.recent.get(text);
    if (!holders) this.recent.set(text, (holders = new Map()));
    for (const holder of flow.holders) holders.set(holder, atMs);
    dropOldest(this.recent, MAX_HOSTS);
  }

  forget(storedMs: number): void {
    for (const [host, holders] of this.recent) {
      for (const [holder, lastMs] of holders) if (storedMs - lastMs > RECHECK_MS) holders.delete(holder);
      if (holders.size === 0) this.recent.delete(host);
    }
  }

  hasRawHolder(holders: readonly Holder[], atMs: number): boolean {
    for (const holder of holders) if (holder.raw.hadAny(atMs)) return true;
    return false;
  }

  rawHolders(atMs: number): Holder[] {
    return [...this.sockets.sniffers].filter((holder) => holder.livesAt(atMs) && holder.raw.hadAny(atMs));
  }

  ofDiscovery(headers: Headers, bytes: Buffer, end: number, direction: Direction, atMs: number): Holder[] {
    const { protocol, flags, payloadAt, isIPv6 } = headers;
    // A solicitation goes to a group, and names its host in its body. So does the answer, which may come from another address.
    const asks = flags === (direction === 'in' ? ICMP6.advertisement : ICMP6.solicitation);
    const isNamed = protocol === IP.icmp6 && asks && payloadAt + 16 <= end;
    const at = isNamed ? payloadAt : direction === 'in' ? headers.sourceAt : headers.destinationAt;
    return this.ofHost(
      this.flows.addressAt(bytes, at, isIPv6).text,
      atMs,
      false,
      direction === 'in' && !asks && !isArpReply(headers),
    );
  }

  /**
   * The holders that can have caused a packet to or from this host. Nothing in Kali asked for an `unasked` one, so only
   * those that were already exchanging packets with the host count.
   */
  ofHost(host: string, atMs: number, isData: boolean, unasked = false): Holder[] {
    const { unaddressed, sniffers, hosts, datagrams } = this.sockets;
    if (Math.abs(atMs - this.gateways.readMs) > 1000) this.gateways = { hosts: this.tables.gateways(), readMs: atMs };
    const isGateway = !isData && this.gateways.hosts.includes(host);
    const found = new Set<Holder>();
    for (const holders of isGateway ? this.recent.values() : [this.recent.get(host) ?? []])
      for (const [holder, lastMs] of holders) if (atMs - lastMs <= RECHECK_MS) found.add(holder);
    if (unasked) return [...found];
    for (const [holder, peers] of hosts) {
      const sinceMs = isGateway ? peers.values().next().value! : peers.get(host);
      if (sinceMs! <= atMs && atMs <= holder.untilMs + RECHECK_MS / 2) found.add(holder);
    }
    for (const holder of [...unaddressed, ...sniffers]) {
      const canAsk =
        holder.unconnectedTcp.hadAny(atMs) || holder.unaddressedUdp.hadAny(atMs) || holder.sniffsSinceMs.size > 0;
      if (canAsk && holder.livesAt(atMs)) found.add(holder);
    }
    for (const { holder, port, fromMs, closedMs } of datagrams)
      if (port !== undefined && fromMs <= atMs && atMs <= closedMs && holder.livesAt(atMs)) found.add(holder);
    return [...found];
  }
}

const isArpReply = ({ protocol, flags }: Headers): boolean => protocol === IP.arp && flags === 2;
