// Steps that import the product's TypeScript. offline.mjs bundles this file, and runs each in a process of its own.
import { readAuditLog } from '../../sidecar/evidence/readers/audit.js';
import { writeEngagement } from './engagement.mjs';
import { writeAuditLog, writeCorpus } from './review-corpus.mjs';

const [task, path, size] = process.argv.slice(2);
if (task === 'write-audit') writeAuditLog(path, Number(size));
else if (task === 'write-corpus') writeCorpus(path, { sessions: Number(size), packets: 1000 * size });
else if (task === 'write-engagement') writeEngagement(path, Number(size), { bytesPerStep: 10_000 });
else if (task === 'write-day') writeEngagement(path, Number(size), { bytesPerStep: 40_000, isBusy: true });
else {
  let events = 0;
  for (const event of readAuditLog([path], console.error)) if (event.serial >= 0) events++;
  process.exitCode = events === Number(size) ? 0 : 1;
}
