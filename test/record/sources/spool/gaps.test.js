// How audit's records can be late or lost on their way to a session's file.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { fakeKernel } from '../../../fixtures/spool.js';
import { waitFor } from '../../../fixtures/wait.js';

t.jobs = 16;
const UNKNOWN_PIDS = 'pacct no-audit unknown';
const numbered = (count) => Array.from({ length: count }, (_, number) => `e${number}`);

t.test("an ordinary seal takes one marker, and keeps nothing of the host's", async (t) => {
  const { host, lab } = await fakeKernel(t);
  lab.kill();
  const [session, marks] = [lab.open(), lab.marks];
  host.run({ auid: 1000, ses: 2, pid: 77 }, 'hostmark');
  session.run('one', 'two');
  t.strictSame(await session.close(), []);
  t.strictSame([session.execs(), session.exits(), lab.marks - marks], [['one', 'two'], ['one', 'two'], 2]);
  t.strictSame([lab.unowned(), lab.unowned('_proc-acct'), lab.gaps()], [[], [], []]);
});

t.test('a seal waits for an event that the marker has overtaken, and for the end of one', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const session = lab.open();
  const { queue, resume } = host.pause();
  for (const name of ['late', 'split']) host.exec(session.who, name);
  resume([queue[1].slice(0, 2)]);
  const closing = session.close();
  await sleep(100);
  host.write([queue[0], queue[1].slice(2)]);
  t.strictSame([await closing, session.execs()], [[], ['late', 'split']]);
});

t.test("a gap in a session's last moment is in its seal, and in each session that it can have touched", async (t) => {
  const { host, lab } = await fakeKernel(t);
  const [session, other] = [lab.open(), lab.open()];
  await lab.source.flush();
  const lostAt = Date.now();
  host.dropping(() => numbered(40).forEach((name) => host.exec(session.who, name)));
  const closing = session.close();
  await waitFor(() => lab.source.reader.log.proof.missingSinceUs < Infinity);
  await sleep(5);
  const later = lab.open();
  t.strictSame(await closing, ['audit kernel-lost 40', UNKNOWN_PIDS]);
  t.ok(Date.parse(session.gaps[0].from) <= lostAt && lostAt <= Date.parse(session.gaps[0].to));
  t.strictSame([await other.close(), await later.close()], [['audit kernel-lost 40', UNKNOWN_PIDS], []]);
  t.strictSame(lab.gaps(), ['audit kernel-lost 40']);
});

t.test('the counter and the missing serials of one burst make one gap, whichever shows first', async (t) => {
  const { host, lab } = await fakeKernel(t);
  for (const lagMs of [0, 300]) {
    const session = lab.open();
    host.dropping(() => numbered(10).forEach((name) => host.exec(session.who, name)));
    host.exec(session.who, 'after');
    await sleep(lagMs);
    host.status.audit.lost += 60;
    host.beat();
    t.strictSame(await session.close(), ['audit kernel-lost 60', UNKNOWN_PIDS]);
  }
});

t.test(
  "after a queue's worth of records, a seal waits for the counter, since a full queue skips no serial",
  async (t) => {
    const { host, lab } = await fakeKernel(t);
    host.status.audit.backlogLimit = 100;
    host.beat();
    const session = lab.open();
    session.run(...numbered(20));
    host.status.audit.lost += 7;
    t.strictSame(await session.close(), ['audit kernel-lost 7', UNKNOWN_PIDS]);
  },
);

for (const [index, type] of ['SYSCALL', 'EXECVE', 'CWD', 'PATH', 'PROCTITLE'].entries()) {
  t.test(`an event without its ${type} record is a gap`, async (t) => {
    const { host, lab } = await fakeKernel(t);
    const session = lab.open();
    host.sink = (lines) => (host.sink = host.write)(lines.toSpliced(index, 1));
    host.exec(session.who, 'cut');
    t.strictSame(await session.close(), ['audit kernel-lost 1', UNKNOWN_PIDS]);
  });
}

t.test("the host's unfinished and lone records, and auditd's own, are no gap", async (t) => {
  const { host, lab } = await fakeKernel(t);
  const session = lab.open();
  host.emit(['SYSCALL', 'syscall=1 items=3 pid=1 auid=1000 ses=1']);
  host.emit(['BPF', 'op=LOAD']);
  host.write(['type=DAEMON_START msg=audit(1.000:7): op=start\n', 'type=UNKNOWN[1329] msg=?\n']);
  t.strictSame(await session.close(), []);
});

