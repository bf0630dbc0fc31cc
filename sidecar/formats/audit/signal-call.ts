import type { AuditEvent, AuditRecord } from './assemble.js';
import { numberIn, textField } from './fields.js';
import { syscallFieldsOf } from './records.js';

/** A process that a signal or an attach was meant for. The kernel logs it before it decides whether to allow the call. */
export interface Recipient {
  /** The host's pid of the process, even where the call named one of its threads. */
  pid: number;
  /** The name of the thread. Only its own process can change that. */
  name: string;
  loginUid: number;
  ses: number;
}

/** A call that acts on other processes. */
export interface SignalCall {
  action: 'signal' | 'attach' | 'write-memory';
  /** The signal's number. */
  number?: number;
  /** The caller's login uid. */
  loginUid: number;
  /** The kernel names none for `write-memory`. */
  recipients: Recipient[];
}

/** Which argument is the signal. */
const SIGNAL_AT = new Map(
  Object.entries({ kill: 1, tkill: 1, rt_sigqueueinfo: 1, pidfd_send_signal: 1, tgkill: 2, rt_tgsigqueueinfo: 2 }),
);
const OTHER_ACTIONS = new Map<string, SignalCall['action']>([
  ['ptrace', 'attach'],
  ['process_vm_writev', 'write-memory'],
]);

export const recipientsOf = ({ records }: AuditEvent): Recipient[] =>
  records
    .filter(({ type }) => type === 'OBJ_PID')
    .map((record) => ({
      pid: numberIn(record, 'opid'),
      name: textField(record, 'ocomm') ?? '?',
      loginUid: numberIn(record, 'oauid'),
      ses: numberIn(record, 'oses'),
    }));

export function signalCallOf(event: AuditEvent, call: AuditRecord, syscall: string): SignalCall | undefined {
  const index = SIGNAL_AT.get(syscall);
  const action = index === undefined ? OTHER_ACTIONS.get(syscall) : 'signal';
  if (!action) return undefined;
  const number = index === undefined ? undefined : syscallFieldsOf(call).args[index];
  return { action, number, loginUid: numberIn(call, 'auid'), recipients: recipientsOf(event) };
}
