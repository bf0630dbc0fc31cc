import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { VERSION } from '../../../base/version.js';
import type { Evidence } from '../../../evidence/locate.js';
import type { Verification } from '../../../evidence/verify/verify.js';
import { Subject } from '../../model/subject.js';
import type { Redacted } from '../../redact/redacted.js';
import { encoded, formatDuration, formatTime, join, own, plural, words } from '../../redact/words.js';
import { writeOutputFile } from '../output.js';
import { Review } from '../review.js';
import { Hosts } from './hosts.js';
import { html } from './html.js';
import { Integrity } from './integrity.js';
import { Panels } from './panels.js';
import { Picture } from './picture.js';

const PLAYER = own('asciinema-player/dist/bundle/asciinema-player');

/** The product's own scripts and styles. */
const readAssets = (...names: Redacted[]): Redacted =>
  encoded(names, (all) =>
    all.map((name) => readFileSync(createRequire(import.meta.url).resolve(name), 'utf8')).join('\n'),
  );

/** Only the page's own script and style run, and nothing is fetched. The player's terminal is WebAssembly. */
function policyFor(script: Redacted, style: Redacted): Redacted {
  const hash = (asset: Redacted): Redacted =>
    words`'sha256-${encoded(asset, (text) => createHash('sha256').update(text).digest('base64'))}'`;
  const sources = words`script-src ${hash(script)} 'wasm-unsafe-eval'; style-src ${hash(style)}`;
  return words`default-src 'none'; ${sources}; base-uri 'none'; form-action 'none'`;
}

function titleOf({ subject, redactor }: Review): Redacted {
  const { layout, sessions, runs, path } = subject.evidence;
  if (layout === 'session' && sessions[0]) return words`Session ${redactor.text(sessions[0].label)}`;
  if (runs.length === 1) return words`Run ${redactor.text(runs[0]!.run)}`;
  return words`${plural(runs.length, 'run')} in ${redactor.text(basename(path))}`;
}

function* renderPage(review: Review): Generator<Redacted> {
  const { subject, describer } = review;
  const activity = review.activity();
  const events = activity.finish();
  const { from, to } = activity.interval;
  const [integrity, picture, hosts] = [new Integrity(), new Picture({ from, to }), new Hosts(describer)];
  const panels = new Panels(review);
  const counts = { command: 0, file: 0, packets: 0 };
  for (const event of events) {
    for (const part of [integrity, picture, hosts, panels]) part.add(event);
    if (event.kind === 'command' || event.kind === 'file') counts[event.kind]++;
    if (event.kind === 'flow') counts.packets += event.packets;
  }
  const title = titleOf(review);
  const facts = [
    ...(from <= to ? [formatTime(from), formatDuration(to - from)] : []),
    plural(subject.sessions.length, 'session'),
    plural(counts.command, 'command'),
    plural(counts.file, 'file change'),
    plural(counts.packets, 'packet'),
  ];
  const script = readAssets(words`${PLAYER}.min.js`, own('#report-page/page.js'));
  const style = readAssets(words`${PLAYER}.css`, own('#report-page/page.css'));

  const head = html`<meta charset="utf-8" />
    <meta http-equiv="Content-Security-Policy" content="${policyFor(script, style)}" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <title>${title} · aptl-capture</title>`;
  const main = html`<header>
      <h1>${title}</h1>
      <p class="quiet">${join(facts, ' · ')}</p>
    </header>
    ${integrity.render(subject.examination.verification, describer, panels.linkTo)}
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
      this page before you share it. Written by aptl-capture ${describer.term(VERSION)}, with asciinema-player
      (Apache-2.0).
    </footer>`;
  yield words`<!doctype html>\n<html lang="en"><head>${head.text}<style>${style}</style></head><body>${main.text}\n`;
  for (const template of panels.renderTemplates()) yield words`${template.text}\n`;
  yield words`<script>${script}</script></body></html>\n`;
}

/** Verifies the evidence at `path`, and writes one HTML file that needs nothing else. */
export async function writeReport(path: string | Evidence, output: string, keyFile?: string): Promise<Verification> {
  const subject = await Subject.open(path, { keyFile });
  await writeOutputFile(output, subject.evidence, { text: renderPage(new Review(subject)) });
  return subject.examination.verification;
}
