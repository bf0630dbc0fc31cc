import { decodeArgv } from './argv.js';
import type { AuditEvent, AuditRecord } from './assemble.js';
import { countOf, field, numberIn, recordOf } from './fields.js';
import { syscallFieldsOf } from './records.js';

/** The kernel writes these only after a SYSCALL or URINGOP record. */
const FOLLOWER = /^(?:EXECVE|CWD|PATH|SOCKADDR|SOCKETCALL|OPENAT2|BPRM_FCAPS|PROCTITLE)$/;
const NEEDED_RECORD: Record<string, string | undefined> = {
  execve: 'EXECVE',
  execveat: 'EXECVE',
  connect: 'SOCKADDR',
  bind: 'SOCKADDR',
  socketcall: 'SOCKETCALL',
};

/** Whether the record that says whose call this was is missing. */
export const lacksCallRecord = (event: AuditEvent): boolean =>
  !recordOf(event, 'SYSCALL') && !recordOf(event, 'URINGOP') && event.records.some(({ type }) => FOLLOWER.test(type));

function hasAllArguments(records: AuditRecord[]): boolean {
  const last = numberIn(records[0]!, 'argc') - 1;
  return (records.length === 1 && field(records[0]!, `a${last}`) !== undefined) || decodeArgv(records).whole;
}

/** Whether a call's event has every record that it must have. A host's rules often leave CWD out on purpose. */
export function isWhole(event: AuditEvent, call: AuditRecord, needsCwd: boolean): boolean {
  const { items = 0, success, name = '' } = syscallFieldsOf(call);
  if (!recordOf(event, 'PROCTITLE') || countOf(event, 'PATH') < items) return false;
  if (!success) return true;
  const needed = NEEDED_RECORD[name];
  if (needed !== 'EXECVE') return !needed || recordOf(event, needed) !== undefined;
  const execve = event.records.filter(({ type }) => type === needed);
  return execve.length > 0 && hasAllArguments(execve) && (!needsCwd || recordOf(event, 'CWD') !== undefined);
}
