import { chmodSync, constants, copyFileSync, lstatSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { CaptureError, unlessMissing } from '../../base/errors.js';
import { listFolder } from '../files.js';
import { FILE_MODE, FOLDER_MODE } from '../layout.js';
import { PATHS } from '../../base/paths.js';
import { failure, type Outcome } from './tool-errors.js';
import { unpack, type Target } from './unpack.js';

export const DEFAULT_CONTAINER = 'aptl-kali-capture';
const POD_CONTAINER = 'capture';
const ROOT_VARIABLE = 'APTL_CAPTURE_ROOT';

/** A way to reach a volume. */
export interface Origin {
  name: string;
  /** Copies one of the volume's folders. False means that it has no such folder. */
  copy(subfolder: string, target: Target): Promise<boolean>;
}

function copyTree(root: string, target: Target, prefix = ''): void {
  mkdirSync(target.pathOf(prefix), { recursive: true, mode: FOLDER_MODE });
  for (const entry of listFolder(join(root, prefix))) {
    const path = join(prefix, entry.name);
    if (!target.wants(path)) continue;
    if (entry.isDirectory()) copyTree(root, target, path);
    else if (!entry.isFile()) target.refuse(path);
    else {
      // A live volume renames and removes files.
      unlessMissing(() => {
        copyFileSync(join(root, path), target.pathOf(path), constants.COPYFILE_FICLONE);
        chmodSync(target.pathOf(path), FILE_MODE);
      });
    }
  }
}

export function folderOrigin(volume: string): Origin {
  if (!statSync(volume, { throwIfNoEntry: false })?.isDirectory()) {
    throw new CaptureError('NO_SOURCE', `${volume} is not a folder: give the evidence volume to --from`);
  }
  const isFolder = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
  return {
    name: volume,
    async copy(subfolder, target) {
      if (target.folder.startsWith(join(realpathSync(volume), '/'))) {
        throw new CaptureError('BAD_DESTINATION', `the state folder lies inside ${volume}: give another --state-dir`);
      }
      let folder = `${volume}/.`;
      if (!subfolder.split('/').every((name) => isFolder((folder += `/${name}`)))) return false;
      copyTree(folder, target);
      return true;
    },
  };
}

/** Runs a program that writes a tar archive. An archive that it cut short is an error only if it claims success. */
async function unpackOutput(program: string, args: string[], target: Target): Promise<Outcome & { damage?: Error }> {
  const child = execa(program, args, { stdin: 'ignore', buffer: { stdout: false }, reject: false });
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
  return {
    name,
    async copy(subfolder, target) {
      const outcome = await unpackOutput('docker', ['cp', '--', `${container}:${join(root, subfolder)}`, '-'], target);
      if (outcome.exitCode === 0) return assertWhole(name, subfolder, outcome.damage);
      if (/no such container:path|could not find the file|could not be found/i.test(outcome.stderr)) return false;
      throw failure(name, ['docker', 'cp', `${container}:${join(root, subfolder)}`, '.'], outcome);
    },
  };
}

const NO_FOLDER = 44;
/** GNU tar exits 1 when a file grew while it was read, as those of open sessions do. */
const TAR_SCRIPT =
  `cd "\${${ROOT_VARIABLE}:-${PATHS.captures}}" || exit; [ -d "$1" ] || exit ${NO_FOLDER}; ` +
  'tar -cf - --hard-dereference -C "$1" . || [ $? = 1 ]';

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
    async copy(subfolder, target) {
      const outcome = await unpackOutput('kubectl', [...exec, '--', 'sh', '-c', TAR_SCRIPT, 'sh', subfolder], target);
      if (outcome.exitCode === 0) return assertWhole(name, subfolder, outcome.damage);
      if (outcome.exitCode === NO_FOLDER) return false;
      throw failure(name, ['kubectl', ...exec, '--', 'tar', '--version'], outcome);
    },
  };
}
