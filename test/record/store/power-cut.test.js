import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { healthOf } from '../../../sidecar/record/daemon/health.js';
import { SOURCES } from '../../../sidecar/evidence/layout.js';
import { UnownedRecords } from '../../../sidecar/record/store/unowned-records.js';
import { prune } from '../../../sidecar/record/store/prune.js';
import { verifyPath } from '../../../sidecar/evidence/verify/verify.js';
import { packet, PCAP_HEADER } from '../../fixtures/evidence.js';
import { needs } from '../../fixtures/prerequisites.js';
import { boot, codesOf, EXIT, harvestOf, loopDisk, scratch } from '../../fixtures/store.js';

const newDir = scratch(t);
const LOOP = needs('root', 'mkfs.ext4');
const CUTS = Number(process.env.APTL_POWER_CUTS ?? 6);
const altered = ({ findings }) => findings.filter(({ level }) => level === 'altered');
const typescript = (root, session) => join(root, 'run', session, 'pty/typescript');

async function onDisk(options, work) {
  const disk = loopDisk(newDir(), options);
  try {
    return await work(disk);
  } finally {
    disk.unmount();
  }
}

t.test('a copy of the image, two seconds after three seals, is intact', LOOP, (t) =>
  onDisk({}, async (disk) => {
    const lab = await boot(disk.dir);
    for (const session of 'abc') lab.record('run', session);
    await sleep(2000);
    await onDisk({ from: disk.image }, async ({ dir }) => {
      t.match(await verifyPath(join(dir, 'captures')), { verdict: 'intact', sessions: { length: 3 } });
      fs.truncateSync(typescript(join(dir, 'captures'), 'c'), 3);
      t.same(codesOf(await verifyPath(join(dir, 'captures'))), ['FILE_CUT']);
    });
  }),
);

/** Does one thing for each number. Gives the sessions that must survive. */
async function work(lab, steps, state) {
  const { volume } = lab;
  const overflow = new UnownedRecords('audit', volume.unowned, volume.storage);
  const [open, sealed] = [[], []];
  let [durable, lastHarvest] = [[], undefined];
  const other = fs.openSync(join(lab.dir, 'other'), 'w');
  const actions = [
    (n, step) => open.push(lab.open('run', `s${step}`).print('x'.repeat(n % 9000))),
    (n, step) => (lab.record('run', `s${step}`, 'y'.repeat(n % 9000)), sealed.push(`run/s${step}`)),
    (n, step) => lab.record('run', `again${n % 2}`, `${step}`),
    (n) => open.forEach((each) => each.print('z'.repeat(n % 9000)).checkpoint()),
    () => open.length > 0 && volume.seal(open.shift(), EXIT),
    (n) => (overflow.append([Buffer.alloc(n % 100_000, 'r')]), volume.unowned.checkpoint()),
    () => volume.tick(),
    (n) => sleep(n % 8),
    // Another program's sync commits names and sizes, and not this volume's data.
    () => (fs.writeSync(other, 'x'), fs.fsyncSync(other)),
    async () => (await lab.settle(), (durable = [...sealed])),
    async (n) => n % 5 === 0 && (await prune(volume, Date.now(), false), (sealed.length = 0), (durable = [])),
    async (n) => n % 3 === 0 && open.length > 0 && (lastHarvest = await harvestOf(lab.root, {}, state)),
  ];
  for (const [step, [action, n]] of steps.entries()) await actions[action % actions.length](n, step);
  for (const action of [1, 5, 3, 8].slice(0, steps.length % 5)) await actions[action](5000, 'last');
  return { durable, lastHarvest };
}

t.test('cuts at seeded moments leave evidence intact or incomplete', LOOP, async (t) => {
  const plans = fc.sample(fc.array(fc.tuple(fc.nat(), fc.nat()), { minLength: 15, maxLength: 60, size: 'max' }), {
    seed: Number(process.env.APTL_SEED ?? 12),
    numRuns: CUTS,
    unbiased: true,
  });
  let cutShort = 0;
  for (const [index, steps] of plans.entries()) {
    await onDisk({}, async (disk) => {
      const [early, asItLies] = [newDir(), newDir()];
      const { durable } = await work(await boot(disk.dir, { partBytes: 6000 }), steps, early);
      disk.cutPower();
      await onDisk({ from: disk.image }, async ({ dir }) => {
        const root = join(dir, 'captures');
        const check = async (when, states) => {
          const result = await verifyPath(root);
          const intact = result.sessions.flatMap(({ label, verdict }) => (verdict === 'intact' ? label : []));
          const wrong = [...altered(result), ...durable.filter((label) => !intact.includes(label))];
          for (const state of states) {
            const { problems, verification } = await harvestOf(root, {}, state);
            wrong.push(...problems, ...altered(verification));
          }
          t.same(wrong, [], `cut ${index}, ${when}`);
          return result;
        };
        if (codesOf(await check('as it lies', [asItLies])).includes('NOT_SYNCED')) cutShort++;
        const lab = await boot(dir, { partBytes: 6000 });
        lab.record('run', 'after');
        await lab.volume.close('test');
        const codes = codesOf(await check('after a boot', [asItLies, early, newDir()]));
        t.notOk(codes.includes('JOURNAL_FORKED'));
      });
    });
  }
  t.ok(cutShort > 0, `${cutShort} of the cuts took bytes that were signed`);
});

