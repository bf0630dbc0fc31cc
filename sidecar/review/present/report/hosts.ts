import { mergePorts } from '../../analysis/targets.js';
import { endpoint, formatPorts } from '../../kinds/endpoints.js';
import type { Describer } from '../../kinds/describer.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, formatBytes, join, listSome, plural, words } from '../../redact/words.js';
import { html, type Markup } from './html.js';

const MAX_ENTRIES = 500;
const MAX_LINKS = 4;
const BY_NUMBER = new Intl.Collator('en', { numeric: true });

interface Entry {
  hosts: Redacted;
  names: Set<Redacted>;
  ports: Redacted;
  protocols: Set<Redacted>;
  answered: Set<Redacted | number>;
  flows: number;
  bytes: number;
  sessions: Set<string>;
  /** Sessions that had a socket which can have sent it. Those that were merely open are not named. */
  candidates: Set<string>;
}

/** Who was contacted, and by which sessions. */
export class Hosts {
  private readonly entries = new Map<string, Entry>();
  private leftOut = 0;

  constructor(private readonly describer: Describer) {}

  add(event: ReviewEvent): void {
    if (event.kind !== 'flow' && !(event.kind === 'connection' && event.action === 'connect')) return;
    const { targets, session, basis, candidates = [] } = event;
    const hosts = listSome(
      targets.map(({ host }) => code(host)),
      ', ',
    );
    const entry = this.entryFor(hosts, formatPorts(mergePorts(targets.flatMap((target) => target.ports))));
    if (!entry) return void this.leftOut++;
    const nameOf = this.describer.namesAt(event.time);
    for (const name of targets.map(({ host }) => nameOf(host))) if (name) entry.names.add(name);
    if (session) entry.sessions.add(session);
    if (basis !== 'session-window') for (const label of candidates) entry.candidates.add(label);
    if (event.kind !== 'flow') return;
    entry.protocols.add(this.describer.term(event.protocol));
    entry.flows += event.count;
    entry.bytes += event.bytes;
    for (const { host, answered } of targets) {
      if (answered?.length === 0) entry.answered.add(code(host));
      for (const port of answered ?? []) entry.answered.add(targets.length > 1 ? endpoint(host, port) : port);
    }
  }

  render(linkTo: (label: string) => Markup): Markup {
    if (this.entries.size === 0) return html`<p class="quiet">No connection or packet was recorded.</p>`;
    const links = (labels: string[], suffix?: Markup): Markup[] => [
      ...labels.slice(0, MAX_LINKS).map((label) => html`<span class="item">${linkTo(label)}${suffix}</span>`),
      ...(labels.length > MAX_LINKS ? [html`<span class="quiet">and ${labels.length - MAX_LINKS} more</span>`] : []),
    ];
    const rows = [...this.entries]
      .sort(([a], [b]) => BY_NUMBER.compare(a, b))
      .map(([, { hosts, names, ports, protocols, answered, flows, bytes, sessions, candidates }]) => {
        const unsure = [...candidates].filter((label) => !sessions.has(label));
        return html`<tr>
          <td class="code">${hosts}${names.size > 0 && words` (${listSome([...names], ', ')})`}</td>
          <td class="code">${ports}</td>
          <td>${join([...protocols], ', ')}</td>
          <td class="code">${listSome([...answered], ', ')}</td>
          <td class="number">${flows}</td>
          <td class="number">${formatBytes(bytes)}</td>
          <td>
            ${links([...sessions])} ${links(unsure, html` <span class="tie window">candidate</span>`)}
            ${sessions.size + unsure.length === 0 && html`<span class="quiet">none is tied to it</span>`}
          </td>
        </tr>`;
      });
    return html`<div class="scroll">
        <table id="hosts">
          <thead>
            <tr>
              <th>Host</th>
              <th>Ports</th>
              <th>Protocol</th>
              <th>Answered</th>
              <th class="number">Flows</th>
              <th class="number">Traffic</th>
              <th>Sessions</th>
            </tr>
          </thead>
          <tbody>
            ${rows}
          </tbody>
        </table>
      </div>
      ${this.leftOut > 0 && html`<p class="cap">This table holds the first ${MAX_ENTRIES} entries. <code>aptl-capture timeline</code> has ${plural(this.leftOut, 'more row')}.</p>`}`;
  }

  private entryFor(hosts: Redacted, ports: Redacted): Entry | undefined {
    const key = `${hosts} ${ports}`;
    if (!this.entries.has(key) && this.entries.size < MAX_ENTRIES) {
      const sets = {
        names: new Set<Redacted>(),
        protocols: new Set<Redacted>(),
        answered: new Set<Redacted | number>(),
      };
      this.entries.set(key, { hosts, ports, ...sets, flows: 0, bytes: 0, sessions: new Set(), candidates: new Set() });
    }
    return this.entries.get(key);
  }
}
