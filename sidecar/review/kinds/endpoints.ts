import { mergePorts } from '../analysis/targets.js';
import type { Target } from '../model/event.js';
import type { Redacted } from '../redact/redacted.js';
import { code, join, own, plural, words, type Json } from '../redact/words.js';

const MAX_NAMED = 6;

const bracketed = (host: string): Redacted => (host.includes(':') ? words`[${code(host)}]` : code(host));

export const endpoint = (host: string, port: number | Redacted): Redacted =>
  port === 0 || port === '' ? code(host) : words`${bracketed(host)}:${port}`;

const portCount = (ports: Target['ports']): number => ports.reduce((sum, [low, high]) => sum + high - low + 1, 0);

export function formatPorts(ports: Target['ports']): Redacted {
  if (ports.length > MAX_NAMED) return plural(portCount(ports), 'port');
  return join(
    ports.map(([low, high]) => (low === high ? low : words`${low}-${high}`)),
    ',',
  );
}

export function describeTargets(targets: Target[]): Redacted {
  const one = ({ host, ports }: Target): Redacted =>
    ports.length > MAX_NAMED ? words`${code(host)} (${formatPorts(ports)})` : endpoint(host, formatPorts(ports));
  if (targets.length <= MAX_NAMED) return join(targets.map(one), ', ');
  const ports = formatPorts(mergePorts(targets.flatMap((target) => target.ports)));
  return words`${plural(targets.length, 'host')}${ports ? words` (${ports})` : own('')}`;
}

export const targetsJson = (targets: Target[]): Json =>
  targets.map(({ host, ports, answered }) => ({ host: code(host), ports, answered }));
