// Bundles the product into dist/. Only the two native addons stay outside it.
import { copyFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import { buildCli } from './build-cli.mjs';
import { buildPage } from './build-page.mjs';
import { buildWrapper } from './build-wrapper.mjs';

const common = { bundle: true, platform: 'node', target: 'node20.19', logLevel: 'warning' };

const buildRecorderThread = () =>
  build({
    ...common,
    entryPoints: ['sidecar/record/recorder/thread.ts'],
    outfile: 'dist/recorder.js',
    format: 'esm',
    minifyWhitespace: true,
    // Bundled CommonJS libraries call require() for Node's own modules.
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  });

rmSync('dist', { recursive: true, force: true });
await Promise.all([buildCli(common), buildRecorderThread(), buildWrapper(common), buildPage()]);
// npm leaves package-lock.json out of a package, and an installed one needs it to build the image.
copyFileSync('package-lock.json', 'dist/image-lock.json');
