import type { StoredAuditEvent } from '../../evidence/readers/audit.js';
import { Cursor, type Position } from '../../evidence/readers/cursor.js';
import { EventAssembler, type AuditEvent } from '../../formats/audit/assemble.js';
import { decodeEvent, type DecodedEvent } from '../../formats/audit/decode.js';
import { isExecCall } from '../../formats/audit/syscalls.js';
import { errorName } from '../../formats/linux-names.js';
import type { Actor, Attribution, CallEvent, Command, Server } from './event.js';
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

export const isExec = ({ syscall, argv }: Call): boolean => argv !== undefined || isExecCall(syscall);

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

/** A command's events come together, and each may ask for its arguments. */
let lastRead: { at: Position; argv: string[] } | undefined;

export function argvOf(command: Exclude<Command, { program: string }>): string[] {
  if ('argv' in command) return command.argv;
  if (lastRead?.at !== command.execAt) {
    const exec = auditEventAt(command.execAt);
    lastRead = { at: command.execAt, argv: exec ? execArgv(exec) : ['?'] };
  }
  return lastRead.argv;
}

/** Each call asks for the same few keys several times, and a map is quicker with a string that it has seen. */
const recentKeys = new Array<{ ses?: number; pid?: number; key: string } | undefined>(256).fill(undefined);

/** Names the caller, or another process of its audit session. */
export function processKey(call: Call, pid = call.pid): string {
  const { ses } = call;
  const slot = (pid ?? 0) & (recentKeys.length - 1);
  const recent = recentKeys[slot];
  if (recent && recent.pid === pid && recent.ses === ses) return recent.key;
  return (recentKeys[slot] = { ses, pid, key: `${ses} ${pid}` }).key;
}

/** The calls of one tick of the kernel's clock come together. */
let tick = { time: NaN, prefix: '' };

export function refOf({ time, serial }: Call): string {
  if (time !== tick.time) tick = { time, prefix: `audit-${time}-` };
  return tick.prefix + serial;
}

/** What the events of all calls have. */
export const callEvent = <Kind extends string>(call: Call, kind: Kind, actor?: Actor): CallEvent<Kind> => ({
  kind,
  ref: refOf(call),
  source: 'audit',
  at: call.at,
  time: call.time,
  session: call.owner.session,
  tie: call.owner.tie,
  basis: call.owner.basis,
  server: call.server,
  syscall: call.syscall,
  pid: call.pid,
  uid: call.uid,
  error: errorOf(call),
  incomplete: call.incomplete || undefined,
  actor,
  offset: undefined,
});
