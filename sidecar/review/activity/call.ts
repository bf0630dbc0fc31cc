import { getSystemErrorMap } from 'node:util';
import type { DecodedEvent } from '../../sources/audit/decode.js';
import type { Attribution, Kind, Row } from './row.js';

/** An audit event, and the session that it belongs to. */
export interface Call extends DecodedEvent {
  owner: Attribution;
}

const ERRORS = getSystemErrorMap();
/** libuv has no name for it. */
const EINPROGRESS = -115;

export function errorOf({ success, exit = 0 }: Call): string | undefined {
  if (success !== false) return undefined;
  return exit === EINPROGRESS ? 'EINPROGRESS' : (ERRORS.get(exit)?.[0] ?? `errno ${-exit}`);
}

const refOf = ({ time, serial }: Call): string => `audit-${time}-${serial}`;

export const rowOf = (call: Call, kind: Kind, text: string, details?: Partial<Row>): Row => ({
  ref: refOf(call),
  time: call.time,
  kind,
  source: 'audit',
  ...call.owner,
  text,
  syscall: call.syscall,
  pid: call.pid,
  uid: call.uid,
  error: errorOf(call),
  incomplete: call.incomplete || undefined,
  ...details,
});
