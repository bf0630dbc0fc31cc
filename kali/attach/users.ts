import { existsSync } from 'node:fs';
import { machine } from 'node:os';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { PATHS } from '../../sidecar/base/paths.js';
import { accounts, nameLoginUid } from '../install/accounts.js';
import { readText, type Edits } from '../install/edits.js';

const FIRST_REGULAR_UID = 1000;
const NSS_MODULE = 'libnss_extrausers.so.2';

/** Those who are likely to log in, kali first: the regular users, and root if it has a key or is alone. */
export function loginUsers(): string[] {
  const withShell = accounts().filter(({ shell }) => basename(shell).endsWith('sh'));
  const hasKey = (home: string): boolean => existsSync(join(home, '.ssh/authorized_keys'));
  const likely = withShell.filter(({ name, uid, home }) => name === 'kali' || uid >= FIRST_REGULAR_UID || hasKey(home));
  const rank = ({ name, home }: (typeof likely)[number]): number => (name === 'kali' ? 0 : hasKey(home) ? 1 : 2);
  return likely.length > 0 ? likely.sort((a, b) => rank(a) - rank(b)).map(({ name }) => name) : ['root'];
}

/** Keeps `logname` working. Attach installs no package, so a glibc with no extrausers module gets the runtime's copy. */
export async function keepLogname(edits: Edits, user: string, loginUid: number): Promise<void> {
  nameLoginUid(edits, user, loginUid);
  if (!(await execa('getent', ['passwd', String(loginUid)], { reject: false })).failed) return;
  const folders = [`/usr/lib/${machine()}-linux-gnu`, `/lib/${machine()}-linux-gnu`, '/usr/lib64', '/usr/lib'];
  const folder = folders.find((path) => existsSync(join(path, 'libc.so.6')));
  const module = readText(join(PATHS.runtime, 'lib', NSS_MODULE));
  if (folder && module) edits.putFile(join(folder, NSS_MODULE), module);
}
