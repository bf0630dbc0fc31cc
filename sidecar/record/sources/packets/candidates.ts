import { COARSE_MS } from '../../../base/clock.js';
import { SSHD_PROBE_ADDRESS } from '../../../base/paths.js';
import type { SocketCall } from './socket-calls.js';
import { NOBODY, type Address, type Flow } from './flows.js';
import { IP } from '../../../formats/packets/headers.js';
import type { Holder } from './holders.js';
import { ANY_PROTOCOL, DOCKER_DNS, peerKey, type Sockets } from './sockets.js';

/** A packet waits for ARP, which asks three times, a second apart. */
const ARP_WAIT_MS = 3500;
/** The packets that waited for ARP leave within this time of its answer. */
const ANSWER_MS = 100;
/** Audit's stamps are also cut to whole milliseconds. */
const TICK_MS = COARSE_MS + 1;

const NO_CALLS: readonly SocketCall[] = [];

const same = (a: readonly Holder[], b: ReadonlySet<Holder>): boolean =>
  a.length === b.size && a.every((holder) => b.has(holder));

export const sniffsAt = ({ sniffsSinceMs }: Holder, protocol: number, atMs: number): boolean =>
  sniffsSinceMs.size > 0 &&
  Math.min(sniffsSinceMs.get(protocol) ?? Infinity, sniffsSinceMs.get(ANY_PROTOCOL) ?? Infinity) <= atMs;

/**
 * Works out which holders can own a flow. It runs when the flow starts, and again whenever the socket history has
 * changed.
 */
export class Candidates {
  /** When a neighbour last answered, or the kernel gave up on one. */
  resolvedMs = -Infinity;
  /** The result that is being built: the holders that a call ties to the flow, and all that can own it. */
  private readonly tied = new Set<Holder>();
  private readonly found = new Set<Holder>();
  /** The last result, which the next flow uses too if its own is the same, as in a scan. */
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
    const isProbe = flow.looksRaw && flow.hasSyn && flow.direction === 'out' && flow.version < 0;
    if (isProbe && !this.sockets.connects.get(peerKey(server.text, serverPort))) return this.decideForProbe(flow);
    if (tied.size > 0) tied.clear();
    if (found.size > 0) found.clear();
    const hasClient = direction === 'in' || this.addEnd(flow, true, client, clientPort, server, serverPort);
    const hasServer = direction === 'out' || this.addEnd(flow, false, server, serverPort, client, clientPort);
    flow.isExplained = hasClient && hasServer;
    const needsSniffers = !flow.isExplained && (protocol !== IP.tcp || flow.version < 0);
    for (const holder of needsSniffers ? this.sockets.sniffers : NOBODY)
      if (this.canHaveSent(holder) && sniffsAt(holder, protocol, this.atMs)) found.add(holder);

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
  private decideForProbe(flow: Flow): void {
    const { last } = this;
    let count = 0;
    let isSame = true;
    for (const holder of this.sockets.sniffers) if (this.canProbe(holder)) isSame &&= last[count++] === holder;
    if (!isSame || count !== last.length) this.last = [...this.sockets.sniffers].filter((each) => this.canProbe(each));
    flow.holders = this.last;
  }

  private canProbe(holder: Holder): boolean {
    return this.canHaveSent(holder) && (holder.raw.hadAny(this.atMs) || sniffsAt(holder, IP.tcp, this.atMs));
  }

  /**
   * Whether a holder can have sent the current packet: its socket is open, or the packet has been waiting for ARP since
   * it was.
   */
  private canHaveSent(holder: Holder, closedMs = Infinity): boolean {
    const { atMs } = this;
    if (holder.livesAt(atMs) && atMs <= closedMs) return true;
    return Math.abs(atMs - this.resolvedMs) <= ANSWER_MS && atMs <= Math.min(closedMs, holder.untilMs) + ARP_WAIT_MS;
  }

  private mayOwnTcp(holder: Holder): boolean {
    const { atMs } = this;
    return (
      holder.tcpWithoutHandshake.hadAny(atMs) || holder.unknownPortListeners.hadAny(atMs) || holder.raw.hadAny(atMs)
    );
  }

  /** Adds the candidates for one end of a flow, and returns whether a call explains that end. */
  private addEnd(
    flow: Flow,
    isClient: boolean,
    own: Address,
    port: number,
    other: Address,
    otherPort: number,
  ): boolean {
    if (own.text === DOCKER_DNS) return true;
    const peer = peerKey(other.text, otherPort);
    let isExplained = false;
    if (flow.protocol === IP.udp) isExplained = this.addDatagramEnd(port, peer);
    else if (flow.hasSyn) isExplained = isClient ? this.addClient(flow, peer) : this.addServer(flow, port, peer);
    else if (flow.protocol === IP.tcp) isExplained = this.addMidStream(flow, port, peer);
    if (isClient && !isExplained) this.addUnaddressed(({ raw }) => raw.hadAny(this.atMs), this.sockets.sniffers);
    return isExplained;
  }

