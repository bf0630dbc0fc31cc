// The wrapper starts once for each session, so it is one CommonJS file that opens its two addons directly.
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
  build({
    ...common,
    entryPoints: ['kali/wrapper/main.ts'],
    outfile: 'dist/wrapper.cjs',
    format: 'cjs',
    minify: true,
    plugins: [directAddons],
    banner: { js: '#!/opt/aptl-capture/bin/runtime' },
  });
