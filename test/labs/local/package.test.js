import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import t from 'tap';
import { extract } from 'tar';
import { imageContext, PACKAGE_FOLDER } from '../../../sidecar/labs/local/package.js';
import { run } from '../../fixtures/lab.js';

const inPackage = (name) => join(PACKAGE_FOLDER, name);
const node = (args, options) => run('env', ['-u', 'NODE_OPTIONS', process.execPath, ...args], options);

t.test("the image's context builds and assembles a runtime whose addon needs no new glibc", async (t) => {
  const cwd = t.testdir();
  await pipeline(imageContext(), extract({ cwd, strict: true }));
  for (const file of ['compose/Dockerfile', 'package-lock.json']) {
    t.ok(readFileSync(join(cwd, file)).equals(readFileSync(inPackage(file))), file);
  }

  mkdirSync(join(cwd, 'node_modules'));
  for (const name of readdirSync(inPackage('node_modules')).filter((name) => name !== 'node-pty')) {
    symlinkSync(inPackage(`node_modules/${name}`), join(cwd, 'node_modules', name));
  }
  const pty = join(cwd, 'node_modules/node-pty');
  cpSync(inPackage('node_modules/node-pty'), pty, { recursive: true, filter: (path) => !/win32|conpty/.test(path) });
  mkdirSync(join(pty, 'build/Release'), { recursive: true });
  writeFileSync(join(pty, 'build/Release/pty.node'), 'compiled on this host, for GLIBC_2.42');

  t.match(await node(['scripts/build.mjs'], { cwd }), { exitCode: 0 });
  t.match(await node(['dist/cli.js', 'assemble', 'runtime'], { cwd }), { exitCode: 0 });
  const addon = readFileSync(join(cwd, 'runtime/node_modules/node-pty/build/Release/pty.node'), 'latin1');
  t.equal(Math.max(...addon.match(/(?<=GLIBC_2\.)\d+/g).map(Number)), 28);
});
