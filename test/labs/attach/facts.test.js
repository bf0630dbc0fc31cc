import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { parseSshdTitle, socketsOf } from '../../../kali/attach/listeners.js';
import { Edits, turnedOff } from '../../../kali/install/edits.js';
import { exposuresOf } from '../../../sidecar/labs/attach/exposures.js';
import { parseTcpTable, tcpSockets } from '../../../sidecar/linux/tcp-table.js';
import { needs } from '../../fixtures/lab.js';
import { holds } from '../../fixtures/property.js';

const PLAIN = {
  Privileged: false,
  CapAdd: [],
  PidMode: '',
  NetworkMode: 'bridge',
  Devices: [],
  DeviceCgroupRules: [],
  MaskedPaths: ['/proc/kcore'],
  SecurityOpt: [],
};
const bind = (Source, RW = true) => ({ Mounts: [{ Type: 'bind', Source, RW }] });

t.test("what a container was given is named, and what APTL's main gives Kali is not", async (t) => {
  for (const [{ Mounts = [], ...config }, expected] of [
    [
      {
        CapAdd: ['NET_RAW', 'NET_ADMIN'],
        SecurityOpt: ['seccomp:unconfined'],
        Devices: [{ PathOnHost: '/dev/net/tun' }],
      },
      [],
    ],
    [bind('/home/me/aptl/keys/authorized_keys'), []],
    [bind('/etc/localtime', false), []],
    [{ Mounts: [{ Type: 'volume', Source: '/var/lib/docker/volumes/operations/_data', RW: true }] }, []],
    [{ CapAdd: ['cap_sys_ptrace', 'CAP_SYS_ADMIN'] }, ['SYS_ADMIN', 'SYS_PTRACE']],
    [{ Privileged: true, MaskedPaths: null }, ['privileged']],
    [{ MaskedPaths: [] }, ['unmasked-proc']],
    [bind('/var/run/docker.sock', false), ['engine-socket']],
    [bind('/', false), ['host-files']],
    [bind('/etc'), ['host-files']],
    ...['/etc/cron.d', '/usr/local/bin', '/root/.ssh/authorized_keys', '/dev'].map((path) => [
      bind(path),
      ['host-files'],
    ]),
    [bind('/dev/shm'), []],
    [bind('/sys/fs/cgroup'), ['host-files']],
    [bind('/var/lib/docker/volumes', false), ['host-files']],
    [{ Devices: [{ PathOnHost: '/dev/nvme0n1' }] }, ['host-devices']],
    [{ PidMode: 'host', NetworkMode: 'host' }, ['host-pids', 'host-network']],
    [{ PidMode: 'container:a', NetworkMode: 'container:a' }, ['shared-pids', 'shared-network']],
  ]) {
    t.strictSame(exposuresOf({ HostConfig: { ...PLAIN, ...config }, Mounts }, '/var/lib/docker'), expected);
  }
  t.ok(exposuresOf({ HostConfig: { ...PLAIN, CapAdd: ['ALL'] }, Mounts: [] }, '').includes('AUDIT_CONTROL'));
});

t.test("sshd's title gives the options that decide its configuration", async (t) => {
  const usual = { program: '/usr/sbin/sshd', configFile: '/etc/ssh/sshd_config', args: [] };
  t.strictSame(parseSshdTitle('sshd: /usr/sbin/sshd -D [listener] 0 of 10-100 startups\0\0'), usual);
  t.strictSame(parseSshdTitle('/opt/sshd\0-Def\0/my/config\0-p\x002222\0-o\0UseDNS no\0'), {
    program: '/opt/sshd',
    configFile: '/my/config',
    args: ['-o', 'UseDNS no'],
  });
  const title = 'sshd: /usr/sbin/sshd -D -f /etc/ssh/sshd_config -oUsePAM=yes [listener] 0 of 10-100 startups';
  holds(t, fc.integer({ min: 7, max: title.length }), (length) => {
    const { args, ...rest } = parseSshdTitle(title.slice(0, length));
    return (
      ['', '-o,UsePAM=yes'].includes(args.join()) &&
      rest.program === usual.program &&
      rest.configFile === usual.configFile
    );
  });
});

t.test("the kernel's table gives this process's own sockets, and any text is taken", async (t) => {
  const server = createServer((socket) => socket.resume()).listen(0, '127.0.0.9');
  await once(server, 'listening');
  const { port } = server.address();
  const client = connect(port, '127.0.0.9');
  await once(server, 'connection');
  const own = tcpSockets().filter((socket) => socket.port === port && socket.address === '127.0.0.9');
  t.strictSame(own.map(({ state }) => state).sort(), ['connected', 'listening']);
  client.destroy();
  server.close();
  const table = readFileSync('/proc/net/tcp', 'latin1');
  holds(t, fc.nat(table.length), fc.string(), (at, text) =>
    parseTcpTable(table.slice(0, at) + text + table.slice(at)).every(({ port }) => !(port > 65535)),
  );
});

t.test("a listener's socket is found although another of its descriptors closes meanwhile", async (t) => {
  const server = createServer().listen(0, '127.0.0.9');
  t.teardown(() => server.close());
  await once(server, 'listening');
  // A process's list of its own descriptors has the one that read the list, which is closed by then.
  const ports = socketsOf(process.pid, tcpSockets()).map(({ port }) => port);
  t.ok(ports.includes(server.address().port));
});

t.test('an undo gives back the same bytes, and keeps what others have added', needs('root'), async (t) => {
  const dir = t.testdir();
  const [path, list] = [join(dir, 'config'), join(dir, 'undo.json')];
  const line = fc.constantFrom('keep', 'off', 'off\r', '', ' \xe9\xff', '# off');
  holds(
    t,
    fc.array(line),
    fc.boolean(),
    (lines, again) => {
      const text = lines.join('\n');
      writeFileSync(path, text, 'latin1');
      for (let times = again ? 2 : 1; times > 0; times--) {
        const own = new Edits(list);
        own.addFirstLine(path, 'first');
        own.changeLines(path, (each) => (each.startsWith('off') ? turnedOff(each) : each));
      }
      writeFileSync(path, '\nadded', { flag: 'a' });
      new Edits(list).undo();
      return readFileSync(path, 'latin1') === `${text}\nadded`;
    },
    { numRuns: 50 },
  );
});

t.test('an undo gets past a file that could not be replaced', needs('root'), async (t) => {
  const dir = t.testdir({ config: 'keep\n', mounted: 'theirs\n' });
  const [config, mounted, list] = ['config', 'mounted', 'undo.json'].map((name) => join(dir, name));
  // As a mount would, this makes every replacement of the file fail.
  mkdirSync(`${mounted}.part`);
  const edits = new Edits(list);
  edits.addFirstLine(config, 'first');
  t.throws(() => edits.putFile(mounted, 'ours\n'));
  new Edits(list).undo();
  t.strictSame([readFileSync(config, 'latin1'), readFileSync(mounted, 'latin1')], ['keep\n', 'theirs\n']);
});
