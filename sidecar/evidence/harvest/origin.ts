import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import { CaptureError } from '../../base/errors.js';
import { isFile } from '../files.js';
import { SEND_VERB } from '../follow/protocol.js';
import { ATTEMPT_FOLDER, FILES, LAB_FOLDERS, OLDER_JOURNAL } from '../layout.js';
import { meantPath } from '../twins.js';
import { PATHS } from '../../base/paths.js';
import { shellQuote } from '../../base/quote.js';
import { LIST_SCRIPT, parseListing, type Listing } from './listing.js';
import { copyFile, copyPaths, copyTree, isFolderIn } from './copy-tree.js';
import { linkOrCopy } from './destination.js';
import { failure, type Outcome } from './tool-errors.js';
import { unpack, type Target } from './unpack.js';

export const DEFAULT_CONTAINER = 'aptl-kali-capture';
const POD_CONTAINER = 'capture';
const ROOT_VARIABLE = 'APTL_CAPTURE_ROOT';

/** A way to reach a volume. */
export interface Origin {
  name: string;
  /** The command that starts a sender beside the volume. */
  sender: string[];
  /** Copies one of the volume's folders. False means that it has no such folder. */
  copy(subfolder: string, target: Target): Promise<boolean>;
  /** Without these, or where they give nothing, as in a container that has stopped, whole folders are copied. */
  picking?: {
    list(folders: string[]): Promise<Listing | undefined>;
    /** Copies those of these paths that are there. The target stands for the volume. */
    copy(paths: string[], target: Target): Promise<boolean>;
  };
}

/** The command that runs one of this program's verbs. */
export const ownCommand = (...args: string[]): string[] => [process.execPath, process.argv[1]!, ...args];

/** Gives the command that runs a script in the volume's folder. */
type Shell = (script: string, ...args: string[]) => string[];

/** `folder` is a word for the shell. */
const shIn = (folder: string, script: string, args: string[]): string[] => [
  'sh',
  '-c',
  `cd ${folder} || exit; ${script}`,
  'sh',
  ...args,
];

async function listWith(shell: Shell, folders: string[]): Promise<Listing | undefined> {
  const [program, ...args] = shell(LIST_SCRIPT, ...folders.map((folder) => (folder === '.' ? folder : `./${folder}`)));
  const { failed, stdout } = await execa(program!, args, { input: '', reject: false });
  return failed ? undefined : parseListing(stdout);
}

export function folderOrigin(volume: string): Origin {
  if (!statSync(volume, { throwIfNoEntry: false })?.isDirectory()) {
    throw new CaptureError('NO_SOURCE', `${volume} is not a folder: give the evidence volume to --from`);
  }
  return {
    name: volume,
    sender: ownCommand(SEND_VERB, '--', volume),
    async copy(subfolder, target) {
      if (target.folder.startsWith(join(realpathSync(volume), '/'))) {
        throw new CaptureError('BAD_DESTINATION', `the state folder lies inside ${volume}: give another --state-dir`);
      }
      if (!isFolderIn(volume, subfolder)) return false;
      copyTree(`${volume}/${subfolder}`, target, copyFile);
      return true;
    },
    picking: {
      list: (folders) => listWith((script, ...args) => shIn(shellQuote(volume), script, args), folders),
      async copy(paths, target) {
        copyPaths(volume, paths, target);
        return true;
      },
    },
  };
}

/** Nothing writes these in a state folder, and in a mirror they at most grow. */
const LINKED_FOLDERS: string[] = [LAB_FOLDERS.packets, LAB_FOLDERS.archive, OLDER_JOURNAL];

/** A session's files are in its folder or one below. A later attempt's folder is there too, and has a seal of its own. */
function isOfSealedSession(file: string): boolean {
  const hasManifest = (folder: string): boolean => isFile(join(folder, FILES.manifest));
  const folder = dirname(file);
  return hasManifest(folder) || (!ATTEMPT_FOLDER.test(basename(folder)) && hasManifest(dirname(folder)));
}

/** The mirror that `watch` keeps. What is sealed or large is linked, so that the disk holds it once. */
export function mirrorOrigin(volume: string): Origin {
  return {
    ...folderOrigin(volume),
    name: 'the lab',
    picking: undefined,
    async copy(subfolder, target) {
      const folder = meantPath(join(volume, subfolder));
      if (!existsSync(folder)) return false;
      copyTree(folder, target, (from, to) => {
        // A second copy must not be written through the first one's link.
        rmSync(to, { force: true });
        if (LINKED_FOLDERS.includes(subfolder.split('/')[0]!) || isOfSealedSession(from)) linkOrCopy(from, to);
        else copyFile(from, to);
      });
      return true;
    },
  };
}

