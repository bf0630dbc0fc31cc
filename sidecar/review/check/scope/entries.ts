import { addTo, groupBy } from '../../../base/groups.js';
import { mergePorts } from '../../../base/port-ranges.js';
import type { PortRange } from '../../../options/ports.js';
import {
  holds,
  MAX_NAME_CHARACTERS,
  type Addresses,
  type Name,
  type ScopeEntry,
} from '../../../options/scope-entry.js';

/** An entry without `ports` has them all. */
export type Ported = { ports?: PortRange[] };

const compare = (a: bigint, b: bigint): number => (a < b ? -1 : Number(a > b));

/** One entry for each `keyOf`, with the ports of all that have it. */
function merged<Entry extends Ported>(entries: Entry[], keyOf: (entry: Entry) => string): Entry[] {
  return [...groupBy(entries, keyOf).values()].map((group) => {
    if (group.length === 1) return group[0]!;
    const isWhole = group.some(({ ports }) => !ports);
    return { ...group[0]!, ports: isWhole ? undefined : mergePorts(group.flatMap(({ ports }) => ports!)) };
  });
}

/** The domains that a name lies in, the nearest first. A `Host` header can be far longer than any domain. */
export function domainsOf(name: string): string[] {
  const end = name.slice(-MAX_NAME_CHARACTERS - 1);
  const domains = [];
  for (let at = 0; (at = end.indexOf('.', at) + 1) > 0;) domains.push(end.slice(at));
  return domains;
}

/** Finds the entries that hold an address or a name. */
export class Entries {
  /** Sorted by their starts, and read as a binary tree with its root in the middle. */
  private readonly ranges: (Addresses & Ported)[];
  /** The highest address in the subtree of each of `ranges`. */
  private readonly highest: bigint[];
  private readonly names = new Map<string, (Name & Ported)[]>();
  private readonly hasWildcards: boolean;

  constructor(entries: ScopeEntry[]) {
    const ranges = entries.filter((entry) => 'low' in entry);
    this.ranges = merged(ranges, ({ low, high, octets }) => `${low} ${high} ${octets?.join(' ')}`);
    this.ranges.sort((a, b) => compare(a.low, b.low));
    this.highest = this.ranges.map(({ high }) => high);
    this.index(0, this.ranges.length);
    const names = entries.filter((entry) => 'name' in entry);
    for (const entry of merged(names, ({ name, prefix }) => `${name}/${prefix}`)) addTo(this.names, entry.name, entry);
    this.hasWildcards = names.some(({ name }) => name.startsWith('*.'));
  }

  get hasAddresses(): boolean {
    return this.ranges.length > 0;
  }

  ofAddress(address: bigint): Ported[] {
    return this.touching({ low: address, high: address }, Infinity).filter((range) => holds(range, address));
  }

  ofName(name: string): (Name & Ported)[] {
    const found = [...(this.names.get(name) ?? [])];
    if (this.hasWildcards) for (const domain of domainsOf(name)) found.push(...(this.names.get(`*.${domain}`) ?? []));
    return found;
  }

  /** The lowest `most` of those that reach into a range. */
  touching({ low, high }: Addresses, most: number): (Addresses & Ported)[] {
    const found: Addresses[] = [];
    const visit = (from: number, to: number): void => {
      const middle = (from + to) >> 1;
      if (from >= to || this.highest[middle]! < low) return;
      visit(from, middle);
      const range = this.ranges[middle]!;
      if (range.low > high || found.length >= most) return;
      if (range.high >= low) found.push(range);
      visit(middle + 1, to);
    };
    visit(0, this.ranges.length);
    return found;
  }

  private index(from: number, to: number): bigint {
    if (from >= to) return -1n;
    const middle = (from + to) >> 1;
    for (const high of [this.index(from, middle), this.index(middle + 1, to)])
      if (high > this.highest[middle]!) this.highest[middle] = high;
    return this.highest[middle]!;
  }
}
