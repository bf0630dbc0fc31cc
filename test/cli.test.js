import t from 'tap';
import { VERBS } from '../sidecar/cli/catalog.js';
import { runCli } from './fixtures/lab.js';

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
