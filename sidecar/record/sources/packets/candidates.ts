import { COARSE_MS } from '../../../base/clock.js';
import { SSHD_PROBE_ADDRESS } from '../../../base/paths.js';
import type { Claim } from './claims.js';
import { NOBODY, type Address, type Flow } from './flows.js';
import { IP } from '../../../formats/packets/headers.js';
import type { Holder } from './holders.js';
import { ANY_PROTOCOL, DOCKER_DNS, peerKey, type Sockets } from './sockets.js';

/** A packet waits for ARP, which asks three times, a second apart. */
const ARP_WAIT_MS = 3500;
/** The packets that waited leave as the answer comes. */
const ANSWER_MS = 100;
/** Audit's stamps are also cut to whole milliseconds. */
const TICK_MS = COARSE_MS + 1;

const NO_CLAIMS: readonly Claim[] = [];

const same = (a: readonly Holder[], b: ReadonlySet<Holder>): boolean =>
  a.length === b.size && a.every((holder) => b.has(holder));

export const tapsAt = ({ taps }: Holder, protocol: number, atMs: number): boolean =>
  taps.size > 0 && Math.min(taps.get(protocol) ?? Infinity, taps.get(ANY_PROTOCOL) ?? Infinity) <= atMs;

/** Works out whose a flow can be. It runs when the flow starts, and again when the ledger has changed. */
export class Candidates {
  /** When a neighbour last answered, or the kernel gave up on one. */
  resolvedMs = -Infinity;
  private readonly tied = new Set<Holder>();
  private readonly found = new Set<Holder>();
  /** The flows of a scan share one list. */
  private last = NOBODY;
  private atMs = 0;

  constructor(
    private readonly sockets: Sockets,
    private readonly sshPort: number,
  ) {}

  isHealthCheck({ protocol, client, server, serverPort, tied }: Flow): boolean {
    const isProbe = server.text === SSHD_PROBE_ADDRESS && client.text === SSHD_PROBE_ADDRESS;
    return isProbe && protocol === IP.tcp && serverPort === this.sshPort && tied.length === 0;
  }

  decide(flow: Flow, atMs: number): void {
    const { tied, found } = this;
    const { protocol, direction, client, clientPort, server, serverPort } = flow;
    // A connection is one socket's from start to end. Datagrams between two ports can be another's each time.
    this.atMs = protocol === IP.tcp ? flow.startMs : atMs;
    const isProbe = flow.isBare && flow.hasSyn && flow.direction === 'out' && flow.version < 0;
    if (isProbe && !this.sockets.connects.get(peerKey(server.text, serverPort))) return this.probe(flow);
    if (tied.size > 0) tied.clear();
    if (found.size > 0) found.clear();
    const hasClient = direction === 'in' || this.end(flow, true, client, clientPort, server, serverPort);
    const hasServer = direction === 'out' || this.end(flow, false, server, serverPort, client, clientPort);
    flow.isExplained = hasClient && hasServer;
    for (const holder of flow.isExplained || (protocol === IP.tcp && flow.version >= 0) ? NOBODY : this.sockets.tapping)
      if (this.reaches(holder) && tapsAt(holder, protocol, this.atMs)) found.add(holder);

    const isTakenOver = protocol !== IP.tcp && tied.size > 0;
    const stays = (holder: Holder): boolean => !isTakenOver || holder.livesAt(atMs);
    for (const holder of flow.tied) if (stays(holder)) tied.add(holder);
    for (const holder of flow.holders) {
      // Answers can come after the process that asked has gone.
      const mayStay = protocol !== IP.tcp || (!flow.isExplained && this.mayOwnTcp(holder));
      if (mayStay && stays(holder)) found.add(holder);
    }
    for (const holder of tied) found.add(holder);
    if (!same(flow.tied, tied)) flow.tied = [...tied];
    flow.holders = this.last = same(this.last, found) ? this.last : [...found];
  }

  /** The same answer as `decide` would give, sooner: a scan starts 50,000 of these in a second. */
  private probe(flow: Flow): void {
    const { last } = this;
    let count = 0;
    let isSame = true;
    for (const holder of this.sockets.tapping) if (this.canProbe(holder)) isSame &&= last[count++] === holder;
    if (!isSame || count !== last.length) this.last = [...this.sockets.tapping].filter((each) => this.canProbe(each));
    flow.holders = this.last;
  }

  private canProbe(holder: Holder): boolean {
    return this.reaches(holder) && (holder.raw.hadAny(this.atMs) || tapsAt(holder, IP.tcp, this.atMs));
  }

  /** Whether a packet of now can be from a holder's socket, or from the queue in which it left one. */
  private reaches(holder: Holder, closedMs = Infinity): boolean {
    const { atMs } = this;
    if (holder.livesAt(atMs) && atMs <= closedMs) return true;
    return Math.abs(atMs - this.resolvedMs) <= ANSWER_MS && atMs <= Math.min(closedMs, holder.untilMs) + ARP_WAIT_MS;
  }

