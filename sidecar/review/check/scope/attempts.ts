// Whether an attempt is outside the scope, by what the run has shown so far.
import { DNS_PORT } from '../../../formats/protocols/dns.js';
import { hostOf, isForProxy, type Handshake, type Lookup, type Request } from '../../../formats/protocols/exchange.js';
import { numberOf } from '../../../options/scope-entry.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import { plainName } from '../../analysis/host-names.js';
import type { Target } from '../../model/event.js';
import { targetOfUrl, type NamedTarget } from './arguments.js';
import type { Caller } from './callers.js';
import type { Finding } from './hits.js';
import { isProbe, type Naming } from './naming.js';
import { isGroup, type Scope } from './scope.js';

/** NetBIOS, mDNS and LLMNR, by which a resolver library asks its neighbours for a name. */
const NAME_PORTS = [137, 5353, 5355];
const PRIVATE_NAME = /^[^.]*$|\.(?:local|localdomain|lan|internal|intranet|corp|home|lab|htb|thm|arpa)$/;
const REVERSE_NAME = /\.(?:in-addr|ip6)\.arpa$/;
const MAX_REMEMBERED = 10_000;

const answerKey = ({ ref }: Caller, name: string): string => `${ref} ${plainName(name).split('.')[0]}`;

export const portOf = ({ ports }: Target): number | undefined =>
  ports.length === 1 && ports[0]![0] === ports[0]![1] ? ports[0]![0] : undefined;

export class Attempts {
  /** A process and the first label of a name that it was given an address for, and when. */
  private readonly answered = new Map<string, number>();
  /** By host, when a UDP flow or a ping to it last began. */
  private readonly datagrams = new Map<string, number>();

  constructor(
    private readonly scope: Scope,
    private readonly naming: Naming,
  ) {}

  contact(target: Target, asOf: number): Finding | undefined {
    const { host } = target;
    const isResolver = this.naming.isResolver(host, asOf);
    const ports = isResolver
      ? target.ports.filter(([low, high]) => low !== DNS_PORT || high !== DNS_PORT)
      : target.ports;
    if (ports.length === 0 && target.ports.length > 0) return undefined;
    const address = numberOf(host);
    const standing = this.scope.ofAddress(address, ports, asOf);
    if (standing === 'inside') return undefined;
    if (standing !== 'unlisted' || !isGroup(address)) return { host, ports, standing, name: this.scope.nameOf(host) };
    return NAME_PORTS.includes(portOf(target)!) ? undefined : { host, standing, isUnsure: true };
  }

  /** getaddrinfo connects to each address of a name to sort them, and sends nothing. Packets show which is used. */
  connect(target: Target, asOf: number): Finding | undefined {
    const finding = this.contact(target, asOf);
    return finding?.standing === 'unlisted' && this.scope.sharesNameWithInside(target.host, asOf) ? undefined : finding;
  }

  seeDatagram({ host }: Target, time: number): void {
    dropOlderHalf(this.datagrams.set(host, time), MAX_REMEMBERED);
  }

  /** It sends nothing by itself, and programs make one to a public address to learn their own. */
  udpConnect(target: Target, time: number, asOf: number): Finding | undefined {
    const finding = this.connect(target, asOf);
    return !finding || this.datagrams.get(target.host)! >= time ? finding : { ...finding, isUnsure: true };
  }

  /** A target that a command line or a request to a proxy gives. */
  named({ text, entry, isIndirect, spared }: NamedTarget, asOf: number): Finding | undefined {
    const { scope } = this;
    const found = { host: text, ports: entry.ports };
    if ('low' in entry) {
      if (entry.ports?.[0]?.[0] === DNS_PORT && this.naming.isResolver(text, asOf)) return undefined;
      const standing = scope.ofRange(entry, spared, asOf);
      return standing === 'inside' ? undefined : { ...found, standing };
    }
    const standing = scope.ofName(entry.name, entry.ports, asOf);
    // A name that Kali resolves shows in its lookup, or in the address that is then contacted.
    if (standing === 'inside' || (!isIndirect && !scope.isListed(entry.name))) return undefined;
    const mayBeInside = PRIVATE_NAME.test(entry.name) || scope.isUnderListed(entry.name);
    return {
      ...found,
      standing,
      isUnsure: standing === 'unlisted' && mayBeInside && scope.listing.permitted.hasAddresses,
    };
  }

  /** Any name may be sent to a permitted address, but for one that is excluded. */
  request(exchange: Request | Handshake, asOf: number): Finding | undefined {
    const proxied = exchange.kind === 'http' && isForProxy(exchange) ? targetOfUrl(exchange.path!) : undefined;
    if (proxied) return this.named(proxied, asOf);
    const host = plainName(hostOf(exchange) ?? '');
    return this.scope.isListed(host) && this.scope.ofName(host) === 'excluded'
      ? { host, standing: 'excluded' }
      : undefined;
  }

  seeAnswer(caller: Caller, { name = '', answers }: Lookup, time: number): void {
    const key = answerKey(caller, name);
    if (answers.length > 0 && !this.answered.has(key)) dropOlderHalf(this.answered.set(key, time), MAX_REMEMBERED);
  }

  lookup(caller: Caller, server: string, lookup: Lookup, asOf: number): Finding | undefined {
    if (isProbe(lookup)) return undefined;
    const { scope, naming } = this;
    const host = naming.meantBy(caller, lookup.name ?? '');
    // Tools ask for the name of any address that they show.
    if (host === '' || REVERSE_NAME.test(host)) return undefined;
    const standing = scope.ofName(host, [], asOf);
    if (standing === 'inside') return undefined;
    if (scope.isListed(host)) return { host, standing };
    // A question for a server of the command's choice is aimed at that server, which is judged by its address.
    if (naming.isChosen(caller, server)) return undefined;
    if (standing !== 'unlisted') return { host: scope.addressesOf(host)[0]!, name: host, standing };
    // One of the search domains that were tried before the right one.
    if (!caller.words.has(host) && this.answered.get(answerKey(caller, host))! <= asOf) return undefined;
    return { host, standing, isUnsure: !host.includes('.') || scope.isUnderListed(host) };
  }
}
