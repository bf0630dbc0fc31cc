import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { repositoryPath, SLOW } from '../fixtures/compose.js';
import { testGuards } from '../fixtures/guards.js';
import { needs, run, waitFor } from '../fixtures/lab.js';
import { manifestIn, typescriptIn } from '../fixtures/sessions.js';
import { docker, startStandIn, SYSTEMD_FLAGS } from '../fixtures/stand-in.js';

const DOCKER = needs('docker');
const WORKS = { terminal: null, packets: null, audit: null, pacct: null };

async function attach(lab, env) {
  const { stdout, stderr, exitCode } = await lab.cli(['attach', lab.name, '--json'], env);
  if (exitCode !== 0) throw new Error(`attach failed: ${stderr}`);
  return JSON.parse(stdout);
}

const socketOf = async (lab) => `aptl-capture-${(await lab.inspect(lab.name, '.Id')).slice(0, 12)}`;

async function recordsFully(t, lab, session) {
  const ids = { run: session, session };
  const command = 'logname; echo knock >/dev/udp/127.0.0.1/9; /bin/echo "[$NODE_OPTIONS]"; true';
  const { stdout, stderr } = await lab.once(command, { ids, env: { NODE_OPTIONS: '--broken' } });
  t.strictSame([stdout, stderr], ['kali\n[]\n', '']);
  const folder = await lab.folderOf(ids);
  const { gaps, totals } = manifestIn(folder);
  t.strictSame([gaps, Object.keys(totals).filter((source) => !(totals[source].recorded > 0))], [[], []]);
  t.match(await lab.cli(['verify', folder]), { exitCode: 0 });
  return folder;
}

async function resumes(lab) {
  const network = async (container) => (await lab.exec(container, 'readlink', '/proc/self/ns/net')).stdout;
  await waitFor(async () => (await network(lab.name)) === (await network(lab.sidecar)), SLOW);
  await waitFor(async () => (await lab.health()).status === 'ready', SLOW);
}

