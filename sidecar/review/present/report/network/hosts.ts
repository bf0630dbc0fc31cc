// What is known of each peer: its names, its role, and the flags that name it.
import { addTo } from '../../../../base/groups.js';
import { numberOf } from '../../../../options/scope-entry.js';
import { MAX_DETAILS, type Flag } from '../../../check/flags.js';
import { ScopeDetector } from '../../../check/scope/detector.js';
import { OUTSIDE, UNKNOWN } from '../../../check/scope/hits.js';
import { Roles } from '../../../check/scope/roles.js';
import { isGroup, isLoopback, listingOf, Scope } from '../../../check/scope/scope.js';
import type { ReviewEvent } from '../../../kinds/list.js';
import type { Target } from '../../../model/event.js';
import type { Redacted } from '../../../redact/redacted.js';
import { code, own } from '../../../redact/words.js';
import type { Step } from '../../../steps/step.js';
import { endsOf } from '../../export/involved.js';
import type { Contacts, Host } from '../data/network.js';
import { linkTo, worstFirst } from '../flags.js';
import type { Material } from '../material.js';

const MAX_NAMES = 20;
const MAX_FLAGS = 20;

/** The addresses and names that a flag is about. The server that a lookup went to is not one. */
function hostsNamedBy({ rule, details, events }: Flag, roles: Roles): string[] {
  if (rule === OUTSIDE || rule === UNKNOWN) return [...details.keys()].map((key) => key.split(' ')[0]!);
  return events.flatMap((event) => {
    const { client, targets } = endsOf(event);
    if (event.kind === 'connection' ? event.action === 'accept' : event.kind === 'flow' && roles.isIncoming(event))
      return client!;
    return event.kind === 'dns' ? [] : targets.map(({ host }) => host);
  });
}

export class Hosts {
  readonly roles = new Roles(new Scope(listingOf([])));
  private readonly known = new Map<string, { names?: Set<string>; flags?: Flag[] }>();
  private readonly own = new Set<string>();
  private readonly flagsOfHosts = new Map<string, Flag[]>();
  /** By step, the flag that has more targets than it names. */
  private readonly overflowing = new Map<string | undefined, Flag>();
  private readonly detector: ScopeDetector | undefined;

  constructor(private readonly material: Material) {
    this.detector = material.checker.detectors.find((detector) => detector instanceof ScopeDetector);
    for (const flag of worstFirst(material.flags)) {
      for (const host of new Set(hostsNamedBy(flag, this.roles))) addTo(this.flagsOfHosts, host, flag);
      if (flag.rule === OUTSIDE && flag.details.size >= MAX_DETAILS) this.overflowing.set(flag.step?.ref, flag);
    }
  }

  get size(): number {
    return this.known.size;
  }

  has(address: string): boolean {
    return this.known.has(address);
  }

  learn(event: ReviewEvent, step: Step | undefined): void {
    const { roles } = this;
    roles.callers.programs.see(event);
    if (event.kind === 'file') roles.seeFile(event, step);
    else if (event.kind === 'flow') {
      roles.seeFlow(event);
      for (const host of roles.isIncoming(event) ? event.targets.map(({ host }) => host) : [event.client])
        if (roles.scope.isLocal(numberOf(host)) && !isLoopback(numberOf(host))) this.own.add(host);
    }
    if (event.kind === 'connection' && event.action === 'connect')
      roles.seeContacts(roles.callers.of(event.actor, step), event.targets, event.time, event.socket);
    else if (event.kind === 'dns' && !roles.isIncoming(event))
      roles.seeLookups(roles.callers.of(event.actor, step), event);
  }

  add(target: Target, { time, source }: ReviewEvent, step: Step | undefined): void {
    const host = this.known.get(target.host) ?? {};
    this.known.set(target.host, host);
    const name = this.material.review.nameOf(target.host, time, source);
    if (name !== undefined) (host.names ??= new Set()).add(name);
    const flag = this.overflowing.get(step?.ref);
    if (flag && !host.flags && this.detector?.attempts.contact(target, time)) host.flags = [flag];
  }

  data(): Omit<Contacts, 'contacts'> {
    const { describer } = this.material.review;
    const indexes = new Map<Flag, number>();
    const indexOf = (flag: Flag): number => indexes.get(flag) ?? indexes.set(flag, indexes.size).size - 1;
    const hosts: Record<string, Host> = {};
    for (const [address, { names = [], flags = [] }] of this.known) {
      const named = [address, ...names].flatMap((host) => this.flagsOfHosts.get(host) ?? []);
      const [allNames, allFlags] = [[...names], worstFirst([...new Set([...flags, ...named])])];
      const lists = {
        names: allNames.slice(0, MAX_NAMES).map((name) => describer.text(name)),
        labels: this.labelsOf(address),
        flags: allFlags.slice(0, MAX_FLAGS).map(indexOf),
      };
      const more = { moreNames: allNames.length - MAX_NAMES, moreFlags: allFlags.length - MAX_FLAGS };
      const filled = [
        ...Object.entries(lists).filter(([, list]) => list.length > 0),
        ...Object.entries(more).filter(([, count]) => count > 0),
      ];
      if (filled.length > 0) hosts[code(address)] = Object.fromEntries(filled);
    }
    return { hosts, flags: [...indexes.keys()].map((flag) => linkTo(flag, describer)), own: [...this.own].map(code) };
  }

  private labelsOf(address: string): Redacted[] {
    const { scope, naming } = this.roles;
    const number = numberOf(address);
    const labels = [
      naming.isResolver(address) && own('resolver'),
      scope.isLocal(number) && own(isLoopback(number) ? 'loopback' : 'Kali itself'),
      isGroup(number) && own('broadcast or multicast'),
    ];
    return labels.filter((label) => label !== false);
  }
}
