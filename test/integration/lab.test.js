import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import t from 'tap';
import { testGuards } from '../fixtures/guards.js';
import { CLI, needs, run, runCli, startLab, waitFor } from '../fixtures/lab.js';
import { whenReady } from '../fixtures/recorded.js';
import { manifestIn } from '../fixtures/sessions.js';

const LAB = needs('lab', 'ssh');
const CONTAINERS = ['kali', 'target', 'sidecar', 'witness'];
const SSH = 'ssh -F "$APTL_LAB_DIR/ssh_config" kali';

const labCommand = (args, options) => runCli(['lab', ...args], { stdin: 'ignore', ...options });
const statusOf = (pid, field) => readFileSync(`/proc/${pid}/status`, 'utf8').match(`(?<=\\b${field}:\t).*`)[0];
const isGone = (pid) => !existsSync(`/proc/${pid}`) || statusOf(pid, 'State').startsWith('Z');
const runFolderOf = (lab) => dirname(dirname(lab.adminSocket));

t.test('labs side by side', LAB, async (t) => {
  // Only the first starts a witness.
  t.jobs = 3;

  t.test('a running lab', async (t) => {
    const lab = await startLab(t);
    const output = async (command, options) => (await lab.ssh(command, options)).stdout;

    await t.test("leaves the host's mounts and network as they were", async (t) => {
      t.notMatch(readFileSync('/proc/self/mounts', 'utf8'), runFolderOf(lab));
      t.notMatch(JSON.stringify(networkInterfaces()), 'fd00:a971:');
    });

    await t.test("gives each container compose's capabilities", async (t) => {
      t.same(Object.fromEntries(CONTAINERS.map((name) => [name, statusOf(lab.pid(name), 'CapBnd').slice(8)])), {
        kali: 'a80435fb',
        target: '200400eb',
        sidecar: '00002040',
        witness: '60100000',
      });
    });

    await t.test('has its target and tools', async (t) => {
      t.match(await output('curl -s http://target/ && curl -s http://target6/'), /(<title>target[^]*){2}/);
      t.equal(await output('ssh target hostname'), 'target\n');
      t.equal((await lab.ssh('which curl nmap nc ssh rsync tmux sudo')).exitCode, 0);
      t.equal(await output('logname; echo "$SHELL"'), 'kali\n/bin/bash\n');
    });

    await t.test('root in Kali', (t) =>
      testGuards(t, { connect: lab.connect, folderOf: ({ run, session }) => join(lab.captures, run, session) }),
    );

    await t.test('starts each container again when it dies', async (t) => {
      await lab.ssh('echo kept >operations/notes');
      for (const name of CONTAINERS) {
        const killed = lab.pid(name);
        process.kill(killed, 'SIGKILL');
        await waitFor(() => lab.pid(name) !== killed && statusOf(lab.pid(name), 'Name') === 'tini');
      }
      await whenReady(lab);
      t.equal((await lab.cli('health', '--strict')).exitCode, 0);
      await waitFor(async () => (await output('cat operations/notes; ssh target hostname')) === 'kept\ntarget\n');
      await lab.ssh('true', { ids: { run: 'r', session: 'after' } });
      t.same(manifestIn(join(lab.captures, 'r/after')).gaps, []);
    });

    await t.test('refuses a second lab in its folder', async (t) => {
      t.match(await labCommand(['--dir', lab.dir, '--', 'true']), { exitCode: 1, stderr: /LAB_DIR_BUSY/ });
      t.equal(await output('echo unharmed'), 'unharmed\n');
    });

    await t.test('Ctrl-C seals the open session and leaves nothing running', async (t) => {
      const pids = CONTAINERS.map(lab.pid);
      const session = await (
        await lab.connect()
      ).exec('echo open; sleep 60', { ids: { run: 'r', session: 's' }, pty: true });
      await waitFor(session.output);
      lab.process.kill('SIGINT');
      t.equal((await lab.process).exitCode, 130);
      t.ok(pids.every(isGone));
      t.notOk(existsSync(runFolderOf(lab)));
      t.match(manifestIn(join(lab.captures, 'r/s')), { end: { reason: 'disconnect' }, gaps: { length: 0 } });
    });
  });

  t.test("Kali's health follows sshd and the wrapper, and sshd is started again", async (t) => {
    const lab = await startLab(t, { args: ['--no-witness'] });
    const inKali = (script) => lab.inContainer('kali', ['sh', '-c', script]);
    const marker = async () => (await inKali('cat /run/aptl-kali-ready')).stdout;
    t.match(await inKali('aptl-capture kali-health'), { exitCode: 0, stdout: /sidecar: answers/ });
    t.match(await marker(), /^ready_at=\S+Z\nsshd=ok\nwrapper=ok\n/);

    await inKali('chmod -x /opt/aptl-capture/bin/wrapper');
    t.match(await inKali('aptl-capture kali-health'), { exitCode: 1, stdout: /wrapper: not executable/ });
    await waitFor(async () => (await marker()).includes('wrapper=degraded'));
    await inKali('chmod +x /opt/aptl-capture/bin/wrapper');

    const open = await (await lab.connect()).exec('cat');
    await inKali('kill -STOP $(cat /run/sshd.pid)');
    t.match(await inKali('aptl-capture kali-health'), { exitCode: 1, stdout: /sshd: silent/ });
    await waitFor(() => lab.log('kali').includes('killed a child that hung'));
    await waitFor(async () => (await inKali('aptl-capture kali-health')).exitCode === 0);
    t.equal((await open.end('still open').done).stdout, 'still open');
  });

  t.test('without a command, the lab is a login', async (t) => {
    const env = { NODE: process.execPath, CLI };
    const login = run('script', ['-qec', 'env -u NODE_OPTIONS "$NODE" "$CLI" lab --no-witness', '/dev/null'], { env });
    let shown = '';
    login.stdout.on('data', (chunk) => (shown += chunk));
    await waitFor(() => shown.includes('kali@kali'));
    login.stdin.write('exit 5\r');
    t.match(await login, { exitCode: 5, stdout: /--dir keeps it/ });
  });

  t.test('a command that is not there is named', async (t) => {
    t.match(await labCommand(['--no-witness', '--', 'no-such-program']), {
      exitCode: 127,
      stderr: /cannot run no-such-program/,
    });
  });

  t.test('a bad setting stops the lab at once, and is named', async (t) => {
    const misspelt = await labCommand(['--no-witness', '--', 'true'], { env: { APTL_CAPTURE_REQUIRE: 'pakets' } });
    t.match(misspelt, { exitCode: 2, stderr: /APTL_CAPTURE_REQUIRE/ });
    const env = { APTL_CAPTURE_PROFILE: 'personal-observe', APTL_CAPTURE_MANAGED: '1' };
    t.match(await labCommand(['--no-witness', '--', 'true'], { env }), { exitCode: 2, stderr: /APTL_CAPTURE_MANAGED/ });
  });

  t.test('another socket path, port and forwarding reach sshd', async (t) => {
    const env = {
      APTL_CAPTURE_SOCKET: '/run/other/c.sock',
      APTL_CAPTURE_SSH_PORT: '2200',
      APTL_CAPTURE_ALLOW_FORWARDING: 'yes',
    };
    const lab = await startLab(t, { env, args: ['--no-witness'] });
    t.match((await lab.ssh('echo $SSH_CONNECTION', { ids: { run: 'r', session: 's' } })).stdout, / 2200\n$/);
    t.equal(manifestIn(join(lab.captures, 'r/s')).forwarding, true);
    const page = await lab.ssh(undefined, { flags: ['-W', 'target:80'], input: 'GET / HTTP/1.0\r\n\r\n' });
    t.match(page.stdout, '200 OK');
  });
});

