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

/** `verify` needs a run without gaps, and `download` goes on until it leaves one. */
const IN_ONE_LAB = { pipes, pty, echo, start, health, scan, growth, audit, verify, download };
/** These need no lab, or start their own. */
const ALONE = { overhead, verbs, protocols, harvest, report, 'one-shot': oneShot, watch };

const names = [...Object.keys(IN_ONE_LAB), ...Object.keys(ALONE)];
const wanted = process.argv.length > 2 ? process.argv.slice(2) : names;
if (!wanted.every((name) => names.includes(name))) {
  console.error(`usage: main.mjs [${names.join('|')}]...`);
  process.exit(2);
}

async function printRows(group, bench) {
  let lossBefore = await bench.loss?.();
  for await (const { work, ours, peers = '', ratio = '', loss = 0 } of group(bench)) {
    const lossNow = await bench.loss?.();
    const isVoid = loss > 0 || lossNow !== lossBefore;
    console.log(`| ${[work, ours, peers, isVoid ? `**Void: it left a gap.** ${ratio}` : ratio].join(' | ')} |`);
    lossBefore = lossNow;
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
