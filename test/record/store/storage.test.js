import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import t from 'tap';
import { Storage } from '../../../sidecar/record/store/storage.js';

t.test('the budget counts what earlier boots left, also after the clock was set back', async (t) => {
  const root = t.testdir({ past: 'a'.repeat(100), future: 'b'.repeat(20) });
  const now = Date.now() / 1000;
  utimesSync(join(root, 'past'), now - 3600, now - 3600);
  utimesSync(join(root, 'future'), now + 3600, now + 3600);
  const storage = new Storage(root, Infinity, pino({ level: 'silent' }));
  await storage.measure();
  t.equal(storage.status.usedBytes, 120);
});
