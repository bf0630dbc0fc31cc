import { DNS_PORT } from '../../../formats/protocols/dns.js';
import { numberOf } from '../../../options/scope-entry.js';
import { readScope } from '../../../options/scope.js';
import type { CommandEvent } from '../../kinds/command/find.js';
import type { DnsEvent } from '../../kinds/dns/find.js';
import type { FlowEvent } from '../../kinds/flow/event.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Target } from '../../model/event.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import type { Programs } from '../programs.js';
import type { CheckOptions, Detector, DetectorOf, Hit, NotEvaluated } from '../rule.js';
import { Waiting } from '../waiting.js';
import { targetsOfScript } from './arguments.js';
import { Attempts, portOf } from './attempts.js';
import { hitOf, OUTSIDE, UNKNOWN, type Finding } from './hits.js';
import { Repeats } from './repeats.js';
import { Roles, withoutRoutePort } from './roles.js';
import { isGroup, isLinkLocal, listingOf, Scope, type Listing } from './scope.js';

/**
 * How long an attempt waits for what may show it to be inside: a connect for the packet that shows its address to be
 * Kali's own, a lookup for those of the next search domains, and a command for its tool to start.
 */
const WAIT_MS = { connect: 100, lookup: 1000, command: 2000 };
/** An ICMP flow has one of these only if it is an echo that a connect explains. */
const ECHO_BASES: FlowEvent['basis'][] = ['flow-matches-ping', 'simultaneous-calls'];

type Connect = Extract<ReviewEvent, { action: 'connect' }>;
type Decide = (asOf: number) => (Finding | undefined)[];

export class ScopeDetector implements Detector {
  readonly rules = [OUTSIDE, UNKNOWN];
  readonly kinds = ['command', 'connection', 'flow', 'dns', 'http', 'tls', 'file'] as const;
  readonly attempts: Attempts;
  private readonly roles: Roles;
  private readonly repeats = new Repeats();
  private readonly waiting = new Waiting<{
    until: number;
    event: ReviewEvent;
    step: Step | undefined;
    decide: Decide;
  }>();
  /** By step. On a live run, a command of several lines can still grow. */
  private readonly judged = new Map<string, { command: string; given: Set<string> }>();

  constructor(listing: Listing, programs?: Programs) {
    this.roles = new Roles(new Scope(listing), programs);
    this.attempts = new Attempts(this.roles.scope, this.roles.naming);
  }

  see(event: ReviewEvent, step: Step | undefined): Hit[] {
    this.roles.callers.programs.see(event);
    const hits = this.release(event.time);
    for (const hit of this.take(event, step)) hits.push(hit);
    return hits;
  }

  /** A line that was entered on another host is only in the terminal. */
  *judge({ list }: Steps, completeUpTo: number): Iterable<Hit> {
    yield* this.release(completeUpTo);
    for (const step of list) {
      const asOf = step.start + WAIT_MS.command;
      if (!step.isOnlyInTerminal || asOf >= completeUpTo) continue;
      const { command, given = new Set<string>() } = this.judged.get(step.ref) ?? {};
      if (command === step.command) continue;
      this.judged.set(step.ref, { command: step.command, given });
      for (const target of targetsOfScript(step.command)) {
        const finding = this.attempts.named(target, asOf);
        const hit = finding && hitOf(finding, step.start, step, []);
        if (!hit || given.has(hit.detail!.key)) continue;
        given.add(hit.detail!.key);
        yield hit;
      }
    }
  }

  private take(event: ReviewEvent, step: Step | undefined): Hit[] {
    if (event.kind === 'flow') return this.flow(event, step);
    if ((event.kind === 'http' || event.kind === 'tls') && !this.roles.isIncoming(event)) {
      const findings = event.exchanges.map((exchange) => this.attempts.request(exchange, event.time));
      return hitsOf(findings, event, step);
    }
    if (event.kind === 'command' && !event.error) this.command(event, step);
    else if (event.kind === 'dns' && !this.roles.isIncoming(event)) this.lookup(event, step);
    else if (event.kind === 'connection' && event.action === 'connect') this.connect(event, step);
    else if (event.kind === 'file') this.roles.seeFile(event, step);
    return [];
  }

  private command(event: CommandEvent, step: Step | undefined): void {
    const targets = this.roles.callers.targetsOf(event);
    if (targets.length > 0)
      this.wait(WAIT_MS.command, event, step, (asOf) => targets.map((one) => this.attempts.named(one, asOf)));
  }

