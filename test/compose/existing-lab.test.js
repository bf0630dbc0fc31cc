import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { startCompose } from '../fixtures/compose.js';
import { needs, run } from '../fixtures/lab.js';
import { manifestIn, typescriptIn } from '../fixtures/sessions.js';

const files = ['compose/existing-lab/compose.yaml', 'compose/existing-lab/compose.override.yaml'];

async function before({ keys }) {
  await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(keys, 'id_ed25519')]);
  copyFileSync(join(keys, 'id_ed25519.pub'), join(keys, 'authorized_keys'));
}

t.test(
  'a lab with its own image, entry script, init, profile, ForceCommand, AcceptEnv and recorder',
  needs('docker'),
  async (t) => {
    const lab = await startCompose(t, { files, before });
    const isComplete = async (t, ids, command) => {
      const folder = await lab.copyAsMcpRed(ids);
      const manifest = manifestIn(folder);
      t.match(manifest, { command, gaps: { length: 0 } });
      for (const source of ['terminal', 'audit', 'pacct']) t.ok(manifest.totals[source].recorded > 0, source);
      t.match(await lab.cli('verify', folder), { exitCode: 0 });
      return folder;
    };

    await t.test('keeps its entry script, and runs this recorder alone', async (t) => {
      t.equal((await lab.exec(lab.kali, 'cat', '/home/kali/briefing')).stdout, 'provisioned by the entry script\n');
      t.notMatch((await lab.compose('logs', 'kali')).stdout, /tini|"level":[45]0/i);
      const sidecar = JSON.parse((await lab.compose('config', '--format', 'json')).stdout).services['kali-capture'];
      t.strictSame([sidecar.build, sidecar.cap_add], [undefined, ['NET_RAW', 'SETGID']]);
    });

    await t.test('records SSH', async (t) => {
      const ids = { run: 'r', session: 'ssh' };
      const command = 'logname; echo "[$NODE_OPTIONS]"; echo knock >/dev/udp/127.0.0.1/9';
      const result = await (await lab.connect('kali', '22')).run(command, { ids, env: { NODE_OPTIONS: '--broken' } });
      t.strictSame([result.stdout, result.stderr], ['kali\n[]\n', '']);
      t.ok(manifestIn(await isComplete(t, ids, command)).totals.packets.recorded > 0);
    });

    for (const [session, flags] of Object.entries({
      pipes: ['-i', '-u', 'kali'],
      root: [],
      pty: ['-t', '-u', 'kali'],
    })) {
      await t.test(`records docker exec ${flags.join(' ')}`, async (t) => {
        const variables = ['-e', 'APTL_RUN_ID=r', '-e', `APTL_SESSION_ID=${session}`];
        const argv = ['/opt/aptl-capture/bin/wrapper', 'sh', '-c', '/bin/echo two words; exit 3'];
        const result = await run('docker', ['exec', ...flags, ...variables, lab.kali, ...argv], { input: '' });
        t.match(result, { stdout: /^two words\r?\n$/, stderr: /^$/, exitCode: 3 });
        t.match(typescriptIn(await isComplete(t, { run: 'r', session }, 'echo two words')), 'two words');
      });
    }
  },
);
