import { readFileSync } from 'node:fs';
import { unlessMissing } from '../../sidecar/errors.js';
import { readPublished } from '../../sidecar/policy/published.js';
import { passwdEntry } from './keys.js';
import { replaceFile } from './readiness.js';

const EXTRA_USERS = '/var/lib/extrausers/passwd';

/** `getlogin()` and `logname` look up the login uid, which the wrapper sets to the lab's own. */
export function nameLoginUid(socketPath: string): void {
  const published = readPublished(socketPath);
  if (!published) return;
  const lines = unlessMissing(() => readFileSync(EXTRA_USERS, 'utf8'))?.split('\n') ?? [];
  const others = lines.filter((line) => line !== '' && !line.startsWith('kali:'));
  const alias = passwdEntry('kali').with(2, String(published.loginUid)).join(':');
  replaceFile(EXTRA_USERS, `${[...others, alias].join('\n')}\n`);
}
