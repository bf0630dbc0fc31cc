import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../../base/clock.js';
import { CaptureError, unlessMissing } from '../../base/errors.js';
import { listFolder } from '../files.js';
import { isRunning, SCRATCH_PREFIX } from './scratch.js';

const CLAIM = 'installing';
const LONGEST_PAUSE_MS = 100;
const WAIT_LIMIT_MS = 10 * 60_000;

/** Whether the process whose id is in this file still runs. One that was killed leaves its claim behind. */
export function isHeld(claim: string): boolean {
  const [pid, stats] = unlessMissing(() => [readFileSync(claim, 'utf8'), statSync(claim)] as const) ?? [];
  if (!stats || stats.mtimeMs < clock.wallMs() - uptime() * 1000) return false;
  // An empty file is a claim that is being written.
  return pid === '' ? clock.wallMs() - stats.mtimeMs < 1000 : isRunning(Number(pid));
}

/**
 * Waits until no other harvest is changing the folder that holds `scratch`, and keeps them out until `scratch` is gone.
 * Each writes its claim and then looks for others', so two can both give way but never both go on. This is not the
 * folder lock of linux/, because a harvest must run on any system, without an addon.
 */
export async function takeTurn(scratch: string): Promise<void> {
  const [parent, own] = [dirname(scratch), join(scratch, CLAIM)];
  for (const deadline = performance.now() + WAIT_LIMIT_MS; ; await sleep(Math.random() * LONGEST_PAUSE_MS)) {
    writeFileSync(own, String(process.pid));
    const claims = listFolder(parent).flatMap(({ name }) =>
      name.startsWith(SCRATCH_PREFIX) ? join(parent, name, CLAIM) : [],
    );
    const other = claims.find((claim) => claim !== own && isHeld(claim));
    if (!other) return;
    rmSync(own);
    if (performance.now() < deadline) continue;
    throw new CaptureError(
      'HARVEST_BUSY',
      `another harvest has held ${parent} for ten minutes: if none is running, remove ${dirname(other)}`,
    );
  }
}
