import { mergePorts } from '../../../base/port-ranges.js';
import type { PortRange } from '../../../options/ports.js';
import { holds, networkOf, numberOf, type Addresses, type ScopeEntry } from '../../../options/scope-entry.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import { domainsOf, Entries, type Ported } from './entries.js';

/** `port`: the host is permitted, but not on that port. `unlisted`: no entry holds the host. */
export type Standing = 'inside' | 'excluded' | 'port' | 'unlisted';

/** What the user gave. It is the same for every run. */
export interface Listing {
  permitted: Entries;
  excluded: Entries;
}

/** What a run showed, and when. */
type Learned = Ported & { since: number; isExcluded?: boolean };
type Listed = { name: string; since: number; entries: Learned[] };

/** The entries that hold one address. */
interface Holders {
  permitted: Ported[];
  excluded: Ported[];
  /** They are these from this time on, until more is learned. */
  from: number;
}

const MAX_REMEMBERED = 4096;
/** After this many of each kind, no more are learned. */
const MAX_LEARNED = 100_000;
const MAX_ADDRESSES_OF_NAME = 64;
const MAX_LEARNED_NETWORKS = 1000;
/** Of a network that a command names, only the edges of this many entries are tried. */
const MAX_EDGES = 256;

export const listingOf = (entries: ScopeEntry[]): Listing => ({
  permitted: new Entries(entries.filter(({ isExcluded }) => !isExcluded)),
  excluded: new Entries(entries.filter(({ isExcluded }) => isExcluded)),
});

const addressesIn = (...networks: string[]): ((address: bigint) => boolean) => {
  const ranges = networks.map((network) => networkOf(network.split('/')[0]!, Number(network.split('/')[1])));
  return (address) => ranges.some((range) => holds(range, address));
};
/** Linux takes the unspecified address for loopback. */
export const isLoopback = addressesIn('127.0.0.0/8', '0.0.0.0/32', '::/127');
export const isGroup = addressesIn('224.0.0.0/4', '255.255.255.255/32', 'ff00::/8');
export const isLinkLocal = addressesIn('fe80::/10');
export const isPrivate = addressesIn('10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', 'fc00::/7');
const LOCAL_NAME = /(?:^|\.)localhost6?$|^(?:localhost\.localdomain|ip6-localhost|ip6-loopback)$/;

/** What has no port, such as a ping, is permitted to any host that has a port in the scope. */
function standingAmong(permitted: Ported[], excluded: Ported[], ports: PortRange[]): Standing {
  if (excluded.some((entry) => !entry.ports)) return 'excluded';
  if (permitted.length === 0) return 'unlisted';
  const touches = ([from, to]: PortRange): boolean => ports.some(([low, high]) => low <= to && from <= high);
  if (excluded.some((entry) => entry.ports!.some(touches))) return 'port';
  if (permitted.some((entry) => !entry.ports)) return 'inside';
  const open = mergePorts(
    permitted.flatMap((entry) => entry.ports!.filter(touches).map((range): PortRange => [...range])),
  );
  return ports.every(([low, high]) => open.some(([from, to]) => from <= low && high <= to)) ? 'inside' : 'port';
}

/** The scope of one run: the listing, with the addresses that its names turn out to have, and Kali's own. */
export class Scope {
  private readonly own = new Map<bigint, number>();
  /** The listed names that stood for each address. */
  private readonly byAddress = new Map<bigint, Map<string, Listed>>();
  private readonly networks: (Learned & Addresses)[] = [];
  /** By name, the addresses that it stood for, and since when. */
  private readonly byName = new Map<string, Map<string, number>>();
  /** By address, the name that stood for it last. */
  private readonly named = new Map<string, string>();
  private nameCount = 0;
  private readonly holders = new Map<bigint, Holders>();

  constructor(readonly listing: Listing) {}

  addOwn(address: string, time: number): void {
    const number = numberOf(address);
    if (!this.own.has(number) && this.own.size < MAX_LEARNED) this.own.set(number, time);
  }

  addName(name: string, address: string, since: number): void {
    const addresses = this.byName.get(name) ?? new Map<string, number>();
    const excluded = this.listing.excluded.ofName(name).map((entry) => ({ ...entry, isExcluded: true }));
    const entries = [...excluded, ...this.listing.permitted.ofName(name)].map((entry) => ({ ...entry, since }));
    if (!addresses.has(address) && addresses.size < MAX_ADDRESSES_OF_NAME && this.nameCount < MAX_LEARNED) {
      this.nameCount++;
      this.byName.set(name, addresses.set(address, since));
      this.named.set(address, name);
    }
    const number = numberOf(address);
    const known = this.byAddress.get(number) ?? new Map<string, Listed>();
    // A search for subdomains can find thousands of names of one entry at one address.
    const key = entries.map((entry) => entry.name).join();
    if (entries.length === 0 || known.has(key) || this.byAddress.size >= MAX_LEARNED) return;
    this.byAddress.set(number, known.set(key, { name, since, entries }));
    this.holders.delete(number);
    for (const entry of entries) {
      if (entry.prefix === undefined || this.networks.length >= MAX_LEARNED_NETWORKS) continue;
      this.networks.push({ ...entry, ...networkOf(address, entry.prefix) });
      this.holders.clear();
    }
  }

