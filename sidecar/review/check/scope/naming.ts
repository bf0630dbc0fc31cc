// What a run shows of its resolver, and of the addresses that names stand for.
import { isIP } from 'node:net';
import type { Lookup } from '../../../formats/protocols/exchange.js';
import { holds, numberOf } from '../../../options/scope-entry.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import { plainName } from '../../analysis/host-names.js';
import { hostWordsOf, type Caller } from './callers.js';
import { domainsOf } from './entries.js';
import { isGroup, isPrivate, type Scope } from './scope.js';

/** glibc and musl read no more from resolv.conf. */
const MAX_RESOLVERS = 3;
const MAX_REMEMBERED = 100_000;
/** Scanners ask for these to learn what a server is. They name no host. */
const ABOUT_THE_SERVER =
  /^(?:(?:version|hostname|authors)\.bind|(?:id|version)\.server|_services\._dns-sd\._udp\.local)$/;

export const isProbe = ({ name }: Lookup): boolean => name === undefined || ABOUT_THE_SERVER.test(plainName(name));

const spells = ({ words, targets = [] }: Caller, address: string): boolean =>
  words.has(address) || targets.some(({ entry }) => 'low' in entry && holds(entry, numberOf(address)));

/** Without the labels that name a service, as in `_ldap._tcp.corp.lab`. */
const hostNameOf = (name: string): string => plainName(name).replace(/^(?:_[^.]*\.)+/, '');

export class Naming {
  private readonly resolvers = new Map<string, number>();
  /** The resolvers that have been asked for a name, and the other servers whose last questions were probes. */
  private readonly proven = new Set<string>();
  private readonly probed = new Set<string>();
  /** The processes that have asked the resolver. */
  private readonly askers = new WeakSet<Caller>();
  /** The words of the commands that changed /etc/hosts or /etc/resolv.conf. */
  private readonly written = new Set<string>();
  private readonly listed = new WeakMap<Caller, string[]>();

  constructor(private readonly scope: Scope) {}

  isResolver(address: string, asOf = Infinity): boolean {
    return this.resolvers.has(address) && this.resolvers.get(address)! <= asOf;
  }

  /** Whether a command line picks this server, where other programs leave that to resolv.conf. */
  isChosen(caller: Caller, address: string): boolean {
    return spells(caller, address) || caller.words.has(this.scope.lastNameOf(address)!);
  }

  seeChangeOfNames(command: string): void {
    for (const word of hostWordsOf(command)) if (this.written.size < MAX_REMEMBERED) this.written.add(word);
  }

  /** The resolver is the first server that is asked unchosen, and those that its askers go on to. */
  seeQuery(caller: Caller, server: string, time: number): void {
    const { resolvers, askers } = this;
    const number = numberOf(server);
    if (resolvers.has(server)) return void (this.scope.isLocal(number) || askers.add(caller));
    // A script may have a public resolver written into it.
    const isLikely = this.scope.isLocal(number) || isPrivate(number) || caller.targets !== undefined;
    const isNext = resolvers.size === 0 || (askers.has(caller) && resolvers.size < MAX_RESOLVERS);
    if (!isLikely || !isNext || this.written.has(server) || this.probed.has(server) || this.isChosen(caller, server))
      return;
    resolvers.set(server, time);
    if (!this.scope.isLocal(number)) askers.add(caller);
  }

  /** A connect or a flow does not show what is asked. Says whether a scanned server had been taken for the resolver. */
  seeQuestions(caller: Caller, server: string, lookups: Lookup[], time: number): boolean {
    const { resolvers, proven, probed } = this;
    if (lookups.every(isProbe)) {
      if (proven.has(server)) return false;
      dropOlderHalf(probed.add(server), MAX_REMEMBERED);
      return resolvers.delete(server);
    }
    probed.delete(server);
    this.seeQuery(caller, server, time);
    if (resolvers.has(server)) proven.add(server);
    return false;
  }

  /** The name that was meant, less any search domain that the resolver library added. */
  meantBy(caller: Caller, asked: string): string {
    const name = hostNameOf(asked);
    if (caller.words.has(name) || this.scope.isListed(name)) return name;
    const starts = domainsOf(name).map((domain) => name.slice(0, -domain.length - 1));
    return starts.findLast((start) => caller.words.has(start)) ?? name;
  }

  /** Any server could call any address by a permitted name, so only the resolver and the targets are believed. */
  seeAnswer(caller: Caller, server: string, { name, answers }: Lookup, time: number): void {
    const isBelieved = this.isResolver(server) || this.scope.ofAddress(numberOf(server)) === 'inside';
    if (name === undefined || !isBelieved) return;
    const owners = new Set([plainName(name)]);
    for (const { name: owner, type, value } of answers) {
      if (!owners.has(plainName(owner))) continue;
      if (type === 'CNAME') owners.add(plainName(value));
      if ((type !== 'A' && type !== 'AAAA') || !isIP(value)) continue;
      for (const one of [this.meantBy(caller, name), ...owners]) this.scope.addName(one, value, time);
    }
  }

  /**
   * No packet shows a name of /etc/hosts. It is taken for the first address of each family that a process contacts
   * when its command line gives that name, and not that address.
   */
  seeContact(caller: Caller, address: string, time: number): void {
    const { scope } = this;
    const isOpen = (name: string): boolean => !scope.addressesOf(name).some((known) => isIP(known) === isIP(address));
    const name = this.listedBy(caller).find(isOpen);
    if (!name || scope.lastNameOf(address) || this.written.has(address) || spells(caller, address)) return;
    const number = numberOf(address);
    if (!scope.isLocal(number) && !isGroup(number)) scope.addName(name, address, time);
  }

  /** None if a tool is also given a name that is not listed, since any address may be that one's. */
  private listedBy(caller: Caller): string[] {
    let listed = this.listed.get(caller);
    if (listed) return listed;
    const names = caller.targets?.flatMap(({ entry, isIndirect }) =>
      'name' in entry && !isIndirect ? entry.name : [],
    );
    listed = (names ?? [...caller.words]).filter((name) => this.scope.isListed(name));
    if (names && listed.length < names.length) listed = [];
    this.listed.set(caller, listed);
    return listed;
  }
}
