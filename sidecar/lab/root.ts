import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { machine } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { CaptureError } from '../errors.js';
import { lockFolder } from './lock.js';
import { IMAGE_FOLDER } from './package.js';
import { say } from './say.js';

const SUITE = 'trixie';
const PACKAGES = `
  acct auditd bsdextrautils bsdutils curl iproute2 iptables iputils-ping less libnss-extrausers libstdc++6 netbase
  netcat-openbsd nmap openssh-client openssh-server procps rsync socat sudo tcpdump tini tmux vim-tiny`
  .trim()
  .split(/\s+/);
const CACHE = resolve(process.env.APTL_LAB_CACHE || '/var/cache/aptl-capture');
/** mmdebstrap's own stages, among the thousands of lines from apt and dpkg. */
const PROGRESS_LINE = /^I: (running apt-get update|downloading|extracting|installing|running --customize-hook)/;
const ERROR_LINES = 15;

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
    await bootstrap(join(scratch, 'root'), await findMmdebstrap(scratch));
    renameSync(join(scratch, 'root'), root);
    return root;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
    lock.release();
  }
}

/** The command that runs mmdebstrap: the host's, or one that apt unpacks into `scratch` and does not install. */
async function findMmdebstrap(scratch: string): Promise<string[]> {
  if (!(await execa('mmdebstrap', ['--version'], { reject: false })).failed) return ['mmdebstrap'];
  say('fetching mmdebstrap');
  const run = execa({ cwd: scratch });
  const apt = ['-o', `Dir::State::Lists=${scratch}`, '-o', `Dir::Cache=${scratch}`, '-o', 'APT::Sandbox::User=root'];
  try {
    // One unreachable source fails the update, although the others have arrived.
    await run('apt-get', [...apt, 'update'], { reject: false });
    await run('apt-get', [...apt, 'download', 'mmdebstrap', 'debian-archive-keyring']);
    for (const name of readdirSync(scratch)) if (name.endsWith('.deb')) await run('dpkg-deb', ['-x', name, 'tools']);
  } catch (cause) {
    throw new CaptureError(
      'LAB_NO_MMDEBSTRAP',
      'mmdebstrap is not installed and apt cannot fetch it: install it, or use the compose lab',
      { cause },
    );
  }
  return [join(scratch, 'tools/usr/bin/mmdebstrap'), `--keyring=${join(scratch, 'tools/usr/share/keyrings')}`];
}

async function bootstrap(root: string, mmdebstrap: string[]): Promise<void> {
  const options = [
    '--verbose',
    '--mode=root',
    '--variant=apt',
    `--include=${PACKAGES.join()}`,
    '--dpkgopt=force-unsafe-io',
    '--dpkgopt=path-exclude=/usr/share/doc/*',
    '--dpkgopt=path-exclude=/usr/share/locale/*',
    '--customize-hook=cp -r "$IMAGE_FOLDER" "$1/tmp/image" && chroot "$1" sh /tmp/image/provision.sh',
  ];
  // In namespaces of its own, an interrupted build leaves neither mounts nor processes behind.
  const isolated = ['--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const build = execa('unshare', [...isolated, ...mmdebstrap, ...options, SUITE, root], {
    env: { IMAGE_FOLDER },
    all: true,
    reject: false,
    stdin: 'ignore',
    killSignal: 'SIGKILL',
  });
  for await (const line of build.iterable({ from: 'all' })) {
    if (PROGRESS_LINE.test(line))
      say(`  ${line.slice(3).replace(/^running --customize-hook.*/, 'setting up Kali...')}`);
  }
  const { failed, all = '' } = await build;
  if (!failed) return;
  for (const line of all.split('\n').slice(-ERROR_LINES)) say(`  ${line}`);
  throw new CaptureError(
    'LAB_BUILD_FAILED',
    "cannot build the lab's root: check the disk, and access to Debian's mirror",
  );
}

/** The command that runs one of the root's programs on the host's files, so that the host need not have it. */
export function rootProgram(root: string, path: string): [string, ...string[]] {
  const libraries = join(root, `usr/lib/${machine()}-linux-gnu`);
  return [join(root, 'usr/bin/ld.so'), '--library-path', libraries, join(root, path)];
}
