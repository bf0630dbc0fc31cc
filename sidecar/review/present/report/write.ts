import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { plural } from '../../../base/amounts.js';
import { locate, type Evidence } from '../../../evidence/locate.js';
import { verifyAll, type Verification } from '../../../evidence/verify/verify.js';
import { VERSION } from '../../../base/version.js';
import { readActivity } from '../../analysis/activity.js';
import { USUAL_KINDS } from '../../analysis/row.js';
import { formatDuration, formatTime } from '../format.js';
import { writeOutputFile } from '../output.js';
import type { Redactor } from '../../redact/redactor.js';
import { openSubject } from '../../model/subject.js';
import { Hosts } from './hosts.js';
import { html } from './html.js';
import { Integrity } from './integrity.js';
import { Panels } from './panels.js';
import { Picture } from './picture.js';

const PLAYER = 'asciinema-player/dist/bundle/asciinema-player';

const readAssets = (...names: string[]): string =>
  names.map((name) => readFileSync(createRequire(import.meta.url).resolve(name), 'utf8')).join('\n');

/** Only the page's own script and style run, and nothing is fetched. The player's terminal is WebAssembly. */
function policyFor(script: string, style: string): string {
  const hash = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  const sources = `script-src ${hash(script)} 'wasm-unsafe-eval'; style-src ${hash(style)}`;
  return `default-src 'none'; ${sources}; base-uri 'none'; form-action 'none'`;
}

function subjectOf({ layout: scope, sessions, runs, path }: Evidence): string {
  if (scope === 'session' && sessions[0]) return `Session ${sessions[0].label}`;
  return runs.length === 1 ? `Run ${runs[0]!.run}` : `${plural(runs.length, 'run')} in ${basename(path)}`;
}

function* renderPage(evidence: Evidence, redactor: Redactor, verification: Verification): Generator<string> {
  const { rows, span } = readActivity(evidence, redactor, { kinds: USUAL_KINDS });
  const [integrity, picture, hosts] = [new Integrity(), new Picture(span), new Hosts()];
  const panels = new Panels(evidence, redactor);
  const counts = { command: 0, file: 0, packets: 0 };
  for (const row of rows) {
    for (const part of [integrity, picture, hosts, panels]) part.add(row);
    if (row.kind === 'command' || row.kind === 'file') counts[row.kind]++;
    counts.packets += row.packets ?? 0;
  }
  const subject = redactor.text(subjectOf(evidence));
  const facts = [
    ...(span.from <= span.to ? [formatTime(span.from), formatDuration(span.to - span.from)] : []),
    plural(evidence.sessions.length, 'session'),
    plural(counts.command, 'command'),
    plural(counts.file, 'file change'),
    plural(counts.packets, 'packet'),
  ];
  const script = readAssets(`${PLAYER}.min.js`, '#report-page/page.js');
  const style = readAssets(`${PLAYER}.css`, '#report-page/page.css');

  const head = html`<meta charset="utf-8" />
    <meta http-equiv="Content-Security-Policy" content="${policyFor(script, style)}" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <title>${subject} · aptl-capture</title>`;
  const main = html`<header>
      <h1>${subject}</h1>
      <p class="quiet">${facts.join(' · ')}</p>
    </header>
    ${integrity.render(verification, redactor, panels.linkTo)}
    <section>
      <h2>
        Timeline
        <span class="quiet">UTC. Heights are logarithmic, a flow is spread over its duration, and red is a gap.</span>
      </h2>
      ${picture.render(panels.bars())}
    </section>
    <section id="browser">
      <div>
        <h2>Sessions</h2>
        ${panels.renderList()}
      </div>
      <div id="panel"><noscript>Sessions are shown by a script, which is turned off.</noscript></div>
    </section>
    <section>
      <h2>Hosts and ports</h2>
      ${hosts.render(panels.linkTo)}
    </section>
    <footer class="quiet">
      A row is tied to its session by an <b>id</b> that SSH or the kernel carried, by a <b>rule</b> such as a matching
      connect, or only by a <b>window</b> of time. Secrets are redacted by pattern unless that was turned off, so read
      this page before you share it. Written by aptl-capture ${VERSION}, with asciinema-player (Apache-2.0).
    </footer>`;
  yield `<!doctype html>\n<html lang="en"><head>${head.text}<style>${style}</style></head><body>${main.text}\n`;
  for (const template of panels.renderTemplates()) yield `${template.text}\n`;
  yield `<script>${script}</script></body></html>\n`;
}

/** Verifies the evidence at `path`, and writes one HTML file that needs nothing else. */
export async function writeReport(path: string | Evidence, output: string, keyFile?: string): Promise<Verification> {
  const located = typeof path === 'string' ? locate(path) : path;
  const verification = await verifyAll([located], { keyFile });
  const { evidence, redactor } = openSubject(located);
  await writeOutputFile(output, evidence, renderPage(evidence, redactor, verification));
  return verification;
}
