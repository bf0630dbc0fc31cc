// Measures the recorder beside its peers, and prints a Markdown table.
//   node scripts/bench/main.mjs [GROUP...]
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, release, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { harvest } from './harvest.mjs';
import { startBenchLab } from './lab.mjs';
import { withTeardown } from './measure.mjs';
import { audit, verify } from './offline.mjs';
import { oneShot } from './one-shot.mjs';
import { overhead } from './overhead.mjs';
import { download, scan } from './packets.mjs';
import { protocols } from './protocols.mjs';
import { report } from './report.mjs';
import { growth, health, start } from './sessions.mjs';
import { echo, pipes, pty } from './terminal.mjs';
import { verbs } from './verbs.mjs';
import { watch } from './watch.mjs';

const IN_ONE_LAB = { pipes, pty, echo, start, health, scan, download, growth, audit, verify };
/** These need no lab, or start their own. */
const ALONE = { overhead, verbs, protocols, harvest, report, 'one-shot': oneShot, watch };

const names = [...Object.keys(IN_ONE_LAB), ...Object.keys(ALONE)];
const wanted = process.argv.length > 2 ? process.argv.slice(2) : names;
if (!wanted.every((name) => names.includes(name))) {
  console.error(`usage: main.mjs [${names.join('|')}]...`);
  process.exit(2);
}

async function printRows(group, bench) {
  let gapsBefore = await bench.gaps?.();
  for await (const { work, ours, peers = '', ratio = '', gaps = 0 } of group(bench)) {
    const gapsNow = await bench.gaps?.();
    const count = gaps + (gapsNow - gapsBefore || 0);
    console.log(`| ${[work, ours, peers, count > 0 ? `**Void: ${count} gaps.** ${ratio}` : ratio].join(' | ')} |`);
    gapsBefore = gapsNow;
  }
}

const withScratch = (work) =>
  withTeardown((owner) => {
    const scratch = mkdtempSync(join(tmpdir(), 'aptl-bench-'));
    owner.teardown(() => rmSync(scratch, { recursive: true }));
    return work({ ...owner, scratch });
  });

const hardware = `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${hardware}, Linux ${release()}, Node ${process.version}. Median (minimum-maximum).\n`);
console.log('| Work | aptl-capture | Peers | Ratio |\n|---|---|---|---|');
const [inOneLab, alone] = [IN_ONE_LAB, ALONE].map((groups) => wanted.flatMap((name) => groups[name] ?? []));
if (inOneLab.length > 0) {
  await withScratch(async (bench) => {
    const withLab = { ...bench, ...(await startBenchLab(bench)) };
    for (const group of inOneLab) await printRows(group, withLab);
  });
}
for (const group of alone) await withScratch((bench) => printRows(group, bench));
