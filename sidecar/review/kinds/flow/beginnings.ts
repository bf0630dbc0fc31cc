// Unfolded flows, each given as it begins.
import { addTo } from '../../../base/groups.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import { MAX_PAUSE_MS } from '../../analysis/folding.js';
import type { Endpoint } from '../../analysis/socket-calls.js';
import { singleTarget } from '../../analysis/targets.js';
import { sessionsOf } from '../../model/event.js';
import { ownerByConnect } from './attribution.js';
import { Deadlines } from './deadlines.js';
import type { FlowEvent } from './event.js';
import { REORDER_MS } from './flow-table.js';
import { eventOf, groupKey, isHousekeeping, MIN_SWEEP_HOSTS } from './grouping.js';
import { CONNECT_TO_PACKET_MS } from './socket-table.js';
import type { Flow } from './flow.js';
import type { SocketUse } from './use-log.js';
import type { SocketUses } from './uses.js';

const MAX_SWEEPS = 1024;
const MAX_UNEXPLAINED_PEERS = 4096;

const peerOf = ({ host, port }: Endpoint): string => `${host} ${port}`;

export class Beginnings {
  /** The flows whose SYN may only have been overtaken. */
  private readonly lackingSyn = new Deadlines();
  /** The first flow to each host, until they are enough for a sweep. */
  private readonly sweeps = new Map<string, { until: number; flows: Map<string, Flow> | undefined }>();
  /** By peer. Audit logs a connect that blocks only when it returns, so its SYN can be stored long before it. */
  private readonly unexplained = new Map<string, Flow[]>();

  /** `blockedAt` is given on a live run. */
  constructor(
    private readonly emit: (event: FlowEvent) => void,
    private readonly blockedAt?: SocketUses['blockedAt'],
  ) {}

  /** Each packet's flow comes here. Fragments may yet join another flow, so theirs is given at its end. */
  add(flow: Flow): void {
    // An answer has ended any connect, and the recorder stores a packet after the calls before it.
    if (flow.answered || flow.refused) this.stopWaiting(flow);
    if (flow.hasBegun || flow.protocol === 'fragment') return;
    flow.hasBegun = true;
    const { actor, uninvited } = flow.owner;
    if (flow.lacksSyn) this.lackingSyn.add(flow, flow.time + REORDER_MS);
    else if (isHousekeeping(flow)) this.addToSweep(flow);
    else if (this.blockedAt && flow.protocol === 'tcp' && !actor && !uninvited) this.findCaller(flow);
    else this.give(flow);
  }

  explain(connect: SocketUse): void {
    const flow = this.unexplained
      .get(peerOf(connect))
      ?.find(({ time }) => connect.time <= time + 1 && time - connect.time <= CONNECT_TO_PACKET_MS);
    if (!flow) return;
    flow.owner = ownerByConnect(connect);
    this.stopWaiting(flow);
  }

  advance(time: number): void {
    for (let next; (next = this.lackingSyn.take(time));) this.give(next.flow);
  }

  end(flow: Flow): void {
    if (!flow.hasBegun || this.lackingSyn.delete(flow)) this.give(flow);
    else this.stopWaiting(flow);
  }

  private findCaller(flow: Flow): void {
    const caller = this.blockedAt!(flow.time, sessionsOf(flow.owner.attribution));
    if (caller) flow.owner = ownerByConnect(caller);
    if (caller || this.unexplained.size >= MAX_UNEXPLAINED_PEERS) this.give(flow);
    else addTo(this.unexplained, peerOf(flow), flow);
  }

  private stopWaiting(flow: Flow): void {
    const flows = this.unexplained.size > 0 ? this.unexplained.get(peerOf(flow)) : undefined;
    if (!flows?.includes(flow)) return;
    flows.splice(flows.indexOf(flow), 1);
    if (flows.length === 0) this.unexplained.delete(peerOf(flow));
    this.give(flow);
  }

  private addToSweep(flow: Flow): void {
    const key = groupKey(flow);
    const known = this.sweeps.get(key);
    const sweep = known && flow.time <= known.until + MAX_PAUSE_MS ? known : { until: 0, flows: new Map() };
    dropOlderHalf(this.sweeps.set(key, sweep), MAX_SWEEPS);
    sweep.until = flow.time;
    const { flows } = sweep;
    if (!flows) return this.give(flow);
    if (flows.has(flow.host) || flows.set(flow.host, flow).size < MIN_SWEEP_HOSTS) return;
    for (const each of flows.values()) this.give(each);
    sweep.flows = undefined;
  }

  private give(flow: Flow): void {
    const { host, port, clientPort, lacksSyn } = flow;
    const shape = { is: 'single', outcome: lacksSyn ? 'lacks-syn' : 'begun' } as const;
    this.emit(eventOf(flow, { count: 1, packets: 0, bytes: 0, targets: singleTarget(host, port), clientPort, shape }));
  }
}
