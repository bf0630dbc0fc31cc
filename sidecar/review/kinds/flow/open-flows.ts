import type { IpPacket } from '../../../formats/packets/decode.js';
import { serialOf, type Flow } from './flow.js';

const BUCKET_BITS = 16;
/** Random, so that a sender cannot choose endpoints that share a bucket. No order depends on it. */
const SEED = (Math.random() * 2 ** 32) | 0;
const GOLDEN_RATIO = 0x9e3779b1;

function mix(hash: number, value: number): number {
  const product = Math.imul(hash ^ value, GOLDEN_RATIO);
  return product ^ (product >>> 15);
}

function hashOf(host: string, port: number): number {
  let hash = mix(SEED, port);
  for (let at = 0; at < host.length; at++) hash = mix(hash, host.charCodeAt(at));
  return hash;
}

/** Two pings to one host differ only in their identifiers, and so do the fragments of two datagrams. */
const isToldBySerial = ({ protocol }: IpPacket): boolean => protocol === 'icmp' || protocol === 'fragment';

/** The same in both directions. */
function bucketOf(packet: IpPacket): number {
  const ends = (hashOf(packet.source, packet.sourcePort) + hashOf(packet.destination, packet.destinationPort)) | 0;
  return mix(ends, isToldBySerial(packet) ? serialOf(packet) : 0) >>> (32 - BUCKET_BITS);
}

function belongsTo(packet: IpPacket, flow: Flow): boolean {
  const { protocol, source, sourcePort, destination, destinationPort } = packet;
  const { client, clientPort, host, port } = flow;
  if (protocol !== flow.protocol || (isToldBySerial(packet) && serialOf(packet) !== flow.serial)) return false;
  if (sourcePort === clientPort && destinationPort === port && source === client && destination === host) return true;
  const isReply = sourcePort === port && destinationPort === clientPort && source === host && destination === client;
  return isReply && protocol !== 'fragment';
}

/** Finds a packet's flow. A `Map` would need a string to be made and hashed for each packet. */
export class OpenFlows {
  size = 0;
  private readonly buckets = new Array<Flow | undefined>(2 ** BUCKET_BITS).fill(undefined);
  /** It may still have some that were deleted. */
  private inOrder: Flow[] = [];
  /** A packet is most often of the same flow as the one before it. */
  private latest: Flow | undefined;

  find(packet: IpPacket): Flow | undefined {
    if (this.latest && belongsTo(packet, this.latest)) return this.latest;
    let flow = this.buckets[bucketOf(packet)];
    while (flow && !belongsTo(packet, flow)) flow = flow.nextInBucket;
    return (this.latest = flow);
  }

  add(flow: Flow, firstPacket: IpPacket): void {
    flow.bucket = bucketOf(firstPacket);
    flow.nextInBucket = this.buckets[flow.bucket];
    this.latest = this.buckets[flow.bucket] = flow;
    if (this.inOrder.push(flow) > 2 * ++this.size) this.oldestFirst();
  }

  delete(flow: Flow): void {
    let before = this.buckets[flow.bucket]!;
    if (before === flow) this.buckets[flow.bucket] = flow.nextInBucket;
    else {
      while (before.nextInBucket !== flow) before = before.nextInBucket!;
      before.nextInBucket = flow.nextInBucket;
    }
    flow.bucket = -1;
    this.latest = flow.nextInBucket = undefined;
    this.size--;
  }

  oldestFirst(): readonly Flow[] {
    return (this.inOrder = this.inOrder.filter(({ bucket }) => bucket >= 0));
  }
}
