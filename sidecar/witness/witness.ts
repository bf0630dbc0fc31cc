import { chmodSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../clock.js';
import { CaptureError, codeOf } from '../errors.js';
import { FILE_MODE, FOLDER_MODE } from '../evidence/layout.js';
import { tryLock } from '../linux/descriptors.js';
import { createLog } from '../log.js';
import type { Settings } from '../settings.js';
import { BEAT_MS, SPOOL, type WitnessStatus } from '../sources/spool/status.js';
import { stopRequested } from '../supervisor/service.js';
import { startHeartbeat } from '../supervisor/supervise.js';
import { AccountingDuty } from './accounting.js';
import { AuditDuty } from './audit.js';
import { Keeper } from './duty.js';

/** How soon the sidecar can know that the kernel has lost records. */
const POLL_MS = 20;
const AUDITD_START_POLLS = 100;

/** Returns a function that rewrites the status file when it has news, or is due a beat. */
function statusWriter(path: string, read: () => Omit<WitnessStatus, 'beatUs'>): () => void {
  let last = { text: '', beatUs: 0 };
  return () => {
    const [status, beatUs] = [read(), clock.monotonicUs()];
    const text = JSON.stringify(status);
    if (text === last.text && beatUs - last.beatUs < BEAT_MS * 1000) return;
    last = { text, beatUs };
    try {
      writeFileSync(`${path}.part`, JSON.stringify({ beatUs, ...status }), { mode: FILE_MODE });
      renameSync(`${path}.part`, path);
    } catch {
      // On a full disk the status goes stale, which the sidecar reports.
    }
  };
}

function openSpool(spool: string): number {
  try {
    mkdirSync(spool, { recursive: true, mode: FOLDER_MODE });
    chmodSync(spool, FOLDER_MODE);
    return openSync(spool, 'r');
  } catch (cause) {
    const remedy =
      'mount it writable, with label=disable under SELinux, or set APTL_MOUNTS=no-host on a rootless engine';
    throw new CaptureError('SPOOL_DENIED', `cannot use the spool ${spool} (${codeOf(cause)}): ${remedy}`, { cause });
  }
}

/** Runs auditd and accounting into the spool until it is told to stop. It takes no input from any lab. */
export async function runWitness(settings: Settings): Promise<void> {
  const log = createLog('witness', settings.logLevel);
  const stop = new AbortController();
  void Promise.race([stopRequested(), startHeartbeat()]).then(() => stop.abort());
  const pause = (ms: number): Promise<boolean> => sleep(ms, true, { signal: stop.signal }).catch(() => false);

  const lock = openSpool(settings.spool);
  if (!tryLock(lock)) log.info('another witness serves this host; waiting to take over from it');
  while (!tryLock(lock)) if (!(await pause(POLL_MS))) return;

  const path = join(settings.spool, SPOOL.status);
  rmSync(path, { force: true });
  const audit = new Keeper(() => new AuditDuty(settings, log.child({ source: 'audit' })), log);
  const pacct = new Keeper(() => new AccountingDuty(settings, log.child({ source: 'pacct' })), log);
  const checkAll = () => Promise.all([audit.check(), pacct.check()]);
  await checkAll();
  for (let polls = 0; polls < AUDITD_START_POLLS && audit.status().cause?.reason === 'no-auditd'; polls++)
    await pause(POLL_MS);
  const publish = statusWriter(path, () => ({ audit: audit.status(), pacct: pacct.status() }));
  publish();
  const polling = setInterval(publish, POLL_MS);
  log.info('running');

  while (await pause(BEAT_MS)) await checkAll();
  clearInterval(polling);
  rmSync(path, { force: true });
  await Promise.all([audit.stop(), pacct.stop()]);
}
