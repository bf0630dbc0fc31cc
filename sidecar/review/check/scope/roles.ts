// Which addresses are Kali's own or its resolver's, and which way a flow went. None of it depends on a listing.
import { DNS_PORT } from '../../../formats/protocols/dns.js';
import { numberOf } from '../../../options/scope-entry.js';
import type { DnsEvent } from '../../kinds/dns/find.js';
import type { FileEvent } from '../../kinds/file/event.js';
import { PING_ROUTE_PORT } from '../../kinds/flow/attribution.js';
import type { FlowEvent, PacketEvent } from '../../kinds/flow/event.js';
import type { Target } from '../../model/event.js';
import type { Step } from '../../steps/step.js';
import { pathOf, type Programs } from '../programs.js';
import { portOf } from './attempts.js';
import { Callers, type Caller } from './callers.js';
import { Naming } from './naming.js';
import type { Scope } from './scope.js';

const SSH_PORT = 22;
const NAME_FILES = ['/etc/hosts', '/etc/resolv.conf'];

/** ping connects to a port only to learn its route. */
export const withoutRoutePort = (targets: Target[]): Target[] =>
  targets.map((one) => (portOf(one) === PING_ROUTE_PORT ? { ...one, ports: [] } : one));

export class Roles {
  readonly callers: Callers;
  readonly naming: Naming;

  constructor(
    readonly scope: Scope,
    programs?: Programs,
  ) {
    this.callers = new Callers(programs);
    this.naming = new Naming(scope);
  }

  isIncoming(event: PacketEvent): boolean {
    const { basis, actor, client } = event;
    if (basis === 'flow-matches-accept' || basis === 'flow-matches-listener') return true;
    return event.kind === 'flow' ? event.uninvited === true : !actor && !this.scope.isLocal(numberOf(client));
  }

  seeFlow(event: FlowEvent): void {
    const { actor, basis, client, protocol, time } = event;
    // A raw socket can send from any address, and ARP asks for any.
    if (protocol !== 'arp' && (basis === 'flow-matches-connect' || basis === 'flow-matches-ping'))
      this.scope.addOwn(client, time);
    if (protocol !== 'tcp' || !this.isIncoming(event)) return;
    // What Kali forwards for others comes in too.
    const taken = event.targets.filter((target) => actor !== undefined || portOf(target) === SSH_PORT);
    for (const { host } of taken) this.scope.addOwn(host, time);
  }

  /** TCP to port 53 may be a scan, so only its lookups make a server the resolver. */
  seeContacts(caller: Caller, targets: Target[], time: number, protocol?: string): void {
    for (const target of targets) {
      if (portOf(target) !== DNS_PORT) this.naming.seeContact(caller, target.host, time);
      else if (protocol !== 'tcp') this.naming.seeQuery(caller, target.host, time);
    }
  }

  /** Says whether the server had been taken for the resolver, and is none. */
  seeLookups(caller: Caller, { targets, exchanges, time }: DnsEvent): boolean {
    let wasTaken = false;
    for (const target of targets) {
      if (portOf(target) !== DNS_PORT) this.naming.seeContact(caller, target.host, time);
      else if (this.naming.seeQuestions(caller, target.host, exchanges, time)) wasTaken = true;
    }
    return wasTaken;
  }

  seeFile(event: FileEvent, step: Step | undefined): void {
    if (event.files.some((file) => NAME_FILES.includes(pathOf(file)!)))
      this.naming.seeChangeOfNames(step?.command ?? '');
  }
}
