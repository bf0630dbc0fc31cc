// The HTML around the page's script and its data.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Redacted } from '../../redact/redacted.js';
import { encoded, htmlText, own, words } from '../../redact/words.js';
import type { Blocks } from './blocks.js';
import type { BlockId } from './data/common.js';

/** The script replaces this, if it can run. */
const NOT_STARTED = own(
  '<p class="runs-loading quiet">Loading… If this stays, scripts are turned off, the browser is from before 2024, or the file was cut short. <code>aptl-capture steps</code> gives the same as text.</p>',
);

export const readAsset = (name: Redacted): Redacted =>
  encoded(name, (file) => readFileSync(createRequire(import.meta.url).resolve(`#report-page/${file}`), 'utf8'));

/** Only the page's own script and style run, and nothing is fetched. The player's terminal is WebAssembly. */
function policyFor(script: Redacted, style: Redacted): Redacted {
  const hash = (asset: Redacted): Redacted =>
    words`'sha256-${encoded(asset, (text) => createHash('sha256').update(text).digest('base64'))}'`;
  const sources = words`script-src ${hash(script)} 'wasm-unsafe-eval'; worker-src blob:; style-src ${hash(style)}`;
  return words`default-src 'none'; ${sources}; base-uri 'none'; form-action 'none'`;
}

/** `first` holds the `ReportData`. */
export function* documentOf(title: Redacted, first: BlockId, blocks: Blocks): Generator<Redacted> {
  const [script, style] = [readAsset(own('page.js')), readAsset(own('page.css'))];
  yield words`<!doctype html>\n<html lang="en"><head><meta charset="utf-8">`;
  yield words`<meta http-equiv="Content-Security-Policy" content="${policyFor(script, style)}">`;
  yield own('<meta name="viewport" content="width=device-width, initial-scale=1">');
  yield words`<title>${htmlText(title)} · aptl-capture</title><style>${style}</style></head>`;
  yield words`<body><div id="app" data-report="${first}">${NOT_STARTED}</div>\n`;
  yield words`<script>${script}</script>\n`;
  yield* blocks.markup();
  yield own('<div id="end" hidden></div></body></html>\n');
}
