// Steps that import the product's TypeScript. offline.mjs bundles this file, and runs each in a process of its own.
import { writeFileSync } from 'node:fs';
import { readAuditLog } from '../../sidecar/evidence/readers/audit.js';
import { EXCLUDE_EVENT_ENDS, rulesFor } from '../../sidecar/record/sources/audit/rules.js';
import { writeAuditLog } from './audit-log.mjs';
import { writeEngagement } from './engagement.mjs';

const TASKS = {
  'write-audit': writeAuditLog,
  'write-engagement': (path, steps) => writeEngagement(path, steps, { bytesPerStep: 10_000 }),
  'write-day': (path, steps) => writeEngagement(path, steps, { bytesPerStep: 40_000, isBusy: true }),
  'write-rules': (path) =>
    writeFileSync(
      path,
      JSON.stringify([...rulesFor(process.arch).map(({ line }) => line), `-a ${EXCLUDE_EVENT_ENDS}`]),
    ),
  'read-audit'(path, expected) {
    let events = 0;
    for (const event of readAuditLog([path], console.error)) if (event.serial >= 0) events++;
    process.exitCode = events === expected ? 0 : 1;
  },
};
const [task, path, size] = process.argv.slice(2);
TASKS[task](path, Number(size));
