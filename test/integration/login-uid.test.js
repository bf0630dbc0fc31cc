import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { briefly, session, textOf, whenReady } from '../fixtures/recorded.js';

t.test('labs beside a busy one', needs('lab'), async (t) => {
  const first = await startLab(t);
  const busy = session(first);
  const loop = 'echo ready; until read -t 0.05; do /bin/true firstmark; done';
  const channel = await (await first.connect()).exec(loop, busy);
  await waitFor(() => channel.output().includes('ready'));

  await t.test("one that has the same login uid draws again, and keeps none of the other's records", async (t) => {
    const dir = mkdtempSync(join(tmpdir(), 'aptl-lab-'));
    mkdirSync(join(dir, 'state'));
    cpSync(join(first.dir, 'state/login-uid'), join(dir, 'state/login-uid'));
    const second = await startLab(t, { dir });
    await waitFor(() => second.log('sidecar').match(/listening/g).length === 2);
    await whenReady(second);
    const recorded = session(second);
    await second.ssh('/bin/true secondmark', recorded);
    t.match(recorded.text('audit/audit.log'), 'a1="secondmark"');
    t.strictSame(recorded.manifest().gaps, []);
    t.notMatch(textOf(second, '.'), 'firstmark');
    await second.stop();
    rmSync(dir, { recursive: true });
  });

  await t.test('one with no witness is not audited', async (t) => {
    const second = await startLab(t, { args: ['--no-witness'] });
    const recorded = session(second);
    await second.ssh('/bin/true unauditedmark', recorded);
    t.strictSame(briefly(recorded.manifest().gaps), ['audit no-witness unknown', 'pacct no-witness unknown']);
    const search = ['sh', '-c', 'cat /var/lib/aptl-capture/spool/audit.log* | grep -c "$0"'];
    const { loginUid } = recorded.manifest();
    const count = async (text) => Number((await first.inContainer('witness', [...search, text])).stdout);
    t.ok((await count('a1="firstmark"')) > 0);
    t.equal(await count(`auid=${loginUid} .*key="aptl_`), 0);
  });

  await channel.end('\n').done;
  t.notMatch(textOf(first, '.'), /secondmark|unauditedmark/);
  t.strictSame([busy.manifest().gaps, first.log('sidecar').match(/listening/g).length], [[], 1]);
});
