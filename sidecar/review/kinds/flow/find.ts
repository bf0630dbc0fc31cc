import { basename } from 'node:path';
import { decodePacket, directionOf, type Direction, type Packet } from '../../../formats/packets/decode.js';
import type { Context, FindableKind, Finder } from '../../analysis/finder.js';
import type { Call } from '../../model/call.js';
import type { FoundGap } from '../../model/gaps.js';
import { CaptureMerge, type Capture, type Merged } from '../../model/packets.js';
import { Attributor, type FlowOwner } from './attribution.js';
import { Coverage } from './coverage.js';
import { DockerResolver, hasCutHeader, isFromServer, isSyn, isSynAck, reversed } from './ends.js';
import type { FlowEvent } from './event.js';
import { FlowTable, type Arrival } from './flow-table.js';
import { FlowGrouping } from './grouping.js';
import { SocketTable } from './socket-table.js';
import { SocketUses } from './uses.js';

const OPPOSITE = { in: 'out', out: 'in', loopback: 'loopback' } as const;

function whyUndecoded(packet: Exclude<Packet, { kind: 'ip' }>): string {
  if (packet.kind === 'unsupported') return `link type ${packet.linkType} is unsupported`;
  return packet.kind === 'malformed' ? 'they are too short for their headers' : 'they are neither IP nor ARP';
}

/** Reads every pcap, and gives an event for each flow, or each run of like flows. */
class Flows implements Finder {
  private readonly uses: SocketUses;
  private readonly sockets: SocketTable;
  private readonly resolver: DockerResolver;
  private readonly packets: CaptureMerge;
  private readonly grouping: FlowGrouping;
  private readonly table = new FlowTable<FlowOwner>((flow) => this.grouping.add(flow));
  private readonly undecoded = new Map<string, Pick<FoundGap, 'time' | 'until' | 'file'> & { packets: number }>();

  constructor(
    private readonly context: Context,
    emit: (event: FlowEvent) => void,
  ) {
    this.uses = new SocketUses(context.processes);
    this.sockets = new SocketTable(this.uses.endOf);
    this.resolver = new DockerResolver(this.sockets);
    this.packets = new CaptureMerge(context.subject.trust.limitOf);
    this.grouping = new FlowGrouping(emit);
  }

  call(call: Call): void {
    this.uses.add(call);
  }

  advance(completeUpTo: number): void {
    this.sockets.append(this.uses.take(completeUpTo));
    const attributor = new Attributor(this.sockets, new Coverage(this.context.subject));
    const captures = this.captures(completeUpTo === Infinity);
    for (const merged of this.packets.read(captures, completeUpTo * 1000)) this.take(merged, attributor);
    this.table.advance(completeUpTo);
    this.grouping.advance(completeUpTo);
    if (completeUpTo < Infinity) return;
    for (const [why, { packets, ...where }] of this.undecoded)
      this.context.gaps.report({ source: 'packets', ...where, cause: { type: 'undecoded', packets, why } });
  }

  private captures(isFinal: boolean): Capture[] {
    const { subject, gaps } = this.context;
    return [
      ...subject.withNeighbours.map((session) => ({
        name: session.folder,
        session: session.label,
        files: subject.pcapsOf(session),
        isFinished: isFinal || session.seal !== undefined,
        onUnreadable: gaps.inFilesOf('packets', session),
      })),
      ...subject.labCaptures.map((file) => ({
        name: basename(file),
        session: undefined,
        files: [file],
        isFinished: isFinal,
        onUnreadable: gaps.inFilesOf('packets'),
      })),
    ];
  }

  private take({ packet: stored, holders }: Merged, attributor: Attributor): void {
    const { timeUs, length, linkType, bytes } = stored;
    const time = timeUs / 1000;
    const packet = decodePacket(linkType, bytes);
    if (packet.kind !== 'ip') return this.leaveOut(whyUndecoded(packet), time, stored.file);
    this.sockets.moveTo(time);
    this.resolver.restorePort(packet);
    const start: Arrival<FlowOwner>['start'] = (first) => {
      let direction: Direction | undefined = directionOf(linkType, bytes);
      const isTurned = isFromServer(first, direction, this.sockets);
      if (isTurned) direction &&= OPPOSITE[direction];
      const fromClient = isTurned ? reversed(first) : first;
      const isStart = first.protocol !== 'tcp' || isSyn(first) || isSynAck(first) || hasCutHeader(first);
      const sessions = holders.map(({ session }) => session);
      const owner = attributor.ownerOf({ packet: fromClient, direction, time, isStart, holders: sessions });
      return { fromClient, owner };
    };
    this.table.add({ packet, time, length, at: stored, start });
  }

  private leaveOut(why: string, time: number, file: string): void {
    if (!this.context.subject.covers(time)) return;
    const known = this.undecoded.get(why) ?? { time, file, packets: 0 };
    this.undecoded.set(why, { ...known, until: time, packets: known.packets + 1 });
  }
}

export const flows: FindableKind<FlowEvent> = {
  find: (context, emit) => new Flows(context, emit),
  findsGaps: true,
  // One session's pcap can hold the rest of a connection that began before it.
  showsUntied: ({ shape, uninvited, time, until }, subject) =>
    shape.is === 'single' && shape.outcome === 'lacks-syn' && !uninvited ? subject.covers(time, until) : undefined,
};