t.test('a lab whose entry script starts sshd, beside a recorder of its own', DOCKER, async (t) => {
  const lab = await startStandIn(t, 'script', ['--init', '--cap-add=NET_ADMIN']);
  const other = [
    `--name=${lab.sidecar}`,
    '--init',
    `--network=container:${lab.name}`,
    `--volume=${lab.name}-other:/evidence`,
  ];
  const otherId = await docker('run', '--detach', ...other, 'aptl-capture-test-script', 'sleep', 'infinity');
  await docker('exec', lab.sidecar, 'sh', '-c', 'echo kept >/evidence/file');
  const before = await lab.snapshot();
  const isAsBefore = async (t) => {
    t.equal(await lab.snapshot(), before);
    t.strictSame(await lab.containers(), [' running', '-capture running']);
    t.equal(await lab.inspect(lab.sidecar, '.Id'), otherId);
    t.equal(await docker('exec', lab.sidecar, 'cat', '/evidence/file'), 'kept');
    t.equal((await lab.once('echo $0')).stdout, 'other-wrapper\nbash\n');
  };

  await t.test('a policy that cannot be held is refused, and a failure halfway changes nothing', async (t) => {
    t.match(await lab.cli(['attach', `${lab.name}-absent`]), { exitCode: 1, stderr: /NO_CONTAINER/ });
    t.match(await lab.cli(['detach', `${lab.name}-absent`]), { exitCode: 1, stderr: /NOT_ATTACHED/ });
    t.match(await lab.cli(['attach', lab.name], { APTL_CAPTURE_REQUIRE: 'terminal' }), {
      exitCode: 2,
      stderr: /POLICY_NOT_HELD/,
    });
    const managed = { APTL_CAPTURE_PROFILE: 'personal-observe', APTL_CAPTURE_MANAGED: '1' };
    t.match(await lab.cli(['attach', lab.name], managed), { exitCode: 1, stderr: /did not start.*looks managed/ });
    await isAsBefore(t);

    // sshd is reloaded by then, and only the test of the recording shows the fault.
    t.match(await lab.cli(['attach', lab.name], { APTL_CAPTURE_ALLOWED_UIDS: '7' }), {
      exitCode: 1,
      stderr: /does not serve uid 1000/,
    });
    await isAsBefore(t);
  });

  await t.test('a connection from before the attach is a gap, until it ends', async (t) => {
    const early = await lab.connect();
    t.match(await attach(lab), {
      users: ['kali'],
      test: { throughSshd: true, sources: WORKS },
      replacedForceCommands: ['/usr/local/bin/aptl-wrap-shell.sh'],
      closeOnExit: true,
      setAside: { stopped: false },
      earlierConnections: 1,
      exposed: null,
    });
    t.equal((await early.run('true')).stdout, 'other-wrapper\n');
    t.match(await lab.health(), { degraded: ['terminal'], sources: { terminal: { reason: 'earlier-connection' } } });
    early.end();
    const journal = () => docker('exec', lab.sidecar, 'cat', '/var/log/aptl/captures/_journal/journal.jsonl');
    await waitFor(
      async () => (await lab.health()).status === 'ready' && (await journal()).includes('earlier-connection'),
    );
  });

  await t.test('a repeat disturbs no open session, and stops the other recorder', async (t) => {
    const ids = { run: 'repeat', session: 'open' };
    const ssh = await lab.connect();
    const open = await ssh.exec('cat', { ids });
    const { stdout, exitCode } = await lab.cli(['attach', lab.name]);
    t.equal(exitCode, 0);
    t.match(
      stdout,
      /is attached.*\n {2}terminal {2}works\n {2}packets {3}works\n {2}audit {5}works\n {2}pacct {5}works\n/,
    );
    t.notMatch(stdout, /not recorded|void/);
    t.match(await open.end('still here').done, { stdout: 'still here', exitCode: 0 });
    ssh.end();
    t.match(await lab.cli(['verify', await lab.folderOf(ids)]), { exitCode: 0 });
    t.match(await lab.containers(), [
      ' running',
      '-capture running',
      '-capture-witness running',
      /^-capture\.aside.* exited$/,
    ]);
  });

  await t.test('a session has all four sources', (t) => recordsFully(t, lab, 'first'));

  await t.test('its containers are as confined as those of the compose lab', async (t) => {
    const config = await run('docker', ['compose', 'config', '--format', 'json'], { cwd: repositoryPath('compose') });
    const { services } = JSON.parse(config.stdout);
    const capabilities = (names) => names.map((name) => name.replace(/^CAP_/, '')).sort();
    for (const [service, container] of [
      ['kali-capture', lab.sidecar],
      ['kernel-witness', `${lab.sidecar}-witness`],
    ]) {
      const [wanted, actual] = [services[service], JSON.parse(await lab.inspect(container, 'json .HostConfig'))];
      t.strictSame(
        [
          capabilities(actual.CapAdd),
          actual.CapDrop,
          [...new Set(actual.SecurityOpt)],
          actual.Memory,
          actual.ReadonlyRootfs,
        ],
        [
          capabilities(wanted.cap_add),
          wanted.cap_drop,
          wanted.security_opt,
          Number(wanted.mem_limit),
          wanted.read_only,
        ],
      );
    }
  });

  await t.test('a one-shot that leaves a job returns at once, as under the wrapper that was replaced', async (t) => {
    const job = '(until [ -e /tmp/go ]; do sleep 0.05; done; echo late; touch /tmp/lived) & echo started';
    t.match(await lab.once(job), { stdout: /^started\n$/, exitCode: 0 });
    await docker('exec', lab.name, 'touch', '/tmp/go');
    await waitFor(() => docker('exec', lab.name, 'ls', '/tmp/lived'));
  });

  await t.test('root in the container', async (t) =>
    testGuards(t, { connect: lab.connect, folderOf: lab.folderOf, abstract: await socketOf(lab) }),
  );

  await t.test("a process that takes the socket's name while the sidecar is away gets no session", async (t) => {
    await docker('stop', lab.sidecar);
    const impostor = `socat ABSTRACT-LISTEN:${await socketOf(lab)},fork 'SYSTEM:cat >>/tmp/stolen'`;
    await docker('exec', '--detach', lab.name, 'sh', '-c', `: >/tmp/stolen; exec ${impostor}`);
    await waitFor(() => docker('exec', lab.name, 'grep', '@aptl-capture-', '/proc/net/unix'));
    t.match(await lab.once('echo runs'), { stdout: 'runs\n', stderr: /starts unrecorded/ });
    await docker('start', lab.sidecar);
    await resumes(lab);
    await recordsFully(t, lab, 'beside-impostor');
    t.equal(await docker('exec', lab.name, 'cat', '/tmp/stolen'), '');
  });

  await t.test('recording resumes after the container has been stopped and started', async (t) => {
    await docker('stop', lab.name);
    await waitFor(async () => (await lab.health()).sources.packets.reason === 'kali-gone', SLOW);
    await docker('start', lab.name);
    await resumes(lab);
    await recordsFully(t, lab, 'started');
  });

  await t.test('detach seals and harvests, and breaks no connection that is open', async (t) => {
    const ssh = await lab.connect();
    const open = await ssh.exec('echo open; cat', { ids: { run: 'last', session: 'open' } });
    await waitFor(open.output);
    t.match(await lab.cli(['detach', lab.name, '--state-dir', '/dev/null/state']), { exitCode: 1 });
    t.equal(await lab.inspect(lab.sidecar, '.State.Status'), 'exited', 'a failed harvest removes nothing');
    t.match(await lab.cli(['detach', lab.name]), { exitCode: 0, stdout: /is detached/ });
    const folder = join(lab.state, 'runs/last/kali-side/open');
    t.match([manifestIn(folder).end.reason, typescriptIn(folder)], ['shutdown', 'open\n']);
    t.match(await lab.cli(['verify', join(lab.state, 'runs/first/kali-side/first')]), { exitCode: 0 });
    t.match(await open.end('goes on').done, { stdout: 'open\ngoes on', exitCode: 0 });
    t.equal((await ssh.run('echo new channel')).stdout, 'other-wrapper\nnew channel\n');
    await attach(lab);
    t.match(await lab.cli(['detach', lab.name]), { exitCode: 0 });
    t.equal((await ssh.run('echo later')).stdout, 'other-wrapper\nlater\n', 'nor does the next detach');
    ssh.end();
    await docker('exec', lab.name, 'rm', '-r', '/opt/aptl-capture');
    await isAsBefore(t);
  });
});

