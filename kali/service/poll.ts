import { setTimeout as sleep } from 'node:timers/promises';

const INTERVAL_MS = 10;

/** Whether `condition` came true within the limit. */
export async function poll(condition: () => boolean | Promise<boolean>, limitMs: number): Promise<boolean> {
  for (const deadline = performance.now() + limitMs; performance.now() < deadline; await sleep(INTERVAL_MS)) {
    if (await condition()) return true;
  }
  return false;
}