  private addUnaddressed(test: (holder: Holder) => boolean, among = this.sockets.unaddressed): void {
    for (const holder of among) if (test(holder) && this.canHaveSent(holder)) this.found.add(holder);
  }

  private callsSoFar(calls: readonly SocketCall[] | undefined): readonly SocketCall[] {
    return calls?.filter(({ holder, atMs }) => atMs <= this.atMs && this.canHaveSent(holder)) ?? NO_CALLS;
  }

  /** Adds the holders of a TCP socket that has had no handshake. A raw socket's probe is not theirs. */
  private addWithoutHandshake(flow: Flow): void {
    if (!flow.looksRaw) this.addUnaddressed(({ tcpWithoutHandshake }) => tcpWithoutHandshake.hadAny(this.atMs));
  }

  /** Audit does not give a connect's local port, so each call is matched to one flow to its peer. */
  private addClient(flow: Flow, peer: string): boolean {
    const calls = this.callsSoFar(this.sockets.connects.get(peer));
    const unmatched = calls.filter(({ isMatched, atMs }) => !isMatched && this.atMs - atMs <= ARP_WAIT_MS);
    if (unmatched.length > 0) {
      // An earlier flow may have been matched to the wrong one of several calls, so those holders are candidates too.
      const displaced = unmatched
        .flatMap(({ concurrent }) => concurrent ?? [])
        .filter((holder) => this.canHaveSent(holder));
      const concurrent = [...new Set([...flow.tied, ...unmatched.map(({ holder }) => holder), ...displaced])];
      // The newest is matched, so that an older call that sent nothing is left to expire.
      if (!flow.connectCall && !flow.looksRaw) (flow.connectCall = unmatched.at(-1)!).isMatched = true;
      for (const holder of concurrent) this.tied.add(holder);
      for (const call of unmatched) call.concurrent = [...new Set([...(call.concurrent ?? []), ...concurrent])];
    }
    // Its own call may have been matched to an earlier flow that had none, such as one from a process that audit does
    // not see.
    const withinMs = flow.connectCall ? TICK_MS : ANSWER_MS;
    for (const { holder, atMs } of calls) if (this.atMs - atMs <= withinMs) this.tied.add(holder);
    if (!flow.connectCall) this.addWithoutHandshake(flow);
    else if (!flow.hasData) this.addUnaddressed(({ unconnectedTcp }) => unconnectedTcp.hadAny(this.atMs));
    return flow.connectCall !== undefined;
  }

  private addServer(flow: Flow, port: number, peer: string): boolean {
    flow.acceptCall ??= this.sockets.accepts
      .get(peer)
      ?.find(({ isMatched, holder }) => !isMatched && this.canHaveSent(holder));
    if (flow.acceptCall) {
      flow.acceptCall.isMatched = true;
      this.tied.add(flow.acceptCall.holder);
    }
    const listeners = this.callsSoFar(this.sockets.listeners.get(port));
    for (const { holder } of listeners) this.tied.add(holder);
    if (flow.acceptCall || port === this.sshPort) return true;
    if (listeners.length === 0 || !flow.hasData)
      this.addUnaddressed(({ unknownPortListeners }) => unknownPortListeners.hadAny(this.atMs));
    return listeners.length > 0;
  }

  /** A connection whose start was not seen or has been forgotten, the far side of a translation, or a probe. */
  private addMidStream(flow: Flow, port: number, peer: string): boolean {
    const { connects, accepts, listeners } = this.sockets;
    for (const calls of [connects.get(peer), accepts.get(peer), listeners.get(port)])
      for (const { holder } of this.callsSoFar(calls)) this.tied.add(holder);
    if (port !== this.sshPort) this.addWithoutHandshake(flow);
    return port === this.sshPort;
  }

  private addDatagramEnd(port: number, peer: string): boolean {
    const { atMs } = this;
    const unknown: Holder[] = [];
    let isExplained = false;
    for (const { holder, fromMs, closedMs, listed, peer: connectedTo, port: bound } of this.sockets.datagrams) {
      if (fromMs > atMs || !this.canHaveSent(holder, closedMs)) continue;
      const ports = bound === undefined ? listed && listed.atMs <= atMs && listed.ports : [bound];
      if (ports ? ports.includes(port) : connectedTo === peer) {
        this.tied.add(holder);
        isExplained = true;
      } else if (!ports) unknown.push(holder);
    }
    for (const holder of isExplained ? NOBODY : unknown) this.found.add(holder);
    this.addUnaddressed(
      ({ unaddressedUdp, replacedUdp }) => unaddressedUdp.hadAny(atMs) || (!isExplained && replacedUdp.hadAny(atMs)),
    );
    return isExplained;
  }
}
