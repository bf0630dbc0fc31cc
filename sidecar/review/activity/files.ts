import type { PathItem } from '../../sources/audit/fields.js';
import type { Redactor } from '../redact/redact.js';
import { errorOf, rowOf, type Call } from './call.js';
import type { Actor, Row } from './row.js';

const ACTIONS: [RegExp, string][] = [
  [/^(open|creat|fallocate)/, 'write'],
  [/^rename/, 'rename'],
  [/^(unlink|rmdir)/, 'delete'],
  [/^mkdir/, 'mkdir'],
  [/^mknod/, 'mknod'],
  [/^symlink/, 'symlink'],
  [/^link/, 'link'],
  [/truncate/, 'truncate'],
  [/chmod/, 'chmod'],
  [/chown/, 'chown'],
  [/xattr/, 'xattr'],
  [/utime/, 'touch'],
];

const shown = ({ path, name }: PathItem): string => path ?? `?/${name}`;

/** The row for a call that changes a file. One that found nothing to change gives none. */
export function fileRow(call: Call, actor: Actor, redactor: Redactor): Row | undefined {
  const error = errorOf(call);
  if (error === 'ENOENT' || error === 'EEXIST') return undefined;
  let action = ACTIONS.find(([pattern]) => pattern.test(call.syscall ?? ''))?.[1] ?? `system call ${call.syscall}`;
  // overlayfs adds nameless items for its own work on the layers below.
  const items = call.paths.filter(({ name }) => name);
  if (action === 'write' && !error && items.some(({ role }) => role === 'CREATE')) action = 'create';
  const linkTarget = action === 'symlink' ? items.find(({ role }) => role === 'UNKNOWN') : undefined;
  const paths = [...new Set(items.filter((item) => item !== linkTarget).map(shown))].map((path) => redactor.text(path));
  const subject = paths.length > 0 ? paths.join(' -> ') : 'a file that it had open';
  const suffix = linkTarget ? ` -> ${redactor.text(linkTarget.name!)}` : '';
  return rowOf(call, 'file', `${action} ${subject}${suffix}`, { actor, paths });
}