  isListed(name: string): boolean {
    return this.listing.permitted.ofName(name).length + this.listing.excluded.ofName(name).length > 0;
  }

  /** Whether it lies under a name that is permitted, as a guess at a subdomain does. */
  isUnderListed(name: string): boolean {
    return domainsOf(name).some((domain) => this.listing.permitted.ofName(domain).length > 0);
  }

  lastNameOf(address: string): string | undefined {
    return this.named.get(address);
  }

  sharesNameWithInside(address: string, asOf: number): boolean {
    return this.named.has(address) && this.ofName(this.named.get(address)!, [], asOf) === 'inside';
  }

  addressesOf(name: string, asOf = Infinity): string[] {
    return [...(this.byName.get(name) ?? [])].flatMap(([address, since]) => (since <= asOf ? address : []));
  }

  /** The listed name that an address stood for first. */
  nameOf(address: string): string | undefined {
    return this.byAddress.get(numberOf(address))?.values().next().value?.name;
  }

  isLocal(address: bigint, asOf = Infinity): boolean {
    return (this.own.get(address) ?? NaN) <= asOf || isLoopback(address);
  }

  ofAddress(address: bigint, ports: PortRange[] = [], asOf = Infinity): Standing {
    if (this.isLocal(address, asOf)) return 'inside';
    let holders = this.holders.get(address);
    if (!holders || asOf < holders.from) {
      holders = this.holdersOf(address, asOf);
      if (asOf >= holders.from) dropOlderHalf(this.holders.set(address, holders), MAX_REMEMBERED);
    }
    return standingAmong(holders.permitted, holders.excluded, ports);
  }

  /** A name that is not listed stands as the best of its addresses does. */
  ofName(name: string, ports: PortRange[] = [], asOf = Infinity): Standing {
    if (LOCAL_NAME.test(name)) return 'inside';
    const standing = standingAmong(this.listing.permitted.ofName(name), this.listing.excluded.ofName(name), ports);
    if (standing !== 'unlisted') return standing;
    const standings = this.addressesOf(name, asOf).map((address) => this.ofAddress(numberOf(address), ports, asOf));
    return (
      (['inside', 'port'] as const).find((best) => standings.includes(best)) ?? (standings[0] ? 'excluded' : standing)
    );
  }

  /** Of the worst address in a range, but for those that are `spared`. It can change only at the edge of an entry. */
  ofRange(range: Addresses & Ported, spared: Addresses[], asOf = Infinity): Standing {
    const { permitted, excluded } = this.listing;
    const others = [...permitted.touching(range, MAX_EDGES), ...excluded.touching(range, MAX_EDGES), ...spared];
    for (const address of [range.low, range.high, ...others.flatMap(({ low, high }) => [low, high + 1n])]) {
      if (!holds(range, address) || isGroup(address) || spared.some((one) => holds(one, address))) continue;
      const standing = this.ofAddress(address, range.ports, asOf);
      if (standing !== 'inside') return standing;
    }
    return 'inside';
  }

  private holdersOf(address: bigint, asOf: number): Holders {
    const isKnown = ({ since }: Learned): boolean => since <= asOf;
    const listed = [...(this.byAddress.get(address)?.values() ?? [])];
    const networks = this.networks.filter((network) => holds(network, address));
    const names = listed.filter(isKnown).map(({ entries }) => entries);
    // One address can serve a permitted name and an excluded one. Only a request then shows which was meant.
    const permittedNames = names.filter((entries) => !entries.some(({ isExcluded, ports }) => isExcluded && !ports));
    const learned = [...(permittedNames.length > 0 ? permittedNames : names).flat(), ...networks.filter(isKnown)];
    return {
      permitted: [...this.listing.permitted.ofAddress(address), ...learned.filter(({ isExcluded }) => !isExcluded)],
      excluded: [...this.listing.excluded.ofAddress(address), ...learned.filter(({ isExcluded }) => isExcluded)],
      from: [...listed, ...networks].reduce((latest, { since }) => Math.max(latest, since), -Infinity),
    };
  }
}
