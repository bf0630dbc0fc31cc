// Measures redaction's speed, and its recall and false hits on the labelled lines.
//   node scripts/bench/redaction.mjs
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { measure } from '../../test/fixtures/redaction/measure.js';
import { spread } from './measure.mjs';

const SOURCE = `
  export { locate } from './sidecar/evidence/locate.js';
  export { Learner } from './sidecar/review/redact/knowledge.js';
  export { redactorFor } from './sidecar/review/redact/learn.js';
  export { Redactor } from './sidecar/review/redact/redactor.js';
  export { Volume } from './test/fixtures/evidence.js';
  export { auditProcess } from './test/fixtures/kernel-records.js';`;

const toolOutput = (count) =>
  Array.from({ length: count }, (_, n) => [
    `Discovered open port ${n % 65536}/tcp on 10.0.${n % 256}.7`,
    `/assets/page-${n}      (Status: 301) [Size: 312] [--> http://10.0.0.9/assets/page-${n}/]`,
    `-rw-r--r-- 1 root root ${n} Mar  1 10:14 /usr/share/doc/package-${n}/changelog.gz`,
    `<li class="item"><a href="/item?id=${n}">An ordinary product with a description</a></li>`,
  ])
    .flat()
    .join('\n');

/** Five rates, in millions for each second of processor time, after one round to warm up. */
function rates(amount, work) {
  return Array.from({ length: 6 }, () => {
    const started = process.cpuUsage();
    work();
    const { user, system } = process.cpuUsage(started);
    return amount / (user + system);
  }).slice(1);
}

const scratch = mkdtempSync(join(tmpdir(), 'aptl-bench-'));
try {
  const outfile = join(scratch, 'redaction.mjs');
  symlinkSync(fileURLToPath(new URL('../../node_modules', import.meta.url)), join(scratch, 'node_modules'));
  await build({
    ...{ bundle: true, platform: 'node', format: 'esm', outfile },
    stdin: { contents: SOURCE, resolveDir: fileURLToPath(new URL('../..', import.meta.url)) },
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  });
  const { auditProcess, Learner, locate, Redactor, redactorFor, Volume } = await import(pathToFileURL(outfile));
  const row = (work, samples, unit) => console.log(`| ${work} | ${spread(samples, unit)} |`);
  console.log(`${cpus()[0].model}, Node ${process.version}. Median (minimum-maximum).\n\n| Work | Result |\n|---|---|`);

  const text = toolOutput(50_000);
  function learningRates(name, bytes, session) {
    const { folder } = new Volume(join(scratch, name)).session(session);
    return rates(bytes, () => redactorFor(locate(folder)));
  }
  const terminal = text.match(/[^]{1,16384}/g).map((chunk) => ['O', chunk]);
  row('Learning from tool output', learningRates('output', text.length, { command: 'tool', terminal }), 'MB/s');
  const shell = auditProcess({ ses: 1, pid: 10 });
  const log = Array.from(
    { length: 10_000 },
    (_, n) => shell.exec(n, ['cp', '-a', `/a/${n}`, 'b']) + shell.create(n, '/b'),
  ).join('');
  row('Learning from an audit log', learningRates('audit', log.length, { files: { 'audit/audit.log': log } }), 'MB/s');

  const paths = Array.from({ length: 200_000 }, (_, n) => `/usr/share/doc/package-${n}/changelog.gz`);
  for (const count of [10, 100_000]) {
    const redactor = new Redactor();
    const learner = new Learner(redactor.knowledge, 'bench');
    for (let n = 0; n < count; n++) learner.secret(`${(n * 7919).toString(36)}Made-up${n}`);
    row(
      `Redacting tool output, ${count} secrets`,
      rates(text.length, () => redactor.ranges(text)),
      'MB/s',
    );
    row(
      `Redacting paths, ${count} secrets`,
      rates(paths.length, () => paths.forEach((path) => redactor.text(path))),
      'million/s',
    );
  }
  for (const name of ['tuning', 'held-out']) {
    const { secret, harmless, missed, touched } = measure(name, new Redactor());
    console.log(
      `| Lines, ${name} | ${secret - missed.length} of ${secret} hidden, ${touched.length} of ${harmless} touched |`,
    );
  }
} finally {
  rmSync(scratch, { recursive: true });
}
