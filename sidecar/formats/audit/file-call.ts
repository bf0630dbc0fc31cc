import type { AuditEvent, AuditRecord } from './assemble.js';
import { argumentOf, field, LOST_NAME, recordOf, startOf, type PathItem } from './fields.js';
import { OPEN } from './open-flags.js';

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

const actions = new Map<string, Action | undefined>();
/** What a call of this name does, where an open counts as a write. */
export function actionOf(syscall: string): Action | undefined {
  if (!actions.has(syscall)) actions.set(syscall, ACTIONS.find(([pattern]) => pattern.test(syscall))?.[1]);
  return actions.get(syscall);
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

function idOf(record: AuditRecord): string | undefined {
  const inode = field(record, 'inode');
  // `join` makes a new string, so that a table of ids does not keep the log's lines alive.
  return inode && [field(record, 'dev'), inode].join(' ');
}

function flagsOf(event: AuditEvent, call: AuditRecord, syscall: string): number | undefined {
  if (syscall === 'creat') return 1 | OPEN.create | OPEN.truncate;
  if (syscall !== 'openat2') return argumentOf(call, syscall === 'open' ? 1 : 2);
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
  const first = /at2?$/.test(syscall) ? 2 : 1;
  if (action === 'chmod') return (argumentOf(call, first) & 0o7777).toString(8).padStart(4, '0');
  if (action !== 'chown') return undefined;
  const [user, group] = [argumentOf(call, first), argumentOf(call, first + 1)];
  return `${user === UNCHANGED_ID ? '' : user}${group === UNCHANGED_ID ? '' : `:${group}`}`;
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
  const flags = action === 'write' ? flagsOf(event, call, syscall) : undefined;
  if (action === 'write') action = openAction(flags, field(call, 'success') === 'no', items);

  // overlayfs adds nameless items for its own work on the layers below.
  const target = action === 'symlink' ? items.find(({ role }) => role === 'UNKNOWN') : undefined;
  const named = action === 'memfd' ? [] : items.filter((item) => item.name && item !== target);
  // A rename names the file that it replaces, and then the new one under the same name.
  const operands = named.slice(0, action === 'rename' || action === 'link' ? 2 : 1).map((item, index): Operand => {
    const made = (index > 0 && named.findLast(({ role, name }) => role === 'CREATE' && name === item.name)) || item;
    const mode = parseInt(field(made.record, 'mode') ?? '0', 8);
    return { ...item, from: startOf(call, syscall, index), id: idOf(made.record), mode };
  });
  const folders = event.records
    .filter((record) => record.line.includes(' nametype=PARENT') && field(record, 'name') !== '(null)')
    .flatMap((record) => idOf(record) ?? []);
  const file: FileCall = { action, flags, operands, folders: [...new Set(folders)], target: target?.name };
  file.value = valueOf(call, syscall, action);

  // With AT_EMPTY_PATH or no name at all, an *at call works on its descriptor's own file.
  const own = items[0] && !items[0].name && items[0].role === 'NORMAL' ? items[0] : undefined;
  if (action === 'link' && own && operands[0]) {
    operands[0].from = startOf(call, syscall, 1);
    file.descriptor = { fd: argumentOf(call, 0), id: idOf(own.record) };
  } else if (
    operands.length === 0 &&
    flags === undefined &&
    (own || action === 'touch' || TAKES_DESCRIPTOR.test(syscall))
  )
    file.descriptor = { fd: argumentOf(call, 0), id: own && idOf(own.record) };
  else if (own && operands.length === 0)
    operands.push({ ...own, name: LOST_NAME, from: -1, id: idOf(own.record), mode: 0 });
  return file;
}

export const isOfType = ({ mode }: Operand, type: number): boolean => (mode & FILE_TYPE.mask) === type;
