import t from 'tap';
import { fakeKernel } from '../../../fixtures/spool.js';
import { waitFor } from '../../../fixtures/wait.js';

t.jobs = 16;

t.test('a pause of accounting degrades it alone, and is a gap once it is over', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const session = lab.open();
  const [sleeper, hosts] = [++host.pid, ++host.pid];
  for (const pid of [sleeper, hosts]) host.exec({ ...session.who, pid }, 'sleep');
  host.isAccounting = false;
  session.run('unaccounted');
  await waitFor(() => lab.health().join() === 'ok,no-canary');
  host.isAccounting = true;
  await waitFor(() => lab.health().join() === 'ok,ok');
  host.account({ pid: sleeper, comm: 'killed', status: 9 });
  // That pid's exit was lost in the pause, and it has gone to a process of the host.
  host.account({ pid: ++host.pid, ppid: hosts, comm: 'hostmark', start: Date.now() + 5000 });
  t.strictSame([await session.close(), session.exits()], [['pacct no-canary unknown'], ['killed']]);
});

t.test('an exit that audit saw and accounting dropped between two markers is a gap of its session', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const [session, other] = [lab.open(), lab.open()];
  host.isAccounting = false;
  session.run('dropped');
  host.isAccounting = true;
  t.strictSame([await session.close(), await other.close()], [['pacct exit-unaccounted 1'], []]);
});

t.test("a thread's exit_group that is audited after its process was accounted is no gap", async (t) => {
  const { host, lab } = await fakeKernel(t);
  const session = lab.open();
  session.run('threaded');
  const who = { ...session.who, pid: host.pid };
  await lab.source.flush();
  host.call(who, 'arch=c000003e syscall=231 a0=0 items=0', 'aptl_exit');
  t.strictSame([await session.close(), session.exits()], [[], ['threaded']]);
});

t.test('a seal waits for an exit that is accounted a moment after the marker', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const session = lab.open();
  host.isAccounting = false;
  session.run('slow');
  host.isAccounting = true;
  const { pid } = host;
  setTimeout(() => host.account({ pid, comm: 'slow' }), 50);
  t.strictSame([await session.close(), session.exits()], [[], ['slow']]);
});

t.test("a new epoch that comes between a marker's two kinds of record is in the seal", async (t) => {
  const { host, lab } = await fakeKernel(t);
  const [session, { account }, held] = [lab.open(), host, []];
  host.account = (record) => held.push(record);
  const closing = session.close();
  await waitFor(() => lab.health().join() === 'ok,no-canary');
  host.status.pacct.epoch = 'q';
  host.beat();
  held.forEach((host.account = account));
  t.strictSame(await closing, ['pacct witness-restarted unknown']);
});

t.test('a session whose process a full table forgets has a gap until its end', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const session = lab.open();
  host.exec({ ...session.who, pid: ++host.pid }, 'sleep');
  await lab.source.flush();
  for (let pid = 1_000_000; pid < 1_000_000 + 131_072; pid++)
    lab.source.reader.accounting.addProcess(pid, 1, Date.now());
  t.strictSame([await session.close(), session.gaps[0].to], [['pacct too-many-processes unknown'], null]);
});
