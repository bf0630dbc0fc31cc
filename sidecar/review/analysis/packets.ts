import type { OnUnreadable } from '../../evidence/readers/chunks.js';
import { firstPacketUs, readPcap, type StoredPacket } from '../../evidence/readers/pcap.js';

/** One session's segments, or one file that no session owns. */
export interface Capture {
  session: string | undefined;
  files: string[];
  onProblem: OnUnreadable;
}

interface Reader {
  session: string | undefined;
  packets: Iterator<StoredPacket, undefined>;
  head: StoredPacket | undefined;
}

export interface Merged {
  packet: StoredPacket;
  holders: { session: string | undefined }[];
}

/** Times from several CPUs run backwards over some packets, which captures that hold different ones then give out of step. */
const RECENT_PACKETS = 512;

function* readCapture({ files, onProblem }: Capture): Generator<StoredPacket, undefined> {
  for (const file of files) yield* readPcap(file, onProblem);
}

const same = (a: StoredPacket, b: StoredPacket): boolean => a.timeUs === b.timeUs && a.bytes.equals(b.bytes);

/**
 * Gives each packet once, in time order, with the sessions that hold it. Every capture is a selection from the same
 * stream, so those that overlap are read in step. A packet that one capture holds twice was seen twice.
 */
export function* mergeCaptures(captures: Capture[]): Generator<Merged> {
  const waiting = captures
    .map((capture) => ({ capture, startUs: (capture.files[0] && firstPacketUs(capture.files[0])) || 0 }))
    .sort((a, b) => a.startUs - b.startUs)
    .reverse();
  const recent: (Merged & { latestUs: number })[] = [];
  let readers: Reader[] = [];
  let visited = 0;
  let latestUs = 0;

  for (;;) {
    let packet: StoredPacket | undefined;
    for (const { head } of readers) if (!packet || head!.timeUs < packet.timeUs) packet = head;
    const next = waiting.at(-1);
    if (next && (!packet || next.startUs <= packet.timeUs)) {
      const packets = readCapture(waiting.pop()!.capture);
      const head = packets.next().value;
      if (head) readers.push({ session: next.capture.session, packets, head });
      continue;
    }
    if (!packet) return;

    const holders = readers.filter(({ head }) => head === packet || same(head!, packet));
    let copy: Merged | undefined;
    for (let index = visited - 1; !copy && index >= Math.max(0, visited - RECENT_PACKETS); index--) {
      const seen = recent[index % RECENT_PACKETS]!;
      if (seen.latestUs < packet.timeUs) break;
      if (same(seen.packet, packet) && !holders.some((reader) => seen.holders.includes(reader))) copy = seen;
    }
    if (copy) copy.holders.push(...holders);
    else {
      latestUs = Math.max(latestUs, packet.timeUs);
      recent[visited++ % RECENT_PACKETS] = { packet, holders, latestUs };
      yield { packet, holders };
    }
    for (const reader of holders) reader.head = reader.packets.next().value;
    if (holders.some(({ head }) => !head)) readers = readers.filter(({ head }) => head);
  }
}