  private connect(event: Connect, step: Step | undefined): void {
    const { actor, socket, syscall, error, time } = event;
    const targets = withoutRoutePort(event.targets);
    this.roles.seeContacts(this.roles.callers.of(actor, step), targets, time, socket);
    const sendsNothing = socket === 'udp' && syscall === 'connect' && !error;
    const decide: Decide = (asOf) =>
      targets.map((one) =>
        sendsNothing ? this.attempts.udpConnect(one, time, asOf) : this.attempts.connect(one, asOf),
      );
    this.wait(contactWait(targets, socket), event, step, decide);
  }

  private lookup(event: DnsEvent, step: Step | undefined): void {
    const { actor, exchanges, targets, time, until = time } = event;
    const [caller, server] = [this.roles.callers.of(actor, step), targets[0]!.host];
    // A flow that came before its lookup, as on a live run, was let pass as the resolver's.
    if (this.roles.seeLookups(caller, event))
      this.wait(0, event, step, (asOf) => targets.map((one) => this.attempts.contact(one, asOf)));
    this.attempts.seeDatagram(targets[0]!, time);
    // A live run gives a lookup only once it has its answer.
    for (const lookup of exchanges) {
      this.roles.naming.seeAnswer(caller, server, lookup, until);
      this.attempts.seeAnswer(caller, lookup, until);
    }
    const decide: Decide = (asOf) => exchanges.map((one) => this.attempts.lookup(caller, server, one, asOf));
    this.wait(until - time + WAIT_MS.lookup, event, step, decide);
  }

  private flow(event: FlowEvent, step: Step | undefined): Hit[] {
    const { actor, client, protocol, shape, time } = event;
    this.roles.seeFlow(event);
    if (this.roles.isIncoming(event)) return [];
    // The rest of a connection that began earlier does not show who began it.
    if (!actor && shape.is === 'single' && shape.outcome === 'lacks-syn') return [];
    // What has no port and goes to the link itself is the kernel's: neighbour discovery, MLD and IGMP.
    const isKernels = ({ host, ports }: Target): boolean =>
      ports.length === 0 && (isGroup(numberOf(host)) || isLinkLocal(numberOf(host)));
    const targets = event.targets.filter((target) => target.host !== client && !isKernels(target));
    const caller = this.roles.callers.of(actor, step);
    // ARP is an event only in a sweep. A command line tells better what that was after, since it asks for gateways too.
    if (protocol === 'arp' && (!actor || caller.targets?.length)) return [];
    if (protocol !== 'arp') this.roles.seeContacts(caller, targets, time, protocol);
    // An echo follows ping's UDP connect, as a datagram follows any other.
    if (protocol === 'udp' || (protocol === 'icmp' && ECHO_BASES.includes(event.basis)))
      for (const target of targets) this.attempts.seeDatagram(target, time);
    const mayBeLookup = isTcpToDns(targets, protocol);
    const decide: Decide = (asOf) => targets.map((one) => this.attempts.contact(one, mayBeLookup ? asOf : time));
    if (!mayBeLookup && (step || !event.candidates)) return hitsOf(decide(time), event, step);
    // It waits as long as a connect does, so each connect before it is decided first.
    this.wait(contactWait(targets, protocol), event, step, decide);
    return [];
  }

  private wait(ms: number, event: ReviewEvent, step: Step | undefined, decide: Decide): void {
    this.waiting.add({ until: event.time + ms, event, step, decide });
  }

  /** Decides what has waited until before this time, so that it sees the same events live as afterwards. */
  private release(time: number): Hit[] {
    const hits: Hit[] = [];
    for (let due; (due = this.waiting.take(time));)
      for (const hit of hitsOf(due.decide(due.until), due.event, due.step))
        if (!this.repeats.isRepeat(hit)) hits.push(hit);
    return hits;
  }
}

const isTcpToDns = (targets: Target[], protocol?: string): boolean =>
  protocol === 'tcp' && targets.some((target) => portOf(target) === DNS_PORT);

/** Only the lookup that follows shows that a TCP connection went to the resolver. */
const contactWait = (targets: Target[], protocol?: string): number =>
  isTcpToDns(targets, protocol) ? WAIT_MS.lookup : WAIT_MS.connect;

function hitsOf(findings: (Finding | undefined)[], event: ReviewEvent, step: Step | undefined): Hit[] {
  const hits: Hit[] = [];
  for (const finding of findings) if (finding) hits.push(hitOf(finding, event.time, step, [event]));
  return hits;
}

export function loadScope({ scope = [] }: CheckOptions): DetectorOf {
  const notEvaluated: NotEvaluated[] = [{ rule: OUTSIDE.id, reason: 'no --scope was given', lacksScope: true }];
  if (scope.length === 0) return () => ({ rules: [], kinds: [], notEvaluated });
  const listing = listingOf(readScope(scope));
  return (_subject, programs) => new ScopeDetector(listing, programs);
}