  private mayOwnTcp(holder: Holder): boolean {
    const { atMs } = this;
    return holder.unsettled.hadAny(atMs) || holder.anyPort.hadAny(atMs) || holder.raw.hadAny(atMs);
  }

  /** Adds the candidates for one end of a flow, and returns whether it is accounted for. */
  private end(flow: Flow, isClient: boolean, own: Address, port: number, other: Address, otherPort: number): boolean {
    if (own.text === DOCKER_DNS) return true;
    const peer = peerKey(other.text, otherPort);
    let isExplained = false;
    if (flow.protocol === IP.udp) isExplained = this.datagram(port, peer);
    else if (flow.hasSyn) isExplained = isClient ? this.connection(flow, peer) : this.listener(flow, port, peer);
    else if (flow.protocol === IP.tcp) isExplained = this.midStream(flow, port, peer);
    if (isClient && !isExplained) this.addVague(({ raw }) => raw.hadAny(this.atMs), this.sockets.tapping);
    return isExplained;
  }

  private addVague(test: (holder: Holder) => boolean, among = this.sockets.vague): void {
    for (const holder of among) if (test(holder) && this.reaches(holder)) this.found.add(holder);
  }

  private current(claims: readonly Claim[] | undefined): readonly Claim[] {
    return claims?.filter(({ holder, atMs }) => atMs <= this.atMs && this.reaches(holder)) ?? NO_CLAIMS;
  }

  /** A scanner's probes are not to be taken for those of every socket that once failed to connect. */
  private addUnsettled(flow: Flow): void {
    if (!flow.isBare) this.addVague(({ unsettled }) => unsettled.hadAny(this.atMs));
  }

  /** Audit does not give a connect's local port, so each call is taken by one flow to its peer. */
  private connection(flow: Flow, peer: string): boolean {
    const claims = this.current(this.sockets.connects.get(peer));
    const open = claims.filter(({ isTaken, atMs }) => !isTaken && this.atMs - atMs <= ARP_WAIT_MS);
    if (open.length > 0) {
      // A call that is still open can stand for one that an earlier flow took in its place.
      const displaced = open.flatMap(({ rivals }) => rivals ?? []).filter((holder) => this.reaches(holder));
      const rivals = [...new Set([...flow.tied, ...open.map(({ holder }) => holder), ...displaced])];
      // The newest is taken, so that a call that sent nothing is left to lapse.
      if (!flow.claim && !flow.isBare) (flow.claim = open.at(-1)!).isTaken = true;
      for (const holder of rivals) this.tied.add(holder);
      for (const claim of open) claim.rivals = [...new Set([...(claim.rivals ?? []), ...rivals])];
    }
    // Its call may have been taken by an earlier flow that had none: a process that audit does not see can make one.
    const withinMs = flow.claim ? TICK_MS : ANSWER_MS;
    for (const { holder, atMs } of claims) if (this.atMs - atMs <= withinMs) this.tied.add(holder);
    if (!flow.claim) this.addUnsettled(flow);
    else if (!flow.isUnderWay) this.addVague(({ fresh }) => fresh.hadAny(this.atMs));
    return flow.claim !== undefined;
  }

  private listener(flow: Flow, port: number, peer: string): boolean {
    flow.accepted ??= this.sockets.accepts.get(peer)?.find(({ isTaken, holder }) => !isTaken && this.reaches(holder));
    if (flow.accepted) {
      flow.accepted.isTaken = true;
      this.tied.add(flow.accepted.holder);
    }
    const listeners = this.current(this.sockets.listeners.get(port));
    for (const { holder } of listeners) this.tied.add(holder);
    if (flow.accepted || port === this.sshPort) return true;
    if (listeners.length === 0 || !flow.isUnderWay) this.addVague(({ anyPort }) => anyPort.hadAny(this.atMs));
    return listeners.length > 0;
  }

  /** A connection whose start was not seen or has been forgotten, the far side of a translation, or a probe. */
  private midStream(flow: Flow, port: number, peer: string): boolean {
    const { connects, accepts, listeners } = this.sockets;
    for (const claims of [connects.get(peer), accepts.get(peer), listeners.get(port)])
      for (const { holder } of this.current(claims)) this.tied.add(holder);
    if (port !== this.sshPort) this.addUnsettled(flow);
    return port === this.sshPort;
  }

  private datagram(port: number, peer: string): boolean {
    const { atMs } = this;
    const unknown: Holder[] = [];
    let isExplained = false;
    for (const { holder, fromMs, closedMs, listed, peer: its, port: bound } of this.sockets.datagrams) {
      if (fromMs > atMs || !this.reaches(holder, closedMs)) continue;
      const ports = bound === undefined ? listed && listed.atMs <= atMs && listed.ports : [bound];
      if (ports ? ports.includes(port) : its === peer) {
        this.tied.add(holder);
        isExplained = true;
      } else if (!ports) unknown.push(holder);
    }
    for (const holder of isExplained ? NOBODY : unknown) this.found.add(holder);
    this.addVague(({ loose, replaced }) => loose.hadAny(atMs) || (!isExplained && replaced.hadAny(atMs)));
    return isExplained;
  }
}
