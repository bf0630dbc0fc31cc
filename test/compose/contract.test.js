import { chownSync, existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { recorderMounts } from '../../sidecar/labs/local/engine.js';
import { repositoryPath, startCompose } from '../fixtures/compose.js';
import { testGuards } from '../fixtures/guards.js';
import { needs, run, waitFor } from '../fixtures/lab.js';
import { manifestIn, typescriptIn } from '../fixtures/sessions.js';

const DOCKER = needs('docker');
const files = ['compose/compose.yaml', 'test/compose/unconfined.yaml'];
const RUN = '4bf92f3577b34da6a3ce929d0e0e4736';
const idsOf = (session) => ({ run: RUN, trace: RUN, session });

/** A user who is not root has put a key of their own into the keys folder. */
async function addOwnKey({ keys }) {
  await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(keys, 'own')]);
  renameSync(join(keys, 'own.pub'), join(keys, 'authorized_keys'));
  if (process.getuid() === 0) chownSync(keys, 1234, 1234);
}

t.test('the defaults are the names and the port that MCP-red relies on', DOCKER, async (t) => {
  const { stdout } = await run('docker', ['compose', 'config', '--format', 'json'], { cwd: repositoryPath('compose') });
  const { services, networks } = JSON.parse(stdout);
  t.equal(services.kali.container_name, 'aptl-kali');
  t.equal(services['kali-capture'].container_name, 'aptl-kali-capture');
  t.match(services.forwarder.ports, [{ host_ip: '127.0.0.1', published: '2023' }]);
  const mounters = Object.keys(services).filter((name) =>
    services[name].volumes?.some(({ source }) => source === 'kali_captures'),
  );
  t.same(mounters, ['kali-capture']);
  t.same(
    Object.keys(services.kali.networks).filter((name) => !networks[name].internal),
    [],
  );
});

t.test(
  'on macOS nothing of /var is bound, and only the recorder and the key maker lose their label',
  DOCKER,
  async (t) => {
    const servicesWith = async (env) => {
      const { stdout } = await run('docker', ['compose', 'config', '--format', 'json'], {
        cwd: repositoryPath('compose'),
        env,
      });
      const { services, volumes } = JSON.parse(stdout);
      const mountsOf = (name) =>
        services[name].volumes
          .filter(({ target }) => /spool|^\/host/.test(target))
          .map(
            ({ source, target, read_only }) => `${volumes[source]?.name ?? source}:${target}${read_only ? ':ro' : ''}`,
          );
      const mounts = { sidecar: mountsOf('kali-capture'), witness: mountsOf('kernel-witness') };
      t.strictSame(mounts, recorderMounts({ name: 'Docker' }, env), '`attach` mounts the same');
      return services;
    };
    await servicesWith({});
    await servicesWith({ APTL_SPOOL: 'private_spool' });
    const services = await servicesWith({ __CF_USER_TEXT_ENCODING: '0x1F5:0:0' });
    const having = (isSo) => Object.keys(services).filter((name) => isSo(services[name]));
    t.strictSame(
      having(({ volumes }) => volumes?.some(({ type }) => type === 'bind')),
      ['keys'],
    );
    t.strictSame(
      having(({ security_opt }) => security_opt?.includes('label=disable')),
      ['kali-capture', 'kernel-witness', 'keys'],
    );
  },
);

