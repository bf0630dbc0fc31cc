import type { Direction, IpPacket } from '../../formats/packets/decode.js';
import { isSyn } from './flow-table.js';
import { byRule, oneOf, sessionsOf, UNTIED, type Actor, type Attribution } from './row.js';
import type { SocketUse } from './sockets.js';

export interface FlowOwner {
  attribution: Attribution;
  actor?: Actor;
  /** It came in from another host, and nothing that was audited took it. */
  uninvited?: boolean;
}

/** Audit's clock moves once a tick, and accounting counts hundredths of a second. */
export const TICK_MS = 10;
/** A SYN waits for ARP, which asks three times, a second apart. */
const CONNECT_TO_PACKET_MS = 3000;
/** A SYN that needs no ARP leaves within the call, unless the machine is very busy. */
const PROMPT_MS = 100;
/** A server that polls calls accept after the handshake. */
const PACKET_TO_ACCEPT_MS = 1000;
/** Past this many, a kind of use is searched for those that have lapsed. */
const MIN_SWEEP_KEYS = 4096;
const ANY_ADDRESS = ['0.0.0.0', '::'];

type Use = SocketUse & {
  /** Others that called at the same moment, of whom one has been taken to own a flow that may have been this one's. */
  rivals?: Use[];
};

const carries = (use: Use, protocol: string): boolean => use.protocol === undefined || use.protocol === protocol;
const alive = (use: Use, time: number): boolean => use.time <= time && time <= (use.until ?? Infinity) + 2 * TICK_MS;

/** One session's uses settle the matter. Those of several leave each a candidate. */
function settle(uses: Use[], rule: string | undefined, window: string): FlowOwner {
  const { session, actor: first } = uses[0]!;
  const actor = uses.every((use) => use.actor.pid === first.pid) ? first : undefined;
  if (rule && uses.every((use) => use.session === session)) {
    return { attribution: session ? byRule(session, rule) : UNTIED, actor };
  }
  const sessions = uses.flatMap((use) => use.session ?? []);
  return { attribution: oneOf(sessions, window), actor };
}

function sameOwner(a: FlowOwner, b: FlowOwner): boolean {
  const [ours, theirs] = [sessionsOf(a.attribution), sessionsOf(b.attribution)];
  return (
    a.actor === b.actor &&
    a.uninvited === b.uninvited &&
    a.attribution.basis === b.attribution.basis &&
    ours.length === theirs.length &&
    ours.every((label, index) => label === theirs[index])
  );
}

/** Decides whose each new flow is. Flows must come in time order, and `uses` too. */
export class Attributor {
  private readonly byPeer = new Map<string, Use[]>();
  private readonly listeners = new Map<number, Use[]>();
  private rawSockets: Use[] = [];
  private next: Use | undefined;
  private sweepAt = MIN_SWEEP_KEYS;
  private last: FlowOwner = { attribution: UNTIED };

  constructor(
    private readonly uses: Iterator<SocketUse, undefined>,
    private readonly holdsOnlyItsOwn: (label: string) => boolean,
  ) {
    this.next = uses.next().value;
  }

  /** `holders` are the sessions whose pcaps have the packet. */
  ownerOf(packet: IpPacket, direction: Direction | undefined, time: number, holders: () => string[]): FlowOwner {
    const owner = this.decide(packet, direction, time, holders);
    // A scan's flows share one owner, which may name hundreds of candidates.
    return sameOwner(owner, this.last) ? this.last : (this.last = owner);
  }

