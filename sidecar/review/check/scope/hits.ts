import { isIP } from 'node:net';
import { mergePorts } from '../../../base/port-ranges.js';
import type { PortRange } from '../../../options/ports.js';
import { describeTargets, formatPorts } from '../../kinds/endpoints.js';
import type { Describer } from '../../kinds/describer.js';
import type { EventSourceName } from '../../model/event.js';
import type { Redacted } from '../../redact/redacted.js';
import { words } from '../../redact/words.js';
import type { Detail, Hit, Rule } from '../rule.js';
import type { Standing } from './scope.js';

export const OUTSIDE: Rule = {
  id: 'scope.outside',
  level: 'high',
  title: 'Tried to reach a target outside the scope',
  techniques: [],
  sources: ['audit', 'packets'],
};

export const UNKNOWN: Rule = {
  id: 'scope.unknown',
  level: 'low',
  title: 'Tried to reach a target that may be outside the scope',
  techniques: [],
  sources: ['audit', 'packets'],
};

/** A target that is not inside the scope. */
export interface Finding {
  /** An address, a network or a name. */
  host: string;
  ports?: PortRange[];
  standing: Standing;
  /** The evidence cannot show which hosts it is. */
  isUnsure?: boolean;
  /** The listed name of an address. */
  name?: string;
}

/** A host, with its ports where those are what lies outside. */
class HostDetail implements Detail {
  readonly group: string;
  private ports: PortRange[];
  /** How many ranges there were after they were last merged. */
  private merged = 0;

  constructor(
    private readonly finding: Finding,
    private readonly time: number,
    private readonly source: EventSourceName | undefined,
  ) {
    this.ports = finding.standing === 'port' ? [...(finding.ports ?? [])] : [];
    this.group = finding.host;
  }

  get key(): string {
    const { host, standing, ports = [] } = this.finding;
    return standing === 'port' ? `${host} ${ports.slice(0, 8).join(' ')}` : host;
  }

  absorb({ ports }: HostDetail): void {
    for (const range of ports) this.ports.push(range);
    // A scan gives a hit for each port, so merging after each would take the square of their number.
    if (this.ports.length > 2 * this.merged) this.merged = (this.ports = mergePorts(this.ports)).length;
  }

  say(describer: Describer): Redacted {
    const { host, name } = this.finding;
    const ports = mergePorts(this.ports);
    const nameOf = name === undefined ? describer.namesAt(this.time, this.source) : () => describer.text(name);
    if (isIP(host) && /^[\da-f.:]+$/.test(host)) return describeTargets([{ host, ports }], nameOf);
    return ports.length > 0 ? words`${describer.text(host)}:${formatPorts(ports)}` : describer.text(host);
  }
}

export const hitOf = (finding: Finding, time: number, step: Hit['step'], events: Hit['events']): Hit => ({
  rule: finding.isUnsure ? UNKNOWN : OUTSIDE,
  step,
  events,
  detail: new HostDetail(finding, time, events[0]?.source),
});
