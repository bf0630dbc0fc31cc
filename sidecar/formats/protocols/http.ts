import type { Budget } from '../packets/budget.js';
import type { Flaw, Request } from './exchange.js';
import type { Message, MessageListener } from './http-stream.js';

/** Of one connection. Past this, the oldest is given up. */
export const MAX_PIPELINED = 1024;
const REQUEST_OVERHEAD = 256;

/** A request that is missing from the capture still holds its place, so that later ones get their own answers. */
interface Pair {
  request?: Message;
  response?: Message;
  /** How many of the two are still being read. */
  open: number;
  flaw?: Flaw;
  charged: number;
}

const newPair = (request: Message | undefined, flaw: Flaw | undefined): Pair => ({
  request,
  response: undefined,
  open: request ? 1 : 0,
  flaw,
  charged: 0,
});

const isMethod = (given: string, name: string): boolean => given.length === name.length && given.toUpperCase() === name;
const isInterim = ({ status = 0 }: Message): boolean => status >= 100 && status < 200 && status !== 101;

function requestOf({ request, response, flaw }: Pair): Request | undefined {
  const first = request ?? response;
  if (!first) return undefined;
  return {
    kind: 'http',
    start: first.start,
    untilUs: Math.max(first.untilUs, response?.untilUs ?? 0),
    method: request?.method,
    host: request?.host,
    path: request?.path,
    status: response?.status,
    requestBytes: request?.bodyBytes ?? 0,
    responseBytes: response?.bodyBytes ?? 0,
    flaw: request?.flaw ?? response?.flaw ?? flaw,
  };
}

/** Pairs the requests of one connection with its responses, which come in the same order. */
export class Requests {
  private readonly waiting: Pair[] = [];
  /** For each side, the pair of the message that it is in. */
  private readonly reading: (Pair | undefined)[] = [undefined, undefined];
  /** The side that sends requests, once a message has shown it. */
  clientSide: number | undefined;
  /** The connection has come to carry something else. */
  isTunnel = false;
  /** Requests may have been missed, so that the order proves nothing until none is waiting. */
  private isUnsure = false;
  /** Requests that were given up for a limit, whose answers are still to come. */
  private unpaired = 0;
  /** Answers are missing since the last request. That of a missing request may be among them, so it holds no place. */
  private hasLostAnswer = false;

  constructor(
    private readonly emit: (request: Request) => void,
    private readonly budget: Budget,
  ) {}

  listenerFor(side: number): MessageListener {
    return {
      begin: (message) => (message.status === undefined ? this.ask(message, side) : this.answer(message, side)),
      bodyOf: (response) => this.bodyOf(response, side),
      end: () => this.end(side),
      lose: (isAtStart) => this.lose(side, isAtStart),
    };
  }

  unanswered(): Request[] {
    const answering = this.reading.flatMap((pair) => (pair?.response ? pair : []));
    return [...new Set([...answering, ...this.waiting])].flatMap((pair) => requestOf(pair) ?? []);
  }

  /** Both directions have ended. `flaw` says why the answers that are still due cannot be read. */
  finish(flaw?: Flaw): void {
    while (this.waiting[0]) this.giveUp(flaw);
  }

  private ask(request: Message, side: number): void {
    this.clientSide = side;
    this.hasLostAnswer = false;
    this.isUnsure &&= this.waiting.length > 0;
    const pair = newPair(request, this.isUnsure ? 'missing' : undefined);
    this.reading[side] = pair;
    // HTTP/2's preface has the form of a request, and frames follow it.
    if (request.method === 'PRI' && request.path === '*') return;
    this.wait(pair, REQUEST_OVERHEAD + request.path!.length);
  }

  private wait(pair: Pair, size: number): void {
    if (this.budget.take(size)) pair.charged = size;
    // The newest always waits, so that a connection without pipelining is read whatever others hold.
    while (this.waiting.length >= (pair.charged ? MAX_PIPELINED : 1)) {
      this.giveUp('limit');
      this.unpaired++;
    }
    this.waiting.push(pair);
  }

  private answer(response: Message, side: number): void {
    this.clientSide = 1 - side;
    if (isInterim(response)) return;
    const isUnpaired = this.unpaired > 0;
    if (isUnpaired) this.unpaired--;
    const pair = (!isUnpaired && this.next()) || newPair(undefined, isUnpaired ? 'limit' : undefined);
    if (pair.request) pair.request.isAnswered = true;
    pair.response = response;
    pair.open++;
    this.reading[side] = pair;
  }

  private bodyOf(response: Message, side: number): ReturnType<MessageListener['bodyOf']> {
    const status = response.status!;
    const method = this.reading[side]?.request?.method ?? '';
    if (status === 101 || (status >= 200 && status < 300 && isMethod(method, 'CONNECT'))) {
      this.isTunnel = true;
      return 'tunnel';
    }
    return isInterim(response) || status === 204 || status === 304 || isMethod(method, 'HEAD') ? 'none' : 'framed';
  }

  private end(side: number): void {
    const pair = this.reading[side];
    this.reading[side] = undefined;
    if (pair && --pair.open === 0 && !this.waiting.includes(pair)) this.emitPair(pair);
  }

  private lose(side: number, isAtStart: boolean): void {
    if (this.clientSide === undefined) return;
    if (side === this.clientSide) {
      if (isAtStart && !this.isTunnel && !this.hasLostAnswer)
        this.wait(newPair(undefined, 'missing'), REQUEST_OVERHEAD);
      this.isUnsure = true;
    } else {
      this.hasLostAnswer = true;
      while (this.waiting[0]) this.giveUp('missing');
    }
  }

  private next(): Pair | undefined {
    const pair = this.waiting.shift();
    if (pair) this.budget.giveBack(pair.charged);
    return pair;
  }

  private giveUp(flaw?: Flaw): void {
    const pair = this.next()!;
    pair.flaw ??= flaw;
    if (pair.open === 0) this.emitPair(pair);
  }

  private emitPair(pair: Pair): void {
    const request = requestOf(pair);
    if (request) this.emit(request);
  }
}
