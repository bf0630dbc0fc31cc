import type { StoredPacket } from '../../../evidence/readers/pcap.js';
import { decodePacket } from '../../../formats/packets/decode.js';
import { Activity } from '../../analysis/activity.js';
import type { FindableKind } from '../../analysis/finder.js';
import { oneOf, sessionsOf, type EventBase } from '../../model/event.js';
import type { Merged } from '../../model/packets.js';
import type { Subject } from '../../model/subject.js';
import { gaps } from '../gap/find.js';
import type { FlowOwner } from './attribution.js';
import { FlowTracker } from './tracker.js';

export interface OwnedPacket {
  packet: StoredPacket;
  owner: FlowOwner;
}

/** Times from several CPUs run backwards over fewer packets than this. */
const SORTED_PACKETS = 512;

const byTime = (a: OwnedPacket, b: OwnedPacket): number => a.packet.timeUs - b.packet.timeUs;

function* inOrderOfTime(packets: Iterable<OwnedPacket>): Generator<OwnedPacket> {
  const held: OwnedPacket[] = [];
  for (const next of packets) {
    if (held.push(next) < 2 * SORTED_PACKETS) continue;
    yield* held.sort(byTime).splice(0, SORTED_PACKETS);
  }
  yield* held.sort(byTime);
}

/** Each of a subject's packets once, with the owner of its flow. */
export class OwnedPackets {
  /** In the packets, once they have been read. */
  gaps = 0;

  constructor(private readonly subject: Subject) {}

  read(): Generator<OwnedPacket> {
    return inOrderOfTime(this.asStored());
  }

  private *asStored(): Generator<OwnedPacket> {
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
    for (const merged of tracker.read(Infinity)) {
      const { packet, holders } = merged;
      const decoded = decodePacket(packet.linkType, packet.bytes);
      const owner =
        decoded.kind === 'ip'
          ? tracker.flowOf(merged, decoded).owner
          : {
              attribution: oneOf(
                holders.flatMap(({ session }) => session ?? []),
                'session-window',
              ),
            };
      if (this.concerns(merged, owner)) yield { packet, owner };
    }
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
