import type { AuditEvent, AuditRecord } from './assemble.js';
import { field, LOST_NAME, recordOf, startOf, type PathItem } from './fields.js';
import { OPEN } from './open-flags.js';
import { pathFieldsOf, syscallFieldsOf } from './records.js';

const ACTIONS = [
  [/^(open|creat$)/, 'write'],
  [/^rename/, 'rename'],
  [/^(unlink|rmdir)/, 'delete'],
  [/^mkdir/, 'mkdir'],
  [/^mknod/, 'mknod'],
  [/^symlink/, 'symlink'],
  [/^link/, 'link'],
  [/truncate/, 'truncate'],
  [/^fallocate/, 'allocate'],
  [/chmod/, 'chmod'],
  [/chown/, 'chown'],
  [/xattr/, 'xattr'],
  [/utime/, 'touch'],
  [/^(ioctl|file_setattr)/, 'chattr'],
  [/^chroot/, 'chroot'],
  [/mount$|^pivot_root/, 'mount'],
  [/^io_uring_setup/, 'io_uring'],
  [/^memfd_create/, 'memfd'],
] as const;

/** `read` is an open that changed nothing, and `open` one whose flags the kernel did not give. */
export type Action = (typeof ACTIONS)[number][1] | 'create' | 'read' | 'open';

const actions = new Map<string, Action | null>();
/** What a call of this name does, where an open counts as a write. */
export function actionOf(syscall: string): Action | undefined {
  let action = actions.get(syscall);
  if (action === undefined) actions.set(syscall, (action = ACTIONS.find(([name]) => name.test(syscall))?.[1] ?? null));
  return action ?? undefined;
}

export const FILE_TYPE = {
  mask: 0o170000,
  device: 0o020000,
  folder: 0o040000,
  regular: 0o100000,
  link: 0o120000,
} as const;

/** One file that a call worked on. */
export interface Operand extends PathItem {
  /** The descriptor that `name` starts from. */
  from: number;
  /** Its device and inode. */
  id?: string;
  /** Its type and permissions, as they were when the call found it. */
  mode: number;
}

export interface FileCall {
  action: Action;
  /** An open's flags. */
  flags?: number;
  /** The source comes before the destination. Empty if the call names no file. */
  operands: Operand[];
  /** The descriptor of a call that takes one in place of a name, and its file's id where the kernel gives that. */
  descriptor?: { fd: number; id?: string };
  /** The ids of the folders in which it made or removed a name, in no order. */
  folders: string[];
  /** What a symbolic link points to. */
  target?: string;
  /** The mode of a chmod, or the owner of a chown. */
  value?: string;
}

const TAKES_DESCRIPTOR = /^(?:f(?:chmod$|chown(?:32)?$|truncate|allocate|setxattr|removexattr)|ioctl)/;
const UNCHANGED_ID = 0xffffffff;

const idOf = (record: AuditRecord): string | undefined => pathFieldsOf(record).id;

function flagsOf(event: AuditEvent, call: AuditRecord, syscall: string): number | undefined {
  if (syscall === 'creat') return 1 | OPEN.create | OPEN.truncate;
  if (syscall !== 'openat2') return syscallFieldsOf(call).args[syscall === 'open' ? 1 : 2];
  // Linux 5.16 added this record.
  const how = recordOf(event, 'OPENAT2');
  return how && parseInt(field(how, 'oflag') ?? '', 8);
}

function openAction(flags: number | undefined, failed: boolean, items: PathItem[]): Action {
  if (!failed && items.some(({ name, role }) => name && role === 'CREATE')) return 'create';
  if (flags === undefined) return 'open';
  if (flags & OPEN.access) return flags & OPEN.unnamed ? 'create' : 'write';
  if (flags & OPEN.truncate) return 'truncate';
  // A creation through a dangling symbolic link has a CREATE item with no name.
  return flags & OPEN.create && (failed || items.some(({ role }) => role === 'CREATE')) ? 'create' : 'read';
}

function valueOf(call: AuditRecord, syscall: string, action: Action): string | undefined {
  if (action !== 'chmod' && action !== 'chown') return undefined;
  const { args } = syscallFieldsOf(call);
  const first = /at2?$/.test(syscall) ? 2 : 1;
  if (action === 'chmod') return (args[first] & 0o7777).toString(8).padStart(4, '0');
  const [user, group] = [args[first], args[first + 1]];
  return `${user === UNCHANGED_ID ? '' : user}${group === UNCHANGED_ID ? '' : `:${group}`}`;
}

function foldersOf({ records }: AuditEvent): string[] {
  const folders: string[] = [];
  for (const record of records) {
    if (record.type !== 'PATH') continue;
    const { role, rawName, id } = pathFieldsOf(record);
    if (role === 'PARENT' && rawName !== '(null)' && id && !folders.includes(id)) folders.push(id);
  }
  return folders;
}

function operandsOf(call: AuditRecord, syscall: string, named: PathItem[], most: number): Operand[] {
  return (named.length > most ? named.slice(0, most) : named).map((item, index) => {
    const { path, name, role, record } = item;
    // A rename names the file that it replaces, and then the new one under the same name.
    const made = (index > 0 && named.findLast((other) => other.role === 'CREATE' && other.name === name)) || item;
    const { id, mode } = pathFieldsOf(made.record);
    return { path, name, role, record, from: startOf(call, syscall, index), id, mode };
  });
}

/** What a call does to the file system, if anything. `items` are the event's. */
export function fileCallOf(
  event: AuditEvent,
  call: AuditRecord,
  syscall: string,
  items: PathItem[],
): FileCall | undefined {
  let action = actionOf(syscall);
  if (!action) return undefined;
  const { success, args } = syscallFieldsOf(call);
  const flags = action === 'write' ? flagsOf(event, call, syscall) : undefined;
  if (action === 'write') action = openAction(flags, success === false, items);

  // overlayfs adds nameless items for its own work on the layers below.
  const target = action === 'symlink' ? items.find(({ role }) => role === 'UNKNOWN') : undefined;
  const named = action === 'memfd' ? [] : items.filter((item) => item.name && item !== target);
  const operands = operandsOf(call, syscall, named, action === 'rename' || action === 'link' ? 2 : 1);
  const value = valueOf(call, syscall, action);
  const folders = foldersOf(event);
  const file: FileCall = { action, flags, operands, descriptor: undefined, folders, target: target?.name, value };

  // With AT_EMPTY_PATH or no name at all, an *at call works on its descriptor's own file.
  const own = items[0] && !items[0].name && items[0].role === 'NORMAL' ? items[0] : undefined;
  if (action === 'link' && own && operands[0]) {
    operands[0].from = startOf(call, syscall, 1);
    file.descriptor = { fd: args[0], id: idOf(own.record) };
  } else if (
    operands.length === 0 &&
    flags === undefined &&
    (own || action === 'touch' || TAKES_DESCRIPTOR.test(syscall))
  )
    file.descriptor = { fd: args[0], id: own && idOf(own.record) };
  else if (own && operands.length === 0)
    operands.push({ ...own, name: LOST_NAME, from: -1, id: idOf(own.record), mode: 0 });
  return file;
}

export const isOfType = ({ mode }: Operand, type: number): boolean => (mode & FILE_TYPE.mask) === type;
