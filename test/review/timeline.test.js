import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import t from 'tap';
import { at, cli, CLI, engagement, range, record } from '../fixtures/engagement.js';
import { iso, Volume } from '../fixtures/evidence.js';
import { auditProcess, hex, KALI, TARGET, tcpExchange } from '../fixtures/kernel-records.js';

const run = join(engagement(t.testdir()).folder, 'run1');
const parse = ({ stdout }) =>
  stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const rows = (...options) => parse(cli(['timeline', run, '--json', ...options]));

t.test('ls', async (t) => {
  const lines = cli(['ls', run]).stdout.split('\n');
  t.match(lines[2], /^2026-03-01 10:00:02 +scan +1\.0 s +0 +[\d.]+ kB +complete +sudo nmap -sS$/);
  t.match(lines[4], /listener .* 1 gap +\(interactive shell\)$/);
  const volume = new Volume(t.testdir());
  record(volume, { session: 'live', from: 0, to: 1, seal: false });
  record(volume, { session: 'cut', from: 1, to: 2, seal: { reason: 'interrupted', code: null } });
  record(volume, { session: 'set-back', from: 5, to: 1 });
  t.hasStrict(parse(cli(['ls', volume.folder, '--json'])), [
    { session: 'live', state: 'open', complete: false },
    { session: 'cut', state: 'interrupted', complete: false, durationMs: 1000 },
    { session: 'set-back', durationMs: 0 },
  ]);
});

t.test('which commands touched port 22', async (t) => {
  const { stdout, stderr } = cli(['timeline', run, '--host', TARGET, '--port', '22']);
  t.match(stdout.split('\n').slice(1), [
    / scan +rule +packets +flow +tcp scan .*:1-100, answered by 22 80.*by nmap -sS/,
    / web +id +audit +connection +connect 10.0.0.3:22 .*by python3 job.py, after its session closed/,
    / web +rule +packets +flow .*by python3 job.py/,
    /^$/,
  ]);
  t.match(stderr, 'the filter hides 1 gap');
});

t.test('filters', async (t) => {
  t.hasStrict(rows('--path', '/tmp/loot'), [
    { session: 'run1/web', text: 'create /tmp/loot', offset: 0.3, time: iso(at(3.3)) },
  ]);
  t.equal(rows('--path', '/tmp/').length, 1);
  t.equal(rows('--path', '/tmp/lo').length, 0);
  t.equal(rows('--host', '10.0.1.0/24').length, 0);
  t.equal(rows('--port', '101').length, 0);
  t.strictSame(
    rows('--session', 'idle').map(({ kind }) => kind),
    ['session'],
  );
  t.match(rows('--kind', 'gap'), [{ session: 'run1/listener', text: '7 packets lost: kernel-drop' }]);
  t.strictSame(
    rows('--kind', 'flow', '--since', '+3s', '--until', iso(at(7))).map(({ session }) => session),
    ['run1/web', 'run1/listener'],
  );
  for (const bad of [
    '--kind=x',
    '--port=65536',
    '--host=10.0.0',
    '--since=today',
    '--since=2026-02-30',
    '--path=loot',
    '--session=x',
  ]) {
    t.match(cli(['timeline', run, bad]), { status: 2, stdout: /^$/, stderr: bad.split('=')[0] }, bad);
  }
});

t.test('values as people write them, and as the product prints them', async (t) => {
  const same = (written, clean) => {
    const expected = rows(...clean);
    t.ok(expected.length > 0);
    t.strictSame(rows(...written), expected, written.join(' '));
  };
  const toSecond = ['--until', '2026-03-01T10:00:04.999Z'];
  same(
    ['--kind', 'Command, FLOW', '--port', '22, 80', '--until', '2026-03-01 10:00:04'],
    ['--kind=flow', '--port=22,80', ...toSecond],
  );
  same(['--port', '20-25', '--until', '2026-03-01', '--since', '2026/03/01'], ['--port=22']);
  same(['--host', `${TARGET}:22`, '--session', 'WEB'], [`--host=${TARGET}`, '--port=22', '--session=run1/web']);
  t.match(rows('--host', `${KALI}:40001`), [{ text: /:40001 -> / }], "a client's endpoint");
});

