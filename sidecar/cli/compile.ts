// Writes each bundle's code cache, for the Node that runs this.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { SMALL_HEAP } from '../record/supervisor/supervise.js';
import { bundleOf, cacheOf, LIBRARIES, scriptOf, VERBS_BY_BUNDLE } from './bundles.js';
import { tuneForEvidence } from './v8-flags.js';

/** Every function is compiled now. The flag is put back, because a cache names the flags that it was made under. */
function compile(name: string): void {
  setFlagsFromString('--no-lazy');
  const script = scriptOf(name);
  setFlagsFromString('--lazy');
  writeFileSync(cacheOf(name), script.createCachedData());
}

const DAEMON = bundleOf('sidecar-daemon');

if (process.execArgv.includes(SMALL_HEAP)) compile(DAEMON);
else {
  // The supervisor starts the daemons with this flag.
  execFileSync(process.execPath, [SMALL_HEAP, process.argv[1]!], { stdio: 'inherit' });
  for (const name of Object.keys(VERBS_BY_BUNDLE)) if (name !== DAEMON) compile(name);
  // A verb has set its flags by the time that it loads a library.
  tuneForEvidence();
  LIBRARIES.forEach(compile);
}
