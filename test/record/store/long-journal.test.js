import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { extract } from 'tar';
import { writeBundle } from '../../../sidecar/review/present/bundle.js';
import { UnownedRecords } from '../../../sidecar/record/store/unowned-records.js';
import { prune } from '../../../sidecar/record/store/prune.js';
import { verifyPath } from '../../../sidecar/evidence/verify/verify.js';
import { boot, codesOf, EXIT, harvestOf, scratch } from '../../fixtures/store.js';

const newDir = scratch(t);
const partsIn = (folder) =>
  fs.readdirSync(folder, { recursive: true }).filter((path) => /older.*journal\.jsonl$/.test(path));
const lab = await boot(newDir(), { partBytes: 1 });
const { volume } = lab;
const [overflow, audit] = [new UnownedRecords('audit', volume.unowned, volume.storage), lab.source('audit')];
const early = newDir();
const nextPart = async () => (await sleep(3), volume.tick(), await sleep(3));

// Each run has two parts of the journal. An outage begins in run4, and ends in run6.
audit.prove(Date.now());
for (let run = 0; run < 10; run++) {
  const long = lab.open(`run${run}`, 'long');
  if (run === 4) (audit.prove(Date.now()), audit.fail({ reason: 'no-witness', detail: '' }));
  lab.record(`run${run}`, 'a');
  if (run === 2) await harvestOf(lab.root, { run: 'run2' }, early);
  overflow.append([Buffer.alloc(100_000, 'r')]);
  await nextPart();
  if (run === 6) audit.prove(Date.now());
  volume.seal(long, EXIT);
  await nextPart();
}
await lab.settle();

t.test('a harvest takes the parts that its run needs, and verifies alone', async (t) => {
  t.equal(partsIn(lab.root).length, 20);
  for (const [run, state, codes] of [
    ['run1', newDir(), []],
    ['run2', early, []],
    ['run5', newDir(), ['GAP']],
    ['run9', newDir(), []],
  ]) {
    const { problems, verification, folders } = await harvestOf(lab.root, { run }, state);
    t.same([problems, codesOf(verification)], [[], codes], run);
    t.same(codesOf(await lab.verify(run)), codes);
    t.ok(partsIn(state).length <= 10, `${partsIn(state).length} parts`);
    const cwd = newDir();
    fs.mkdirSync(cwd);
    await writeBundle(folders[0], `${cwd}.tgz`);
    extract({ file: `${cwd}.tgz`, cwd, sync: true });
    t.same(codesOf(await verifyPath(join(cwd, run))), codes);
  }
  t.match(await harvestOf(lab.root, { run: 'run3', session: 'a' }, newDir()), {
    failed: false,
    verification: { verdict: 'intact' },
  });
  const all = await harvestOf(lab.root, {}, newDir());
  t.same([all.problems, new Set(codesOf(all.verification))], [[], new Set(['GAP'])]);

  const { folders } = await harvestOf(lab.root, { run: 'run5' }, newDir());
  fs.rmSync(
    join(
      folders[0],
      partsIn(folders[0]).find((path) => path.includes('/10/')),
    ),
  );
  t.ok(codesOf(await verifyPath(folders[0])).includes('NOT_HARVESTED'), 'a part that is taken out is missed');
});

t.test('a volume proves one chain', async (t) => {
  t.same(codesOf(await lab.verify()), ['GAP']);
  const part = (root, number) =>
    join(
      root,
      partsIn(root).find((path) => path.includes(`/${number}/`)),
    );
  const edit = (path, change) => fs.writeFileSync(path, change(fs.readFileSync(path, 'utf8')));
  const cases = [
    ['FILE_MISSING', (root) => fs.rmSync(part(root, 3))],
    ['BAD_CHAIN', (root) => edit(part(root, 2), (text) => text.replace('run1', 'runX'))],
    ['BAD_CHAIN', (root) => edit(part(root, 2), (text) => text.replace(/.*\n$/, ''))],
    ['BAD_CHAIN', (root) => fs.copyFileSync(part(root, 2), part(root, 3))],
    [
      'BAD_CHAIN',
      (root) => edit(join(part(root, 2), '../../index/index.jsonl'), (text) => text.replace('"names":"', '"names":"x')),
    ],
    ['FILE_MISSING', (root) => fs.rmSync(join(root, '_journal+older'), { recursive: true })],
    ['SESSION_DELETED', (root) => fs.rmSync(join(root, 'run0'), { recursive: true })],
  ];
  for (const [code, harm] of cases) {
    const root = join(lab.killedInto(newDir()), 'captures');
    harm(root);
    const result = await verifyPath(root);
    t.same([result.verdict, codesOf(result).includes(code)], ['altered', true], code);
  }
  const root = join(lab.killedInto(newDir()), 'captures');
  fs.rmSync(join(root, 'run1/a'), { recursive: true });
  t.match(await harvestOf(root, { run: 'run1' }, newDir()), { problems: [/run1\/a is missing/] });
});

t.test('a boot needs only the current part', async (t) => {
  const open = lab.open('last', 'open').print('x');
  await nextPart();
  await nextPart();
  const dir = lab.killedInto(newDir());
  const [older, aside] = [join(dir, 'captures/_journal+older'), newDir()];
  fs.renameSync(older, aside);
  const next = await boot(dir);
  await next.volume.close('test');
  fs.renameSync(aside, older);
  t.same(new Set(codesOf(await next.verify())), new Set(['GAP', 'ENDED_EARLY']));
  volume.seal(open, EXIT);
});

t.test('segments that were pruned in a later part are not missed', async (t) => {
  for (const name of fs.readdirSync(join(lab.root, '_archive'))) fs.utimesSync(join(lab.root, '_archive', name), 1, 1);
  t.ok((await prune(volume, 5000, false)).length > 5);
  await nextPart();
  await nextPart();
  t.match(await harvestOf(lab.root, { run: 'run1' }, newDir()), { failed: false, verification: { verdict: 'intact' } });
  await volume.close('test');
});
