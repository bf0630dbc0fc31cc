import { chownSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { readAuthorizedKeys } from '../../../kali/service/key-files.js';
import { HOST_KEY, PIVOT_KEY } from '../../../kali/service/keys.js';
import { CaptureError, unlessMissing } from '../../base/errors.js';

/** What `known_hosts` calls Kali, whatever its address and port. */
export const HOST_KEY_ALIAS = 'aptl-kali';
export const LOGIN_KEY = 'id_ed25519';

/**
 * Fills three folders, keeping the keys that exist: `login/` for the client, and `kali/` and `target/` for those
 * containers' /host-ssh-keys. The login's private key is in the first alone.
 */
export async function ensureKeys(folder: string): Promise<void> {
  const [login, kali, target] = [join(folder, 'login'), join(folder, 'kali'), join(folder, 'target')];
  for (const path of [login, kali, target]) mkdirSync(path, { recursive: true, mode: 0o700 });
  const [loginKey, hostKey, pivotKey] = await Promise.all([
    ensureKey(join(login, LOGIN_KEY)),
    ensureKey(join(kali, HOST_KEY)),
    ensureKey(join(kali, PIVOT_KEY)),
    ensureKey(join(target, HOST_KEY)),
  ]);
  const usersOwn = unlessMissing(() => readAuthorizedKeys(join(login, 'authorized_keys'))) ?? '';
  writeFileSync(join(kali, 'authorized_keys'), loginKey + usersOwn);
  writeFileSync(join(target, 'authorized_keys'), pivotKey);
  writeFileSync(join(login, 'known_hosts'), `${HOST_KEY_ALIAS} ${hostKey}`);
  // Under compose this runs as root, in a folder of the user who will log in.
  const { uid, gid } = statSync(login);
  for (const name of readdirSync(login)) chownSync(join(login, name), uid, gid);
}

/** Gives the public key. */
async function ensureKey(path: string): Promise<string> {
  const keygen = execa({ stdin: 'ignore', stripFinalNewline: false });
  try {
    if (!existsSync(path)) await keygen('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'aptl-lab', '-f', path]);
    return (await keygen('ssh-keygen', ['-y', '-P', '', '-f', path])).stdout;
  } catch (cause) {
    const remedy = existsSync(path) ? 'it must have mode 600 and no passphrase' : "install OpenSSH's client";
    throw new CaptureError('LAB_KEYS', `cannot make or read the key ${path}: ${remedy}`, { cause });
  }
}
