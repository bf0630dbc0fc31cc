// The records that nearly every event has. Each is read in one pass, and once.
import type { AuditRecord } from './assemble.js';
import { syscallName } from './syscalls.js';
import { decodeCommonText, decodeInteger, digitsAt } from './values.js';

/** The second half of a SYSCALL record. Successive calls of a process share one. */
export interface Caller {
  readonly ppid: number | undefined;
  readonly pid: number | undefined;
  readonly auid: number | undefined;
  readonly uid: number | undefined;
  readonly euid: number | undefined;
  readonly ses: number | undefined;
  readonly comm: string | undefined;
  readonly exe: string | undefined;
  /** The keys of the rule that selected the call, joined by commas. */
  readonly key: string | undefined;
}

/** A SYSCALL record. What it lacks is undefined. */
export interface SyscallFields {
  /** As it was logged. */
  number: string | undefined;
  /** Undefined for a call that no rule of ours selects. */
  name: string | undefined;
  success: boolean | undefined;
  exit: number | undefined;
  /** The low 32 bits of the first four arguments, which hold descriptors, flags and a socket's kind. */
  args: [number, number, number, number];
  /** How many PATH records follow. */
  items: number | undefined;
  caller: Caller;
}

/** A PATH record. */
export interface PathFields {
  /** Still quoted or in hex. */
  rawName: string | undefined;
  /** The file's device and inode. */
  id: string | undefined;
  /** Its type and permissions, as they were when the call found it. */
  mode: number;
  /** The kernel's `nametype`: NORMAL, CREATE, DELETE, PARENT or UNKNOWN. */
  role: string;
}

/**
 * Captures these fields, in the kernel's order, and passes over any others. Each may be absent, so it always matches.
 * It stops at 0x1d, after which auditd's ENRICHED format appends its own reading of the record.
 */
const patternOf = (...names: string[]): RegExp =>
  new RegExp(names.map((name) => `(?:[^\\x1d]*? ${name}=("[^"\\x1d]*"|[^ \\x1d]*))?`).join(''), 'y');

const CALL = patternOf('arch', 'syscall', 'success', 'exit', 'a0', 'a1', 'a2', 'a3', 'items');
const CALLER = patternOf('ppid', 'pid', 'auid', 'uid', 'euid', 'ses', 'comm', 'exe', 'key');
const PATH = patternOf('name', 'inode', 'dev', 'mode', '(?:name|obj)type');

function capture(pattern: RegExp, line: string, from: number): (string | undefined)[] {
  pattern.lastIndex = from;
  return pattern.exec(line)!;
}

const low32Of = (hex: string | undefined): number => (hex ? digitsAt(hex, Math.max(0, hex.length - 8), 16) : 0);

function readCaller(text: string): Caller {
  const found = capture(CALLER, text, 0);
  const key = decodeCommonText(found[9]);
  return {
    ppid: decodeInteger(found[1]),
    pid: decodeInteger(found[2]),
    auid: decodeInteger(found[3]),
    uid: decodeInteger(found[4]),
    euid: decodeInteger(found[5]),
    ses: decodeInteger(found[6]),
    comm: decodeCommonText(found[7]),
    exe: decodeCommonText(found[8]),
    key: key?.includes('\x01') ? key.replaceAll('\x01', ',') : key,
  };
}

let last: { text: string; caller: Caller } | undefined;

function readSyscall({ line, fieldsAt }: AuditRecord): SyscallFields {
  const found = capture(CALL, line, fieldsAt);
  const text = line.slice(CALL.lastIndex);
  if (last?.text !== text) last = { text, caller: readCaller(text) };
  return {
    number: found[2],
    name: syscallName(found[1], found[2]),
    success: found[3] === undefined ? undefined : found[3] === 'yes',
    exit: decodeInteger(found[4]),
    args: [low32Of(found[5]), low32Of(found[6]), low32Of(found[7]), low32Of(found[8])],
    items: decodeInteger(found[9]),
    caller: last.caller,
  };
}

function readPath({ line, fieldsAt }: AuditRecord): PathFields {
  const found = capture(PATH, line, fieldsAt);
  return {
    rawName: found[1],
    id: found[2] && `${found[3] ?? ''} ${found[2]}`,
    mode: digitsAt(found[4] ?? '0', 0, 8),
    role: found[5] ?? 'UNKNOWN',
  };
}

/** A SOCKETCALL record has the same `args`. */
export const syscallFieldsOf = (record: AuditRecord): SyscallFields =>
  (record.parsed ??= readSyscall(record)) as SyscallFields;

export const pathFieldsOf = (record: AuditRecord): PathFields => (record.parsed ??= readPath(record)) as PathFields;
