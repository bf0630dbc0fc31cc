import type { Endpoint } from '../../analysis/socket-calls.js';
import type { SocketUse } from './use-log.js';

/** Past this many peers, those whose uses are all stale are looked for. */
const MIN_SWEEP_PEERS = 4096;
/** Past this many that are not stale, the first half are forgotten. */
const MAX_PEERS = 100_000;

/** A list of uses for each address and port. */
export class UsesByPeer {
  private readonly hosts = new Map<string, Map<number, SocketUse[]>>();
  private size = 0;
  private sweepAt = MIN_SWEEP_PEERS;

  constructor(private readonly isStale: (use: SocketUse) => boolean) {}

  /** In the order in which they were added, from the first that is not stale. The caller may take some out. */
  of({ host, port }: Endpoint): SocketUse[] {
    const uses = this.hosts.get(host)?.get(port) ?? [];
    while (uses.length > 0 && this.isStale(uses[0]!)) uses.shift();
    return uses;
  }

  add(use: SocketUse): void {
    if (this.size >= this.sweepAt) this.sweep();
    let ports = this.hosts.get(use.host);
    if (!ports) this.hosts.set(use.host, (ports = new Map()));
    if (ports.get(use.port)?.push(use)) return;
    ports.set(use.port, [use]);
    this.size++;
  }

  private sweep(): void {
    this.deleteWhere((uses) => uses.every(this.isStale));
    if (this.size >= MAX_PEERS) this.deleteWhere(() => this.size > MAX_PEERS / 2);
    this.sweepAt = Math.max(MIN_SWEEP_PEERS, 2 * this.size);
  }

  private deleteWhere(test: (uses: SocketUse[]) => boolean): void {
    for (const [host, ports] of this.hosts) {
      ports.forEach((uses, port) => {
        if (test(uses) && ports.delete(port)) this.size--;
      });
      if (ports.size === 0) this.hosts.delete(host);
    }
  }
}
