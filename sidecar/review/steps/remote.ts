import { DNS_PORT } from '../../formats/protocols/dns.js';
import type { ReviewEvent } from '../kinds/list.js';
import type { Step } from './step.js';

/** A line that closes a connection is echoed at about the time of its last packet. */
const CLOSING_MS = 1000;
const MAX_EARLY = 16;

interface Connection {
  /** Undefined where one event stands for several connections. */
  host: string | undefined;
  from: number;
  to: number;
}

/** The connections of a step in which lines were entered. They tell where those lines ran. */
class Connections {
  private readonly flows: Connection[] = [];
  /** Used only where there are no packets, since audit does not see a connection close. */
  private readonly calls: Connection[] = [];

  add(event: ReviewEvent): void {
    if (event.kind !== 'flow' && event.kind !== 'connection') return;
    if (!('targets' in event) || event.targets.every(({ ports }) => ports[0]?.[0] === DNS_PORT)) return;
    const { time: from, until = from, count = 1 } = event;
    const server = event.targets.length === 1 ? event.targets[0]!.host : undefined;
    if (event.kind === 'flow') {
      const isIncoming = event.basis === 'flow-matches-accept' || event.basis === 'flow-matches-listener';
      const isOpen = event.shape.is !== 'single' || event.shape.outcome !== 'refused';
      if (event.protocol === 'tcp' && isOpen)
        this.flows.push({ host: count > 1 ? undefined : isIncoming ? event.client : server, from, to: until });
    } else if (!event.error && (event.action === 'connect' || event.action === 'accept')) {
      this.calls.push({
        host: count > 1 ? undefined : event.action === 'accept' ? event.client : server,
        from,
        to: Infinity,
      });
    }
  }

  /** The other end, if the program held exactly one connection when the line was entered. */
  hostOf({ start }: Step): string | undefined {
    const known = this.flows.length > 0 ? this.flows : this.calls;
    const open = known.filter(({ from, to }) => from <= start && start <= to + CLOSING_MS);
    const lasting = open.length > 1 ? open.filter(({ to }) => start <= to) : open;
    return lasting.length === 1 ? lasting[0]!.host : undefined;
  }
}

/** Gives the lines that were entered in a program the host at its other end. */
export class Hosts {
  private readonly ofParents = new Map<Step, { folded: Connections; lines: Step[] }>();
  /** A live run's flows are folded only minutes after they end, so until then a step's first connects stand for them. */
  private readonly early = new WeakMap<Step, ReviewEvent[]>();
  private readonly changed = new Set<Step>();

  addStep(step: Step): void {
    const { parent } = step;
    if (!parent) return;
    if (!this.ofParents.has(parent)) this.ofParents.set(parent, { folded: new Connections(), lines: [] });
    this.ofParents.get(parent)!.lines.push(step);
    this.changed.add(parent);
  }

  /** A step that still runs can yet have lines entered in it. */
  addEvent(step: Step, event: ReviewEvent, isFolded: boolean): void {
    if (event.kind !== 'flow' && event.kind !== 'connection') return;
    if (isFolded && step.isUnfinished && !this.ofParents.has(step))
      this.ofParents.set(step, { folded: new Connections(), lines: [] });
    if (isFolded) this.ofParents.get(step)?.folded.add(event);
    else if (event.kind === 'connection' && 'targets' in event && (step.isUnfinished || this.ofParents.has(step))) {
      const early = this.early.get(step) ?? [];
      if (early.length < MAX_EARLY) this.early.set(step, [...early, event]);
    }
    if (this.ofParents.has(step)) this.changed.add(step);
  }

  assign(isFinal: boolean): void {
    for (const parent of isFinal ? this.ofParents.keys() : this.changed) {
      const { folded, lines } = this.ofParents.get(parent)!;
      const early = new Connections();
      for (const event of isFinal ? [] : (this.early.get(parent) ?? [])) early.add(event);
      const promptHosts = new Map<string, string | undefined>();
      for (const line of lines) {
        const host = line.isOnlyInTerminal ? (folded.hostOf(line) ?? early.hostOf(line)) : undefined;
        const firstNamed = host && (promptHosts.get(host) ?? line.promptHost);
        if (host) promptHosts.set(host, firstNamed);
        // After a second hop the connection is the same, but the prompt names another host.
        line.host = (line.promptHost ?? firstNamed) === firstNamed ? host : undefined;
      }
    }
    this.changed.clear();
  }
}
