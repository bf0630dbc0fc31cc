import { actionOf } from '../../formats/audit/file-call.js';
import type { Redactor } from '../redact/redactor.js';
import { changedNothing, errorOf, rowOf, type Call } from './call.js';
import type { Actor, Row } from './row.js';

const shown = ({ path, name }: Call['paths'][number]): string => path ?? `?/${name}`;

/** Format 1 has no opens of folders, so each call is read by itself. */
export function format1FileRow(call: Call, actor: Actor, redactor: Redactor): Row | undefined {
  const error = errorOf(call);
  if (changedNothing(call)) return undefined;
  let action = actionOf(call.syscall ?? '') ?? `system call ${call.syscall}`;
  // overlayfs adds nameless items for its own work on the layers below.
  const items = call.paths.filter(({ name }) => name);
  if (action === 'write' && !error && items.some(({ role }) => role === 'CREATE')) action = 'create';
  const linkTarget = action === 'symlink' ? items.find(({ role }) => role === 'UNKNOWN') : undefined;
  const paths = [...new Set(items.filter((item) => item !== linkTarget).map(shown))].map((path) => redactor.text(path));
  const subject = paths.length > 0 ? paths.join(' -> ') : 'a file that it had open';
  const suffix = linkTarget ? ` -> ${redactor.text(linkTarget.name!)}` : '';
  return rowOf(call, 'file', `${action} ${subject}${suffix}`, { actor, paths });
}
