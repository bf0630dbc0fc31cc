import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { messageOf } from '../../sidecar/base/errors.js';
import type { Logger } from '../../sidecar/base/log.js';
import { accountOf } from '../install/accounts.js';
import { readAuthorizedKeys, readKeyFile } from './key-files.js';

export const KEYS_FOLDER = '/host-ssh-keys';
export const PIVOT_KEY = 'kali_pivot_key';
export const HOST_KEY = 'ssh_host_ed25519_key';

const COPY_INTO_SSH_FOLDER = 'umask 077 && mkdir -p "$1" && rm -f "$1/$2" && cat >"$1/$2"';

/** Installs the keys that are mounted at /host-ssh-keys for `user`, and makes sure that sshd has a host key. */
export async function installKeys(user: string, log: Logger): Promise<void> {
  await installHostKey();
  if (!existsSync(join(KEYS_FOLDER, 'authorized_keys'))) log.warn(`${KEYS_FOLDER}/authorized_keys is not mounted`);
  const { uid, gid, home } = accountOf(user);
  for (const [name, read] of Object.entries({ authorized_keys: readAuthorizedKeys, [PIVOT_KEY]: readKeyFile })) {
    const inputFile = join(KEYS_FOLDER, name);
    if (!existsSync(inputFile)) continue;
    // As the user, who may have left links in ~/.ssh before a restart.
    const options = { input: read(inputFile), uid, gid };
    await execa('sh', ['-c', COPY_INTO_SSH_FOLDER, 'sh', join(home, '.ssh'), name], options).catch((error) =>
      log.warn({ cause: messageOf(error) }, `cannot install ${name}`),
    );
  }
}

export async function makeHostKey(path: string): Promise<void> {
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', path]);
}

async function installHostKey(): Promise<void> {
  const [given, installed] = [join(KEYS_FOLDER, HOST_KEY), join('/etc/ssh', HOST_KEY)];
  if (existsSync(given)) {
    rmSync(`${installed}.pub`, { force: true });
    writeFileSync(installed, readKeyFile(given), { mode: 0o600 });
  } else if (!readdirSync('/etc/ssh').some((name) => /^ssh_host_.*_key$/.test(name))) {
    await makeHostKey(installed);
  }
}
