import { posix } from 'node:path';
import { MESSAGE_OPENER, type AuditEvent, type AuditRecord } from './assemble.js';
import { absolutePath } from './join-path.js';
import { AT_FDCWD } from './open-flags.js';
import { pathFieldsOf, syscallFieldsOf } from './records.js';
import { decodeCommonText, decodeText } from './values.js';

/** auditd's ENRICHED format appends its own reading of a record after this byte. */
const ENRICHED_MARK = '\x1d';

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

export const textField = (record: AuditRecord, name: string): string | undefined => decodeText(field(record, name));

export function recordOf({ records }: AuditEvent, type: string): AuditRecord | undefined {
  for (const record of records) if (record.type === type) return record;
  return undefined;
}

export function countOf({ records }: AuditEvent, type: string): number {
  let count = 0;
  for (const record of records) if (record.type === type) count++;
  return count;
}

export function cwdOf(event: AuditEvent): string | undefined {
  const record = recordOf(event, 'CWD');
  return record && ((record.parsed ??= { cwd: decodeCommonText(field(record, 'cwd')) }) as { cwd?: string }).cwd;
}

export const numberIn = (record: AuditRecord, name: string): number => Number(field(record, name));

export interface PathItem {
  /** Absolute and normalised, though symbolic links are not followed. Undefined where it cannot be known. */
  path: string | undefined;
  /** As the program gave it. */
  name: string | undefined;
  /** The kernel's `nametype`: NORMAL, CREATE, DELETE, PARENT or UNKNOWN. */
  role: string;
  record: AuditRecord;
}

/** Stands for the last part of a path, where the kernel gave only its folder. */
export const LOST_NAME = '?';

const AT_CALL = /(?<!^cre)at(?:2|_time64)?$|^file_setattr$/;
const TWO_FOLDER_CALL = /^(?:renameat2?|linkat)$/;

/** The descriptor from which a call resolves its `index`th path. AT_FDCWD stands for the working folder. */
export function startOf(call: AuditRecord, name: string, index: number): number {
  if (!AT_CALL.test(name)) return AT_FDCWD;
  return syscallFieldsOf(call).args[name === 'symlinkat' ? 1 : index > 0 && TWO_FOLDER_CALL.test(name) ? 2 : 0];
}

function startsAtCwd(call: AuditRecord | undefined, index: number, role: string): boolean {
  const name = call && syscallFieldsOf(call).name;
  // A link's target is only text, which is read from the link's folder.
  if (!name || (role === 'UNKNOWN' && name.startsWith('symlink'))) return false;
  return startOf(call, name, index) === AT_FDCWD;
}

const isParent = (record: AuditRecord): boolean => pathFieldsOf(record).role === 'PARENT';
const nameOf = (record: AuditRecord): string | undefined => decodeText(pathFieldsOf(record).rawName);

/** The PATH items that are not a PARENT, or the PARENT items if there is no other. */
export function pathItemsOf(event: AuditEvent): PathItem[] {
  const all = event.records.filter(({ type }) => type === 'PATH');
  const children = all.filter((record) => !isParent(record));
  return (children.length > 0 ? children : all).map((record, index) => {
    const name = nameOf(record);
    const { role } = pathFieldsOf(record);
    const parents = name ? undefined : namedParentsOf(record, all);
    if (!parents?.length) return { path: resolve(event, name, role, index), name, role, record };
    const [folder, ...others] = parents.map((parent) => resolve(event, nameOf(parent), 'PARENT', index));
    const known = folder !== undefined && others.every((other) => other === folder);
    return { path: known ? posix.join(folder, LOST_NAME) : undefined, name: LOST_NAME, role, record };
  });
}

/**
 * Before Linux 6.14, a name that ends in a slash is not logged. The kernel logs its folder again instead, without a
 * name, just before it. The nameless pairs of overlayfs are on another device, so they match no named folder.
 */
function namedParentsOf(child: AuditRecord, all: AuditRecord[]): AuditRecord[] {
  const before = all[all.indexOf(child) - 1];
  if (!before || !isParent(before) || nameOf(before)) return [];
  return all.filter((item) => isParent(item) && nameOf(item) && pathFieldsOf(item).id === pathFieldsOf(before).id);
}

function resolve(event: AuditEvent, name: string | undefined, role: string, index: number): string | undefined {
  if (!name) return undefined;
  const cwd = cwdOf(event);
  // For a bare name, the kernel gives the working folder as its PARENT even when a descriptor was used.
  if (name[0] === '/' && (role !== 'PARENT' || name !== cwd)) return absolutePath('/', name);
  return cwd?.[0] === '/' && startsAtCwd(recordOf(event, 'SYSCALL'), index, role) ? absolutePath(cwd, name) : undefined;
}
