import { Unfinished, type Budget } from '../packets/budget.js';
import { copyStamp, type Stamp, type StreamReader } from '../packets/tcp-stream.js';
import { decodeDns, MAX_ANSWERS, type DnsMessage } from './dns-message.js';
import type { Flaw, Lookup } from './exchange.js';

export const DNS_PORT = 53;
/** Of one flow. Past this, the oldest is given up. */
const MAX_UNANSWERED = 4096;
/** What the budget is charged for a question that waits. */
const QUESTION_BYTES = 512;
const LENGTH_BYTES = 2;
const ZONE_TRANSFERS = ['AXFR', 'IXFR'];

function lookupOf(message: DnsMessage | undefined, stamp: Stamp, flaw?: Flaw): Lookup {
  const { name, type } = message?.question ?? {};
  const operation = message?.operation;
  return {
    kind: 'dns',
    start: copyStamp(stamp),
    untilUs: stamp.timeUs,
    name,
    type,
    operation,
    status: undefined,
    answers: [],
    answerCount: 0,
    flaw,
  };
}

/** Pairs the questions of one flow with their answers. */
export class Lookups {
  private readonly waiting = new Map<number, Lookup>();
  private lastAnswered: number | undefined;

  constructor(
    private readonly emit: (lookup: Lookup) => void,
    private readonly budget: Budget,
  ) {}

  /** `cut` says why these may be only the first bytes of the message. */
  add(bytes: Buffer, stamp: Stamp, cut?: Flaw): void {
    const message = decodeDns(bytes);
    const flaw = message?.isWhole ? undefined : (cut ?? 'malformed');
    if (!message) return this.emit(lookupOf(message, stamp, flaw));
    const { id, question } = message;
    const known = this.waiting.get(id);
    const isSame =
      !question || (known?.type === question.type && known.name?.toLowerCase() === question.name.toLowerCase());
    if (message.isAnswer) return this.answer(isSame ? known : undefined, message, stamp, flaw);
    // A client that hears nothing sends its question again.
    if (known && isSame && known.status === undefined) return;
    if (known) this.release(id);
    if (this.waiting.size >= MAX_UNANSWERED) this.release(this.waiting.keys().next().value!, 'limit');
    const lookup = lookupOf(message, stamp, flaw);
    if (this.budget.take(QUESTION_BYTES)) this.waiting.set(id, lookup);
    else this.emit({ ...lookup, flaw: 'limit' });
  }

  unanswered(): Lookup[] {
    return [...this.waiting.values()];
  }

  /** `flaw` says why the answers that are still due cannot be read. */
  finish(flaw?: Flaw): void {
    for (const id of this.waiting.keys()) this.release(id, flaw);
  }

  private answer(asked: Lookup | undefined, message: DnsMessage, stamp: Stamp, flaw: Flaw | undefined): void {
    // A question that was sent twice can be answered twice.
    if (!asked && message.id === this.lastAnswered) return;
    this.lastAnswered = message.id;
    const lookup = asked ?? lookupOf(message, stamp);
    lookup.untilUs = stamp.timeUs;
    lookup.status = message.status;
    lookup.answers.push(...message.answers.slice(0, MAX_ANSWERS - lookup.answers.length));
    lookup.answerCount += message.answerCount;
    if (message.isTruncated) lookup.truncated = true;
    else lookup.flaw ??= flaw;
    if (lookup.answerCount > MAX_ANSWERS) lookup.flaw ??= 'limit';
    if (!asked) this.emit(lookup);
    // A zone comes in any number of messages.
    else if (!ZONE_TRANSFERS.includes(lookup.type!)) this.release(message.id);
  }

  private release(id: number, flaw?: Flaw): void {
    const lookup = this.waiting.get(id)!;
    this.waiting.delete(id);
    this.budget.giveBack(QUESTION_BYTES);
    lookup.flaw ??= flaw;
    this.emit(lookup);
  }
}

/** One direction of DNS over TCP, where each message follows its length. */
export class DnsStream implements StreamReader {
  /** Why the start of the next message cannot be found. */
  flaw: Flaw | undefined;
  private readonly message: Unfinished;
  private start: Stamp | undefined;

  constructor(
    private readonly lookups: Lookups,
    budget: Budget,
  ) {
    this.message = new Unfinished(budget, LENGTH_BYTES + 0xffff);
  }

  data(bytes: Buffer, stamp: Stamp): void {
    for (let at = 0; at < bytes.length && !this.flaw;) {
      this.start ??= copyStamp(stamp);
      const piece = bytes.subarray(at, at + this.due);
      at += piece.length;
      if (!this.message.append(piece)) this.stop('limit');
      else if (this.due === 0) this.endMessage();
    }
  }

  missing(): void {
    this.stop('missing');
  }

  end(): void {
    this.endMessage('unfinished');
  }

  private get due(): number {
    return LENGTH_BYTES + this.message.numberAt(0, LENGTH_BYTES) - this.message.length;
  }

  private stop(flaw: Flaw): void {
    this.flaw ??= flaw;
    this.endMessage(flaw);
  }

  private endMessage(cut?: Flaw): void {
    if (this.start) this.lookups.add(this.message.bytes.subarray(LENGTH_BYTES), this.start, cut);
    this.start = undefined;
    this.message.clear();
  }
}
