// Writes the wrapper's code cache, for the Node that runs this.
import { writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { CODE_CACHE, wrapperScript } from './script.js';

// Every function is compiled now. The flag is put back, because a cache names the flags that it was made under.
setFlagsFromString('--no-lazy');
const script = wrapperScript();
setFlagsFromString('--lazy');
writeFileSync(CODE_CACHE, script.createCachedData());
