import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import t from 'tap';
import { withScratch } from '../../../sidecar/evidence/harvest/scratch.js';
import { Volume } from '../../fixtures/evidence.js';
import { CLI, run, runCli } from '../../fixtures/lab.js';

const dir = t.testdir();
const volume = new Volume(join(dir, 'volume'));
for (let index = 0; index < 150; index++) volume.session({ session: `s${index % 100}`, attempt: index < 100 ? 1 : 2 });

t.test('harvests into one state folder at once all succeed, also after one that was killed', async (t) => {
  const state = join(dir, 'state');
  const { stdout: deadPid } = await run('sh', ['-c', 'printf $$']);
  mkdirSync(join(state, 'runs/.harvest-killed'), { recursive: true });
  writeFileSync(join(state, 'runs/.harvest-killed/installing'), deadPid);
  const results = await Promise.all(
    [1, 2, 3, 4].map(() => runCli(['harvest', '--all', '--from', volume.folder, '--state-dir', state])),
  );
  for (const { exitCode, stdout, stderr } of results)
    t.match([exitCode, stdout, stderr], [0, /Intact: 150 sessions/, /^$/]);
  t.strictSame(readdirSync(join(state, 'runs')).sort(), ['.harvest-killed', 'run1']);
});

t.test('a harvest removes the folder of one that was killed, and not of one that runs', async (t) => {
  const runs = join(dir, 'abandoned/runs');
  mkdirSync(runs, { recursive: true });
  const { stdout: deadPid } = await run('sh', ['-c', 'printf $$']);
  await withScratch(runs, async (live) => {
    mkdirSync(join(runs, basename(live).replace(`-${process.pid}-`, `-${deadPid}-`), 'download'), { recursive: true });
    await runCli(['harvest', '--all', '--from', volume.folder, '--state-dir', dirname(runs)], { reject: true });
    t.strictSame(readdirSync(runs).sort(), [basename(live), 'run1']);
  });
});

t.test('output that cannot be written is one line, and never the status of altered evidence', async (t) => {
  const shell = (script) => run('sh', ['-c', `"$0" "$1" ${script}`, process.execPath, CLI, volume.folder]);
  for (const script of ['verify "$2" >/dev/full', 'verify --json "$2" >/dev/full', 'search hello "$2" >/dev/full']) {
    t.match(
      await shell(script),
      { exitCode: 2, stderr: /^aptl-capture: cannot write the output \(ENOSPC\).*\n$/ },
      script,
    );
  }
  t.equal((await shell('verify "$2/absent" 2>/dev/full')).exitCode, 2);
});
