// The wrapper starts once for each session, so it is one script that opens its two addons directly.
import { build } from 'esbuild';

const dlopen = (path) =>
  `const addon = { exports: {} }; process.dlopen(addon, __dirname + '/../node_modules/' + ${path});`;
const ADDONS = {
  koffi: `${dlopen('`@koromix/koffi-linux-${process.arch}/linux_${process.arch}/koffi.node`')}
    export default addon.exports;`,
  'node-pty': `let native;
    export default { get native() { if (!native) { ${dlopen("'node-pty/build/Release/pty.node'")} native = addon.exports; } return native; } };`,
};

const directAddons = {
  name: 'direct-addons',
  setup(bundler) {
    bundler.onResolve({ filter: /^(koffi|node-pty)$/ }, ({ path }) => ({ path, namespace: 'addon' }));
    bundler.onLoad({ filter: /./, namespace: 'addon' }, ({ path }) => ({ contents: ADDONS[path] }));
  },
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
