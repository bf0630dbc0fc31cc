import t from 'tap';
import { LabPids } from '../../../../sidecar/record/sources/kernel/lab-pids.js';

const exit = (pid, ppid, start) => ({ pid, ppid, start, elapsedMs: 1000 });

t.test('a pid counts only within the lifetime in which audit saw it', async (t) => {
  const pids = new LabPids();
  pids.add(7, 1, 100_500);
  pids.add(7, 2, 300_500);
  const owners = [50, 100, 200, 300, 301].map((start) => pids.take(exit(7, 1, start)));
  t.strictSame(owners, [undefined, 1, undefined, 2, undefined]);
});

t.test("a child has its parent's session while the parent lives", async (t) => {
  const pids = new LabPids();
  pids.add(7, 1, 100_500);
  t.strictSame(
    [exit(8, 7, 10), exit(8, 7, 500), exit(7, 1, 100), exit(9, 7, 600)].map((record) => pids.take(record)),
    [undefined, 1, 1, undefined],
  );
});

t.test('a process that audit knows only from a signal gets its own record, and is the parent of none', async (t) => {
  const pids = new LabPids();
  for (const pid of [5, 6]) pids.add(pid, 7, 100_000, true);
  t.equal(pids.take({ pid: 5, ppid: 1, start: 100, elapsedMs: 0 }), 7);
  t.equal(pids.take({ pid: 9, ppid: 6, start: 900, elapsedMs: 0 }), undefined);
});
