import { numberOf } from '../../../options/scope-entry.js';
import { readScope } from '../../../options/scope.js';
import type { CommandEvent } from '../../kinds/command/find.js';
import type { DnsEvent } from '../../kinds/dns/find.js';
import type { FlowEvent } from '../../kinds/flow/event.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Target } from '../../model/event.js';
import type { Step } from '../../steps/step.js';
import type { Steps } from '../../steps/steps.js';
import type { CheckOptions, Detector, DetectorOf, Hit, NotEvaluated } from '../rule.js';
import { targetsOfScript } from './arguments.js';
import { Attempts } from './attempts.js';
import { hitOf, OUTSIDE, UNKNOWN, type Finding } from './hits.js';
import { Repeats } from './repeats.js';
import { Roles, withoutRoutePort } from './roles.js';
import { isGroup, isLinkLocal, listingOf, Scope, type Listing } from './scope.js';

/**
 * How long an attempt waits for what may show it to be inside: a connect for the packet that shows its address to be
 * Kali's own, a lookup for those of the next search domains, and a command for its tool to start.
 */
const WAIT_MS = { connect: 100, lookup: 1000, command: 2000 };

type Decide = (asOf: number) => (Finding | undefined)[];

export class ScopeDetector implements Detector {
  readonly rules = [OUTSIDE, UNKNOWN];
  readonly kinds = ['command', 'connection', 'flow', 'dns', 'http', 'tls', 'file'] as const;
  readonly attempts: Attempts;
  private readonly roles: Roles;
  private readonly repeats = new Repeats();
  /** In order of `until`. */
  private readonly waiting: { until: number; decide(): Hit[] }[] = [];
  /** By step. On a live run, a command of several lines can still grow. */
  private readonly judged = new Map<string, { command: string; given: Set<string> }>();

  constructor(listing: Listing) {
    this.roles = new Roles(new Scope(listing));
    this.attempts = new Attempts(this.roles.scope, this.roles.naming);
  }

  see(event: ReviewEvent, step: Step | undefined): Hit[] {
    this.roles.callers.programs.see(event);
    return [...this.release(event.time), ...this.take(event, step)];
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
        const hit = finding && hitOf(finding, step.start, { step, events: [] });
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
    else if (event.kind === 'connection' && event.action === 'connect') this.connect(event, event.targets, step);
    else if (event.kind === 'file') this.roles.seeFile(event, step);
    return [];
  }

  private command(event: CommandEvent, step: Step | undefined): void {
    const { targets = [] } = this.roles.callers.ofCommand(event);
    if (targets.length > 0)
      this.wait(WAIT_MS.command, event, step, (asOf) => targets.map((one) => this.attempts.named(one, asOf)));
  }

  private connect(event: ReviewEvent, given: Target[], step: Step | undefined): void {
    const targets = withoutRoutePort(given);
    this.roles.seeContacts(this.roles.callers.of(event.actor, step), targets, event.time);
    this.wait(WAIT_MS.connect, event, step, (asOf) => targets.map((one) => this.attempts.connect(one, asOf)));
  }

  private lookup(event: DnsEvent, step: Step | undefined): void {
    const { actor, exchanges, targets, time, until = time } = event;
    const [caller, server] = [this.roles.callers.of(actor, step), targets[0]!.host];
    this.roles.seeContacts(caller, targets, time);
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
    if (protocol !== 'arp') this.roles.seeContacts(caller, targets, time);
    const findings = targets.map((target) => this.attempts.contact(target, time));
    if (step || !event.candidates) return hitsOf(findings, event, step);
    // It waits as long as a connect does, so each connect before it is decided first.
    this.wait(WAIT_MS.connect, event, step, () => findings);
    return [];
  }

  private wait(ms: number, event: ReviewEvent, step: Step | undefined, decide: Decide): void {
    const until = event.time + ms;
    const at = this.waiting.findLastIndex((other) => other.until <= until) + 1;
    this.waiting.splice(at, 0, { until, decide: () => this.repeats.without(hitsOf(decide(until), event, step)) });
  }

  /** Decides what has waited until before this time, so that it sees the same events live as afterwards. */
  private release(time: number): Hit[] {
    const due = this.waiting.findIndex(({ until }) => until >= time);
    return this.waiting.splice(0, due < 0 ? Infinity : due).flatMap(({ decide }) => decide());
  }
}

const hitsOf = (findings: (Finding | undefined)[], event: ReviewEvent, step: Step | undefined): Hit[] =>
  findings.flatMap((finding) => (finding ? hitOf(finding, event.time, { step, events: [event] }) : []));

export function loadScope({ scope = [] }: CheckOptions): DetectorOf {
  const notEvaluated: NotEvaluated[] = [{ rule: OUTSIDE.id, reason: 'no --scope was given', lacksScope: true }];
  if (scope.length === 0) return () => ({ rules: [], kinds: [], notEvaluated });
  const listing = listingOf(readScope(scope));
  return () => new ScopeDetector(listing);
}
