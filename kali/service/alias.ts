import { readFileSync } from 'node:fs';
import { unlessMissing } from '../../sidecar/errors.js';
import { passwdEntry } from './keys.js';
import { replaceFile } from './readiness.js';

const EXTRA_USERS = '/var/lib/extrausers/passwd';

/** `getlogin()` and `logname` look up the login uid, which the wrapper sets to the lab's own. */
export function nameLoginUid(labFile: string): void {
  const published = unlessMissing(() => readFileSync(labFile, 'utf8'));
  if (!published) return;
  const { loginUid } = JSON.parse(published) as { loginUid: number };
  const lines = unlessMissing(() => readFileSync(EXTRA_USERS, 'utf8'))?.split('\n') ?? [];
  const others = lines.filter((line) => line !== '' && !line.startsWith('kali:'));
  const alias = passwdEntry('kali').with(2, String(loginUid)).join(':');
  replaceFile(EXTRA_USERS, `${[...others, alias].join('\n')}\n`);
}
