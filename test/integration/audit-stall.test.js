// These tests stop the witness's auditd, so they need a host that runs none of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { signal } from '../fixtures/processes.js';
import { briefly, pidOf, session, textOf, whenReady } from '../fixtures/recorded.js';

const EXECS = 400;
const SCRIPT = `echo ready; read; for i in $(seq ${EXECS}); do /bin/true n$i; done; echo done`;
const PAUSES_MS = [500, 1800, 5000];

t.test('auditd is paused during 400 numbered execs', needs('lab', 'idle-audit'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();
  const calm = session(lab);
  await kali.run('for i in $(seq 50); do (/bin/true) & done; sleep 9 & kill $!; wait; sudo id', calm);
  t.strictSame(calm.manifest().gaps, [], 'without a pause, there is no gap');

  for (const pauseMs of PAUSES_MS) {
    await t.test(`for ${pauseMs} ms: each is stored, or counted in one gap`, async (t) => {
      const [staying, leaving] = [session(lab), session(lab)];
      const channels = [await kali.exec(`${SCRIPT}; read`, staying), await kali.exec(SCRIPT, leaving)];
      await waitFor(() => channels.every((channel) => channel.output().includes('ready')));
      const auditd = await pidOf(lab, 'auditd');
      signal(auditd, 'SIGSTOP');
      const pausedAt = Date.now();
      for (const channel of channels) channel.write('\n');
      await sleep(pauseMs);
      signal(auditd, 'SIGCONT');
      await waitFor(() => channels[0].output().includes('done'));
      await whenReady(lab);
      await channels[0].end('\n').done;

      for (const recorded of [staying, leaving]) {
        const gaps = (await recorded.sealed()).gaps.filter(({ source }) => source === 'audit');
        const missing = EXECS - new Set(recorded.text('audit/audit.log').match(/ a1="n\d+"/g)).size;
        t.comment(`${missing} missing: ${briefly(recorded.manifest().gaps).join(', ')}`);
        if (gaps.length === 0) t.equal(missing, 0);
        else t.match(gaps, { length: 1, 0: { reason: 'kernel-lost' } });
        for (const { count, from } of gaps) t.ok(count >= missing && Date.parse(from) <= pausedAt + 100);
      }
    });
  }
  t.notMatch(textOf(lab, '_journal'), '_unrecorded');
});
