import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { START } from '../../test/fixtures/evidence.js';
import { auditProcess, TARGET } from '../../test/fixtures/kernel-records.js';

/** Writes a raw audit log of execs, connects and file changes, at about 1 kB an event. */
export function writeAuditLog(file, events = 80_000) {
  mkdirSync(join(file, '..'), { recursive: true });
  writeFileSync(file, '');
  let batch = '';
  for (let index = 0; index < events; index++) {
    const process = auditProcess({ ses: 7, pid: 1000 + Math.floor(index / 10), ppid: 999, comm: 'curl' });
    const time = START + index;
    if (index % 10 === 8) batch += process.connect(time, TARGET, 80);
    else if (index % 10 === 9) batch += process.create(time, `loot ${index}`);
    else batch += process.exec(time, ['curl', '-s', '-H', `X-Request: ${index}`, `http://${TARGET}/page/${index}`]);
    if (batch.length < 2 ** 20 && index < events - 1) continue;
    appendFileSync(file, batch);
    batch = '';
  }
}
