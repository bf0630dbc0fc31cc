import t from 'tap';
import { GrowingVolume } from '../../sidecar/evidence/growing/volume.js';
import { boot, scratch } from '../fixtures/store.js';

const newDir = scratch(t);

const ATTEMPTS = {
  'is still open': (lab) => lab.open('run1', 'shell'),
  'has been sealed': (lab) => lab.record('run1', 'shell'),
};

for (const [name, begin] of Object.entries(ATTEMPTS)) {
  t.test(`a later attempt that opened just before a new part of the journal, and ${name}, is found`, async (t) => {
    const lab = await boot(newDir());
    const volume = new GrowingVolume(lab.root);
    const labels = async () => {
      await lab.settle();
      volume.update();
      return volume.evidenceOf('run1').sessions.map(({ label }) => label);
    };
    lab.record('run1', 'shell');
    t.strictSame(await labels(), ['run1/shell']);
    begin(lab);
    await lab.settle();
    lab.volume.journal.beginNextPart();
    t.strictSame(await labels(), ['run1/shell', 'run1/shell/attempt-2']);
  });
}
