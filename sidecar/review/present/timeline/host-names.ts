import { DNS_PORT } from '../../../formats/protocols/dns.js';
import { argvOf } from '../../model/call.js';
import type { Actor } from '../../model/event.js';
import type { Review } from '../review.js';

function names({ command }: Actor, name: string): boolean {
  if ('program' in command) return false;
  const words = argvOf(command)
    .slice(1)
    .join(' ')
    .toLowerCase()
    .split(/[^\w.-]+/);
  return words.some((word) => word === name || word === `${name}.`);
}

/**
 * The addresses of names that no packet shows, as those of /etc/hosts. An address counts when a process named the
 * host on its command line, and then contacted that address and no other but a resolver's.
 */
export function addressesOfNames(review: Review, wanted: string[]): Map<string, Set<string>> {
  const contacted = new Map<string, { named: string[]; hosts: Set<string> }>();
  for (const event of review.activity({ kinds: ['connection', 'flow'] }).finish()) {
    const isOutgoing = event.kind === 'flow' || (event.kind === 'connection' && event.action === 'connect');
    if (!isOutgoing || !event.actor?.ref) continue;
    const { actor } = event;
    const process = contacted.get(actor.ref!) ?? {
      named: wanted.filter((name) => names(actor, name)),
      hosts: new Set(),
    };
    if (process.named.length === 0) continue;
    contacted.set(actor.ref!, process);
    for (const { host, ports } of event.targets)
      if (ports.flat().join() !== `${DNS_PORT},${DNS_PORT}`) process.hosts.add(host);
  }
  const addresses = new Map(wanted.map((name) => [name, new Set<string>()]));
  for (const { named, hosts } of contacted.values()) {
    if (hosts.size === 1) for (const name of named) addresses.get(name)!.add([...hosts][0]!);
  }
  return addresses;
}
