import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Folders } from './folders.js';
import { HOST_KEY_ALIAS, LOGIN_KEY } from './keys.js';
import { KALI_ADDRESS, namespacePath } from './network.js';
import { CLI } from './package.js';
import { rootProgram } from './root.js';
import { shellQuote } from '../../base/quote.js';

const quote = (argv: string[]): string => argv.map(shellQuote).join(' ');

/** Writes what a command beside the lab needs into APTL_LAB_DIR: `ssh_config`, `client.netns` and `bin/`. */
export function writeClientFiles(folders: Folders, root: string, network: number, port: number): void {
  removeClientFiles(folders);
  symlinkSync(namespacePath(network), join(folders.lab, 'client.netns'));
  const login = join(folders.run, 'keys/login');
  // nc hands its connected socket to ssh and exits, so nothing is copied on the way.
  const connect = ['nsenter', `--net=${namespacePath(network)}`, ...rootProgram(root, 'usr/bin/nc.openbsd'), '-F'];
  // The link never leaves the host, and OpenSSH 9's default key exchange would take most of each login's time.
  writeFileSync(
    join(folders.lab, 'ssh_config'),
    `Host kali
  HostName ${KALI_ADDRESS}
  Port ${port}
  User kali
  IdentityFile ${join(login, LOGIN_KEY)}
  IdentitiesOnly yes
  KexAlgorithms curve25519-sha256
  HostKeyAlias ${HOST_KEY_ALIAS}
  UserKnownHostsFile ${join(login, 'known_hosts')}
  SendEnv APTL_SESSION_ID APTL_RUN_ID APTL_TRACE_ID
  ProxyCommand ${quote(connect).replaceAll('%', '%%')} %h %p
  ProxyUseFdpass yes
`,
  );
  const programs = {
    'aptl-capture': [process.execPath, CLI],
    ausearch: rootProgram(root, 'usr/sbin/ausearch'),
    lastcomm: rootProgram(root, 'usr/bin/lastcomm'),
    scriptreplay: rootProgram(root, 'usr/bin/scriptreplay'),
    // Debian's build changes to a user that the host may not have.
    tcpdump: [...rootProgram(root, 'usr/bin/tcpdump'), '-Z', 'root'],
  };
  for (const [name, argv] of Object.entries(programs)) {
    writeFileSync(join(folders.lab, 'bin', name), `#!/bin/sh\nexec ${quote(argv)} "$@"\n`, { mode: 0o755 });
  }
}

/** Removes the files that mean nothing once the lab has gone. */
export function removeClientFiles({ lab }: Folders): void {
  for (const name of ['ssh_config', 'client.netns']) rmSync(join(lab, name), { force: true });
}
