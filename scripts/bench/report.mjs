// Writes the report of a long engagement, and uses it in Chromium.
import { statSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { run } from '../../test/fixtures/lab.js';
import { figure, median, quantile, spread } from './measure.mjs';
import { tasks, timeVerb } from './offline.mjs';
import { RARE_WORD } from './report-facts.mjs';
import { addProbes } from './report-probes.mjs';

const STEPS = 10_000;
const LOADS = 6;
const SEARCHES_IN_A_LOAD = 3;
const QUERIES = { rare: RARE_WORD.toLowerCase(), common: 'root root', 'one letter': 'e', none: 'internal error' };

/** One load in a new browser. A reader who `isHasty` searches as soon as the page is usable. */
async function visit(file, samples, isHasty) {
  const browser = await chromium.launch({ executablePath: (await run('which', ['chromium'])).stdout.trim() });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true });
    const probe = (name, ...args) => page.evaluate(([name, args]) => globalThis.probes[name](...args), [name, args]);
    const add = (name, ...values) => (samples[name] ??= []).push(...values);
    await page.addInitScript(addProbes);
    await page.goto(pathToFileURL(file).href, { waitUntil: 'commit' });
    add('usable', await probe('usable'));
    if (!isHasty) add('unpacked', await probe('unpacked'));
    const first = await probe('search', QUERIES.rare);
    add(isHasty ? 'hasty' : 'first', Math.max(first.counted, first.shown));
    add(isHasty ? 'hasty shown' : 'first counted', isHasty ? first.shown : first.counted);
    for (let round = 0; round < SEARCHES_IN_A_LOAD; round++) {
      for (const [name, query] of Object.entries(QUERIES)) {
        await probe('clear');
        const { counted, shown, total } = await probe('search', query);
        add(name, Math.max(counted, shown));
        add(`${name} counted`, counted);
        add(`${name} total`, total);
      }
    }
    await probe('clear');
    for (const share of [0, 0.5]) add('frames', ...(await probe('scroll', share)));
  } finally {
    await browser.close();
  }
}

export async function* pageRows(file, loads = LOADS) {
  const samples = {};
  for (let load = 0; load < loads; load++) await visit(file, samples, load % 2 === 1);
  yield {
    work: 'That report, from opening to usable',
    ours: `${spread(samples.usable, 'ms')}; load ${loadavg()[0].toFixed(2)}`,
  };
  const [p50, p95] = [0.5, 0.95].map((share) => quantile(samples.frames, share));
  yield {
    work: 'A frame while its steps scroll',
    ours: `p50 ${figure(p50)} ms, p95 ${figure(p95)} ms`,
  };
  yield {
    work: 'A search as soon as it is usable, while the text is unpacked',
    ours: `${spread(samples.hasty, 'ms')}; the first match after ${figure(median(samples['hasty shown']))} ms`,
  };
  yield {
    work: `The first search once it is unpacked`,
    ours: `${spread(samples.first, 'ms')}; the count after ${figure(median(samples['first counted']))} ms; unpacked ${figure(median(samples.unpacked))} ms after opening`,
  };
  for (const name of Object.keys(QUERIES)) {
    const total = samples[`${name} total`][0].toLocaleString('en-US');
    yield {
      work: `A later search, ${name} (${total} matches)`,
      ours: `${spread(samples[name], 'ms')}; the count after ${figure(median(samples[`${name} counted`]))} ms`,
    };
  }
}

export async function* report(bench) {
  const [volume, file] = ['engagement', 'report.html'].map((name) => join(bench.scratch, name));
  const task = await tasks(bench);
  await task('write-engagement', volume, STEPS);
  const { time, megabytes } = await timeVerb(bench.scratch, ['report', join(volume, 'run1'), '-o', file]);
  yield {
    work: '`report`, 10,000 steps and 100 MB of output',
    ours: `${figure(time)} s, ${megabytes} MB; the file has ${figure(statSync(file).size / 1e6)} MB`,
  };
  yield* pageRows(file);
}
