import { isRunning } from '../../linux/host.js';
import { auditStatus, type AuditStatus } from '../../linux/kernel.js';
import type { Logger } from '../../base/log.js';
import { changeSettings } from './auditctl.js';

export type KernelSettings = Pick<AuditStatus, 'enabled' | 'backlogLimit' | 'backlogWaitTime'>;

/**
 * A burst fits in the queue. When that is full, a call waits 250 ticks at most, and its record is then counted lost. The
 * kernel wakes it only once the queue is empty, so a shorter wait loses records to an auditd that is merely busy.
 */
const OURS: KernelSettings = { backlogLimit: 32_768, backlogWaitTime: 250, enabled: 1 };
const FLAGS = { backlogLimit: '-b', backlogWaitTime: '--backlog_wait_time', enabled: '-e' };
const NAMES = Object.keys(FLAGS) as (keyof KernelSettings)[];

function change(names: typeof NAMES, now: KernelSettings, wanted: KernelSettings, log: Logger): Promise<void> {
  const lines = names.filter((name) => now[name] !== wanted[name]).map((name) => `${FLAGS[name]} ${wanted[name]}`);
  return changeSettings(lines, log);
}

export const applySettings = (now: KernelSettings, log: Logger): Promise<void> => change(NAMES, now, OURS, log);

/**
 * Puts back the settings from `before`. One that the host has changed since stays, and auditing stays on for a daemon
 * of the host's.
 */
export function restoreSettings(before: KernelSettings, ownDaemon: number | undefined, log: Logger): Promise<void> {
  const now = auditStatus();
  const hostHasDaemon = now.pid !== ownDaemon && isRunning(now.pid);
  const names = NAMES.filter((name) => now[name] === OURS[name] && !(name === 'enabled' && hostHasDaemon));
  return change(names, now, before, log);
}
