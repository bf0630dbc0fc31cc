import { statusOf, type Exchange, type Flaw } from '../../formats/protocols/exchange.js';
import { TargetSet } from './targets.js';

/** Up to this many exchanges of one kind stay apart. Of more, this many are kept as examples. */
export const MAX_APART = 10;

type Counts<Key extends string> = Partial<Record<Key, number>>;

function addCounts<Key extends string>(sums: Counts<Key>, counts: Counts<Key>): void {
  for (const key in counts) sums[key] = (sums[key] ?? 0) + counts[key]!;
}

/** The exchanges of one kind, in one flow or in a group of flows. Its size does not grow with their number. */
export class Tally<Flow> {
  count = 0;
  untilUs = 0;
  requestBytes = 0;
  responseBytes = 0;
  readonly statuses: Counts<string> = {};
  readonly flaws: Counts<Flaw> = {};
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

  add(exchange: Exchange, isKept: boolean): void {
    const { start, untilUs, flaw } = exchange;
    if (isKept) this.kept.push({ exchange, flow: this.flow, number: this.count });
    if (start.timeUs < this.start.timeUs) this.start = start;
    this.count++;
    this.untilUs = Math.max(this.untilUs, untilUs);
    const status = statusOf(exchange);
    this.statuses[status] = (this.statuses[status] ?? 0) + 1;
    if (flaw) this.flaws[flaw] = (this.flaws[flaw] ?? 0) + 1;
    if (exchange.kind !== 'http') return;
    this.requestBytes += exchange.requestBytes;
    this.responseBytes += exchange.responseBytes;
  }

  /** Adds the tally of a flow to this server. */
  merge(other: Tally<Flow>, server: { host: string; port: number; answered: boolean }): void {
    if (other.start.timeUs < this.start.timeUs) [this.start, this.flow] = [other.start, other.flow];
    this.count += other.count;
    this.untilUs = Math.max(this.untilUs, other.untilUs);
    this.requestBytes += other.requestBytes;
    this.responseBytes += other.responseBytes;
    addCounts(this.statuses, other.statuses);
    addCounts(this.flaws, other.flaws);
    (this.targets ??= new TargetSet()).add(server.host, server.port, server.answered);
    if (other.start.timeUs > (this.kept[MAX_APART - 1]?.exchange.start.timeUs ?? Infinity)) return;
    this.kept = [...this.kept, ...other.kept]
      .sort((a, b) => a.exchange.start.timeUs - b.exchange.start.timeUs)
      .slice(0, MAX_APART);
  }
}

/** The tally of this kind in a list, to which it is added if it is new. */
export function tallyIn<Flow>(
  tallies: Tally<Flow>[],
  { kind, start }: Pick<Exchange, 'kind' | 'start'>,
  flow: Flow,
): Tally<Flow> {
  return tallies.find((tally) => tally.kind === kind) ?? tallies[tallies.push(new Tally(kind, start, flow)) - 1]!;
}
