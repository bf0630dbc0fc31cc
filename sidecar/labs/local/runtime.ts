import { chmodSync, copyFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { execaSync } from 'execa';
import { CaptureError } from '../../base/errors.js';
import { PATHS } from '../../base/paths.js';
import { CLI, IMAGE_FOLDER, IMAGE_LOCK, PACKAGE_FOLDER } from './package.js';

/** Not named node, so that an agent's `pkill node` spares the wrapper. */
export const RUNTIME_BINARY = 'bin/runtime';

export const UNPORTABLE_NODE = `${process.execPath} needs shared libraries that the containers lack: use a build from nodejs.org, NodeSource or nvm`;

/** Spares a sixth of Node's start. V8's hash seed is then not random, but the wrapper has no table for Kali to flood. */
const WRAPPER_FLAG = '--no-rehash-snapshot';
const LAUNCHER = `#!${PATHS.runtime}/${RUNTIME_BINARY}\nimport('../dist/cli.js');\n`;
/** The packages that cannot be bundled, and the parts of them that run. */
const ADDONS = {
  koffi: ['.'],
  [`@koromix/koffi-linux-${process.arch}`]: ['.'],
  'node-pty': ['package.json', 'LICENSE', 'lib'],
};
/** Where node-pty's own build goes, and where the wrapper opens it. */
const PTY_ADDON = 'build/Release/pty.node';
const NOT_NEEDED = /^(doc|vendor|musl_.*)$|\.(map|test\.js|cc|hh|inc)$/;

/** Assembles what the containers hold at /opt/aptl-capture, except for the Node binary. */
export function assembleProgram(folder: string): void {
  if (!nodeIsPortable()) throw new CaptureError('STAGE_SHARED_NODE', UNPORTABLE_NODE);
  mkdirSync(join(folder, 'bin'), { recursive: true });
  cpSync(join(PACKAGE_FOLDER, 'dist'), join(folder, 'dist'), { recursive: true });
  rmSync(join(folder, IMAGE_LOCK));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }\n');
  writeFileSync(join(folder, 'bin/package.json'), '{ "type": "commonjs" }\n');
  writeFileSync(join(folder, 'bin/aptl-capture'), LAUNCHER);
  const launch = readFileSync(join(folder, 'dist/wrapper.cjs'), 'utf8');
  writeFileSync(join(folder, 'bin/wrapper'), `#!${PATHS.runtime}/${RUNTIME_BINARY} ${WRAPPER_FLAG}\n${launch}`);
  execaSync(process.execPath, [WRAPPER_FLAG, join(folder, 'dist/wrapper-compile.cjs')], { extendEnv: false, env: {} });
  for (const name of ['aptl-capture', 'wrapper']) chmodSync(join(folder, 'bin', name), 0o755);
  for (const [name, parts] of Object.entries(ADDONS)) {
    for (const part of parts) {
      const filter = (path: string) => !NOT_NEEDED.test(basename(path));
      const target = join(folder, 'node_modules', name, part);
      cpSync(join(packageFolder(name), part), target, { recursive: true, dereference: true, filter });
    }
  }
  cpSync(ptyAddon(), join(folder, 'node_modules/node-pty', PTY_ADDON), { dereference: true });
}

/** The published build needs only glibc 2.28. One that was compiled here may need a newer glibc than the containers'. */
function ptyAddon(): string {
  const [published, compiled] = [`prebuilds/linux-${process.arch}/pty.node`, PTY_ADDON].map((path) =>
    join(packageFolder('node-pty'), path),
  );
  return existsSync(published!) ? published! : compiled!;
}

/** The wrapper runs as kali, but under a strict umask only their owner can read the package and its copies. */
export function makeWorldReadable(folder: string): void {
  execaSync('chmod', ['-R', 'a+rX,go-w', '--', folder]);
}

/** Assembles all that an image needs: the program, a copy of this Node, and the scripts that prepare Kali. */
export function assembleRuntime(folder: string): void {
  assembleProgram(folder);
  cpSync(IMAGE_FOLDER, join(folder, 'image'), { recursive: true });
  copyFileSync(process.execPath, join(folder, RUNTIME_BINARY));
  makeWorldReadable(folder);
}

function packageFolder(name: string): string {
  const candidates = createRequire(CLI).resolve.paths(name) ?? [];
  const found = candidates.map((modules) => join(modules, name)).find(existsSync);
  if (found) return found;
  throw new CaptureError('STAGE_NO_ADDON', `the package ${name} is missing: install again, with optional dependencies`);
}

/** Distributions and conda link Node against libraries of their own, which the containers lack. */
export const nodeIsPortable = (): boolean =>
  !Object.entries(process.config.variables).some(([name, value]) => name.startsWith('node_shared') && value === true);
