import { isIPv4 } from 'node:net';
import { detached } from '../../base/detached.js';
import { addTo } from '../../base/groups.js';
import type { Interval } from '../../evidence/verify/history.js';
import { ANY_ADDRESS } from '../../formats/address.js';
import { hostOf, type Exchange, type Lookup } from '../../formats/protocols/exchange.js';
import { firstIndex } from '../../base/sorted.js';
import type { EventSourceName } from '../model/event.js';

/** What shows that a name stands for an address, the best first. A client can put any name in a request or a hello. */
const SIGNS = ['answer', 'request', 'reverse'] as const;
type Sign = (typeof SIGNS)[number];

/** A name stood for an address during this interval. */
interface Naming {
  name: string;
  address: string;
  from: number;
  until: number;
  /** Nothing shows that the name stood for another address before. */
  isFirst: boolean;
}

/** After this many, no more are learned. */
const MAX_NAMINGS = 100_000;
/** How many of an address's names are tried for one that still stands for it. */
const MAX_TRIED = 64;
/** A process may connect to the address that it was given just after another has been given a new one. */
const OVERLAP_MS = 1000;
/** Audit's clock lags, so a connect can be stamped before the answer that led to it. */
export const CLOCK_LAG_MS = 20;
const HOST_NAME = /^(?=.{1,254}$)[\w-]+(?:\.[\w-]+)*\.?$/;
const REVERSE_NAME = /^(\d+)\.(\d+)\.(\d+)\.(\d+)\.in-addr\.arpa$/i;

/** As `--host` spells a name. */
export const plainName = (name: string): string => name.toLowerCase().replace(/\.$/, '');
const isIPv6 = (address: string): boolean => address.includes(':');

/** The question's name and those that its aliases lead to. */
function aliasesOf({ name, answers }: Lookup): string[] {
  const names = [name!];
  for (const alias of names) {
    const next = answers.find((record) => record.type === 'CNAME' && plainName(record.name) === plainName(alias));
    if (next && !names.includes(next.value)) names.push(next.value);
  }
  return names;
}

/** How many of them start by this time. */
const countUpTo = (namings: Naming[], time: number): number => firstIndex(namings, ({ from }) => from > time);

/** The names of one sign. */
class Namings {
  /** In order of time. */
  readonly byAddress = new Map<string, Naming[]>();
  readonly byName = new Map<string, Naming[]>();
  /** The latest naming of each address that a name stands for now. */
  private readonly current = new Map<string, Naming[]>();
  private count = 0;

  /** `addresses` are of one family, and replace those that the name had in it. An alias is found by name, and never shown. */
  add(name: string, addresses: string[], time: number, isAlias = false): void {
    const key = plainName(name);
    const familyKey = `${isIPv6(addresses[0]!)} ${key}`;
    const before = this.current.get(familyKey) ?? [];
    for (const naming of before)
      if (!addresses.includes(naming.address)) naming.until = Math.max(time, naming.from) + OVERLAP_MS;
    const now: Naming[] = [];
    for (const address of addresses) {
      const known = before.find((naming) => naming.address === address);
      const others = this.byAddress.get(address) ?? [];
      if (this.count >= MAX_NAMINGS || (known && (isAlias || others.at(-1) === known))) {
        if (known) now.push(known);
        continue;
      }
      this.count++;
      const naming = { name: detached(name), address, from: time, until: Infinity, isFirst: before.length === 0 };
      if (known) known.until = time;
      now.push(naming);
      addTo(this.byName, key, naming);
      if (isAlias) continue;
      others.splice(countUpTo(others, time), 0, naming);
      this.byAddress.set(address, others);
    }
    if (now.length > 0) this.current.set(familyKey, now);
  }

  /** The latest name that stood for the address at that time. */
  latest(address: string, time: number): Naming | undefined {
    const namings = this.byAddress.get(address) ?? [];
    const count = countUpTo(namings, time);
    for (let at = count - 1; at >= Math.max(0, count - MAX_TRIED); at--)
      if (time < namings[at]!.until) return namings[at];
    return undefined;
  }