t.test('the compose lab, with Kali outside seccomp as APTL runs it', DOCKER, async (t) => {
  const lab = await startCompose(t, { files, before: addOwnKey });
  const ssh = await lab.connect();

  await t.test('both containers are healthy and keep their marker files', async (t) => {
    for (const container of [lab.kali, lab.sidecar])
      t.equal(await lab.inspect(container, '.State.Health.Status'), 'healthy');
    const marker = async (container, name) => (await lab.exec(container, 'cat', `/run/${name}-ready`)).stdout;
    t.match(await marker(lab.kali, 'aptl-kali'), /^ready_at=\S+Z\nsshd=ok\nwrapper=ok\n/);
    t.match(await marker(lab.sidecar, 'aptl-kali-capture'), /^ready_at=\S+Z\nauditd=ok\nprocacct=ok\n/);
  });

  await t.test('a one-shot command has all four sources at the moment it returns', async (t) => {
    const ids = idsOf('exec-1700000000000-0a1b2c3d');
    const result = await ssh.run('curl -s http://target/; echo x > /tmp/loot; sudo rm /tmp/loot', { ids });
    const folder = await lab.copyAsMcpRed(ids);
    t.match(result, { stdout: '<title>target', stderr: /^$/, exitCode: 0 });
    t.match(manifestIn(folder), { trace: RUN, end: { reason: 'exit', code: 0 }, gaps: { length: 0 } });
    t.match(await lab.cli('verify', folder), { exitCode: 0 });

    // The copy has just been verified against the manifest, so the original holds the same bytes.
    const read = async (command) =>
      (await lab.exec(lab.sidecar, 'sh', '-c', `cd /var/log/aptl/captures/${RUN}/${ids.session} && ${command}`)).stdout;
    t.match(
      await read('scriptreplay --maxdelay 0.001 --log-timing pty/timing --log-io pty/typescript'),
      '<title>target',
    );
    const packets = await read('tcpdump -Z root -n -r pcap/session.pcap port 80');
    for (const pattern of [/Flags \[S\]/, /GET \/ HTTP/, /Flags \[F/]) t.match(packets, pattern);
    const audit = await read('ausearch -i -if audit/audit.log');
    for (const pattern of [
      /a0=curl a1=-s a2=http:\/\/target\//,
      /a0=sudo a1=rm a2=\/tmp\/loot/,
      /lport=80\b/,
      /name=\/tmp\/loot .*nametype=CREATE/,
      /name=\/tmp\/loot .*nametype=DELETE/,
    ]) {
      t.match(audit, pattern);
    }
    const processes = await read('lastcomm -f proc-acct/pacct');
    for (const pattern of [/^curl /m, /^rm /m]) t.match(processes, pattern);
  });

  await t.test('a shell that is only half-closed can be copied while open, and its id used again', async (t) => {
    const ids = idsOf('recon');
    const type = async (shell, command) => {
      shell.write(`echo "<start>"; ${command}; echo "<end>:$?"\n`);
      await waitFor(() => shell.output().includes('<end>:0'));
    };
    const first = await ssh.shell({ ids });
    await type(first, 'ssh target hostname');
    first.end();
    await waitFor(async () => typescriptIn(await lab.copyAsMcpRed(ids)).includes('<end>:0'));

    const second = await ssh.shell({ ids });
    await type(second, 'logname');
    second.end('exit\n');
    t.match(await second.done, { exitCode: 0, stdout: /kali\r\n<end>/ });
    const folder = await lab.copyAsMcpRed(ids);
    t.notOk(existsSync(join(folder, 'manifest.json')), 'the first is still open');
    t.match(manifestIn(join(folder, 'attempt-2')), { kind: 'pty', end: { reason: 'exit' } });
    t.match(await lab.cli('verify', folder), { exitCode: 3 });
  });

  await t.test('root in Kali', (t) => testGuards(t, { connect: lab.connect, folderOf: lab.copyAsMcpRed }));

  await t.test("the forwarder routes nothing, and the evidence holds Kali's commands alone", async (t) => {
    t.equal(
      (await lab.exec(`${lab.env.APTL_LAB_NAME}-kali-forwarder`, 'cat', '/proc/sys/net/ipv4/ip_forward')).stdout,
      '0\n',
    );
    t.equal((await lab.exec(`${lab.env.APTL_LAB_NAME}-target`, '/bin/echo', 'target-marker')).exitCode, 0);
    await run('/bin/echo', ['host-marker']);
    await ssh.run('/bin/echo kali-marker', { ids: idsOf('markers') });
    const found = await lab.exec(lab.sidecar, 'grep', '-rhaoE', '(host|target|kali)-marker', '/var/log/aptl/captures');
    t.same(new Set(found.stdout.trim().split('\n')), new Set(['kali-marker']));
  });

  await t.test('`make up` prints an ssh command that logs in', async (t) => {
    const { stdout } = await run(repositoryPath('compose/up.sh'), {
      env: { ...lab.env, COMPOSE_FILE: files.map(repositoryPath).join(':') },
    });
    const command = stdout.trim().split('\n').at(-1);
    const login = await run('sh', ['-c', `${command} whoami`], { stdin: 'ignore' });
    t.strictSame([login.stdout, login.stderr], ['kali\n', '']);
    t.equal(
      statSync(join(lab.keys, 'id_ed25519')).uid,
      statSync(lab.keys).uid,
      "the key belongs to its folder's owner",
    );
    const own = await run('sh', ['-c', `${command.replace('id_ed25519', 'own')} whoami`], { stdin: 'ignore' });
    t.equal(own.stdout, 'kali\n');
  });

  await t.test('`make down` removes nothing unless the harvest worked, and finds what MCP-red skipped', async (t) => {
    await ssh.run('echo never-copied', { ids: idsOf('skipped') });
    const down = (env) => run(repositoryPath('compose/down.sh'), { env: { ...lab.env, ...env } });
    t.match(await down({ APTL_STATE_DIR: join(lab.keys, 'known_hosts/state') }), {
      exitCode: 1,
      stderr: /nothing was removed/,
    });
    t.equal(await lab.inspect(lab.sidecar, '.State.Status'), 'exited');

    t.match(await down(), { exitCode: 0 });
    t.equal((await lab.compose('ps', '--all', '--quiet')).stdout, '');
    const sessions = join(lab.state, 'runs', RUN, 'kali-side');
    t.match(readFileSync(join(sessions, 'skipped/pty/typescript'), 'utf8'), 'never-copied');
    t.equal(manifestIn(join(sessions, 'recon')).end.reason, 'disconnect');
    t.match(await lab.cli('verify', join(lab.state, 'runs', RUN)), { exitCode: 0 });
  });
});