  private decide(packet: IpPacket, direction: Direction | undefined, time: number, holders: () => string[]): FlowOwner {
    this.advance(time);
    const { protocol } = packet;
    const opens = protocol !== 'tcp' || isSyn(protocol, packet.flags);
    if (this.rawSockets.some((use) => use.time <= time && !alive(use, time))) {
      this.rawSockets = this.rawSockets.filter((use) => use.time > time || alive(use, time));
    }
    const raw = direction === 'in' ? [] : this.rawSockets.filter((use) => use.time <= time && carries(use, protocol));

    const connects = opens && direction !== 'in' ? this.takeConnect(packet, time, raw) : [];
    if (connects.length > 0) return settle(connects, 'flow-matches-connect', 'simultaneous-calls');
    const accept = opens && direction !== 'out' ? this.takeAccept(packet, time) : undefined;
    if (accept) return settle([accept], 'flow-matches-accept', '');
    // A raw socket can send a bare ACK, but data in mid-stream belongs to a connection.
    if (raw.length > 0 && (opens || packet.payloadBytes === 0)) return settle(raw, undefined, 'raw-socket-lifetime');
    const listeners = opens && (direction === 'in' || direction === 'loopback') ? this.listenersFor(packet, time) : [];
    if (listeners.length > 0) return settle(listeners, 'flow-matches-listener', 'simultaneous-calls');
    // A connection that began earlier is in a pcap of format 1 only because that session was open.
    const candidates = holders().filter((label) => opens || this.holdsOnlyItsOwn(label));
    return { attribution: oneOf(candidates, 'session-window'), uninvited: direction === 'in' };
  }

  private advance(time: number): void {
    for (; this.next && this.next.time <= time + PACKET_TO_ACCEPT_MS; this.next = this.uses.next().value) {
      const use = this.next;
      if (use.use === 'raw') this.rawSockets.push(use);
      else if (use.use === 'listen') {
        const others = this.listeners.get(use.port) ?? [];
        this.listeners.set(use.port, [...others.filter((other) => other.time > time || alive(other, time)), use]);
      } else if (!this.lapsed(use, time)) {
        const key = `${use.use} ${use.host} ${use.port}`;
        const known = this.byPeer.get(key);
        if (known) known.push(use);
        else this.byPeer.set(key, [use]);
      }
    }
    if (this.byPeer.size < this.sweepAt) return;
    for (const [key, uses] of this.byPeer) if (uses.every((use) => this.lapsed(use, time))) this.byPeer.delete(key);
    this.sweepAt = Math.max(MIN_SWEEP_KEYS, 2 * this.byPeer.size);
  }

  /** A blocking accept is stamped when it began to wait, which can be hours before its connection. */
  private lapsed(use: Use, time: number): boolean {
    return use.use === 'connect' ? time - use.time > CONNECT_TO_PACKET_MS : use.time <= time && !alive(use, time);
  }

  private pending(key: string, time: number): Use[] {
    const uses = this.byPeer.get(key) ?? [];
    while (uses[0] && this.lapsed(uses[0], time)) uses.shift();
    return uses;
  }

  /** Audit does not give a connect's local port, so a call explains one flow to its peer, and is then used up. */
  private takeConnect(packet: IpPacket, time: number, raw: Use[]): Use[] {
    const uses = this.pending(`connect ${packet.destination} ${packet.destinationPort}`, time);
    const matching: Use[] = [];
    for (const use of uses) {
      if (use.time > time + 1) break;
      if (carries(use, packet.protocol)) matching.push(use);
    }
    // getaddrinfo learns routes by connecting UDP sockets that never send. Such a call must not rival a later one.
    const prompt = matching.filter((use) => time - use.time <= PROMPT_MS);
    const likely = prompt.length > 0 ? prompt : matching;
    const taken = prompt.find((use) => use.protocol) ?? prompt[0] ?? matching.at(-1);
    if (!taken) return [];
    uses.splice(uses.indexOf(taken), 1);
    const bySession = new Map([...(taken.rivals ?? []), ...likely].map((use) => [use.session, use]));
    bySession.delete(taken.session);
    const rivals = [...bySession.values()];
    for (const use of likely) if (rivals.length > 0) use.rivals = [taken, ...rivals];
    // An old connect may be one that sent nothing, as on a UDP socket.
    return [taken, ...rivals, ...(time - taken.time > PROMPT_MS ? raw : [])];
  }

  private takeAccept({ protocol, source, sourcePort }: IpPacket, time: number): Use | undefined {
    return protocol === 'tcp' ? this.pending(`accept ${source} ${sourcePort}`, time).shift() : undefined;
  }

  private listenersFor({ protocol, destination, destinationPort }: IpPacket, time: number): Use[] {
    return (this.listeners.get(destinationPort) ?? []).filter(
      (use) => carries(use, protocol) && alive(use, time) && [...ANY_ADDRESS, destination].includes(use.host),
    );
  }
}
