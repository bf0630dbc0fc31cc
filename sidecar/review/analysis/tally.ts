import { statusOf, type Exchange, type Flaw } from '../../formats/protocols/exchange.js';
import { TargetSet } from './targets.js';

/** Up to this many exchanges of one kind stay apart. Of more, this many are kept as examples. */
export const MAX_APART = 10;

/** What exchanges add up to. */
export class Totals {
  requestBytes = 0;
  responseBytes = 0;
  readonly statuses = new Map<string, number>();
  readonly flaws = new Map<Flaw, number>();

  add(exchange: Exchange): this {
    increase(this.statuses, statusOf(exchange), 1);
    if (exchange.flaw) increase(this.flaws, exchange.flaw, 1);
    if (exchange.kind !== 'http') return this;
    this.requestBytes += exchange.requestBytes;
    this.responseBytes += exchange.responseBytes;
    return this;
  }

  merge(other: Totals): void {
    this.requestBytes += other.requestBytes;
    this.responseBytes += other.responseBytes;
    for (const [status, count] of other.statuses) increase(this.statuses, status, count);
    for (const [flaw, count] of other.flaws) increase(this.flaws, flaw, count);
  }
}

function increase<Key>(counts: Map<Key, number>, key: Key, count: number): void {
  counts.set(key, (counts.get(key) ?? 0) + count);
}

/** The exchanges of one kind, in one flow or in a group of flows. Its size does not grow with their number. */
export class Tally<Flow> {
  count = 0;
  untilUs = 0;
  /** Of those that are not kept. Most flows have none. */
  private rest: Totals | undefined;
  /** The earliest, each with its flow, and its number in that. */
  kept: { exchange: Exchange; flow: Flow; number: number }[] = [];
  /** A group's servers. */
  targets: TargetSet | undefined;

  /** `start` and `flow` are the earliest exchange's. */
  constructor(
    readonly kind: Exchange['kind'],
    public start: Exchange['start'],
    public flow: Flow,
  ) {}

  get totals(): Totals {
    const totals = new Totals();
    if (this.rest) totals.merge(this.rest);
    for (const { exchange } of this.kept) totals.add(exchange);
    return totals;
  }

  add(exchange: Exchange, number: number, isKept: boolean): void {
    const { start, untilUs } = exchange;
    // `push` would make room for 16 more.
    if (isKept) this.kept = this.kept.toSpliced(this.kept.length, 0, { exchange, flow: this.flow, number });
    else (this.rest ??= new Totals()).add(exchange);
    if (start.timeUs < this.start.timeUs) this.start = start;
    this.count++;
    this.untilUs = Math.max(this.untilUs, untilUs);
  }

  /** Adds the tally of a flow to this server. */
  merge(other: Tally<Flow>, server: { host: string; port: number; answered: boolean }): void {
    if (other.start.timeUs < this.start.timeUs) [this.start, this.flow] = [other.start, other.flow];
    this.count += other.count;
    this.untilUs = Math.max(this.untilUs, other.untilUs);
    (this.targets ??= new TargetSet()).add(server.host, server.port, server.answered);
    const rest = (this.rest ??= new Totals());
    if (other.rest) rest.merge(other.rest);
    const { kept } = this;
    for (const one of other.kept) {
      const at = kept.findLastIndex(({ exchange }) => exchange.start.timeUs <= one.exchange.start.timeUs) + 1;
      if (at === MAX_APART) rest.add(one.exchange);
      else kept.splice(at, 0, one);
      if (kept.length > MAX_APART) rest.add(kept.pop()!.exchange);
    }
  }
}

/** The holder's tally of this kind, which it is given if it has none. */
export function tallyIn<Flow>(
  holder: { tallies?: Tally<Flow>[] },
  { kind, start }: Pick<Exchange, 'kind' | 'start'>,
  flow: Flow,
): Tally<Flow> {
  const known = holder.tallies?.find((tally) => tally.kind === kind);
  if (known) return known;
  const tally = new Tally(kind, start, flow);
  holder.tallies = holder.tallies ? [...holder.tallies, tally] : [tally];
  return tally;
}
