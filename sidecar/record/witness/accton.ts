// The kernel has one accounting file for the host, and no call that says which it is, or whether there is one.
import { existsSync, statfsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { CaptureError } from '../../base/errors.js';
import { accountsExits, readable } from '../../linux/host.js';
import { mark } from '../../linux/marker.js';
import type { Logger } from '../../base/log.js';
import { accountingRefusal } from './causes.js';
import { memoryPath } from './memory.js';
import { sizeOf } from './spool.js';

const UNMOUNT = { pollMs: 50, polls: 20 };

export const ownFile = (witness?: string): string => memoryPath('accounting/pacct', witness);

/** Ends a process, and looks whether the file grew. */
export function isAccountedTo(path: string): boolean {
  const before = sizeOf(path);
  mark('');
  return sizeOf(path) > before;
}

/** Accounting that the kernel has paused for lack of room writes nothing, and so looks like none. */
function mayBePaused(path: string): boolean {
  if (!existsSync(path)) return false;
  const { bavail, blocks } = statfsSync(path);
  return bavail * 100 < blocks * parseInt(readable('/proc/sys/kernel/acct'));
}

/** Throws unless the host is known to have no accounting of its own, which the witness's would replace. */
export function assertHostDoesNotAccount(hostFile: string): void {
  const isOn = accountsExits();
  if (isOn) {
    throw new CaptureError(
      'host-accounting',
      'the host accounts to a file that the witness does not follow, as atop and psacct do: stop that while the lab ' +
        'runs, or set APTL_CAPTURE_HOST_PACCT to the file and mount its folder in the witness',
    );
  }
  if (isOn === undefined) {
    throw new CaptureError(
      'accounting-unknown',
      'this kernel does not show whether the host accounts: turn accounting on there, to APTL_CAPTURE_HOST_PACCT, ' +
        'or use a kernel with CONFIG_TASK_IO_ACCOUNTING',
    );
  }
  if (mayBePaused(hostFile)) {
    throw new CaptureError(
      'accounting-stopped',
      "the kernel may have paused the host's accounting: free 4% of the disk that holds APTL_CAPTURE_HOST_PACCT",
    );
  }
}

export async function accton(argument: string, log: Logger): Promise<void> {
  const result = await execa('accton', [argument], { reject: false });
  if (!result.failed) return;
  const error = accountingRefusal(result);
  if (error.code === 'accton-failed') log.warn({ said: result.stderr ?? result.code }, 'accton failed');
  throw error;
}

/** Turns off what a witness left on when it was killed, which would otherwise pass for the host's. */
export async function releaseAccounting(log: Logger, witness?: string): Promise<void> {
  if (existsSync(ownFile(witness)) && isAccountedTo(ownFile(witness))) await accton('off', log).catch(() => undefined);
}

/** A killed container's accounting ends with its mounts, a moment after its processes. */
export async function untilAccountingEnds(): Promise<void> {
  for (let polls = 0; polls < UNMOUNT.polls && accountsExits(); polls++) await sleep(UNMOUNT.pollMs);
}
