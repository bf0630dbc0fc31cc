import type { Target } from '../model/event.js';

const HOST_WEIGHT = 10;

export const hasPortIn = ({ ports }: Target, [from, to]: [number, number]): boolean =>
  ports.some(([low, high]) => low <= to && from <= high);

/** `ports` are in order. */
function rangesOf(ports: number[]): Target['ports'] {
  const ranges: Target['ports'] = [];
  for (const port of ports) {
    const last = ranges.at(-1);
    if (last?.[1] === port - 1) last[1] = port;
    else ranges.push([port, port]);
  }
  return ranges;
}

/** A set of hosts and ports. Port 0 stands for a protocol that has none. */
export class TargetSet {
  private readonly hosts = new Map<string, { ports: Set<number>; answered?: Set<number> }>();
  size = 0;
  answeredCount = 0;

  /** Its memory, in units of one port's. */
  get weight(): number {
    return this.size + HOST_WEIGHT * this.hosts.size;
  }

  add(host: string, port: number, answered: boolean): void {
    let known = this.hosts.get(host);
    if (!known) this.hosts.set(host, (known = { ports: new Set() }));
    if (!known.ports.has(port)) this.size++;
    known.ports.add(port);
    if (!answered || known.answered?.has(port)) return;
    (known.answered ??= new Set()).add(port);
    this.answeredCount++;
  }

  list(): Target[] {
    const numbers = (ports: Set<number>): number[] => [...Uint16Array.from(ports).sort()].filter((port) => port !== 0);
    return [...this.hosts].map(([host, { ports, answered }]) => ({
      host,
      ports: rangesOf(numbers(ports)),
      answered: answered && numbers(answered),
    }));
  }
}

export const singleTarget = (host: string, port: number, answered = false): Target[] => [
  { host, ports: port === 0 ? [] : [[port, port]], answered: answered ? (port === 0 ? [] : [port]) : undefined },
];
