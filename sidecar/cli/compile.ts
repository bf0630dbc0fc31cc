// Writes each bundle's code cache, for the Node that runs this.
import { writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { cacheOf, LIBRARIES, scriptOf, VERBS_BY_BUNDLE } from './bundles.js';
import { limitHeapGrowth } from './heap.js';

/** Every function is compiled now. The flag is put back, because a cache names the flags that it was made under. */
function compile(name: string): void {
  setFlagsFromString('--no-lazy');
  const script = scriptOf(name);
  setFlagsFromString('--lazy');
  writeFileSync(cacheOf(name), script.createCachedData());
}

Object.keys(VERBS_BY_BUNDLE).forEach(compile);
// A verb has set its flags by the time that it loads a library.
limitHeapGrowth();
LIBRARIES.forEach(compile);
