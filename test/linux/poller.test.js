import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import t from 'tap';
import { run } from '../fixtures/lab.js';

const PROGRAM = `
  import { Poller } from './sidecar/linux/poller.js';
  const poller = new Poller();
  globalThis.gc();
  setImmediate(() => (globalThis.gc(), poller.shortly(() => { throw new Error('from a handler'); })));`;

t.test("the poller outlives garbage collection, and a handler's exception ends the process", async (t) => {
  const outfile = join(t.testdir(), 'program.mjs');
  const stdin = { contents: PROGRAM, resolveDir: fileURLToPath(new URL('../..', import.meta.url)) };
  await build({ stdin, outfile, bundle: true, platform: 'node', format: 'esm' });
  t.match(await run(process.execPath, ['--expose-gc', outfile], { timeout: 10_000 }), {
    exitCode: 1,
    stderr: /Error: from a handler/,
  });
});
