import { posix } from 'node:path';
import { MESSAGE_OPENER, type AuditEvent, type AuditRecord } from './assemble.js';
import { AT_FDCWD } from './open-flags.js';
import { syscallName } from './syscalls.js';

/** auditd's ENRICHED format appends its own reading of a record after this byte. */
const ENRICHED_MARK = '\x1d';
const HEX = /^(?:[0-9A-F]{2})+$/;

/** Where the kernel's part of a line ends. */
export function rawEnd({ line, fieldsAt }: AuditRecord): number {
  const mark = line.indexOf(ENRICHED_MARK, fieldsAt);
  return mark < 0 ? line.length : mark;
}

/**
 * One raw field, with its quotes. The kernel hex-encodes any value with a space in it, and writes its own fields before
 * a program's `msg='...'`, so the first match is the kernel's whenever the kernel gave one.
 */
export function field(record: AuditRecord, name: string): string | undefined {
  const { line, fieldsAt } = record;
  let start = line.indexOf(` ${name}=`, fieldsAt);
  if (start < 0) {
    start = line.indexOf(`${MESSAGE_OPENER}${name}=`, fieldsAt);
    if (start < 0) return undefined;
    start += MESSAGE_OPENER.length - 1;
  }
  start += name.length + 2;
  const limit = rawEnd(record);
  if (start > limit) return undefined;
  const end = line[start] === '"' ? line.indexOf('"', start + 1) + 1 : line.indexOf(' ', start);
  if (end > 0 && end <= limit) return line.slice(start, end);
  return line.slice(start, line[limit - 1] === "'" ? limit - 1 : limit);
}

/** A value that the kernel quoted or hex-encoded. `(null)` and a value that was cut short give undefined. */
export function decodeText(raw: string | undefined): string | undefined {
  if (raw === undefined) return undefined;
  if (raw[0] === '"') return raw.length > 1 && raw.endsWith('"') ? raw.slice(1, -1) : undefined;
  return HEX.test(raw) ? Buffer.from(raw, 'hex').toString() : undefined;
}

export const textField = (record: AuditRecord, name: string): string | undefined => decodeText(field(record, name));

export const recordOf = (event: AuditEvent, type: string): AuditRecord | undefined =>
  event.records.find((record) => record.type === type);

export const numberIn = (record: AuditRecord, name: string): number => Number(field(record, name));

/** A number from the event's SYSCALL record, or else from its first. */
export const numberOf = (event: AuditEvent, name: string): number =>
  numberIn(recordOf(event, 'SYSCALL') ?? event.records[0]!, name);

/** The low 32 bits of a call's argument, which hold descriptors, flags and a socket's kind. */
export const argumentOf = (record: AuditRecord, index: number): number =>
  parseInt(field(record, `a${index}`)?.slice(-8) ?? '0', 16);

export const callName = (call: AuditRecord): string | undefined =>
  syscallName(field(call, 'arch'), field(call, 'syscall'));

export interface PathItem {
  /** Absolute and normalised, though symbolic links are not followed. Undefined where it cannot be known. */
  path: string | undefined;
  /** As the program gave it. */
  name: string | undefined;
  /** The kernel's `nametype`: NORMAL, CREATE, DELETE, PARENT or UNKNOWN. */
  role: string;
  record: AuditRecord;
}

type LoggedItem = Omit<PathItem, 'path'>;

/** Stands for the last part of a path, where the kernel gave only its folder. */
export const LOST_NAME = '?';

const AT_CALL = /at(?:2|_time64)?$|^file_setattr$/;
const TWO_FOLDER_CALL = /^(?:renameat2?|linkat)$/;
const ABNORMAL = /\/\.{0,2}(?:\/|$)/;

/** The descriptor from which a call resolves its `index`th path. AT_FDCWD stands for the working folder. */
export function startOf(call: AuditRecord, name: string, index: number): number {
  if (name === 'creat' || !AT_CALL.test(name)) return AT_FDCWD;
  return argumentOf(call, name === 'symlinkat' ? 1 : index > 0 && TWO_FOLDER_CALL.test(name) ? 2 : 0);
}

function startsAtCwd(call: AuditRecord | undefined, index: number, role: string): boolean {
  const name = call && callName(call);
  // A link's target is only text, which is read from the link's folder.
  if (!name || (name.startsWith('symlink') && role === 'UNKNOWN')) return false;
  return startOf(call, name, index) === AT_FDCWD;
}

/** The PATH items that are not a PARENT, or the PARENT items if there is no other. */
export function pathItemsOf(event: AuditEvent): PathItem[] {
  const all: LoggedItem[] = [];
  for (const record of event.records) {
    if (record.type !== 'PATH') continue;
    const role = field(record, 'nametype') ?? field(record, 'objtype') ?? 'UNKNOWN';
    all.push({ record, name: textField(record, 'name'), role });
  }
  const children = all.filter(({ role }) => role !== 'PARENT');
  return (children.length > 0 ? children : all).map((item, index) => {
    const { name, role, record } = item;
    const parents = name ? [] : namedParentsOf(item, all);
    if (parents.length === 0) return { path: resolve(event, item, index), name, role, record };
    const [folder, ...others] = parents.map((parent) => resolve(event, parent, index));
    const known = folder !== undefined && others.every((other) => other === folder);
    return { path: known ? posix.join(folder, LOST_NAME) : undefined, name: LOST_NAME, role, record };
  });
}

/**
 * Before Linux 6.14, a name that ends in a slash is not logged. The kernel logs its folder again instead, without a
 * name, just before it. The nameless pairs of overlayfs are on another device, so they match no named folder.
 */
function namedParentsOf(child: LoggedItem, all: LoggedItem[]): LoggedItem[] {
  const before = all[all.indexOf(child) - 1];
  if (before?.role !== 'PARENT' || before.name) return [];
  const isSame = ({ record }: LoggedItem): boolean =>
    ['inode', 'dev'].every((name) => field(record, name) === field(before.record, name));
  return all.filter((item) => item.role === 'PARENT' && item.name && isSame(item));
}

function resolve(event: AuditEvent, { name, role }: LoggedItem, index: number): string | undefined {
  if (!name) return undefined;
  const absolute = name[0] === '/';
  if (absolute && role !== 'PARENT') return ABNORMAL.test(name) ? posix.resolve(name) : name;
  const cwdRecord = recordOf(event, 'CWD');
  const cwd = cwdRecord && textField(cwdRecord, 'cwd');
  // For a bare name, the kernel gives the working folder as its PARENT even when a descriptor was used.
  if (absolute && name !== cwd) return posix.resolve(name);
  return cwd?.[0] === '/' && startsAtCwd(recordOf(event, 'SYSCALL'), index, role)
    ? posix.resolve(cwd, name)
    : undefined;
}
