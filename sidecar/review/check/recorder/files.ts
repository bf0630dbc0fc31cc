import type { FileEvent } from '../../kinds/file/event.js';
import type { Copies } from '../copies.js';
import type { Rule } from '../rule.js';
import type { SystemProgram } from './system-programs.js';
import { ownerBelow, ownerOf } from './paths.js';
import { RULES } from './rules.js';

/** These act on a name, and not on the file that a link of that name leads to. */
const ON_NAMES = new Set(['rename', 'delete', 'symlink', 'mkdir', 'mknod']);
const HARMLESS = new Set(['touch', 'chroot']);
/** libuv's ring for epoll, and the one for files of its versions 1.45 to 1.48. */
const LIBUV_ENTRIES = [256, 64];
const CONFIGURATION_FOLDER = /^\/etc\/(?:ssh|pam\.d)/;
const OTHERS_MAY_ENTER = 0o001;
const MEMORY = /^\/proc\/\d+\/(?:task\/\d+\/)?mem$/;

/** Whether a call on a folder can replace or hide what is below it. Unpacking an archive into /usr or /opt does neither. */
function affectsBelow({ action, value = '' }: FileEvent, folder: string): boolean {
  if (['rename', 'mount', 'symlink'].includes(action)) return true;
  if (CONFIGURATION_FOLDER.test(folder)) return ['chmod', 'chown', 'xattr', 'chattr'].includes(action);
  return action === 'chmod' && (parseInt(value, 8) & OTHERS_MAY_ENTER) === 0;
}

/** Each path that a change reached. */
export function reachedBy({ action, files, aliases = [] }: FileEvent, copies: Copies): string[] {
  const isOnName = ON_NAMES.has(action);
  const paths: string[] = [];
  const add = (path: string): unknown => paths.includes(path) || paths.push(path);
  for (const file of files) {
    if (!('path' in file)) continue;
    const [own, followed] = copies.resolve(file.path);
    add(own);
    if (!isOnName) add(followed);
  }
  if (!isOnName) for (const alias of aliases) add(copies.resolve(alias)[0]);
  return paths;
}

export function ruleOfChange(event: FileEvent, path: string, by: SystemProgram | undefined): Rule | undefined {
  if (HARMLESS.has(event.action)) return undefined;
  if (MEMORY.test(path)) return RULES.trace;
  const own = ownerOf(path);
  const owner = own ?? (affectsBelow(event, path) ? ownerBelow(path) : undefined);
  if (!owner) return undefined;
  if (own === 'recorder') return RULES.files;
  if (by === 'package' || by === 'account') return RULES.systemChange;
  return owner === 'recorder' ? RULES.files : RULES.loginFiles;
}

export const ruleOfRing = ({ entries = 0 }: FileEvent, by: SystemProgram | undefined): Rule =>
  (by === 'libuv' || by === 'package') && LIBUV_ENTRIES.includes(entries) ? RULES.libuv : RULES.ioUring;
