// Who else gets the labs' audit records. The names go into the evidence.
import { auditSockets, readable } from '../../linux/host.js';

/** The kernel prints records there while no daemon takes them. */
export const KERNEL_LOG = 'kernel log';

const nameOf = (pid: number): string =>
  readable(`/proc/${pid}/comm`)
    .trim()
    .replace(/[^\w.-]/g, '_');

function descendantsOf(pid: number): number[] {
  const children = readable(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean).map(Number);
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}

/**
 * A netlink port is usually its owner's pid. But systemd opens journald's socket for it, so that port is 1, or is no
 * pid at all if systemd already had an audit socket.
 */
function subscriberAt(port: number): string {
  const name = nameOf(port);
  const isJournal = name === 'systemd-journal' || ((port === 1 || !name) && nameOf(1) === 'systemd');
  return isJournal ? 'journald' : `subscriber ${name || 'unknown'}`;
}

/** The kernel sends copies only within the host's network namespace, which is that of its first process. */
export function otherReaders(hostAuditd?: number): string[] {
  const subscribers = auditSockets(1).flatMap(({ port, subscribes }) => (subscribes ? subscriberAt(port) : []));
  const plugins = hostAuditd ? descendantsOf(hostAuditd).map((pid) => `auditd plugin ${nameOf(pid)}`) : [];
  return [...new Set([...(hostAuditd ? ['auditd'] : []), ...plugins, ...subscribers])];
}

export const readersWarning = (readers: string[]): string =>
  `the lab's audit records, with the agent's commands, also reach: ${readers.join(', ')}`;
