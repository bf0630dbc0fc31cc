import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { LOGIN_UIDS } from '../../../../sidecar/record/store/identity.js';
import { fakeHost, fakeKernel, fakeLab } from '../../../fixtures/spool.js';
import { waitFor } from '../../../fixtures/wait.js';

t.jobs = 16;
const UID = 2_000_000_002;
const prepare = (state) => writeFileSync(join(state, 'login-uid'), String(UID));
const storedUid = (lab) => Number(readFileSync(join(lab.state, 'login-uid'), 'utf8'));

t.test("a lab that starts on a running one's login uid draws again before it keeps a record", async (t) => {
  const host = fakeHost(t);
  const first = await (await fakeLab(host, 'first', { prepare })).boot();
  const session = first.open();
  const second = await fakeLab(host, 'second', { prepare });
  const booting = second.boot();
  session.run('private');
  await booting;
  t.strictSame([first.restarts.length, second.restarts.length, storedUid(first)], [0, 1, UID]);
  t.not(storedUid(second), UID);
  await second.boot();
  t.strictSame(
    [second.restarts.length, second.health(), second.unowned(), second.unrecorded],
    [1, ['ok', 'ok'], [], []],
  );
  t.strictSame([await session.close(), session.execs(), first.gaps()], [[], ['private'], []]);
});

t.test('of two that run already, the later draws again, and both say so', async (t) => {
  const host = fakeHost(t);
  const first = await (await fakeLab(host, 'first', { prepare })).boot();
  const second = await fakeLab(host, 'second', { prepare });
  first.kill();
  await second.boot();
  const theirs = second.open();
  const ticking = setInterval(() => first.source.tick(), 100);
  host.stops.push(() => clearInterval(ticking));
  await waitFor(() => second.restarts.length > 0 && first.gaps().length > 0);
  const told = first.gaps();
  theirs.run('private');
  await first.source.flush();
  t.strictSame([first.restarts, storedUid(first), first.unowned()], [[], UID, []]);
  t.not(storedUid(second), UID);
  for (const gaps of [told, second.gaps()]) t.ok(gaps.includes('audit shared-login-uid unknown'));
});

t.test('a lab that cannot store a new login uid stops reading, and does not restart', async (t) => {
  const host = fakeHost(t);
  await (await fakeLab(host, 'first', { prepare })).boot();
  const second = await fakeLab(host, 'second', { prepare });
  mkdirSync(join(second.state, 'login-uid.part'));
  await second.boot();
  t.strictSame([second.restarts, second.health()], [[], ['shared-login-uid', 'no-audit']]);
});

t.test('a copy of a state volume draws its own login uid, even while the original is down', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const copy = await fakeLab(host, 'copy', { prepare: (state) => cpSync(lab.state, state, { recursive: true }) });
  lab.open().run('private');
  lab.kill();
  await copy.boot();
  t.not(storedUid(copy), storedUid(lab));
  t.strictSame([copy.unowned(), copy.unrecorded, copy.restarts], [[], [], []]);
});

t.test('markers that Kali forges move nothing, and get few answers', async (t) => {
  const { host, lab } = await fakeKernel(t);
  const [session, marks] = [lab.open(), lab.marks];
  const forger = { ...session.who, auid: session.who.auid + 1, ses: 999 };
  for (let count = 0; count < 100; count++) {
    for (const text of ['1a', '1b', 'echo-000000000000.0']) host.marker(forger, `000000000000.${count}-${text}`);
  }
  await sleep(300);
  t.strictSame([await session.close(), lab.restarts], [[], []]);
  t.ok(lab.marks - marks < 50);
});

t.test(
  'with the kernel turned off, a lab has a login uid that no rule matches, and reads and sends nothing',
  async (t) => {
    const host = fakeHost(t);
    const lab = await (await fakeLab(host, 'lab', { env: { APTL_CAPTURE_KERNEL: 'false' } })).boot();
    const session = lab.open();
    session.run('unaudited');
    t.ok(session.who.auid > LOGIN_UIDS.last);
    t.strictSame(await session.close(), ['audit no-witness unknown', 'pacct no-witness unknown']);
    t.strictSame([lab.marks, session.execs(), lab.health()], [0, [], ['no-witness', 'no-witness']]);
  },
);
