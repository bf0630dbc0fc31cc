import t from 'tap';
import { LabCapture } from '../../../../sidecar/record/sources/packets/lab-capture.js';

t.test("each run has segments of its own, and the folder's bound holds for all together", async (t) => {
  const files = new Map();
  let [count, lost, largest, mostOpen] = [0, 0, 0, 0];
  const unowned = {
    segments: () => [],
    nextName: () => `${count++}`,
    create: (name, _header, run) => files.set(name, { run, size: 0, text: '', isOpen: true, digest() {} }).get(name),
    finish: (name) => (files.get(name).isOpen = false),
    drop: (name) => files.delete(name),
    reportGap: (gap) => (lost += gap.count),
  };
  const append = ([file, pieces]) => (file.size = (file.text += pieces.join('')).length);
  const settings = { pcapSegmentSize: 100, pcapSegments: 10 };
  const lab = new LabCapture({ settings, volume: { unowned, storage: { isFull: false, append } } }, () => undefined);
  for (let index = 0; index < 2000; index++) {
    const run = `run${String(index % (index < 1000 ? 12 : 40)).padStart(2, '0')}`;
    const writer = lab.writerFor(run);
    writer.add(Buffer.from(run), 0, 5, index);
    writer.commit();
    lab.trim();
    largest = Math.max(
      largest,
      [...files.values()].reduce((sum, { size }) => sum + size, 0),
    );
    mostOpen = Math.max(mostOpen, [...files.values()].filter(({ isOpen }) => isOpen).length);
  }
  const kept = [...files.values()];
  t.ok(largest <= 1000 && mostOpen <= 16, `${largest} bytes and ${mostOpen} open files at most`);
  t.ok(kept.every(({ run, text }) => text.replaceAll(run, '') === ''));
  t.equal(
    kept.reduce((sum, { size }) => sum + size / 5, lost),
    2000,
    'a gap counts the rest',
  );
});
