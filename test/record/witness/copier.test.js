import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Copier } from '../../../sidecar/record/witness/copier.js';
import { Epoch } from '../../../sidecar/record/witness/epoch.js';
import { AUDIT_LOG } from '../../../sidecar/record/witness/spool.js';
import { waitFor } from '../../fixtures/wait.js';

const root = t.testdir();
const lines = (from, to) => Array.from({ length: to - from }, (_, index) => `line ${from + index}\n`).join('');

function setUp({ publish = async () => undefined, ...given } = {}) {
  const notes = mkdtempSync(join(root, 'copy-'));
  const [log, spool] = [join(notes, 'memory/log'), join(notes, 'spool')];
  for (const folder of ['memory', 'spool']) mkdirSync(join(notes, folder));
  writeFileSync(log, 'from before\n');
  const epoch = new Epoch(publish);
  const format = { ...AUDIT_LOG, fileBytes: 1000, files: 9 };
  const copy = { format, log, spool, notes, epoch, inspect() {}, onGap: () => t.fail('a gap'), ...given };
  const files = () =>
    readdirSync(spool)
      .sort()
      .reverse()
      .map((name) => readFileSync(join(spool, name), 'utf8'));
  return { ...copy, files, copier: () => new Copier(copy, { warn() {} }) };
}

t.test('whole records arrive once and in order, across rotations of both logs', async (t) => {
  const { log, files, copier: create } = setUp();
  const copier = create();
  copier.start();
  for (let from = 0; from < 400; from += 100) {
    const text = lines(from, from + 100);
    appendFileSync(log, text.slice(0, -3));
    await waitFor(() => files().join('') === lines(0, from + 99), { intervalMs: 1 });
    appendFileSync(log, text.slice(-3));
    renameSync(log, `${log}.1`);
    writeFileSync(log, '');
  }
  t.ok(await copier.stop());
  t.equal(files().join(''), lines(0, 400));
  t.ok(files().length > 2 && files().every((text) => text.endsWith('\n')));
});

t.test('a restart repeats nothing and skips nothing', async (t) => {
  const { log, files, copier: create } = setUp();
  for (let from = 0; from < 30; from += 10) {
    const copier = create();
    t.equal(await copier.resume(), from > 0);
    copier.start();
    appendFileSync(log, lines(from, from + 5));
    await copier.stop();
    appendFileSync(log, lines(from + 5, from + 10));
  }
  t.equal(files().join(''), lines(0, 25));
});

t.test('a record that was cut short spoils no other', async (t) => {
  const { log, spool, files, copier: create } = setUp();
  writeFileSync(join(spool, 'audit.log'), 'cut');
  const copier = create();
  copier.start();
  appendFileSync(log, lines(0, 1));
  await copier.stop();
  t.strictSame(files(), ['cut', lines(0, 1)]);
});

t.test('records wait until a new epoch has been published', async (t) => {
  const seen = [];
  const publish = async () => {
    if (seen.push(files().join('')) < 3) throw new Error('the disk is full');
  };
  const { log, epoch, files, copier: create } = setUp({ publish, inspect: () => epoch.renew() });
  const copier = create();
  copier.start();
  appendFileSync(log, lines(0, 1));
  await waitFor(() => files().join(''));
  await copier.stop();
  t.strictSame(seen, ['', '', '']);
});
