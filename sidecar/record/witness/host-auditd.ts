import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CaptureError } from '../../base/errors.js';
import type { AuditStatus } from '../../linux/kernel.js';
import type { Settings } from '../../options/settings.js';

/** The log of the host's own auditd, if the witness may and can follow it. */
export function hostLog({ shareHostAudit, hostRoot, hostAuditLog }: Settings, { enabled }: AuditStatus): string {
  if (!shareHostAudit) {
    throw new CaptureError(
      'host-auditd',
      "the host runs its own auditd, where a lab's records can rotate the host's away and reach a SIEM: " +
        'to accept that, set APTL_CAPTURE_SHARE_HOST_AUDIT=yes for the witness',
    );
  }
  const path = join(hostRoot, hostAuditLog);
  if (!existsSync(path)) {
    const remedy = 'set APTL_CAPTURE_HOST_AUDIT_LOG to its log, and mount that in the witness (APTL_MOUNTS=host)';
    throw new CaptureError(
      'host-log-missing',
      `the host runs an audit daemon, and there is no ${hostAuditLog}: ${remedy}`,
    );
  }
  if (enabled === 0) throw new CaptureError('host-disabled', "the host's auditd has auditing off: run `auditctl -e 1`");
  return path;
}

export const hostDaemonStarting = (): CaptureError =>
  new CaptureError('host-changed', "the host's auditd tried to start, and the witness has made room for it");
