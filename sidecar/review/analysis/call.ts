import type { DecodedEvent } from '../../formats/audit/decode.js';
import { errorName } from '../../formats/linux-names.js';
import type { Attribution, Kind, Row } from './row.js';

/** An audit event, and the session that it belongs to. */
export interface Call extends DecodedEvent {
  owner: Attribution;
  /** The evidence format that it was stored in. */
  format: number;
}

export const errorOf = ({ success, exit = 0 }: Call): string | undefined =>
  success === false ? errorName(-exit) : undefined;

/** It failed only because a file did not exist, or existed already. */
export const changedNothing = (call: Call): boolean => ['ENOENT', 'EEXIST'].includes(errorOf(call) ?? '');

/** Names the caller, or another process of its audit session. */
export const keyOf = (call: Call, pid = call.pid): string => `${call.ses} ${pid}`;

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
