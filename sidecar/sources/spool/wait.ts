import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Watchdog } from '../../clock.js';

const SILENCE_LIMIT_MS = 2000;
const TOTAL_LIMIT_MS = 8000;
/** An idle kernel delivers in about a tenth of a millisecond, far less than a timer's shortest wait. */
const SHORT_NAPS = 20;
const SHORT_NAP_MS = 0.05;
const nap = new Int32Array(new SharedArrayBuffer(4));

/** Reads with `pull` until `arrived`. Returns false if the spool falls silent first, or it takes too long. */
export async function pullUntil(pull: () => boolean, arrived: () => boolean): Promise<boolean> {
  let expired = false;
  const expire = (): void => void (expired = true);
  const [silence, total] = [new Watchdog(SILENCE_LIMIT_MS, expire), new Watchdog(TOTAL_LIMIT_MS, expire)];
  for (let naps = 0; !expired && !arrived();) {
    if (pull()) {
      silence.feed();
      if (!arrived()) await nextTurn();
    } else if (naps++ < SHORT_NAPS) Atomics.wait(nap, 0, 0, SHORT_NAP_MS);
    else await sleep(naps < 2 * SHORT_NAPS ? 1 : 10);
  }
  for (const watchdog of [silence, total]) watchdog.cancel();
  return arrived();
}
