import { cpSync, readdirSync, rmSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { VERBS_BY_BUNDLE } from '../sidecar/cli/bundles.js';
import { VERBS } from '../sidecar/cli/catalog.js';
import { SMALL_HEAP } from '../sidecar/record/supervisor/supervise.js';
import { CLI, run, runCli } from './fixtures/lab.js';

const cli = (...args) => runCli(args, { env: { APTL_CAPTURE_ADMIN_SOCKET: '/nonexistent' } });

t.test('every verb has --help and --version, and exits 2 on wrong usage', async (t) => {
  for (const verb of [[], ...Object.keys(VERBS).map((name) => [name])]) {
    const [help, version, wrong] = await Promise.all(
      ['--help', '--version', '--nonsense'].map((flag) => cli(...verb, flag)),
    );
    t.match(
      [help, version, wrong],
      [
        { exitCode: 0, stdout: `Usage: aptl-capture ${verb}` },
        { exitCode: 0, stdout: /^\d+\.\d+\.\d+\n$/ },
        { exitCode: 2, stdout: /^$/, stderr: /^error: / },
      ],
      `aptl-capture ${verb}`,
    );
  }
  t.match(await cli('nonsense'), { exitCode: 2, stderr: /unknown command/ });
});

t.test('with no sidecar, health fails and the others say where to run them', async (t) => {
  const health = await cli('health', '--json');
  t.match([health.exitCode, JSON.parse(health.stdout)], [1, { status: 'failed', cause: /ENOENT/ }]);
  t.match(await cli('prune', '--older-than', '30 Days'), { exitCode: 1, stderr: /docker exec/ });
  t.match(await cli('prune', '--older-than', '30'), {
    exitCode: 2,
    stderr: /--older-than "30" has no unit.*BAD_DURATION/,
  });
});

t.test('V8 takes the code caches, and the program runs without them', async (t) => {
  const folder = t.testdir({
    'package.json': '{ "type": "module" }',
    'spy.cjs': `const vm = require('node:vm');
      vm.Script = class extends vm.Script {
        constructor(...given) {
          super(...given);
          console.error(this.cachedDataRejected);
        }
      };`,
  });
  const dist = join(folder, 'dist');
  cpSync(dirname(CLI), dist, { recursive: true });
  const start = (verb) => {
    const flags = ['-r', join(folder, 'spy.cjs'), ...(verb.endsWith('-daemon') ? [SMALL_HEAP] : [])];
    return run('env', ['-u', 'NODE_OPTIONS', process.execPath, ...flags, join(dist, 'cli.js'), verb, '-h']);
  };
  for (const [verb = 'lab'] of Object.values(VERBS_BY_BUNDLE))
    t.match(await start(verb), { exitCode: 0, stderr: /^false\b/ }, verb);
  const cache = join(
    dist,
    readdirSync(dist).find((name) => /^admin\..*cache$/.test(name)),
  );
  truncateSync(cache, 1000);
  t.match(await start('health'), { exitCode: 0, stdout: 'Usage', stderr: /^true\b/ }, 'cut short');
  rmSync(cache);
  t.match(await start('health'), { exitCode: 0, stdout: 'Usage' }, 'missing');
});