/** Runs a program that writes a tar archive. An archive that it cut short is an error only if it claims success. */
async function unpackOutput(
  [program, ...args]: string[],
  target: Target,
  input = '',
): Promise<Outcome & { damage?: Error }> {
  const child = execa(program!, args, { input, buffer: { stdout: false }, reject: false });
  try {
    const damage = await unpack(child.stdout, target);
    return { ...(await child), damage };
  } catch (error) {
    child.kill();
    throw error;
  }
}

function assertWhole(name: string, subfolder: string, damage: Error | undefined): true {
  if (damage)
    throw new CaptureError(
      'BAD_ARCHIVE',
      `the copy of ${subfolder} from ${name} broke off (${damage.message}): try again`,
    );
  return true;
}

/** GNU tar exits 1 when a file grew while it was read, as those of open sessions do. */
const tar = (args: string): string => `tar -cf - --hard-dereference ${args} || [ $? = 1 ]`;

/** A path may have gone since it was listed. The download finds out what its copy lacks. */
const pickingWith = (shell: Shell): Origin['picking'] => ({
  list: (folders) => listWith(shell, folders),
  async copy(paths, target) {
    const names = paths.map((path) => `./${path}\0`).join('');
    const { exitCode, damage } = await unpackOutput(shell(tar('--ignore-failed-read --null -T -')), target, names);
    return exitCode === 0 && !damage;
  },
});

/** `docker cp` also reads a container that has stopped. */
export async function containerOrigin(container: string): Promise<Origin> {
  const name = `container ${container}`;
  const args = ['container', 'inspect', '--format', '{{json .Config.Env}}', '--', container];
  const inspected = await execa('docker', args, { reject: false });
  if (inspected.failed) throw failure(name, ['docker', 'container', 'inspect', container], inspected);
  const setting = (JSON.parse(inspected.stdout) as string[] | null)?.find((each) =>
    each.startsWith(`${ROOT_VARIABLE}=`),
  );
  const root = setting?.slice(ROOT_VARIABLE.length + 1).trim() || PATHS.captures;
  const exec = ['docker', 'exec', '--interactive', '--', container];
  return {
    name,
    sender: [...exec, 'aptl-capture', SEND_VERB],
    picking: pickingWith((script, ...args) => [...exec, ...shIn(shellQuote(root), script, args)]),
    async copy(subfolder, target) {
      const outcome = await unpackOutput(['docker', 'cp', '--', `${container}:${join(root, subfolder)}`, '-'], target);
      if (outcome.exitCode === 0) return assertWhole(name, subfolder, outcome.damage);
      if (/no such container:path|could not find the file|could not be found/i.test(outcome.stderr)) return false;
      throw failure(name, ['docker', 'cp', `${container}:${join(root, subfolder)}`, '.'], outcome);
    },
  };
}

const NO_FOLDER = 44;
const FOLDER_SCRIPT = `[ -d "$1" ] || exit ${NO_FOLDER}; ${tar('-C "$1" .')}`;
const POD_ROOT = `"\${${ROOT_VARIABLE}:-${PATHS.captures}}"`;

export function podOrigin(pod: string, namespace?: string): Origin {
  const name = `pod ${pod}`;
  const exec = [
    'exec',
    ...(namespace ? [`--namespace=${namespace}`] : []),
    `--container=${POD_CONTAINER}`,
    `pod/${pod}`,
  ];
  return {
    name,
    sender: ['kubectl', ...exec, '--stdin', '--', 'aptl-capture', SEND_VERB],
    picking: pickingWith((script, ...args) => ['kubectl', ...exec, '--stdin', '--', ...shIn(POD_ROOT, script, args)]),
    async copy(subfolder, target) {
      const command = ['kubectl', ...exec, '--', ...shIn(POD_ROOT, FOLDER_SCRIPT, [subfolder])];
      const outcome = await unpackOutput(command, target);
      if (outcome.exitCode === 0) return assertWhole(name, subfolder, outcome.damage);
      if (outcome.exitCode === NO_FOLDER) return false;
      throw failure(name, ['kubectl', ...exec, '--', 'tar', '--version'], outcome);
    },
  };
}
