import { basename } from 'node:path';
import type { Session } from '../../../evidence/locate.js';
import { directionOf, type IpPacket } from '../../../formats/packets/decode.js';
import type { Context } from '../../analysis/finder.js';
import type { Call } from '../../model/call.js';
import { CaptureMerge, type Capture, type Merged } from '../../model/packets.js';
import { UnreadSessions } from '../../model/unread-sessions.js';
import { Attributor } from './attribution.js';
import { Coverage } from './coverage.js';
import { DockerResolver, hasCutHeader, isFromServer, isSyn, isSynAck, reversed } from './ends.js';
import { newFlow, type Flow } from './flow.js';
import { FlowTable } from './flow-table.js';
import { SocketTable } from './socket-table.js';
import type { SocketUse } from './use-log.js';
import { SocketUses } from './uses.js';

const OPPOSITE = { in: 'out', out: 'in', loopback: 'loopback' } as const;

/** Reads every pcap, sorts the packets into flows, and finds whose each flow is. */
export class FlowTracker {
  readonly uses: SocketUses;
  private readonly sockets: SocketTable;
  private readonly resolver: DockerResolver;
  private readonly packets: CaptureMerge;
  private readonly table: FlowTable;
  private readonly unread: UnreadSessions;
  private attributor!: Attributor;
  /** Those that `attributor` knows. */
  private sessions: Session[] | undefined;

  constructor(
    private readonly context: Context,
    finish: (flow: Flow) => void,
    onConnect?: (use: SocketUse) => void,
  ) {
    this.uses = new SocketUses(context.processes, onConnect);
    this.sockets = new SocketTable(this.uses.endOf);
    this.resolver = new DockerResolver(this.sockets);
    this.packets = new CaptureMerge(context.subject.trust.limitOf);
    this.unread = new UnreadSessions(context.subject, ({ folder }) => this.packets.hasRead(folder));
    this.table = new FlowTable(
      (packet, merged) => this.startFlow(packet, merged),
      (flow, packet) => this.attributor.hasChangedHands(flow, packet),
      finish,
    );
  }

  call(call: Call): void {
    this.uses.add(call);
  }

  /** The packets up to this time, once every call up to it has been given. Each is then to be given to `flowOf`. */
  read(completeUpTo: number): Iterable<Merged> {
    this.sockets.append(this.uses.take(completeUpTo));
    const { subject } = this.context;
    if (this.sessions !== subject.withNeighbours) this.attributor = new Attributor(this.sockets, new Coverage(subject));
    this.sessions = subject.withNeighbours;
    return this.packets.read(this.captures(completeUpTo === Infinity), completeUpTo * 1000);
  }

  /** Counts a packet in its flow. */
  flowOf(merged: Merged, packet: IpPacket): Flow {
    this.sockets.moveTo(merged.packet.timeUs / 1000);
    this.resolver.restorePort(packet);
    return this.table.add(packet, merged);
  }

  /** Finishes the flows that are over by this time. */
  finishFlows(completeUpTo: number): void {
    this.table.advance(completeUpTo);
  }

  private startFlow(first: IpPacket, { packet: stored, holders }: Merged): Flow {
    let direction = directionOf(stored);
    const isTurned = isFromServer(first, direction, this.sockets);
    if (isTurned) direction &&= OPPOSITE[direction];
    const packet = isTurned ? reversed(first) : first;
    const isStart = first.protocol !== 'tcp' || isSyn(first) || isSynAck(first) || hasCutHeader(first);
    const time = stored.timeUs / 1000;
    return newFlow(packet, stored, this.attributor.ownerOf({ packet, direction, time, isStart, holders }));
  }

  private captures(isFinal: boolean): Capture[] {
    const { subject, gaps } = this.context;
    return [
      ...this.unread.list().map((session) => ({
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
}
