import { decodePacket } from '../../../formats/packets/decode.js';
import type { PcapPacket } from '../../../formats/packets/pcap-file.js';
import { Activity } from '../../analysis/activity.js';
import type { FindableKind } from '../../analysis/finder.js';
import { oneOf, sessionsOf, type EventBase } from '../../model/event.js';
import { MAX_DISORDER_PACKETS, sessionsAmong, type Merged } from '../../model/packets.js';
import type { Subject } from '../../model/subject.js';
import { gaps } from '../gap/find.js';
import type { FlowOwner } from './attribution.js';
import { FlowTracker } from './tracker.js';

export interface OwnedPacket {
  packet: PcapPacket;
  owner: FlowOwner;
}

/** Holds packets until no earlier one can follow. */
class InOrderOfTime {
  private readonly held: OwnedPacket[] = [];

  get isFull(): boolean {
    return this.held.length >= 2 * MAX_DISORDER_PACKETS;
  }

  add(next: OwnedPacket): void {
    const { held } = this;
    let at = held.push(next) - 1;
    for (; at > 0 && held[at - 1]!.packet.timeUs > next.packet.timeUs; at--) held[at] = held[at - 1]!;
    held[at] = next;
  }

  take(count: number): OwnedPacket[] {
    return this.held.splice(0, count);
  }
}

/** Each of a subject's packets once, with the owner of its flow. */
export class OwnedPackets {
  /** In the packets, once they have been read. */
  gaps = 0;

  constructor(private readonly subject: Subject) {}

  /** In order of time, some hundreds at once. */
  *read(): Generator<OwnedPacket[]> {
    const tracker = this.readCalls();
    const ordered = new InOrderOfTime();
    for (const merged of tracker.read(Infinity)) {
      const { packet, holders } = merged;
      const decoded = decodePacket(packet.linkType, packet.chunk, packet.start, packet.end);
      const owner =
        decoded.kind === 'ip'
          ? tracker.flowOf(merged, decoded).owner
          : { attribution: oneOf(sessionsAmong(holders), 'session-window') };
      if (this.concerns(merged, owner)) ordered.add({ packet, owner });
      if (ordered.isFull) yield ordered.take(MAX_DISORDER_PACKETS);
    }
    yield ordered.take(Infinity);
  }

  private readCalls(): FlowTracker {
    let tracker!: FlowTracker;
    let hasCalls = false;
    // An activity reads the calls. The packets are read afterwards, no faster than they are taken.
    const calls: FindableKind = {
      find: (context) => {
        tracker = new FlowTracker(context, () => {});
        return { call: (call) => tracker.call(call), gap: () => void (hasCalls && this.gaps++) };
      },
    };
    const accepts = ({ source }: EventBase): boolean => source === 'packets';
    const activity = new Activity<EventBase>(this.subject, { calls, gap: gaps }, { kinds: ['calls', 'gap'], accepts });
    this.gaps = [...activity.finish()].length;
    hasCalls = true;
    return tracker;
  }

  /** The captures of other sessions are read only to tell whose a flow is. The lab's own has those of every run. */
  private concerns({ packet, holders }: Merged, { attribution }: FlowOwner): boolean {
    const { subject } = this;
    const isAskedAbout = (label: string | undefined): boolean => subject.find(label ?? null) !== undefined;
    if (holders.some(({ session }) => isAskedAbout(session))) return true;
    const labels = sessionsOf(attribution);
    if (labels.length > 0) return labels.some(isAskedAbout);
    return subject.evidence.layout !== 'session' && subject.covers(packet.timeUs / 1000);
  }
}
