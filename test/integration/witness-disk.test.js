// The spool's disk is out of the kernel's path. This test needs a host that uses neither audit nor accounting.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { makeDisk } from '../fixtures/faults/disk.js';
import { needs, waitFor } from '../fixtures/lab.js';
import { missingSerials, startHost, upTo } from '../fixtures/witness.js';
import { scratchFolder } from '../fixtures/scratch.js';

t.test('a spool that stalls or fills loses no record', needs('lab', 'idle-audit', 'mkfs.ext4'), async (t) => {
  const dir = scratchFolder(t);
  const disk = await makeDisk(t, join(dir, 'disk'), '32M', {});
  const host = await startHost(t, { spool: join(dir, 'disk/spool') });
  const witness = await host.witness();
  const state = async () => [await witness.daemon(), await witness.auditd(), host.epochs()];
  await host.marker();
  const before = await state();

  await disk.whileFrozen(() => Promise.all([host.numbered('frozen', 400), sleep(5000)]));
  await disk.whileFull(() => host.numbered('full', 400));
  await host.marker();
  t.strictSame([host.numbersOf('frozen'), host.numbersOf('full')], [upTo(400), upTo(400)]);
  t.equal(missingSerials(host.auditLog()), 0);
  await waitFor(() => host.exitsOf('echo') >= 800 + host.auditLog().match(/a1="marker/g).length);
  await host.whenServed();
  t.strictSame(await state(), before, 'nothing was killed as hung, and no exit went unaccounted');
});
