// The program is a few scripts, each with V8's code cache beside it, since compiling would take longer than a small job.
import type { Script } from 'node:vm';
import type { INTERNAL_VERBS, VERBS } from './catalog.js';

// An import would first load all that these modules leave for later, such as fs.promises.
const { readFileSync, existsSync } = process.getBuiltinModule('fs');
const { createRequire } = process.getBuiltinModule('module');
const { fileURLToPath } = process.getBuiltinModule('url');
const vm = process.getBuiltinModule('vm');

type VerbName = keyof typeof VERBS | keyof typeof INTERNAL_VERBS;

/** A cache is read whole, so verbs are kept together where they run the same code. `main` has all the others. */
export const VERBS_BY_BUNDLE: Record<string, VerbName[]> = {
  admin: ['health', 'capabilities', 'mode', 'prune'],
  verify: ['verify'],
  harvest: ['harvest', 'send-evidence', 'watch-harvest'],
  review: ['ls', 'steps', 'timeline', 'search', 'replay', 'export', 'correlate'],
  check: ['check', 'report'],
  watch: ['watch', 'bundle', 'demo'],
  enter: ['lab-enter'],
  service: ['sidecar', 'witness', 'kali', 'kali-health', 'lab-target'],
  daemon: ['sidecar-daemon', 'witness-daemon'],
  main: [],
};

/** Large libraries that only some runs need. Each is a bundle of its own. */
export const LIBRARIES = ['yaml', 're2js', '@xterm/headless', '@xterm/addon-unicode11'];

export const bundleOf = (verb: string | undefined): string =>
  Object.keys(VERBS_BY_BUNDLE).find((name) => VERBS_BY_BUNDLE[name]!.includes(verb as VerbName)) ?? 'main';

const inDist = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

export const fileOf = (name: string): string => inDist(`${name}.js`);

/** V8 refuses the cache of another V8 or of other flags, but cannot tell two releases of Node with one V8 apart. */
export const cacheOf = (name: string): string =>
  inDist(`${name}.${process.version}-${process.platform}-${process.arch}.cache`);

export function scriptOf(name: string, cachedData?: Buffer): Script {
  const filename = fileOf(name);
  return new vm.Script(readFileSync(filename, 'latin1'), { filename, cachedData });
}

/** Runs a bundle, and gives its exports. Only the build writes caches, so they are as safe as the code beside them. */
export function loadBundle(name: string): unknown {
  const cache = cacheOf(name);
  const script = scriptOf(name, existsSync(cache) ? readFileSync(cache) : undefined);
  const module = { exports: {} };
  script.runInThisContext()(module, module.exports, createRequire(import.meta.url), import.meta.url, loadBundle);
  return module.exports;
}
