import { BlockList } from 'node:net';
import type { Host } from '../../../options/hosts.js';
import type { PortRange } from '../../../options/ports.js';
import { hasPortIn, singleTarget } from '../../analysis/targets.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Target } from '../../model/event.js';
import { code, listSome, words } from '../../redact/words.js';
import { warn } from '../output.js';
import type { Review } from '../review.js';
import { addressesOfNames } from './host-names.js';

type EndTest = (end: Target) => boolean;

const familyOf = (address: string): 'ipv4' | 'ipv6' => (address.includes(':') ? 'ipv6' : 'ipv4');
const hasAnyPort = (end: Target, ranges: PortRange[] | undefined): boolean =>
  ranges?.some((range) => hasPortIn(end, range)) ?? true;

function resolveNames(review: Review, hosts: Host[]): Map<string, Set<string>> {
  const names = hosts.flatMap((host) => (host.kind === 'name' ? host.name : []));
  const addresses = names.length > 0 ? addressesOfNames(review, names) : new Map<string, Set<string>>();
  for (const [name, found] of addresses) {
    const [shown, list] = [review.describer.term(name), listSome([...found].map(code), ', ')];
    if (found.size === 0) warn(words`--host ${shown}: the evidence does not show its address, so give that instead`);
    else warn(words`--host ${shown} is taken for ${list}, which the commands that name it contacted`);
  }
  return addresses;
}

function hostTest(host: Host, addresses: Map<string, Set<string>>): EndTest {
  if (host.kind === 'name') return (end) => addresses.get(host.name)!.has(end.host) && hasAnyPort(end, host.ports);
  const list = new BlockList();
  if (host.kind === 'network') list.addSubnet(host.address, host.prefix, host.family);
  else list.addAddress(host.address, host.family);
  return (end) => list.check(end.host, familyOf(end.host)) && hasAnyPort(end, host.ports);
}

/** A folded event matches only if one and the same target has the host and the port. */
export function endpointTest(review: Review, hosts?: Host[], ports?: PortRange[]): (event: ReviewEvent) => boolean {
  const addresses = resolveNames(review, hosts ?? []);
  const tests = hosts?.map((host) => hostTest(host, addresses));
  const isWanted: EndTest = (end) => tests?.some((test) => test(end)) ?? true;
  return (event) => {
    if (!('targets' in event)) return false;
    const isFromWanted = 'client' in event && singleTarget(event.client, event.clientPort ?? 0).some(isWanted);
    return event.targets.some((target) => hasAnyPort(target, ports) && (isFromWanted || isWanted(target)));
  };
}
