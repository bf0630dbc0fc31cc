import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { CLI, run } from '../../test/fixtures/lab.js';
import { interleaved, median, milliseconds, spread, spreads, times } from './measure.mjs';

const QUIET = { reject: true, stdout: 'ignore', extendEnv: false, env: { PATH: process.env.PATH } };
const seconds = async (work) => (await milliseconds(work)) / 1000;

/** Bundles a script of this folder that imports the product's TypeScript. Gives a function that runs it. */
export async function bundled(scratch, script) {
  const outfile = join(scratch, `${script}.cjs`);
  await build({
    entryPoints: [fileURLToPath(new URL(script, import.meta.url))],
    outfile,
    bundle: true,
    platform: 'node',
    // The store's addon is found from here, and not from the bundle's folder.
    define: { 'import.meta.url': JSON.stringify(import.meta.url) },
  });
  return (...args) => run(process.execPath, [outfile, ...args], { ...QUIET, stdout: 'pipe' });
}

export const tasks = ({ scratch }) => bundled(scratch, 'tasks.mjs');

/** The seconds that a verb takes, and its peak memory. */
export async function timeVerb(scratch, args, statuses = [0]) {
  const [peak, hook] = ['peak', 'peak.cjs'].map((name) => join(scratch, name));
  writeFileSync(
    hook,
    `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(peak)}, String(process.resourceUsage().maxRSS)))`,
  );
  let result;
  const argv = ['--require', hook, CLI, ...args];
  const time = await seconds(async () => (result = await run(process.execPath, argv, { ...QUIET, reject: false })));
  if (!statuses.includes(result.exitCode)) throw result;
  return { time, megabytes: Math.round(readFileSync(peak, 'utf8') / 1000) };
}

export async function* audit(bench) {
  const EVENTS = 80_000;
  const [task, root] = [await tasks(bench), `/proc/${bench.lab.pid('kali')}/root`];
  await task('write-audit', `${root}/tmp/peer.log`, EVENTS);
  // No enrichment and no saved state: ours does neither, and they would cost laurel most of its time.
  const enrich = ['pid', 'container', 'systemd', 'script', 'user-groups'].map((name) => `${name} = false`).join('\n');
  writeFileSync(
    `${root}/tmp/peer.toml`,
    `directory = "/tmp/laurel"\n[auditlog]\nfile = "-"\n[state]\nfile = ""\n[enrich]\n${enrich}\n`,
  );
  const inKali = (command) => () =>
    bench.lab.inContainer('kali', ['sh', '-c', `${command} >/dev/null`], { reject: true });
  const readers = {
    ours: () => task('read-audit', `${root}/tmp/peer.log`, EVENTS),
    laurel: inKali('laurel -c /tmp/peer.toml </tmp/peer.log'),
    ausearch: inKali('ausearch -i -if /tmp/peer.log'),
  };
  const { ours, ...peers } = await interleaved(Object.keys(readers), 3, (name) => seconds(readers[name]));
  const ratio = median(peers.laurel) / median(ours);
  yield {
    work: 'Decode 80,000 audit events',
    ours: spread(ours, 's'),
    peers: spreads(peers, 's'),
    ratio: `${times(ratio)} laurel`,
  };
  await bench.tidy();
}

export async function* verify(bench) {
  await bench.tidy();
  for (let part = 0; part < 2; part++)
    await bench.ssh('ours', 'head -c 1000000000 /dev/urandom', { stdout: 'ignore', reject: true });
  const folder = join(bench.lab.captures, 'bench');
  const checkers = {
    ours: () => run(process.execPath, [CLI, 'verify', folder], QUIET),
    sha256sum: () => run('find', [folder, '-type', 'f', '-exec', 'sha256sum', '{}', '+'], QUIET),
  };
  const { ours, ...peers } = await interleaved(Object.keys(checkers), 3, (name) => seconds(checkers[name]));
  const ratio = median(peers.sha256sum) / median(ours);
  yield {
    work: '`verify`, 2 GB',
    ours: spread(ours, 's'),
    peers: spreads(peers, 's'),
    ratio: `${times(ratio)} sha256sum`,
  };
  await bench.tidy();
}
