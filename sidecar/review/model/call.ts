import type { StoredAuditEvent } from '../../evidence/readers/audit.js';
import { Cursor, type Position } from '../../evidence/readers/cursor.js';
import { EventAssembler, type AuditEvent } from '../../formats/audit/assemble.js';
import { decodeEvent, type DecodedEvent } from '../../formats/audit/decode.js';
import { errorName } from '../../formats/linux-names.js';
import type { Attribution, CallEvent, Command, Server } from './event.js';
import type { ProcessExit } from './exits.js';

/** An audit event, and what the evidence around it says of it. */
export interface Call extends StoredAuditEvent {
  owner: Attribution;
  /** The evidence format that it was stored in. */
  format: number;
  /** The end of the process that had this pid at this time, once accounting has it. */
  exitOf(pid: number, time: number): ProcessExit | undefined;
  /** Set by `Processes`. */
  server?: Server;
}

export const errorOf = ({ success, exit = 0 }: Call): string | undefined =>
  success === false ? errorName(-exit) : undefined;

export const isExec = ({ syscall, argv }: Call): boolean =>
  argv !== undefined || syscall?.startsWith('execve') === true;

/** The kernel logs no arguments of an exec that failed, so the file's name stands for them. */
export const execArgv = (call: DecodedEvent): string[] => call.argv ?? [call.paths[0]?.name ?? call.exe ?? '?'];

function auditEventAt({ file, offset }: Position): DecodedEvent | undefined {
  let first: AuditEvent | undefined;
  let isWhole = false;
  const assembler = new EventAssembler(
    (event) => (isWhole ||= event === first),
    (event) => (first ??= event),
  );
  const cursor = new Cursor(file, offset);
  for (let line; !isWhole && (line = cursor.line('latin1')) !== undefined;) assembler.push(line);
  return first && decodeEvent(first);
}

export function argvOf(command: Exclude<Command, { program: string }>): string[] {
  if ('argv' in command) return command.argv;
  const exec = auditEventAt(command.execAt);
  return exec ? execArgv(exec) : ['?'];
}

/** Names the caller, or another process of its audit session. */
export const processKey = (call: Call, pid = call.pid): string => `${call.ses} ${pid}`;

export const refOf = ({ time, serial }: Call): string => `audit-${time}-${serial}`;

export const callEvent = <Kind extends string>(call: Call, kind: Kind): CallEvent<Kind> => ({
  kind,
  ref: refOf(call),
  source: 'audit',
  at: call.at,
  time: call.time,
  ...call.owner,
  server: call.server,
  syscall: call.syscall,
  pid: call.pid,
  uid: call.uid,
  error: errorOf(call),
  incomplete: call.incomplete || undefined,
});
