import { plural } from '../../base/amounts.js';
import type { Target } from './row.js';

const MAX_NAMED = 6;
const HOST_WEIGHT = 10;

export const endpoint = (host: string, port: number | string): string =>
  port === 0 || port === '' ? host : `${host.includes(':') ? `[${host}]` : host}:${port}`;

const portCount = (ports: Target['ports']): number => ports.reduce((sum, [low, high]) => sum + high - low + 1, 0);

export const hasPort = ({ ports }: Target, port: number): boolean =>
  ports.some(([low, high]) => low <= port && port <= high);

export const listSome = (names: (string | number)[], separator = ', '): string =>
  names.slice(0, MAX_NAMED).join(separator) + (names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '');

export const formatPorts = (ports: Target['ports']): string =>
  ports.length > MAX_NAMED
    ? plural(portCount(ports), 'port')
    : ports.map(([low, high]) => (low === high ? low : `${low}-${high}`)).join(',');

/** Joins ranges that touch or overlap. */
export function mergePorts(ranges: Target['ports']): Target['ports'] {
  const merged: Target['ports'] = [];
  for (const [low, high] of ranges.sort(([a], [b]) => a - b)) {
    const last = merged.at(-1);
    if (last && low <= last[1] + 1) last[1] = Math.max(last[1], high);
    else merged.push([low, high]);
  }
  return merged;
}

export function describeTargets(targets: Target[]): string {
  const one = ({ host, ports }: Target): string =>
    ports.length > MAX_NAMED ? `${host} (${formatPorts(ports)})` : endpoint(host, formatPorts(ports));
  if (targets.length <= MAX_NAMED) return targets.map(one).join(', ');
  const ports = formatPorts(mergePorts(targets.flatMap((target) => target.ports)));
  return plural(targets.length, 'host') + (ports && ` (${ports})`);
}

/** A set of hosts and ports. Port 0 stands for a protocol that has none. */
export class TargetSet {
  private readonly hosts = new Map<string, { ports: Set<number>; answered?: Set<number> }>();
  size = 0;

  /** Its memory, in units of one port's. */
  get weight(): number {
    return this.size + HOST_WEIGHT * this.hosts.size;
  }

  add(host: string, port: number, answered: boolean): void {
    let known = this.hosts.get(host);
    if (!known) this.hosts.set(host, (known = { ports: new Set() }));
    if (!known.ports.has(port)) this.size++;
    known.ports.add(port);
    if (answered) (known.answered ??= new Set()).add(port);
  }

  list(): Target[] {
    const numbers = (ports: Set<number>): number[] => [...ports].filter((port) => port !== 0).sort((a, b) => a - b);
    return [...this.hosts].map(([host, { ports, answered }]) => ({
      host,
      ports: mergePorts(numbers(ports).map((port) => [port, port])),
      answered: answered && numbers(answered),
    }));
  }
}

export const singleTarget = (host: string, port: number, answered = false): Target[] => [
  { host, ports: port === 0 ? [] : [[port, port]], answered: answered ? (port === 0 ? [] : [port]) : undefined },
];
