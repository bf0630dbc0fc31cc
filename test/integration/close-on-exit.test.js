import t from 'tap';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { session, whileAway } from '../fixtures/recorded.js';

t.test('with APTL_CAPTURE_CLOSE_ON_EXIT', needs('lab'), async (t) => {
  const lab = await startLab(t, { env: { APTL_CAPTURE_CLOSE_ON_EXIT: 'True' }, args: ['--no-witness'] });
  const kali = await lab.connect();
  const inKali = (script) => lab.inContainer('kali', ['sh', '-c', script]);

  /** The job writes more than a pipe holds, to both streams, and only once the channel has closed. */
  async function leavesAJob(t, name, ids) {
    const job = `(until [ -e /tmp/${name} ]; do sleep 0.02; done; seq 99999 && seq 99999 >&2 && rm /tmp/${name}) &`;
    const result = await kali.run(`${job} seq 200000; echo warned >&2; exit 3`, { ids });
    t.match(result, { stderr: /warned\n$/, exitCode: 3 });
    t.equal(result.stdout, Array.from({ length: 200_000 }, (_, index) => `${index + 1}\n`).join(''), 'all is drained');
    await inKali(`install -o kali /dev/null /tmp/${name}`);
    await waitFor(async () => (await inKali(`test -e /tmp/${name} || pgrep -x cat`)).exitCode === 1);
    return result;
  }

  await t.test('the channel closes with the shell, and the job lives on', async (t) => {
    const recorded = session(lab);
    const { stdout } = await leavesAJob(t, 'recorded', recorded.ids);
    t.match(recorded.manifest(), {
      closeOnExit: true,
      end: { reason: 'exit', code: 3 },
      totals: { terminal: { lost: 0 } },
    });
    t.equal(recorded.stream('output').toString(), stdout);
  });

  await t.test('a job that never stops printing does not hold it open', async (t) => {
    t.match(await kali.run('timeout 20 yes & sleep 0.05'), { exitCode: 0, stdout: /^y\ny\n/ });
    t.equal((await inKali('pkill -x yes')).exitCode, 0, 'it was still running');
  });

  await t.test('the same holds while the sidecar is away', (t) => whileAway(lab, () => leavesAJob(t, 'away')));

  await t.test('`kali-health` says so then, and does not fail', async (t) => {
    t.match(await inKali('aptl-capture kali-health'), { exitCode: 0, stdout: /^ready\n/ });
    await whileAway(lab, async () =>
      t.match(await inKali('aptl-capture kali-health'), { exitCode: 0, stdout: /^degraded\n/ }),
    );
  });
});