t.test('a boot does not sign blocks that were never written', async (t) => {
  const lab = await boot(newDir());
  const { unowned, storage } = lab.volume;
  const records = {
    audit: Buffer.from('type=X\n'),
    pacct: Buffer.alloc(64, 3),
    packets: packet(1, Buffer.from('abc')),
  };
  const files = Object.entries(records).map(([source, record]) => {
    const name = unowned.nextName(source);
    const file = unowned.create(name, source === 'packets' ? PCAP_HEADER : undefined);
    storage.append([file, [record, record]]);
    return { name, size: file.size, record };
  });
  await lab.settle();
  const [dir, state] = [lab.killedInto(newDir()), newDir()];
  for (const { name, record } of files) {
    fs.appendFileSync(join(lab.root, name), record);
    fs.appendFileSync(join(dir, 'captures', name), Buffer.alloc(record.length));
  }
  await harvestOf(lab.root, {}, state);
  t.match(await harvestOf(join(dir, 'captures'), {}, state), { failed: false }, 'over a copy from before the cut');
  const next = await boot(dir);
  await next.volume.close('test');
  for (const { name, size } of files) t.equal(fs.statSync(join(next.root, name)).size, size);
  t.match(await harvestOf(next.root, {}, state), { failed: false });
});

t.test('a failed sync shows in health and the log', LOOP, (t) =>
  onDisk({}, async (disk) => {
    const lab = await boot(disk.dir);
    lab.record('run', 'a');
    disk.cutPower();
    t.equal(await lab.volume.storage.syncer.sync(true), false);
    const sources = Object.fromEntries(SOURCES.map((name) => [name, { state: 'ok' }]));
    t.match(healthOf({ sources, storage: lab.volume.storage.status }), {
      status: 'degraded',
      storage: { cause: /EIO/ },
    });
    t.equal(lab.logged.filter(({ code }) => code === 'SYNC_FAILED').length, 1);
  }),
);

t.test('the excuse covers only lost bytes that were not yet synced, on a volume', async (t) => {
  const lab = await boot(newDir());
  lab.record('run', 'synced', 'a'.repeat(5000));
  const open = lab.open('run', 'open').print('b'.repeat(5000));
  open.checkpoint();
  await lab.settle();
  open.print('c'.repeat(5000)).checkpoint();
  lab.record('run', 'fresh', 'd'.repeat(5000));
  const moment = lab.killedInto(newDir());
  const change = (edit) => (path) => fs.writeFileSync(path, edit(fs.readFileSync(path)));
  const zero = (from, to) => change((bytes) => bytes.fill(0, from, to));
  const shorten = (path) => fs.truncateSync(path, 100);
  const cases = [
    ['fresh', shorten, 'incomplete'],
    ['fresh', fs.rmSync, 'incomplete'],
    ['fresh', zero(0, 4096), 'incomplete'],
    ['fresh', change((bytes) => bytes.fill('e', 200, 201)), 'altered'],
    ['fresh', zero(200, 201), 'altered'],
    ['fresh', (path) => fs.appendFileSync(path, 'e'), 'altered'],
    ['synced', shorten, 'altered'],
    ['synced', zero(0, 4096), 'altered'],
    ['open', zero(8192), 'incomplete'],
    ['open', zero(0, 4096), 'altered'],
  ];
  for (const [index, [session, harm, verdict]] of cases.entries()) {
    const dir = newDir();
    const root = join(dir, 'captures');
    fs.cpSync(moment, dir, { recursive: true });
    harm(typescript(root, session));
    const verdicts = [(await verifyPath(root)).verdict, (await harvestOf(root, {}, newDir())).verification.verdict];
    await (await boot(dir)).volume.close('test');
    t.same([...verdicts, (await verifyPath(root)).verdict], [verdict, verdict, verdict], `case ${index}`);
  }

  const state = newDir();
  const { folders, verification } = await harvestOf(join(moment, 'captures'), { run: 'run', session: 'fresh' }, state);
  t.equal(verification.verdict, 'intact', 'a copy made before the sync');
  shorten(typescript(join(moment, 'captures'), 'fresh'));
  await (await boot(moment)).volume.close('test');
  t.match(await harvestOf(join(moment, 'captures'), { run: 'run', session: 'fresh' }, state), {
    failed: false,
    verification: { verdict: 'intact' },
  });
  shorten(join(folders[0], 'pty/typescript'));
  t.same(codesOf(await verifyPath(folders[0])), ['FILE_CUT']);
});