  /** The first name that the address got within `withinMs` after that time. */
  next(address: string, time: number, withinMs: number): Naming | undefined {
    const namings = this.byAddress.get(address) ?? [];
    const naming = namings[countUpTo(namings, time)];
    return naming && naming.from <= time + withinMs ? naming : undefined;
  }
}

/** The names that a run's traffic gives to addresses, through time. */
export class HostNames {
  /** Whether the packets have been read for it. */
  isRead = false;
  private readonly bySign = { answer: new Namings(), request: new Namings(), reverse: new Namings() };
  private lastAsked = { name: '', server: '' };

  /** `server` is where the exchange was sent, in a flow that began at `flowTime`. */
  learn(exchange: Exchange, server: string, flowTime: number): void {
    if (exchange.kind === 'dns') return this.learnAnswers(exchange);
    const name = hostOf(exchange);
    // Most connections only repeat what the one before them showed.
    if (!name || (name === this.lastAsked.name && server === this.lastAsked.server)) return;
    this.lastAsked = { name, server };
    this.add('request', name, [server], flowTime);
  }

  /**
   * Before the first sign of a name, the address is taken to have had that name already. `source` gave the time: only
   * a packet's is on the same clock as the signs.
   */
  nameOf(address: string, time: number, source?: EventSourceName): string | undefined {
    const lagMs = source === 'packets' ? 0 : CLOCK_LAG_MS;
    for (const sign of SIGNS) {
      const naming = this.bySign[sign].next(address, time, lagMs) ?? this.bySign[sign].latest(address, time);
      if (naming) return naming.name;
    }
    for (const sign of SIGNS) {
      const first = this.bySign[sign].byAddress.get(address)?.[0];
      if (first?.isFirst && time < first.from) return first.name;
    }
    return undefined;
  }

  /** Each address that a name stood for, and when, by the best sign that there is of it. */
  addressesOf(name: string): Map<string, Interval[]> {
    const namings = SIGNS.map((sign) => this.bySign[sign].byName.get(plainName(name))).find(Boolean) ?? [];
    const found = new Map<string, Interval[]>();
    for (const { address, from, until, isFirst } of namings.toSorted((a, b) => a.from - b.from)) {
      const intervals = found.get(address) ?? [];
      const [start, last] = [isFirst ? -Infinity : from - CLOCK_LAG_MS, intervals.at(-1)];
      if (last && start <= last[1]) last[1] = Math.max(last[1], until);
      else intervals.push([start, until]);
      found.set(address, intervals);
    }
    return found;
  }

  private learnAnswers(lookup: Lookup): void {
    if (lookup.name === undefined || lookup.answers.length === 0) return;
    const aliases = aliasesOf(lookup);
    const owners = aliases.map(plainName);
    const time = lookup.untilUs / 1000;
    const records = lookup.answers.filter(({ name, value }) => value && owners.includes(plainName(name)));
    const valuesOf = (type: string): string[] => records.filter((one) => one.type === type).map(({ value }) => value);
    for (const addresses of [valuesOf('A'), valuesOf('AAAA')])
      aliases.forEach((name, index) => this.add('answer', name, addresses, time, index > 0));
    const reversed = REVERSE_NAME.exec(lookup.name);
    const [name] = reversed ? valuesOf('PTR') : [];
    if (name) this.add('reverse', name, [reversed!.slice(1).reverse().join('.')], time);
  }

  private add(sign: Sign, name: string, given: string[], time: number, isAlias = false): void {
    const addresses = given.filter((address) => !ANY_ADDRESS.includes(address));
    if (addresses.length === 0 || !HOST_NAME.test(name) || isIPv4(name)) return;
    const namings = this.bySign[sign];
    // A search for virtual hosts sends thousands of names to one address, which keeps the name that it had.
    const shown = sign === 'request' ? namings.latest(addresses[0]!, time + OVERLAP_MS) : undefined;
    const isOther = shown !== undefined && plainName(shown.name) !== plainName(name);
    namings.add(name.replace(/\.$/, ''), addresses, time, isAlias || isOther);
  }
}