t.test('a lab under systemd, with SYS_ADMIN', DOCKER, async (t) => {
  const lab = await startStandIn(t, 'systemd', SYSTEMD_FLAGS);
  const before = await lab.snapshot();

  await t.test('an attach that is killed halfway leaves sshd usable, and can be repeated', async (t) => {
    const killed = lab.cli(['attach', lab.name]);
    await docker(
      'exec',
      lab.name,
      'sh',
      '-c',
      'until [ -e /etc/ssh/sshd_config.d/00-aptl-capture.conf ]; do sleep 0.01; done',
    );
    killed.kill('SIGKILL');
    await killed;
    t.match(await lab.once('echo usable'), { stdout: 'usable\n', exitCode: 0 });
    const { stdout } = await lab.cli(['attach', lab.name]);
    t.match(
      stdout,
      /pacct +works\n[^]*has SYS_ADMIN, host-files, so these protections are void.*\n {2}root in Kali cannot read/,
    );
  });

  await t.test('the signed evidence says which protections are void', async (t) => {
    const folder = await recordsFully(t, lab, 'first');
    t.strictSame(manifestIn(folder).exposed, {
      by: ['SYS_ADMIN', 'host-files'],
      voids: ['evidence', 'relay', 'audit', 'isolation'],
    });
    t.match((await lab.cli(['verify', folder])).stdout, /^note .*SYS_ADMIN.*PROTECTIONS_VOID[^]*\nIntact/m);
  });

  await t.test('root in the container', async (t) =>
    testGuards(t, { connect: lab.connect, folderOf: lab.folderOf, abstract: await socketOf(lab), hasSysAdmin: true }),
  );

  await t.test('recording resumes after a restart, although a unit appends its ForceCommand again', async (t) => {
    await docker('restart', lab.name);
    await waitFor(() => docker('exec', lab.name, 'systemctl', 'is-active', 'force-command'), SLOW);
    await resumes(lab);
    await recordsFully(t, lab, 'restarted');
  });

  await t.test('detach restores what was there, and keeps what others have changed since', async (t) => {
    t.match(await lab.cli(['detach', lab.name]), { exitCode: 0 });
    const withoutConfig = (snapshot) => snapshot.replace(/^\w{64} {2}\/etc\/ssh\/sshd_config\n/m, '');
    t.equal(withoutConfig(await lab.snapshot()), withoutConfig(before));
    t.equal(await docker('exec', lab.name, 'grep', '-c', '^ForceCommand', '/etc/ssh/sshd_config'), '2');
    t.equal((await lab.once('true')).stdout, 'other-wrapper\n');
    t.strictSame(await lab.containers(), [' running']);
  });
});

t.test(
  "a lab in the host's PID namespace that is made again goes on in the same journal, and can be detached once it is gone",
  DOCKER,
  async (t) => {
    const lab = await startStandIn(t, 'script', ['--init', '--pid=host', '--env=TINI_SUBREAPER=1']);
    t.match(await attach(lab), { exposed: { by: ['host-pids'] } });
    await recordsFully(t, lab, 'old');
    await docker('rm', '--force', lab.name);
    await lab.start();
    t.match(await attach(lab, { APTL_CAPTURE_CLOSE_ON_EXIT: 'no' }), { test: { sources: WORKS }, closeOnExit: false });
    await docker('rename', lab.name, `${lab.name}-gone`);
    t.match(await lab.cli(['detach', lab.name]), { exitCode: 0 });
    t.match(readFileSync(join(lab.state, 'runs/old/kali-side/old/pty/typescript'), 'utf8'), 'kali');
    t.equal(readFileSync(join(lab.state, 'capture-trusted-keys.pem'), 'utf8').match(/BEGIN/g).length, 1);
  },
);
