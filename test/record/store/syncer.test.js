import { appendFileSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import t from 'tap';
import { Syncer } from '../../../sidecar/record/store/syncer.js';
import { needs } from '../../fixtures/prerequisites.js';
import { loopDisk, scratch } from '../../fixtures/store.js';

const newDir = scratch(t);
const BULK = Buffer.alloc(16 * 1024 * 1024, 'x');
const cachedBytes = (path) => Number(execaSync('fincore', ['--bytes', '--noheadings', '--output', 'RES', path]).stdout);

t.test(
  'bulk evidence is synced unasked, and then leaves the page cache',
  needs('root', 'mkfs.ext4', 'fincore'),
  async (t) => {
    const [disk, syncer] = [loopDisk(newDir(), { size: '96M' }), new Syncer()];
    t.teardown(disk.unmount);
    const append = (name, bytes) => {
      const path = join(disk.dir, name);
      appendFileSync(path, bytes);
      syncer.mark(path, bytes.length);
      return path;
    };
    const nextRound = () => new Promise((resolve) => syncer.listeners.add(() => resolve));

    const [small, large] = [append('small', BULK.subarray(0, 65_536)), append('large', BULK)];
    t.equal(await nextRound(), undefined);
    t.equal(cachedBytes(small), 65_536);
    t.ok(cachedBytes(large) < BULK.length / 2);
    t.ok(readFileSync(large).equals(BULK));

    const loop = join(disk.dir, 'loop');
    symlinkSync(loop, loop);
    syncer.mark(loop);
    t.equal(await syncer.sync(true), false);
    const later = append('later', BULK);
    await nextRound();
    t.ok(cachedBytes(later) > BULK.length / 2, 'but not once a sync has failed');
  },
);
