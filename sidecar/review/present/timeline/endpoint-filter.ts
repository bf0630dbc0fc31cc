import { BlockList } from 'node:net';
import { overlap } from '../../../evidence/verify/history.js';
import { hostOf } from '../../../formats/protocols/exchange.js';
import type { Host } from '../../../options/hosts.js';
import type { PortRange } from '../../../options/ports.js';
import { plainName, type HostNames } from '../../analysis/host-names.js';
import { hasPortIn, singleTarget } from '../../analysis/targets.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Target } from '../../model/event.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, listSome, words } from '../../redact/words.js';
import { warn } from '../output.js';
import type { Review } from '../review.js';
import { addressesOfNames } from './host-names.js';

type EndTest = (end: Target, event: ReviewEvent) => boolean;

const familyOf = (address: string): 'ipv4' | 'ipv6' => (address.includes(':') ? 'ipv6' : 'ipv4');
const hasAnyPort = (end: Target, ranges: PortRange[] | undefined): boolean =>
  ranges?.some((range) => hasPortIn(end, range)) ?? true;

/** A lookup of the name, or a request for it that went through a proxy. */
const isAbout = (event: ReviewEvent, name: string): boolean =>
  'exchanges' in event && event.exchanges.some((exchange) => plainName(hostOf(exchange) ?? '') === name);

/** Where a name led, and when. */
type Places = ReturnType<HostNames['addressesOf']>;

const listed = (addresses: string[]): Redacted => listSome(addresses.map(code), ', ');

/** By the run's traffic, and by its command lines only for a name of which that shows nothing. */
function resolveNames(review: Review, hosts: Host[]): Map<string, Places> {
  const names = hosts.flatMap((host) => (host.kind === 'name' ? host.name : []));
  const places = new Map(names.map((name) => [name, review.names.addressesOf(name)]));
  const unknown = names.filter((name) => places.get(name)!.size === 0);
  const inferred = unknown.length > 0 ? addressesOfNames(review, unknown) : undefined;
  for (const [name, known] of places) {
    const shown = review.describer.term(name);
    const found = [...(inferred?.get(name) ?? [])];
    if (known.size > 0)
      warn(words`--host ${shown} is taken for ${listed([...known.keys()])}, as the run's traffic names it`);
    else if (found.length === 0)
      warn(words`--host ${shown}: the evidence does not show its address, so give that instead`);
    else warn(words`--host ${shown} is taken for ${listed(found)}, which the commands that name it contacted`);
    for (const address of found) known.set(address, [[-Infinity, Infinity]]);
  }
  return places;
}

function hostTest(host: Host, places: Map<string, Places>): EndTest {
  if (host.kind === 'name') {
    const known = places.get(host.name)!;
    const wasThen = ({ host: address }: Target, { time, until = time }: ReviewEvent): boolean =>
      known.get(address)?.some((interval) => overlap(interval, [time, until])) ?? false;
    return (end, event) => hasAnyPort(end, host.ports) && (isAbout(event, host.name) || wasThen(end, event));
  }
  const list = new BlockList();
  if (host.kind === 'network') list.addSubnet(host.address, host.prefix, host.family);
  else list.addAddress(host.address, host.family);
  return (end) => list.check(end.host, familyOf(end.host)) && hasAnyPort(end, host.ports);
}

/** A folded event matches only if one and the same target has the host and the port. */
export function endpointTest(review: Review, hosts?: Host[], ports?: PortRange[]): (event: ReviewEvent) => boolean {
  const places = resolveNames(review, hosts ?? []);
  const tests = hosts?.map((host) => hostTest(host, places));
  return (event) => {
    if (!('targets' in event)) return false;
    const isWanted = (end: Target): boolean => tests?.some((test) => test(end, event)) ?? true;
    const isFromWanted = 'client' in event && singleTarget(event.client, event.clientPort ?? 0).some(isWanted);
    return event.targets.some((target) => hasAnyPort(target, ports) && (isFromWanted || isWanted(target)));
  };
}
