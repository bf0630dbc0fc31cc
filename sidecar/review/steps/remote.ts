import type { ReviewEvent } from '../kinds/list.js';
import type { Step } from './step.js';

const DNS_PORT = 53;
/** A line that closes a connection is echoed at about the time of its last packet. */
const CLOSING_MS = 1000;

interface Connection {
  /** Undefined where one event stands for several connections. */
  host: string | undefined;
  from: number;
  to: number;
}

/** The connections of a step in which lines were entered. They tell where those lines ran. */
export class Connections {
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
