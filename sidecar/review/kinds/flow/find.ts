import { decodePacket, type Packet } from '../../../formats/packets/decode.js';
import type { Context, FindableKind, Finder } from '../../analysis/finder.js';
import type { Call } from '../../model/call.js';
import type { FoundGap } from '../../model/gaps.js';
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
  private readonly grouping: FlowGrouping;
  private readonly undecoded = new Map<string, Pick<FoundGap, 'time' | 'until' | 'file'> & { packets: number }>();

  constructor(
    private readonly context: Context,
    emit: (event: PacketEvent) => void,
  ) {
    this.payloads = new Payloads(context, emit);
    this.grouping = new FlowGrouping(emit);
    this.tracker = new FlowTracker(context, (flow) => {
      this.payloads.finish(flow);
      this.grouping.add(flow);
    });
  }

  call(call: Call): void {
    this.tracker.call(call);
  }

  advance(completeUpTo: number): void {
    const { tracker, payloads } = this;
    for (const merged of tracker.read(completeUpTo)) {
      const stored = merged.packet;
      const packet = decodePacket(stored.linkType, stored.bytes);
      if (packet.kind === 'ip') payloads.add(tracker.flowOf(merged, packet), packet, stored);
      else this.leaveOut(whyUndecoded(packet), stored.timeUs / 1000, stored.file);
    }
    tracker.finishFlows(completeUpTo);
    this.grouping.advance(completeUpTo);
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
