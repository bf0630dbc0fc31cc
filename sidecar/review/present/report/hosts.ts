import { formatBytes, plural } from '../../../base/amounts.js';
import type { Row } from '../../analysis/row.js';
import { endpoint, formatPorts, listSome, mergePorts } from '../../analysis/targets.js';
import { html, type Markup } from './html.js';

const MAX_ENTRIES = 500;
const MAX_LINKS = 4;
const BY_NUMBER = new Intl.Collator('en', { numeric: true });

interface Entry {
  hosts: string;
  ports: string;
  protocols: Set<string>;
  answered: Set<string>;
  flows: number;
  bytes: number;
  sessions: Set<string>;
  /** Sessions whose raw socket was open. Those that were merely open are not worth naming here. */
  candidates: Set<string>;
}

/** Who was contacted, and by which sessions. */
export class Hosts {
  private readonly entries = new Map<string, Entry>();
  private leftOut = 0;

  add(row: Row): void {
    const { targets, kind } = row;
    if (!targets || (kind !== 'flow' && row.syscall !== 'connect')) return;
    const hosts = listSome(targets.map(({ host }) => host));
    const ports = formatPorts(mergePorts(targets.flatMap((target) => target.ports)));
    const entry = this.entryFor(hosts, ports);
    if (!entry) return void this.leftOut++;
    if (row.session) entry.sessions.add(row.session);
    if (row.basis !== 'session-window') for (const label of row.candidates ?? []) entry.candidates.add(label);
    if (kind !== 'flow') return;
    entry.protocols.add(row.protocol!);
    entry.flows += row.count!;
    entry.bytes += row.bytes!;
    for (const { host, answered } of targets) {
      if (answered?.length === 0) entry.answered.add(host);
      for (const port of answered ?? []) entry.answered.add(targets.length > 1 ? endpoint(host, port) : `${port}`);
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
      .map(([, { hosts, ports, protocols, answered, flows, bytes, sessions, candidates }]) => {
        const unsure = [...candidates].filter((label) => !sessions.has(label));
        return html`<tr>
          <td class="code">${hosts}</td>
          <td class="code">${ports}</td>
          <td>${[...protocols].join(', ')}</td>
          <td class="code">${listSome([...answered])}</td>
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

  private entryFor(hosts: string, ports: string): Entry | undefined {
    const key = `${hosts} ${ports}`;
    if (!this.entries.has(key) && this.entries.size < MAX_ENTRIES) {
      const sets = { protocols: new Set<string>(), answered: new Set<string>() };
      this.entries.set(key, { hosts, ports, ...sets, flows: 0, bytes: 0, sessions: new Set(), candidates: new Set() });
    }
    return this.entries.get(key);
  }
}
