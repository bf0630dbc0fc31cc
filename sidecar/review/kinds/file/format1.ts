import { actionOf } from '../../../formats/audit/file-call.js';
import { callEvent, errorOf, type Call } from '../../model/call.js';
import { changedNothing, type FileEvent } from './event.js';

const pathOf = ({ path, name }: Call['paths'][number]): string => path ?? `?/${name}`;

/** Format 1 has no opens of folders, so each call is read by itself. */
export function format1Change(call: Call): FileEvent | undefined {
  if (changedNothing(call)) return undefined;
  let action: FileEvent['action'] = actionOf(call.syscall ?? '') ?? 'other';
  // overlayfs adds nameless items for its own work on the layers below.
  const items = call.paths.filter(({ name }) => name);
  if (action === 'write' && !errorOf(call) && items.some(({ role }) => role === 'CREATE')) action = 'create';
  const target = action === 'symlink' ? items.find(({ role }) => role === 'UNKNOWN') : undefined;
  const paths = [...new Set(items.filter((item) => item !== target).map(pathOf))];
  const files: FileEvent['files'] = paths.length > 0 ? paths.map((path) => ({ path })) : [{ unnamed: 'open-already' }];
  return { ...callEvent(call, 'file'), action, files, target: target?.name };
}
