import type { AuditEvent } from '../../../formats/audit/assemble.js';
import { numberIn, recordOf } from '../../../formats/audit/fields.js';
import { syscallFieldsOf } from '../../../formats/audit/records.js';

/** The kernel's word on which process an event is about. A record that was cut short lacks some of it. */
export interface Actor {
  auid: number;
  ses: number;
  pid: number;
  /** Only a call's event has these. */
  ppid?: number;
  key?: string;
}

/** From the event's SYSCALL record, or else from its first. */
export function actorOf(event: AuditEvent): Actor {
  const call = recordOf(event, 'SYSCALL');
  if (call) return syscallFieldsOf(call).caller as Actor;
  const first = event.records[0]!;
  return { auid: numberIn(first, 'auid'), ses: numberIn(first, 'ses'), pid: numberIn(first, 'pid') };
}
