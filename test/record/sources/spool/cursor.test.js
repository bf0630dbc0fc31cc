// Reading across rotations, restarts of the sidecar and boots of the host.
import { appendFileSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { rotate } from '../../../fixtures/rotate.js';
import { fakeKernel } from '../../../fixtures/spool.js';

t.jobs = 16;

async function fixture(t) {
  const { host, lab } = await fakeKernel(t);
  lab.kill();
  const who = { auid: lab.volume.identity.loginUid, ses: 3, pid: 9 };
  const read = () => {
    while (lab.source.reader.log.pull());
  };
  return { host, lab, who, read, exec: (name) => host.exec(who, name), turn: () => rotate(host.log, { files: 4 }) };
}

t.test('a log that is renamed mid-event, and twice more while the reader is down, gives each event once', async (t) => {
  const { host, lab, exec, read, turn } = await fixture(t);
  const { queue, resume } = host.pause();
  exec('a');
  host.exec({ auid: 1000, ses: 2, pid: 77 }, 'hostmark');
  exec('b');
  const [ours, hosts, overtaking] = queue;
  resume([overtaking.slice(0, 2), hosts.slice(0, 2)]);
  turn();
  host.write([overtaking[2].slice(0, 20)]);
  read();
  t.notMatch(readFileSync(join(lab.state, 'audit-cursor'), 'utf8'), /hostmark|pid=77/);
  host.write([overtaking[2].slice(20), overtaking.slice(3), hosts.slice(2), ours]);
  for (const name of ['c', 'd']) {
    turn();
    exec(name);
  }
  await lab.boot();
  await lab.boot();
  t.strictSame([lab.unowned(), lab.gaps()], [['b', 'a', 'c', 'd'], []]);
});

t.test('serials that go missing before and during a restart are counted after it', async (t) => {
  const { host, lab, exec, read } = await fixture(t);
  host.serial += 2;
  exec('a');
  read();
  host.serial += 3;
  await lab.boot();
  t.strictSame(lab.gaps(), ['audit kernel-lost 5']);
});

t.test("the kernel's counter is a gap across a restart", async (t) => {
  const { host, lab } = await fixture(t);
  host.status.audit.lost = 7;
  host.beat();
  await lab.boot();
  t.strictSame(lab.gaps(), ['audit kernel-lost 7']);
});

t.test('a log that was rotated away is a gap only if something in it was unread', async (t) => {
  for (const unread of [[], ['a', 'b']]) {
    const { host, lab, exec, turn } = await fixture(t);
    unread.forEach(exec);
    turn();
    exec('c');
    rmSync(`${host.log}.1`);
    await lab.boot();
    t.strictSame([lab.unowned(), lab.gaps()], [['c'], unread.length > 0 ? ['audit spool-overrun 2'] : []]);
  }
});

t.test('a log that is cut and grows past the reader again is a gap', async (t) => {
  const { host, lab, exec } = await fixture(t);
  truncateSync(host.log);
  for (let count = 0; count < 20; count++) exec('again');
  await lab.source.flush();
  t.match(lab.gaps(), [/^audit (bad-record|kernel-lost) [1-9]/]);
});

for (const [fate, harm] of [
  ['torn', (path) => writeFileSync(path, '{"posi')],
  ['gone', rmSync],
]) {
  t.test(`a cursor that is ${fate} is a gap`, async (t) => {
    const { lab } = await fixture(t);
    lab.volume.journal.history.last = { atMs: Date.now(), reason: 'SIGTERM' };
    harm(join(lab.state, 'audit-cursor'));
    await lab.boot();
    t.strictSame(lab.gaps(), ['audit cursor-lost unknown']);
  });
}

t.test('a boot of the host is one gap, and its lower serials are checked afresh', async (t) => {
  const { host, lab, exec } = await fixture(t);
  exec('before');
  host.serial = 20;
  lab.volume.identity.bootId = 'another';
  await lab.boot();
  t.strictSame([lab.unowned(), lab.gaps()], [['before'], ['audit host-restarted unknown']]);
  const session = lab.open();
  host.serial += 4;
  t.match(await session.close(), ['audit kernel-lost 4']);
});

t.test('a session whose marker was unread at a kill is not called unrecorded', async (t) => {
  const { lab } = await fixture(t);
  lab.open().run('unread');
  await lab.boot();
  t.strictSame([lab.unowned(), lab.unrecorded], [['unread'], []]);
});

t.test("a job stays its run's after a restart, and cannot claim a session", async (t) => {
  const { host, lab } = await fakeKernel(t);
  const ownerOf = ({ who }) => lab.source.reader.log.router.ownerOf(who.ses);
  const first = lab.open({ run: 'first' });
  await first.close();
  appendFileSync(join(lab.state, 'audit-logins'), '\n{"bootId":"cut sh');
  const second = lab.open({ run: 'second' });
  await second.close();
  await lab.boot();
  await lab.boot();
  t.strictSame([first, second].map(ownerOf), ['first', 'second']);

  const made = lab.open({ byHand: true });
  const job = { ...first.who, pid: ++host.pid };
  host.marker(job, `n${made.who.ses}`);
  host.exec(job, 'job');
  t.ok((await made.close()).includes('audit unbound unknown'));
  t.strictSame([made.execs(), lab.unowned(), ownerOf(first)], [[], ['job'], 'first']);

  lab.volume.identity.bootId = 'another';
  await lab.boot();
  t.equal(ownerOf(first), undefined, 'a boot of the host ends every job');
});
