import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { PacctReader } from '../../sidecar/evidence/readers/pacct.js';
import { decodePacct } from '../../sidecar/formats/pacct.js';
import { pacctRecord } from '../fixtures/kernel-records.js';
import { holds } from '../fixtures/property.js';

const curl = { pid: 20, ppid: 10, comm: 'curl', start: 1_800_000_000_000 };
const decode = (fields) => decodePacct(pacctRecord({ ...curl, ...fields }), 0);

t.test('fields', async (t) => {
  t.hasStrict(decode({ elapsed: 150 }), { pid: 20, ppid: 10, uid: 1000, comm: 'curl', start: 1.8e9, elapsedMs: 1500 });
  t.strictSame(
    [0x2001, 0x6014, 0xffff].map((user) => decode({ user }).userMs / 10),
    [8, 10240, 17177772032],
  );
  t.hasStrict(decode({ status: 0x0300 }), { exitCode: 3, signal: null });
  t.hasStrict(decode({ status: 0x8b, flags: 0x19 }), {
    exitCode: null,
    signal: 11,
    flags: { forkedOnly: true, superuser: false, dumpedCore: true, killed: true },
  });
});

t.test('stray bytes and other versions are reported', async (t) => {
  const records = [pacctRecord({ ...curl, version: 2 }), ...Array(2000).fill(pacctRecord(curl)), Buffer.alloc(10)];
  const reports = [];
  const file = join(t.testdir({ pacct: Buffer.concat(records) }), 'pacct');
  t.equal([...new PacctReader((_file, why) => reports.push(why)).readAll([file])].length, 2000);
  t.match(reports, [/record 1 has version 2/, /10 stray bytes follow record 2001/]);
});

t.test('only a whole version 3 record decodes', async (t) => {
  holds(
    t,
    fc.uint8Array({ minLength: 60, maxLength: 70 }),
    fc.nat(4),
    fc.nat(4),
    (array, offset, version) => {
      const bytes = Buffer.from(array).fill(version, offset + 1, offset + 2);
      return (decodePacct(bytes, offset) !== undefined) === (version === 3 && bytes.length >= offset + 64);
    },
    { numRuns: 500 },
  );
});