t.test('a host by its name, an address in brackets, and a path that holds a secret', async (t) => {
  const volume = new Volume(t.testdir());
  const [curl, nc] = [10, 11].map((pid) => auditProcess({ ses: 1, pid }));
  const audit = [
    ...[
      curl.exec(at(0), ['curl', 'http://Target/']),
      curl.connect(at(0), '127.0.0.11', 53),
      curl.connect(at(0), TARGET, 80),
    ],
    ...[
      nc.exec(at(1), ['nc', 'not-target']),
      nc.connect(at(1), 'fd00::20', 22),
      nc.create(at(1), '/tmp/password=hunter2'),
    ],
  ];
  record(volume, { from: 0, to: 2, auditSession: 1, audit });
  const ask = (...options) => cli(['timeline', volume.folder, '--json', ...options]);
  const texts = (result) => parse(result).map(({ text }) => text);
  const byName = ask('--host', 'target');
  t.strictSame(texts(byName), [`connect ${TARGET}:80`]);
  t.match(byName.stderr, `target is taken for ${TARGET}`);
  t.match(ask('--host', 'nowhere'), { status: 0, stdout: /^$/, stderr: /does not show its address/ });
  t.strictSame(texts(ask('--host', '[fd00::20]')), ['connect [fd00::20]:22']);
  t.strictSame(texts(ask('--path', '/tmp/password=[REDACTED]')), ['create /tmp/password=[REDACTED]']);
});

t.test("what runs under another session's server is offered to the sessions that used it", async (t) => {
  const volume = new Volume(t.testdir());
  const as = (ses, pid, ppid) => auditProcess({ ses, pid, ppid });
  const socket = '/tmp/tmux-1000/default';
  const audit = [
    as(1, 10).unix(at(0), 'bind', socket),
    as(1, 11, 10).exec(at(0), ['bash']),
    as(1, 12, 11).exec(at(0), ['before']),
  ];
  record(volume, { session: 'one', from: 0, to: 1, auditSession: 1, audit });
  record(volume, {
    session: 'two',
    from: 2,
    to: 3,
    auditSession: 2,
    audit: [as(2, 20).unix(at(2), 'connect', socket)],
  });
  volume.segment(
    '_audit/audit-1.log',
    as(1, 13, 11).exec(at(2.5), ['sent']) + as(1, 14, 1).exec(at(2.5), ['unrelated']),
  );
  const options = ['timeline', join(volume.folder, 'run1'), '--kind=command', '--session=two'];
  t.match(cli(options).stdout.split('\n').slice(1), [
    / one +id .* sent .*under a server left by one at .*, which two had used/,
    /^$/,
  ]);
  t.hasStrict(parse(cli([...options, '--json'])), [{ server: { socket, session: 'run1/one', clients: ['run1/two'] } }]);
});

t.test('secrets and escape sequences', async (t) => {
  const volume = new Volume(t.testdir());
  const [process, nasty] = [auditProcess({ ses: 1, pid: 10 }), '\x1b]0;title\x07\u009b2J\u202e\n'];
  const argv = ['sshpass', '-p', 'hunter2', 'ssh', nasty];
  const audit = [
    process.exec(at(0), argv),
    process.create(at(0), `/tmp/${nasty}`),
    process.claim(at(0), `cmd=${hex(argv.join(' '))}`),
  ];
  record(volume, { from: 0, to: 1, auditSession: 1, command: argv.join(' '), audit });
  for (const args of [['ls'], ['ls', '--json'], ['timeline'], ['timeline', '--json'], ['timeline', '--kind=claim']]) {
    const { stdout } = cli([...args, volume.folder]);
    t.match(stdout, 'sshpass -p [REDACTED] ssh', args.join(' '));
    t.notMatch(stdout, new RegExp(`hunter2|${hex('hunter2')}|[\x1b\x07\u009b\u202e]`));
  }
  t.match(cli(['timeline', volume.folder], { APTL_EXPERIMENT_NO_REDACT: '1' }).stdout, 'hunter2');
});

t.test('a large run prints no warning, and stops quietly at a closed pipe', async (t) => {
  const volume = new Volume(t.testdir());
  const audit = range(1, 3000).map((pid) => auditProcess({ ses: 1, pid }).exec(at(0), ['true']));
  const packets = range(1, 500).flatMap((port) => tcpExchange(at(0.5), [KALI, port], [TARGET, 80]));
  record(volume, { from: 0, to: 1, auditSession: 1, audit, packets });
  const script = 'set -o pipefail; env -u NODE_OPTIONS "$@" | head -1';
  const result = spawnSync('bash', ['-c', script, '-', process.execPath, CLI, 'timeline', volume.folder], {
    encoding: 'utf8',
  });
  t.match(result, { status: 0, stdout: /^TIME.*\n$/, stderr: /^$/ });
});

t.test('a command too long for the index is read again', async (t) => {
  const volume = new Volume(t.testdir());
  const command = `echo ${'word '.repeat(100)}needle`;
  volume.session({ command });
  const folder = join(t.testdirName, 'run1');
  t.equal(JSON.parse(cli(['ls', folder, '--json']).stdout).command, command);
  t.equal(JSON.parse(cli(['timeline', folder, '--json']).stdout).text, command);
  t.equal(JSON.parse(cli(['search', 'needle', folder, '--json']).stdout).text, command);
});
