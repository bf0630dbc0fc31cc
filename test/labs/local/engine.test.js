// engine.ts and compose/up.sh against what each engine answers to `docker info`.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { mountsName, parseEngine, recorderMounts, witnessPidFlags } from '../../../sidecar/labs/local/engine.js';
import { repositoryPath } from '../../fixtures/compose.js';
import { run } from '../../fixtures/lab.js';

const docker = {
  ServerVersion: '28.2.2',
  OperatingSystem: 'Ubuntu 24.04.2 LTS',
  DockerRootDir: '/var/lib/docker',
  InitBinary: 'docker-init',
  SecurityOptions: ['name=apparmor', 'name=seccomp,profile=builtin'],
  ClientInfo: { Plugins: [{ Name: 'desktop', ShortDescription: 'Docker Desktop commands' }] },
};
const podman = { ...docker, InitBinary: '', ProductLicense: 'Apache-2.0', SecurityOptions: null };
const podmanItself = (rootless) => ({
  host: { buildahVersion: '1.43.1', kernel: '6.19.0', security: { rootless, selinuxEnabled: true } },
  store: { graphRoot: '/var/lib/containers/storage' },
  version: { Version: '5.8.2' },
});

const ENGINES = {
  Docker: [docker, 'host', { name: 'Docker', version: '28.2.2', rootless: false, selinux: false }],
  'Docker with SELinux': [{ ...docker, SecurityOptions: ['name=selinux'] }, 'host', { selinux: true }],
  'rootless Docker': [{ ...docker, SecurityOptions: ['name=rootless'] }, 'no-host', { rootless: true }],
  'Docker Desktop': [{ ...docker, OperatingSystem: 'Docker Desktop' }, 'no-host', { name: 'Docker Desktop' }],
  "Podman's socket": [podman, 'host', { name: 'Podman', rootless: false }],
  'rootless Podman 4.3': [
    { ...podman, DockerRootDir: '/home/u/.local/share/containers/storage' },
    'no-host',
    { name: 'Podman' },
  ],
  'Podman as docker': [podmanItself(false), 'host', { name: 'Podman', version: '5.8.2', selinux: true }],
  'rootless Podman as docker': [podmanItself(true), 'no-host', { name: 'Podman', rootless: true }],
};

function upWith(t, info, version = 'Docker Compose version v2.40.0') {
  const dir = t.testdir();
  const script = `case "$*" in info*) ${info} ;; *' up '*) echo "mounts=\${APTL_MOUNTS:-host} pid=\${APTL_WITNESS_PID-host}" ;; *version) echo ${version} ;; *port*) echo 127.0.0.1:2023 ;; esac`;
  writeFileSync(join(dir, 'docker'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return run(repositoryPath('compose/up.sh'), { env: { PATH: `${dir}:${process.env.PATH}`, APTL_KEYS_DIR: dir } });
}

for (const [name, [info, mounts, expected]] of Object.entries(ENGINES)) {
  t.test(name, async (t) => {
    const engine = parseEngine(JSON.stringify(info));
    t.has(engine, expected);
    t.equal(mountsName(engine, {}), mounts);
    t.strictSame(witnessPidFlags(engine), engine.rootless ? [] : ['--pid=host']);
    const { stdout, stderr } = await upWith(t, `echo '${JSON.stringify(info)}'`);
    t.match(stdout, new RegExp(`^mounts=${mounts} pid=${engine.rootless ? '' : 'host'}\n.* -p 2023 kali@`, 's'));
    t.equal(stderr.includes('Warning: Podman'), engine.name === 'Podman');
  });
}

t.test('an engine that does not answer is none', async (t) => {
  for (const text of ['', 'null', '{"ServerVersion":"","ServerErrors":["Cannot connect"]}'])
    t.equal(parseEngine(text), undefined);
  t.match(await upWith(t, 'exit 1'), { exitCode: 1, stderr: /^No container engine answers/ });
});

t.test('podman-compose is refused, with the remedy', async (t) => {
  const up = await upWith(t, `echo '${JSON.stringify(podmanItself(false))}'`, 'podman-compose version 1.6.0');
  t.match(up, { exitCode: 1, stdout: /^$/, stderr: /inhibit_ipv4.*Install Docker's compose plugin/s });
});

t.test("a Mac's own engine gets the volume, as under plain compose, and a remote one the host's folder", async (t) => {
  const [engine, mac] = [parseEngine(JSON.stringify(docker)), { __CF_USER_TEXT_ENCODING: '0x1F5:0:0' }];
  const spool = '/var/lib/aptl-capture/spool';
  t.strictSame(recorderMounts(engine, mac), {
    sidecar: [`aptl-capture-spool:${spool}:ro`],
    witness: [`aptl-capture-spool:${spool}`],
  });
  for (const env of [{ DOCKER_HOST: 'ssh://lab' }, { APTL_MOUNTS: 'host' }])
    t.strictSame(recorderMounts(engine, { ...mac, ...env }).witness, [
      `${spool}:${spool}`,
      '/var/log:/host/var/log:ro',
    ]);
});
