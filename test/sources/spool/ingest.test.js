// The audit source against a spool that the test writes, in place of a witness.
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import t from 'tap';
import { clock } from '../../../sidecar/clock.js';
import { parseSettings } from '../../../sidecar/settings.js';
import { AuditSource } from '../../../sidecar/sources/audit/source.js';
import { Volume } from '../../../sidecar/store/volume.js';
import { rotate } from '../../../sidecar/witness/spool.js';

async function fixture(t) {
  const dir = t.testdir();
  const settings = {
    ...parseSettings({}),
    root: join(dir, 'root'),
    state: join(dir, 'state'),
    spool: join(dir, 'spool'),
  };
  mkdirSync(settings.spool);
  const [volume, log] = [await Volume.open(settings, pino({ level: 'silent' })), join(settings.spool, 'audit.log')];
  writeFileSync(log, '');
  const context = { settings, volume, log: volume.log, isBehind: () => false, stateChanged() {} };
  const linesOf = (serial, auid = volume.identity.loginUid) =>
    [
      `SYSCALL|arch=c000003e syscall=59 pid=9 auid=${auid} ses=3 key="aptl_exec"`,
      'EXECVE|argc=1 a0="x"',
      'PROCTITLE|proctitle="x"',
    ].map((record) => `type=${record.replace('|', ` msg=audit(1800000000.000:${serial}): `)}\n`);
  const folder = join(settings.root, '_audit');
  return {
    linesOf,
    log,
    append: (...lines) => appendFileSync(log, lines.flat().join('')),
    rotate: () => rotate(log, { files: 4 }),
    report(lost) {
      const status = { beatUs: clock.monotonicUs(), audit: { epoch: 'e', lost }, pacct: { epoch: 'e' } };
      writeFileSync(join(settings.spool, 'status.json'), JSON.stringify(status));
    },
    /** A new source, as after a restart, and a function that makes it read all there is. */
    boot() {
      const source = Object.assign(new AuditSource(context), { hasLoginUid: true });
      return () => source.readAll();
    },
    stored: () =>
      readdirSync(folder)
        .map((name) => readFileSync(join(folder, name), 'latin1'))
        .join(''),
    gaps() {
      volume.journal.losses.flush(true);
      const journal = readFileSync(join(settings.root, '_journal/journal.jsonl'), 'utf8')
        .trim()
        .split('\n')
        .map(JSON.parse);
      return journal.flatMap(({ type, reason, count }) => (type === 'gap' ? `${reason} ${count}` : []));
    },
  };
}

t.test('a log that is renamed mid-event, and twice more while the reader is down, gives each event once', async (t) => {
  const spool = await fixture(t);
  const events = [1, 2, 3, 4, 5].map((serial) => spool.linesOf(serial));
  const read = spool.boot();
  spool.append(events[0], events[1][0], spool.linesOf(9, 1000));
  spool.rotate();
  spool.append(events[1][1], events[1][2].slice(0, 20));
  await read();
  spool.append(events[1][2].slice(20), events[2]);
  for (const event of events.slice(3)) {
    spool.rotate();
    spool.append(event);
  }
  await spool.boot()();
  await spool.boot()();
  t.equal(spool.stored(), events.flat().join(''));
  t.strictSame(spool.gaps(), []);
});

t.test('a log that was rotated away unread is a gap', async (t) => {
  const spool = await fixture(t);
  spool.boot();
  spool.append(spool.linesOf(1));
  spool.rotate();
  spool.append(spool.linesOf(2), 'stray');
  spool.rotate();
  spool.append(spool.linesOf(3));
  rmSync(`${spool.log}.2`);
  await spool.boot()();
  t.equal(spool.stored(), [2, 3].flatMap((serial) => spool.linesOf(serial)).join(''));
  t.strictSame(spool.gaps(), ['spool-overrun unknown', 'cut-record unknown']);
});

t.test("the kernel's lost counter is a gap, also across a restart, and odd serials are none", async (t) => {
  const spool = await fixture(t);
  const events = [4294967294, 1, 4294967295, 0, 7].map((serial) => spool.linesOf(serial));
  const read = spool.boot();
  spool.report(5);
  spool.append(...events);
  await read();
  t.strictSame([spool.stored(), spool.gaps()], [events.flat().join(''), []]);
  spool.report(12);
  await spool.boot()();
  t.strictSame(spool.gaps(), ['kernel-lost 7']);
});
