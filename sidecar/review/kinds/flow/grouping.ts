// Which flows are folded into one event.
import { Folding, MIN_FOLDED, type Group } from '../../analysis/folding.js';
import { singleTarget } from '../../analysis/targets.js';
import { UNTIED } from '../../model/event.js';
import type { FlowEvent, PacketEvent } from './event.js';
import { exchangeEvents } from './exchanges.js';
import { IDLE_MS } from './flow-table.js';
import { refOf } from './identity.js';
import type { Flow } from './flow.js';

type Totals = Pick<FlowEvent, 'until' | 'count' | 'packets' | 'bytes' | 'targets' | 'clientPort' | 'shape'>;

/** Any exchange needs ARP or neighbour discovery. Asking for this many hosts is a sweep. */
export const MIN_SWEEP_HOSTS = 8;
const ICMP6_HOUSEKEEPING = { first: 130, last: 143 };
const MAX_PROBE_DATAGRAMS = 6;
const MIN_SCAN_TARGETS = 3;
/** A query over UDP looks like a probe, and a client of NTP or DNS asks several servers. */
const MIN_UDP_SCAN_TARGETS = 10;
/** Up to this many UDP flows are kept, so that those which turn out to be no scan can be shown peer by peer. */
const MAX_KEPT_QUERIES = 64;

export const isHousekeeping = ({ protocol, firstFlags }: Flow): boolean =>
  protocol === 'arp' ||
  (protocol === 'icmp' && firstFlags >= ICMP6_HOUSEKEEPING.first && firstFlags <= ICMP6_HOUSEKEEPING.last);

/** Whether it only asked if something is there. A scanned server may send its banner before the scanner hangs up. */
function isProbe({ protocol, sentBytes, receivedBytes, lacksSyn, answered, packets }: Flow): boolean {
  if (protocol === 'tcp') return sentBytes === 0 && !(lacksSyn && receivedBytes > 0);
  return protocol !== 'udp' || !answered || packets <= MAX_PROBE_DATAGRAMS;
}

/** Of Kali's own sshd only the start and end of each connection are captured. No session that was open made them. */
const isLogin = ({ owner, protocol, answered, sentBytes, receivedBytes }: Flow): boolean =>
  owner.uninvited === true && protocol === 'tcp' && answered && sentBytes + receivedBytes === 0;

/** Flows are folded with those of their purpose, or else with those to their peer. */
function purposeOf(flow: Flow): string | undefined {
  if (isHousekeeping(flow)) return 'housekeeping';
  return isProbe(flow) && flow.protocol !== 'fragment' ? 'probe' : undefined;
}

export function groupKey(flow: Flow): string {
  const { attribution, actor } = flow.owner;
  const who = `${attribution.session} ${attribution.basis} ${actor?.pid} ${attribution.candidates}`;
  return `${who} ${flow.protocol} ${flow.client} ${purposeOf(flow) ?? `${flow.host} ${flow.port}`}`;
}

/** True only of flows that have one key. It is much quicker than making that. */
function isAlike(a: Flow, b: Flow): boolean {
  const purpose = purposeOf(a);
  if (a.owner !== b.owner || a.protocol !== b.protocol || a.client !== b.client || purpose !== purposeOf(b))
    return false;
  return purpose !== undefined || (a.port === b.port && a.host === b.host);
}

export function eventOf(flow: Flow, { until, count, packets, bytes, targets, clientPort, shape }: Totals): FlowEvent {
  const { file, offset, time, protocol, client, owner } = flow;
  const { session, tie, basis, candidates } = owner.attribution;
  return {
    kind: 'flow',
    ref: refOf(flow, 'flow', Math.round(time * 1000)),
    source: 'packets',
    at: { file, offset },
    time,
    session,
    tie,
    basis,
    candidates,
    actor: owner.actor,
    server: owner.server,
    protocol,
    client,
    uninvited: owner.uninvited || undefined,
    until,
    count,
    packets,
    bytes,
    targets,
    clientPort,
    shape,
  };
}

function single(flow: Flow): FlowEvent {
  const { host, port, clientPort, answered, until, packets, bytes } = flow;
  const outcome = flow.lacksSyn ? 'lacks-syn' : flow.refused ? 'refused' : answered ? 'answered' : 'unanswered';
  const targets = singleTarget(host, port, answered);
  return eventOf(flow, { until, count: 1, packets, bytes, targets, clientPort, shape: { is: 'single', outcome } });
}

function isScan({ first, targets }: Group<Flow>): boolean {
  if (first.protocol !== 'udp') return targets.size >= MIN_SCAN_TARGETS;
  return targets.size >= MIN_UDP_SCAN_TARGETS && targets.answeredCount < targets.size;
}

export class FlowGrouping {
  private readonly folding = new Folding<Flow>(
    (group) => this.closeGroup(group),
    ({ protocol }) => (protocol === 'udp' ? MAX_KEPT_QUERIES : MIN_FOLDED),
  );
  private last: { flow: Flow; key: string } | undefined;

  constructor(private readonly emit: (event: PacketEvent) => void) {}

  add(flow: Flow): void {
    if (isLogin(flow)) flow.owner = { ...flow.owner, attribution: UNTIED };
    if (!this.last || !isAlike(this.last.flow, flow)) this.last = { flow, key: groupKey(flow) };
    this.folding.add(this.last.key, flow);
  }

  /** A flow comes here only once it has been idle. */
  advance(completeUpTo: number): void {
    this.folding.advance(completeUpTo - IDLE_MS);
  }

  private closeGroup(group: Group<Flow>): void {
    const { first, members, targets } = group;
    if (isHousekeeping(first) && targets.size < MIN_SWEEP_HOSTS) return;
    if (first.protocol !== 'udp' || !members) return this.emitGroup(group);
    if (isScan(group)) return this.emitGroup({ ...group, members: undefined });
    const byPeer = new Folding<Flow>((ofPeer) => this.emitGroup(ofPeer));
    for (const flow of members) byPeer.add(`${flow.host} ${flow.port}`, flow);
    byPeer.advance(Infinity);
  }

  private emitGroup(group: Group<Flow>): void {
    const { first, members, count, until, packets, bytes, targets } = group;
    const shape = { is: isScan(group) ? 'scan' : 'repeated' } as const;
    const events = members?.map(single) ?? [
      eventOf(first, { until, count, packets, bytes, targets: targets.list(), shape }),
    ];
    const holderOf = (flow: Flow): FlowEvent => events[members?.indexOf(flow) ?? 0]!;
    const carried = (group.tallies ?? []).flatMap((tally) => exchangeEvents(tally, holderOf));
    for (const event of [...events, ...carried]) this.emit(event);
  }
}
