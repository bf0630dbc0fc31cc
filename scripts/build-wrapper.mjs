// The wrapper starts once for each session, so it is one script that opens its two addons directly.
import { build } from 'esbuild';

/** Stands in for sidecar/linux/addons.ts. */
const ADDONS = `
  function open(path) {
    const addon = { exports: {} };
    process.dlopen(addon, __dirname + '/../node_modules/' + path);
    return addon.exports;
  }
  let ffi, pty;
  export const koffi = () => (ffi ??= open(\`@koromix/koffi-linux-\${process.arch}/linux_\${process.arch}/koffi.node\`));
  export const nodePty = () => (pty ??= { native: open('node-pty/build/Release/pty.node') });`;

const directAddons = {
  name: 'direct-addons',
  setup: (bundler) => bundler.onLoad({ filter: /\/sidecar\/linux\/addons\.ts$/ }, () => ({ contents: ADDONS })),
};

export const buildWrapper = (common) =>
  Promise.all([
    build({
      ...common,
      entryPoints: ['kali/wrapper/main.ts'],
      outfile: 'dist/wrapper-main.js',
      format: 'cjs',
      minify: true,
      plugins: [directAddons],
      banner: { js: '(function (require, __dirname) {' },
      footer: { js: '})' },
    }),
    build({
      ...common,
      entryPoints: { wrapper: 'kali/wrapper/launch.ts', 'wrapper-compile': 'kali/wrapper/compile.ts' },
      outdir: 'dist',
      outExtension: { '.js': '.cjs' },
      format: 'cjs',
    }),
  ]);
