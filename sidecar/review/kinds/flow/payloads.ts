import { Budget, NO_BYTES } from '../../../formats/packets/budget.js';
import type { IpPacket } from '../../../formats/packets/decode.js';
import type { PcapPacket } from '../../../formats/packets/pcap-file.js';
import {
  TcpConversation,
  udpConversation,
  type Conversation,
  type OnExchange,
} from '../../../formats/protocols/conversation.js';
import type { Exchange } from '../../../formats/protocols/exchange.js';
import type { Context } from '../../analysis/finder.js';
import { MAX_APART, tallyIn } from '../../analysis/tally.js';
import { Deadlines } from './deadlines.js';
import { isSynAck } from './ends.js';
import type { PacketEvent } from './event.js';
import { singleExchange } from './exchanges.js';
import { isFromItsServer, type Flow } from './flow.js';

/** Of all flows together: packets that came early, unfinished lines and messages, and questions that wait. */
const MAX_BUFFERED_BYTES = 64 * 1024 * 1024;
/** The text of the exchanges that open flows keep. Past it, exchanges are only counted. */
const MAX_KEPT_CHARACTERS = 32 * 1024 * 1024;

/** An unfolded request or lookup waits this long for its answer. */
const ANSWER_MS = 2000;

function sizeOf(exchange: Exchange): number {
  if (exchange.kind === 'http') return (exchange.path?.length ?? 0) + (exchange.host?.length ?? 0);
  const answers = exchange.kind === 'dns' ? exchange.answers : [];
  return answers.reduce((sum, { name, value }) => sum + name.length + value.length, exchange.name?.length ?? 0);
}

const questionOf = (exchange: Exchange): string =>
  `${exchange.start.timeUs} ${exchange.kind === 'http' ? exchange.path : exchange.kind === 'dns' && [exchange.type, exchange.name]}`;

/** Reads what flows carry. Each exchange teaches its names, and is counted in its flow until that has an event. */
export class Payloads {
  private readonly buffers = new Budget(MAX_BUFFERED_BYTES);
  private readonly keeping = new Budget(MAX_KEPT_CHARACTERS);
  /** With `unfolded`: the flows that may have a question waiting. */
  private readonly asking = new Deadlines();
  /** A flow's questions that were given without their answers. */
  private readonly givenEarly = new WeakMap<Flow, Set<string>>();

  constructor(
    private readonly context: Context,
    private readonly emit: (event: PacketEvent) => void,
  ) {}

  add(flow: Flow, packet: IpPacket, stored: PcapPacket): void {
    const { protocol, payloadAt, payloadBytes: length } = packet;
    if (flow.conversation === null || (protocol !== 'tcp' && (protocol !== 'udp' || length === 0))) return;
    // A scan's probes carry nothing.
    if (!flow.conversation && length === 0 && !isSynAck(packet)) return;
    const bytes = length > 0 ? stored.chunk.subarray(payloadAt, Math.min(payloadAt + length, stored.end)) : NO_BYTES;
    const conversation = (flow.conversation ??= this.conversationOf(flow, packet, bytes) ?? null);
    const side = isFromItsServer(packet, flow) ? 1 : 0;
    conversation?.add(side, packet, { bytes, length, stamp: stored });
    if (conversation?.isDone) flow.conversation = null;
    else if (conversation && length > 0 && this.context.selection.unfolded)
      this.asking.add(flow, stored.timeUs / 1000 + ANSWER_MS);
  }

  /** Gives the questions that have waited too long by this time. */
  advance(time: number): void {
    for (let next; (next = this.asking.take(time));) this.giveUnanswered(next.flow, next.due);
  }

  finish(flow: Flow): void {
    this.asking.delete(flow);
    flow.conversation?.finish();
    flow.conversation = null;
    for (const { kept } of flow.tallies ?? []) for (const { exchange } of kept) this.keeping.giveBack(sizeOf(exchange));
  }

  private giveUnanswered(flow: Flow, time: number): void {
    for (const [index, exchange] of flow.conversation?.unanswered().entries() ?? []) {
      const given = this.givenEarly.get(flow) ?? new Set();
      if (given.has(questionOf(exchange)) || !this.context.selection.kinds.includes(exchange.kind)) continue;
      // One that was asked since then gets its own wait.
      if (exchange.start.timeUs / 1000 > time - ANSWER_MS / 2) return this.asking.add(flow, time + ANSWER_MS);
      this.givenEarly.set(flow, given.add(questionOf(exchange)));
      this.emit(singleExchange(exchange, flow, flow.exchangeCount + index));
    }
  }

  private conversationOf(flow: Flow, packet: IpPacket, bytes: Buffer): Conversation | undefined {
    const take: OnExchange = (exchange, isDirect) => this.take(flow, exchange, isDirect);
    if (packet.protocol === 'udp') return udpConversation(packet, bytes, take, this.buffers);
    return new TcpConversation(flow.port, flow.lacksSyn ? undefined : flow.serial + 1, take, this.buffers);
  }

  private take(flow: Flow, exchange: Exchange, isDirect: boolean): void {
    const { names, selection } = this.context;
    const number = flow.exchangeCount++;
    // A connection is made to one name, whatever its later requests say.
    if (isDirect && (number === 0 || exchange.kind === 'dns')) names.learn(exchange, flow.host, flow.time);
    if (!selection.kinds.includes(exchange.kind)) return;
    // A late answer to a lookup still says which addresses its name stands for.
    const isNews = exchange.kind === 'dns' && exchange.answers.length > 0;
    const wasGiven = this.givenEarly.get(flow)?.delete(questionOf(exchange)) === true && !isNews;
    if (selection.unfolded && !wasGiven) this.emit(singleExchange(exchange, flow, number));
    if (selection.unfolded && !selection.alsoFolded) return;
    const tally = tallyIn(flow, exchange, flow);
    tally.add(exchange, number, tally.count < MAX_APART && this.keeping.take(sizeOf(exchange)));
  }
}
