import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { machine } from 'node:os';
import { join, resolve } from 'node:path';
import { bootstrap, SUITE } from './bootstrap.js';
import { lockFolder } from '../../linux/folder-lock.js';
import { IMAGE_FOLDER } from './package.js';
import { say } from './say.js';
import { readVariable } from '../../options/variables.js';

const PACKAGES = `
  acct auditd bsdextrautils bsdutils curl iproute2 iptables iputils-ping less libatomic1 libnss-extrausers libstdc++6
  netbase netcat-openbsd nmap openssh-client openssh-server procps rsync socat sudo tcpdump tini tmux vim-tiny`
  .trim()
  .split(/\s+/);
const CACHE = resolve(readVariable('APTL_LAB_CACHE') ?? '/var/cache/aptl-capture');

/** Where the Debian root for this version's packages and scripts is, or will be. */
export function rootPath(): string {
  const hash = createHash('sha256').update([machine(), ...PACKAGES].join());
  for (const name of readdirSync(IMAGE_FOLDER).sort()) hash.update(readFileSync(join(IMAGE_FOLDER, name)));
  return join(CACHE, `${SUITE}-${hash.digest('hex').slice(0, 12)}`);
}

/** Gives the Debian root that every container of the local lab is laid over, and builds it if it is not cached. */
export async function ensureRoot(): Promise<string> {
  const root = rootPath();
  if (existsSync(root)) return root;
  // The root holds setuid programs that get no updates, so other users are kept out.
  mkdirSync(CACHE, { recursive: true, mode: 0o700 });
  say(`building the lab's Debian root in ${CACHE} (once; it takes about a minute and 200 MB)`);
  const lock = await lockFolder(CACHE);
  const scratch = join(CACHE, 'building');
  try {
    if (existsSync(root)) return root;
    rmSync(scratch, { recursive: true, force: true });
    mkdirSync(scratch);
    renameSync(await bootstrap(scratch, PACKAGES), root);
    return root;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
    lock.release();
  }
}

/** The command that runs one of the root's programs on the host's files, so that the host need not have it. */
export function rootProgram(root: string, path: string): [string, ...string[]] {
  const libraries = join(root, `usr/lib/${machine()}-linux-gnu`);
  return [join(root, 'usr/bin/ld.so'), '--library-path', libraries, join(root, path)];
}