t.test('a line that was cut and ran into the next is a gap, and is not stored', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const session = lab.open();
  const { queue, resume } = host.pause();
  host.exec(session.who, 'ours');
  host.exec({ auid: 1000, ses: 2, pid: 77 }, 'hostmark');
  resume([queue[0].slice(0, 3), queue[0][3].slice(0, -9), queue[1].slice(1)]);
  t.match(await session.close(), [/^audit bad-record [1-9]/, UNKNOWN_PIDS]);
  t.strictSame(session.execs(), ['ours']);
});

t.test("a serial that is missing from the host's own log has its own reason", async (t) => {
  const { host, lab } = await fakeKernel(t);
  host.status.audit.followsHost = true;
  host.beat();
  const session = lab.open();
  host.serial += 3;
  t.strictSame(await session.close(), ['audit host-log-hole 3', UNKNOWN_PIDS]);
});

t.test('a late marker degrades health, and leaves no gap if everything arrives', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const [open, closed] = [lab.open(), lab.open()];
  await lab.source.flush();
  const { resume } = host.pause();
  for (const session of [open, closed]) session.run(...numbered(200));
  const closing = closed.close();
  await waitFor(() => lab.health()[0] !== 'ok');
  t.strictSame([lab.health(), await lab.source.caughtUp()], [['no-canary', 'no-audit'], false]);
  resume();
  t.strictSame([await closing, await open.close(), lab.gaps(), lab.health()], [[], [], [], ['ok', 'ok']]);
  t.strictSame([open.execs(), closed.exits()], [numbered(200), numbered(200)]);
});

t.test('a marker that was never audited is a gap, though no serial is missing', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const [session, marks] = [lab.open(), lab.marks];
  host.isAuditing = false;
  await waitFor(() => lab.marks > marks);
  host.isAuditing = true;
  t.strictSame(await session.close(), ['audit no-canary unknown', UNKNOWN_PIDS]);
});

t.test('a hand-over is a gap only if an epoch changes', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const handOver = async (status) => {
    const session = lab.open();
    await lab.source.flush();
    host.status = undefined;
    host.beat();
    session.run('meanwhile');
    const closing = session.close();
    await waitFor(() => lab.health()[0] === 'no-witness');
    host.status = status;
    host.beat();
    return closing;
  };
  const { audit, pacct } = host.status;
  t.strictSame(await handOver({ audit, pacct }), []);
  t.strictSame(await handOver({ audit, pacct: { epoch: 'q' } }), ['pacct witness-restarted unknown']);
  t.match(await handOver({ audit: { ...audit, epoch: 'b' }, pacct }), [
    'audit witness-restarted unknown',
    UNKNOWN_PIDS,
  ]);
});

t.test('a session that is sealed unread has a gap, and its records go to its run', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const { status } = host;
  const { resume } = host.pause();
  host.status = undefined;
  host.beat();
  // A session of the last marker's own millisecond would be called unbound as well.
  await waitFor(() => Date.now() > lab.source.states[0].proven.ms + 1);
  const session = lab.open();
  session.run('unread');
  t.strictSame(await session.close(), ['audit no-witness unknown', UNKNOWN_PIDS]);
  host.status = status;
  host.beat();
  resume();
  await waitFor(() => lab.health().join() === 'ok,ok');
  t.strictSame([lab.unowned(), lab.unowned('_proc-acct'), lab.unrecorded], [['unread'], ['unread'], []]);
  t.equal(lab.source.reader.log.router.ownerOf(session.who.ses), 'run');
});

t.test("the wrapper's word stands in for a lost marker, and takes nobody else's session", async (t) => {
  const { host, lab } = await fakeKernel(t);
  const [honest, liar, owner] = [lab.open({ byHand: true }), lab.open({ byHand: true }), lab.open({ byHand: true })];
  lab.source.claim(honest.recording, honest.who.ses);
  lab.source.claim(liar.recording, owner.who.ses);
  for (const step of [honest.logIn, () => host.dropping(honest.mark), owner.logIn, owner.mark]) step();
  honest.run('kept');
  owner.run('own');
  t.strictSame(await honest.close(), ['audit kernel-lost 1', UNKNOWN_PIDS]);
  await owner.close();
  t.ok((await liar.close()).includes('audit unbound unknown'));
  t.strictSame([honest.execs(), honest.exits(), owner.execs(), liar.execs()], [['kept'], ['kept'], ['own'], []]);
  t.strictSame(lab.unrecorded, []);
});

t.test("a gap in audit while no session is open is also the lab's gap in accounting", async (t) => {
  const { host, lab } = await fakeKernel(t);
  host.dropping(() => host.run({ auid: lab.volume.identity.loginUid, ses: 3, pid: 9 }, 'unseen'));
  await waitFor(() => lab.gaps().length > 0);
  t.strictSame([lab.unowned('_proc-acct'), lab.gaps('pacct')], [[], [UNKNOWN_PIDS]]);
});
