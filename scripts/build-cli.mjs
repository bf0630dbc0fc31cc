// dist/cli.js, and the bundles that it loads. See sidecar/cli/bundles.ts.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { builtInRules } from './build-rules.mjs';

const onlyVerbs = (isKept) => ({
  name: 'only-verbs',
  setup: (bundler) =>
    bundler.onLoad({ filter: /[\\/]cli[\\/]verbs[\\/]/ }, ({ path }) =>
      isKept(basename(path, '.ts')) ? undefined : { contents: 'export {}' },
    ),
});

const apart = (libraries) => ({
  name: 'libraries-apart',
  setup(bundler) {
    const filter = new RegExp(`^(${libraries.join('|')})$`);
    bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: 'apart' }));
    bundler.onLoad({ filter, namespace: 'apart' }, ({ path }) => ({
      contents: `module.exports = loadBundle('${path}');`,
    }));
  },
});

/** A bundle is read without decoding it, but esbuild leaves other characters in patterns and tagged templates. */
const asAscii = (code) => code.replace(/[^\0-\x7f]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);

export async function buildCli(common) {
  const entryPoints = ['launch', 'compile', 'bundles'].map((name) => ({
    in: `sidecar/cli/${name}.ts`,
    out: name === 'launch' ? 'cli' : name,
  }));
  await build({ ...common, entryPoints, outdir: 'dist', format: 'esm' });
  const { bundleOf, fileOf, LIBRARIES, VERBS_BY_BUNDLE } = await import(pathToFileURL(resolve('dist/bundles.js')));

  async function bundle(name, entry, plugins) {
    const { outputFiles } = await build({
      ...common,
      entryPoints: [entry],
      write: false,
      format: 'cjs',
      minifyWhitespace: true,
      plugins,
      define: { 'import.meta.url': 'programUrl' },
      supported: { 'dynamic-import': false },
      banner: { js: "(function (module, exports, require, programUrl, loadBundle) { 'use strict';" },
      footer: { js: '})' },
    });
    mkdirSync(dirname(fileOf(name)), { recursive: true });
    writeFileSync(fileOf(name), asAscii(outputFiles[0].text));
  }
  await Promise.all([
    ...Object.keys(VERBS_BY_BUNDLE).map((name) =>
      bundle(name, 'sidecar/cli/main.ts', [
        onlyVerbs((verb) => bundleOf(verb) === name),
        apart(LIBRARIES),
        builtInRules,
      ]),
    ),
    ...LIBRARIES.map((name) => bundle(name, name)),
  ]);
  execFileSync(process.execPath, ['dist/compile.js'], { stdio: 'inherit' });
  for (const name of ['compile', 'bundles']) rmSync(`dist/${name}.js`);
  chmodSync('dist/cli.js', 0o755);
}
