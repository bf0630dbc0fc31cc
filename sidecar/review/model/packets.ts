import type { OnUnreadable } from '../../evidence/readers/chunks.js';
import type { LimitOf } from '../../evidence/readers/cursor.js';
import { PcapReader } from '../../evidence/readers/pcap.js';
import type { PcapPacket } from '../../formats/packets/pcap-file.js';

/** One session's segments, or one file that no session owns. */
export interface Capture {
  /** The same for as long as the capture grows. */
  name: string;
  session: string | undefined;
  files: string[];
  /** Nothing more will be written to it. */
  isFinished: boolean;
  onUnreadable: OnUnreadable;
}

export interface Merged {
  packet: PcapPacket;
  /** The captures that have it. */
  holders: readonly { session: string | undefined }[];
}

export const sessionsAmong = (holders: Merged['holders']): string[] =>
  holders.map(({ session }) => session).filter((session) => session !== undefined);

/** Times from several CPUs run backwards over fewer packets than this. */
export const MAX_DISORDER_PACKETS = 512;

const isSame = (a: PcapPacket, b: PcapPacket): boolean =>
  a.timeUs === b.timeUs && a.chunk.compare(b.chunk, b.start, b.end, a.start, a.end) === 0;

/** A capture, and the next packet of it. */
class Reader {
  head: PcapPacket | undefined;
  /** The holders of a packet that no other capture has. */
  readonly alone = [this];
  readonly session: string | undefined;
  private readonly pcap: PcapReader;
  private packets!: Iterator<PcapPacket, undefined>;

  constructor(
    public capture: Capture,
    limitOf: LimitOf | undefined,
  ) {
    this.session = capture.session;
    this.pcap = new PcapReader(capture.onUnreadable, limitOf);
  }

  /** Goes on with the capture as it is now. */
  resume(capture: Capture): void {
    this.capture = capture;
    this.packets = capture.isFinished ? this.pcap.readAll(capture.files) : this.pcap.read(capture.files);
    if (!this.head) this.advance();
  }

  advance(): void {
    this.head = this.packets.next().value;
  }
}

/**
 * Gives each packet once, in time order, with the sessions that hold it. Every capture is a selection from the same
 * stream, so those that overlap are read in step. A packet that one capture holds twice was seen twice.
 */
export class CaptureMerge {
  /** By name. Null once a capture has been read to its end. */
  private readonly readers = new Map<string, Reader | null>();
  /** Where times run backwards, captures that hold different packets give the same one out of step. */
  private readonly recent: (Merged & { latestUs: number })[] = [];
  private given = 0;
  private latestUs = 0;

  constructor(private readonly limitOf?: LimitOf) {}

  /** The packets up to `untilUs` that no earlier call gave. `captures` is the whole list as it is now. */
  *read(captures: Capture[], untilUs = Infinity): Generator<Merged> {
    const queue = this.latestFirst(captures);
    while (queue.length > 0) {
      const packet = queue[queue.length - 1]!.head!;
      if (packet.timeUs > untilUs) return;
      const holders = takeHolders(queue);
      const merged = this.unlessGiven(packet, holders);
      if (merged) yield merged;
      for (const reader of holders) {
        reader.advance();
        if (this.hasMore(reader)) enqueue(queue, reader);
      }
    }
  }

  hasRead(name: string): boolean {
    return this.readers.get(name) === null;
  }

  private latestFirst(captures: Capture[]): Reader[] {
    const queue = captures.flatMap((capture) => {
      if (this.hasRead(capture.name)) return [];
      const reader = this.readers.get(capture.name) ?? new Reader(capture, this.limitOf);
      this.readers.set(capture.name, reader);
      reader.resume(capture);
      return this.hasMore(reader) ? reader : [];
    });
    return queue.sort((a, b) => a.head!.timeUs - b.head!.timeUs).reverse();
  }

  /** It lets go of a reader that will never have more. */
  private hasMore({ head, capture }: Reader): boolean {
    if (!head && capture.isFinished) this.readers.set(capture.name, null);
    return head !== undefined;
  }

  /** Nothing for a packet that other captures have given already. */
  private unlessGiven(packet: PcapPacket, holders: Reader[]): Merged | undefined {
    for (let index = this.given - 1; index >= Math.max(0, this.given - MAX_DISORDER_PACKETS); index--) {
      const seen = this.recent[index % MAX_DISORDER_PACKETS]!;
      if (seen.latestUs < packet.timeUs) break;
      if (seen.holders === holders || !isSame(seen.packet, packet) || overlap(seen.holders, holders)) continue;
      seen.holders = [...seen.holders, ...holders];
      return undefined;
    }
    this.latestUs = Math.max(this.latestUs, packet.timeUs);
    const merged = { packet, holders, latestUs: this.latestUs };
    this.recent[this.given++ % MAX_DISORDER_PACKETS] = merged;
    return merged;
  }
}

const overlap = (some: Merged['holders'], others: Reader[]): boolean => others.some((one) => some.includes(one));

/** Takes the earliest reader from the queue, and the others that are at the same packet. */
function takeHolders(queue: Reader[]): Reader[] {
  const first = queue.pop()!;
  let holders: Reader[] = first.alone;
  for (let at = queue.length - 1; at >= 0 && queue[at]!.head!.timeUs === first.head!.timeUs; at--)
    if (isSame(queue[at]!.head!, first.head!)) holders = holders.concat(queue.splice(at, 1));
  return holders;
}

function enqueue(queue: Reader[], reader: Reader): void {
  let at = queue.push(reader) - 1;
  for (; at > 0 && queue[at - 1]!.head!.timeUs < reader.head!.timeUs; at--) queue[at] = queue[at - 1]!;
  queue[at] = reader;
}
