// Node takes over a second to load a test's several hundred modules one by one, and half of that for a bundle.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, transform } from 'esbuild';

/** These find their own files, or load addons. */
const UNBUNDLED = ['tap', 'esbuild', 'koffi', 'node-pty', 'playwright-core', 'ssh2', 'typescript'];

/** Gives each of the project's modules the `import.meta` of its own file. */
function keepLocations(bundler) {
  bundler.onLoad({ filter: /\/(test|scripts|sidecar|kali)\/.*\.(m?js|ts)$/ }, async ({ path }) => {
    if (path.includes('/node_modules/')) return undefined;
    const text = readFileSync(path, 'utf8');
    if (!text.includes('import.meta')) return undefined;
    const meta = { url: pathToFileURL(path).href, filename: path, dirname: dirname(path) };
    const define = Object.fromEntries(
      Object.entries(meta).map(([name, value]) => [`import.meta.${name}`, JSON.stringify(value)]),
    );
    return { contents: (await transform(text, { loader: 'ts', define })).code };
  });
}

/** Bundles each test file with all that it imports, and gives a function from the file to its bundle. */
export async function bundleTests(files, outdir) {
  await build({
    entryPoints: files,
    outbase: '.',
    outdir,
    bundle: true,
    platform: 'node',
    format: 'esm',
    splitting: true,
    external: UNBUNDLED,
    plugins: [{ name: 'keep-locations', setup: keepLocations }],
    logLevel: 'error',
    // Bundled CommonJS libraries call require() for Node's own modules.
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  });
  return (file) => join(outdir, file);
}
