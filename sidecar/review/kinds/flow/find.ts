import { decodePacket, type Packet } from '../../../formats/packets/decode.js';
import { DNS_PORT } from '../../../formats/protocols/dns.js';
import type { Context, FindableKind, Finder } from '../../analysis/finder.js';
import type { Call } from '../../model/call.js';
import type { FoundGap } from '../../model/gaps.js';
import { Beginnings } from './beginnings.js';
import type { FlowEvent, PacketEvent } from './event.js';
import { FlowGrouping } from './grouping.js';
import { Payloads } from './payloads.js';
import { FlowTracker } from './tracker.js';

function whyUndecoded(packet: Exclude<Packet, { kind: 'ip' }>): string {
  if (packet.kind === 'unsupported') return `link type ${packet.linkType} is unsupported`;
  return packet.kind === 'malformed' ? 'they are too short for their headers' : 'they are neither IP nor ARP';
}

/** Gives an event for each flow, or each run of like flows, and for the exchanges in them. */
class Packets implements Finder {
  private readonly tracker: FlowTracker;
  private readonly payloads: Payloads;
  private readonly grouping: FlowGrouping | undefined;
  private readonly beginnings: Beginnings | undefined;
  /** On a followed run: the times of the connects to a resolver that no packet has followed yet. */
  private queries: number[] = [];
  private readonly undecoded = new Map<string, Pick<FoundGap, 'time' | 'until' | 'file'> & { packets: number }>();

  constructor(
    private readonly context: Context,
    emit: (event: PacketEvent) => void,
  ) {
    this.payloads = new Payloads(context, emit);
    const { isFollowed } = context.subject;
    const { unfolded, alsoFolded, kinds } = context.selection;
    if (unfolded && kinds.includes('flow'))
      this.beginnings = new Beginnings(
        emit,
        isFollowed ? (...asked) => this.tracker.uses.blockedAt(...asked) : undefined,
      );
    if (!unfolded || alsoFolded)
      this.grouping = new FlowGrouping(unfolded ? (event) => emit({ ...event, isFolded: true }) : emit);
    this.tracker = new FlowTracker(
      context,
      (flow) => {
        this.beginnings?.end(flow);
        this.payloads.finish(flow);
        this.grouping?.add(flow);
      },
      isFollowed ? (use) => this.beginnings?.explain(use) : undefined,
    );
  }

  call(call: Call): void {
    this.tracker.call(call);
    const { syscall, success, address, time } = call;
    const isQuery = syscall === 'connect' && success && address?.family === 'inet' && address.port === DNS_PORT;
    if (isQuery && this.context.subject.isFollowed) this.queries.push(time);
  }

  awaitedSince(after: number): number {
    this.queries = this.queries.filter((time) => time > after);
    return this.queries.reduce((first, time) => Math.min(first, time), Infinity);
  }

  advance(completeUpTo: number): void {
    const { tracker, payloads, beginnings } = this;
    let latest = 0;
    for (const merged of tracker.read(completeUpTo)) {
      const stored = merged.packet;
      latest = stored.timeUs / 1000;
      beginnings?.advance(latest);
      payloads.advance(latest);
      const packet = decodePacket(stored.linkType, stored.chunk, stored.start, stored.end);
      if (packet.kind !== 'ip') {
        this.leaveOut(whyUndecoded(packet), latest, stored.file);
        continue;
      }
      const flow = tracker.flowOf(merged, packet);
      beginnings?.add(flow);
      payloads.add(flow, packet, stored);
    }
    this.queries = this.queries.filter((time) => time > latest);
    beginnings?.advance(completeUpTo);
    payloads.advance(completeUpTo);
    tracker.finishFlows(completeUpTo);
    this.grouping?.advance(completeUpTo);
    this.context.names.isRead = true;
    if (completeUpTo < Infinity) return;
    for (const [why, { packets, ...where }] of this.undecoded)
      this.context.gaps.report({ source: 'packets', ...where, cause: { type: 'undecoded', packets, why } });
  }

  private leaveOut(why: string, time: number, file: string): void {
    if (!this.context.subject.covers(time)) return;
    const known = this.undecoded.get(why) ?? { time, file, packets: 0 };
    this.undecoded.set(why, { ...known, until: time, packets: known.packets + 1 });
  }
}

const find = (context: Context, emit: (event: PacketEvent) => void): Finder => new Packets(context, emit);

/** The kinds that come from packets share one finder, so that the pcaps are read once. */
export const fromPackets = <Event extends PacketEvent>(): FindableKind<Event> => ({
  find: find as FindableKind<Event>['find'],
  findsGaps: true,
});

export const flows: FindableKind<FlowEvent> = {
  ...fromPackets<FlowEvent>(),
  // One session's pcap can hold the rest of a connection that began before it.
  showsUntied: ({ shape, uninvited, time, until }, subject) =>
    shape.is === 'single' && shape.outcome === 'lacks-syn' && !uninvited ? subject.covers(time, until) : undefined,
};
