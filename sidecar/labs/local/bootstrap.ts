import { accessSync, constants, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { CaptureError } from '../../base/errors.js';
import { IMAGE_FOLDER, PACKAGE_FOLDER } from './package.js';
import { say } from './say.js';

export const SUITE = 'trixie';
const SCRIPTS = join(PACKAGE_FOLDER, 'sidecar/labs/local');
/** mmdebstrap's own steps, among the thousands of lines from apt and dpkg. */
const PROGRESS_LINE =
  /^I: (fetching|running apt-get update|downloading|extracting|installing|running --customize-hook)/;
const ERROR_LINES = 15;
const COMPOSE_LAB = 'or use the compose lab (`make up`)';

/** What a failed build printed, and what that means. One fault causes others, so the first that fits is the cause. */
const CAUSES: [sign: RegExp, code: string, meaning: string][] = [
  [
    /No space left on device|enough free space|quota exceeded/,
    'LAB_DISK_FULL',
    'its disk is full: free 600 MB, or set APTL_LAB_CACHE to a folder on another',
  ],
  [
    /^unshare: .*(not permitted|denied)/m,
    'LAB_NO_NAMESPACES',
    `root may not make namespaces here, as in an unprivileged container: run it on a host, ${COMPOSE_LAB}`,
  ],
  [
    /apt-get: (command )?not found|(cannot|can't) (find|exec) "?(apt|dpkg)/i,
    'LAB_NO_APT',
    `that takes apt and dpkg, which this host lacks: install them and mmdebstrap, ${COMPOSE_LAB}`,
  ],
  [
    /^E: apt cannot fetch mmdebstrap/m,
    'LAB_NO_MMDEBSTRAP',
    `mmdebstrap is not installed, and apt cannot fetch it: check the network and apt's sources (Ubuntu has it in universe), ${COMPOSE_LAB}`,
  ],
  [
    /not valid yet|is expired|Not live until/,
    'LAB_CLOCK',
    "the mirror's index is not valid at this host's date: check the clock, and whether the mirror is out of date",
  ],
  [
    /^E: the mirror's keyring|^E: .*(is not signed|Hash Sum mismatch)/m,
    'LAB_UNTRUSTED_MIRROR',
    "what came from Debian's mirror does not have Debian's signature: check any proxy on the way",
  ],
  [
    /^[EW]: Failed to fetch/m,
    'LAB_NO_MIRROR',
    'apt cannot fetch from its mirror: check the network, and set http_proxy if it needs a proxy',
  ],
];

function buildFailure(output: string): CaptureError {
  // The last errors only say that an earlier step failed.
  const first = /^(E: |dpkg: error|unshare: ).*/m.exec(output)?.[0] ?? output.trimEnd().split('\n').at(-1);
  const [, code, meaning] = CAUSES.find(([sign]) => sign.test(output)) ?? [
    0,
    'LAB_BUILD_FAILED',
    `${first}: mend that, ${COMPOSE_LAB}`,
  ];
  return new CaptureError(code, `cannot build the lab's root: ${meaning}`);
}

function checkExecutable(folder: string): void {
  const probe = join(folder, 'probe');
  writeFileSync(probe, '', { mode: 0o700 });
  try {
    accessSync(probe, constants.X_OK);
  } catch {
    const remedy = 'set APTL_LAB_CACHE to a folder on another disk';
    throw new CaptureError('LAB_CACHE_NOEXEC', `the lab's root cannot run from ${folder}, a noexec mount: ${remedy}`);
  }
}

/** Builds Kali's stand-in, a Debian root with these packages, inside the empty folder `scratch`. Gives its path. */
export async function bootstrap(scratch: string, packages: string[]): Promise<string> {
  const [root, keys] = [join(scratch, 'root'), join(scratch, 'keys')];
  mkdirSync(keys);
  checkExecutable(scratch);
  const options = [
    '--verbose',
    '--mode=root',
    '--variant=apt',
    `--include=${packages.join()}`,
    `--keyring=${keys}`,
    '--aptopt=APT::Sandbox::User "root"',
    '--dpkgopt=force-unsafe-io',
    '--setup-hook=sh "$SCRIPTS/trust.sh" "$1"',
    // Given as --dpkgopt, these would need mmtarfilter and its Python.
    '--setup-hook=printf "path-exclude=/usr/share/%s/*\\n" doc locale >"$1/etc/dpkg/dpkg.cfg.d/lab"',
    '--customize-hook=cp -r "$IMAGE_FOLDER" "$1/tmp/image" && chroot "$1" sh /tmp/image/provision.sh',
  ];
  // In namespaces of its own, an interrupted build leaves neither mounts nor processes behind.
  const isolated = ['--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const build = execa('unshare', [...isolated, 'sh', join(SCRIPTS, 'mmdebstrap.sh'), ...options, SUITE, root], {
    // After `su`, Debian's PATH lacks chroot's folder. `CAUSES` matches messages in English.
    env: {
      IMAGE_FOLDER,
      SCRIPTS,
      SCRATCH: scratch,
      PATH: `${process.env.PATH}:/usr/sbin:/sbin`,
      LC_ALL: 'C.UTF-8',
      LANGUAGE: '',
    },
    all: true,
    reject: false,
    stdin: 'ignore',
    killSignal: 'SIGKILL',
  });
  for await (const line of build.iterable({ from: 'all' })) {
    if (PROGRESS_LINE.test(line))
      say(`  ${line.slice(3).replace(/^running --customize-hook.*/, 'setting up Kali...')}`);
  }
  const { failed, code, all = '' } = await build;
  if (!failed) return root;
  if (code === 'ENOENT') throw new CaptureError('LAB_NO_UNSHARE', 'the local lab needs unshare: install util-linux');
  for (const line of all.split('\n').slice(-ERROR_LINES)) say(`  ${line}`);
  throw buildFailure(all);
}
