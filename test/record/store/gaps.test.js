import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { readAccount } from '../../../sidecar/evidence/account.js';
import { History } from '../../../sidecar/evidence/verify/history.js';
import { needs } from '../../fixtures/prerequisites.js';
import { boot, codesOf, EXIT, harvestOf, loopDisk, scratch } from '../../fixtures/store.js';

const newDir = scratch(t);
const CAUSE = { reason: 'no-witness', detail: 'start it' };
const labGaps = (root, test) => new History([root]).gaps.flatMap(({ gap }) => (gap && test(gap) ? gap : []));
const outages = (root) => labGaps(root, ({ reason }) => reason === CAUSE.reason);
const gapsOf = (root, session) => readAccount(join(root, 'run', session)).gaps;

t.test('an outage is written as it begins, and counted once', async (t) => {
  const lab = await boot(newDir());
  const audit = lab.source('audit');
  const before = lab.open('run', 'before');
  audit.attached.add(before);
  const provenAt = Date.now();
  audit.prove(provenAt);
  audit.fail(CAUSE);
  await sleep(5);
  const during = lab.open('run', 'during');
  audit.attached.add(during);
  const begun = { ...CAUSE, from: new Date(provenAt).toISOString(), to: null };

  const { verification } = await harvestOf(lab.root, { run: 'run' }, newDir());
  t.equal(codesOf(verification).filter((code) => code === 'GAP').length, 3, 'a harvest meanwhile');
  const next = await boot(lab.killedInto(newDir()));
  t.match(outages(next.root), [begun]);
  t.match(gapsOf(next.root, 'before')[0], begun);
  t.match(gapsOf(next.root, 'during')[0], { ...begun, from: during.opening.openedAt });

  audit.prove(Date.now());
  for (const recording of [before, during]) lab.volume.seal((audit.detach(recording), recording), EXIT);
  for (const gaps of [outages(lab.root), gapsOf(lab.root, 'before'), gapsOf(lab.root, 'during')]) {
    t.match(gaps, { length: 1, 0: { to: String } });
  }
  t.same(lab.volume.gapTotals.audit, { gaps: 1, counted: 0 });

  audit.fail(CAUSE);
  audit.endOutage(true);
  t.equal(outages(lab.root).length, 1, 'one in which nothing can have been lost is withdrawn');
});

t.test('many reports of one gap take three lines, and a kill loses none of their count', async (t) => {
  const lab = await boot(newDir());
  const [packets, open] = [lab.source('packets'), lab.open('run', 'a')];
  packets.attached.add(open);
  packets.prove(Date.now());
  for (let round = 0; round < 1000; round++) packets.lose('kernel-drop', 7);
  const drops = (root) => labGaps(root, ({ reason }) => reason === 'kernel-drop').map(({ count }) => count);
  t.same(drops((await boot(lab.killedInto(newDir()))).root), [7000]);
  lab.volume.seal(open, EXIT);
  await lab.volume.close('test');
  t.same([drops(lab.root), lab.journal().filter(({ type }) => type === 'gap').length], [[7000], 3]);
  t.match(gapsOf(lab.root, 'a'), { length: 1, 0: { count: 7000 } });
  t.same(lab.volume.gapTotals.packets, { gaps: 1, counted: 7000 });
});

t.test("a crash's gap begins where the slowest source had got to", async (t) => {
  const lab = await boot(newDir());
  const open = lab.open('run', 'a');
  await sleep(5);
  const [packets, provenAt] = [lab.source('packets'), Date.now()];
  packets.prove(provenAt);
  await sleep(20);
  open.print('late').checkpoint();
  lab.record('run', 'b');
  await lab.settle();
  const next = await boot(lab.killedInto(newDir()));
  const starts = [...gapsOf(next.root, 'a'), ...labGaps(next.root, () => true)].map(({ from }) => Date.parse(from));
  t.same(starts, Array(8).fill(provenAt));
});

t.test('a gap that counts no bytes is still a gap', async (t) => {
  const lab = await boot(newDir());
  const recording = lab.open('run', 'a');
  recording.reportGap({ source: 'terminal', reason: 'sidecar-away', count: 0 });
  lab.volume.seal(recording, EXIT);
  t.match(gapsOf(lab.root, 'a'), [{ reason: 'sidecar-away', count: 0 }]);
});

t.test('what comes after a seal is a gap of its run', async (t) => {
  const lab = await boot(newDir());
  const recording = lab.open('run', 'a');
  lab.volume.seal(recording, EXIT);
  await sleep(5);
  recording.print('late');
  t.match((await lab.verify('run')).findings[0], { code: 'GAP', message: /4 bytes .*after-seal/ });
});

t.test('a full volume with its reserve spent', needs('root', 'mkfs.ext4'), async (t) => {
  const [disk, state] = [loopDisk(newDir(), { size: '24M' }), newDir()];
  try {
    const lab = await boot(disk.dir, { state });
    const { volume } = lab;
    const across = lab.open('run', 'across');
    const filler = join(disk.dir, 'filler');
    const fill = () =>
      t.throws(
        () => {
          for (;;) fs.appendFileSync(filler, Buffer.alloc(4096));
        },
        { code: 'ENOSPC' },
      );
    fill();
    across.print('x'.repeat(100_000));
    fill();
    let stored = 0;
    for (let login = 0; login < 400; login++) {
      const recording = lab.open('lost', `s${login}`);
      if (recording) volume.seal((stored++, recording), EXIT);
      else volume.unstored.opened(login, { run: 'lost' }, Date.now());
      if (login > 0) volume.unstored.closed(login);
      if (login % 50 === 0) volume.tick();
    }
    volume.seal(across, EXIT);
    const counts = (root) => labGaps(root, ({ unit }) => unit === 'sessions').map(({ count }) => count + stored);
    t.ok(stored < 5);

    const killed = newDir();
    fs.cpSync(lab.root, join(killed, 'captures'), { recursive: true });
    fs.cpSync(state, join(killed, 'state'), { recursive: true });
    const next = await boot(killed);
    t.same(counts(next.root), [400], 'after a kill');
    t.equal((await next.verify()).verdict, 'incomplete');

    fs.rmSync(filler);
    volume.unstored.closed(0);
    for (const pause of [0, 1100]) await sleep(pause, volume.storage.refresh());
    volume.storage.refresh();
    volume.tick();
    await sleep(5);
    lab.record('lost', 'later');
    await volume.close('test');
    t.same(counts(lab.root), [400]);
    t.match(gapsOf(lab.root, 'across'), [{ reason: 'disk-full', count: 100_000 }]);
    t.same(
      lab.logged.flatMap(({ code }) => code ?? []),
      ['DISK_FULL', 'DISK_RECOVERED'],
    );
    t.ok(codesOf(await lab.verify('lost')).includes('GAP'));
    t.notOk((await lab.verify()).findings.some(({ code }) => code === 'PRUNED'));
    t.equal((await lab.verify()).verdict, 'incomplete');
  } finally {
    disk.unmount();
  }
});