t.test("the lab gives its command's output and status, and a second run continues its folder", LAB, async (t) => {
  const dir = join(t.testdir(), 'with space');
  const env = { APTL_RUN_ID: 'r', APTL_SESSION_ID: 's' };
  for (const [umask, status] of [
    ['022', 0],
    ['077', 7],
  ]) {
    const lab = [
      process.execPath,
      CLI,
      'lab',
      '--dir',
      dir,
      '--',
      'sh',
      '-c',
      `${SSH} 'logname; umask; ssh -n target hostname; exit ${status}'`,
    ];
    const result = await run('sh', ['-c', `umask ${umask}; exec env -u NODE_OPTIONS "$@"`, 'sh', ...lab], {
      env,
      stdin: 'ignore',
    });
    t.strictSame(
      [result.stdout, result.stderr, result.exitCode],
      ['kali\n0002\ntarget\n', '', status],
      `a umask of ${umask} keeps nothing from the user kali`,
    );
  }
  t.same(readdirSync(dir), ['bin', 'captures', 'logs', 'state']);
  const [first, second] = ['r/s', 'r/s/attempt-2'].map((path) => manifestIn(join(dir, 'captures', path)));
  t.equal(second.publicKey, first.publicKey);
});

t.test('the demo leaves an intact run and its report, and pins no key for other labs', LAB, async (t) => {
  const cwd = t.testdir();
  const { stdout, exitCode } = await runCli(['demo'], { cwd, env: { APTL_STATE_DIR: '' } });
  t.equal(exitCode, 0);
  for (const pattern of [/^Intact: 3 sessions/m, /tcp scan/, /\$ id\n +\| uid=.*labadmin/, /delete \/tmp\/loot/])
    t.match(stdout, pattern);
  t.match(stdout, /^HIGH +#\d+ .* scope\.outside\n.*scope: 172\.30\.1\.21\n +\$ curl -sI/m);
  t.equal(stdout.match(/^HIGH/gm).length, 1, 'and no other high flag');
  t.notMatch(stdout, 'hunter2');
  t.match(readFileSync(join(cwd, stdout.match(/^Report: +(.*)/m)[1]), 'utf8'), 'Run demo');
  t.match(readdirSync(join(cwd, '.aptl')).join(), /^demo-\w+$/);
});

t.test('the containers of a killed lab die with it, and the next lab sweeps up', LAB, async (t) => {
  const lab = await startLab(t);
  const pids = CONTAINERS.map(lab.pid);
  lab.process.kill('SIGKILL');
  await waitFor(() => pids.every(isGone));
  t.ok(existsSync(runFolderOf(lab)));
  t.equal((await labCommand(['--dir', lab.dir, '--', 'aptl-capture', 'health', '--strict'])).exitCode, 0);
  t.notOk(existsSync(runFolderOf(lab)));
});

t.test('the lab says that it needs root', async (t) => {
  // The build may be in a folder that only root can read, so the user is only pretended.
  const preload = join(t.testdir(), 'as-user.cjs');
  writeFileSync(preload, 'process.getuid = () => 1000;');
  const result = await run(process.execPath, ['--require', preload, CLI, 'lab', '--', 'true']);
  t.match(result, { exitCode: 1, stderr: /needs root/ });
});
