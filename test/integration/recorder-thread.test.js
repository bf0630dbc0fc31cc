import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { needs, run, startLab, waitFor } from '../fixtures/lab.js';
import { pidOf, session, whenReady } from '../fixtures/recorded.js';

/** Stops one thread, as a deadlock would, until its process is killed. */
const HOLD_THREAD = `
  const libc = require('koffi').load('libc.so.6');
  const [ptrace, waitpid] = [libc.func('long ptrace(int, int, long, long)'), libc.func('int waitpid(int, void *, int)')];
  const [SEIZE, INTERRUPT, ALL_THREADS, thread] = [0x4206, 0x4207, 0x40000000, Number(process.argv[1])];
  if (ptrace(SEIZE, thread, 0, 0) || ptrace(INTERRUPT, thread, 0, 0)) process.exit(1);
  while (waitpid(thread, null, ALL_THREADS) > 0);`;

/** It alone has a login uid, for its canaries. Threads that it started later have it too. */
const recorderThread = (daemon) =>
  readdirSync(`/proc/${daemon}/task`)
    .map(Number)
    .sort((a, b) => a - b)
    .find((thread) => readFileSync(`/proc/${daemon}/task/${thread}/loginuid`, 'utf8') !== '4294967295');

t.test("the recorder's thread", needs('lab'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();

  await t.test('is restarted when it hangs, and holds up no client meanwhile', async (t) => {
    const [across, during] = [session(lab), session(lab)];
    const cat = await kali.exec('cat', across);
    await waitFor(across.exists);
    const daemon = await pidOf(lab, 'daemon');
    const cwd = fileURLToPath(new URL('../..', import.meta.url));
    const holding = run('env', ['-u', 'NODE_OPTIONS', process.execPath, '-e', HOLD_THREAD, recorderThread(daemon)], {
      cwd,
    });
    await waitFor(() => /\) t /.test(readFileSync(`/proc/${daemon}/task/${recorderThread(daemon)}/stat`, 'utf8')));

    const channel = await kali.exec('echo alive', during);
    await waitFor(channel.output, { intervalMs: 1 });
    const printedMs = performance.now();
    t.match(await channel.done, { stdout: 'alive\n', exitCode: 0 });
    t.ok(performance.now() - printedMs < 2000, 'the client is released within 2 s');

    t.equal((await holding).exitCode, 0);
    await whenReady(lab);
    await waitFor(across.attempt(2).exists);
    t.match(await cat.end('again').done, { stdout: 'again', exitCode: 0 });
    t.equal(across.manifest().end.reason, 'interrupted');
    t.equal(across.attempt(2).stream('output').toString(), 'again');
    t.match(lab.log('sidecar'), "a hang of the recorder's thread");
  });

  await t.test('holds up no client while it waits for a source', async (t) => {
    const recorded = session(lab);
    const channel = await kali.exec('read; curl -s http://target/', recorded);
    await waitFor(recorded.exists);
    process.kill(await pidOf(lab, 'tcpdump'), 'SIGSTOP');
    channel.end('\n');
    await waitFor(channel.output, { intervalMs: 1 });
    const printedMs = performance.now();
    await channel.done;
    t.ok(performance.now() - printedMs < 2000, 'the client is released within 2 s');
    t.ok(
      (await recorded.sealed()).gaps.some(({ source }) => source === 'packets'),
      'the seal follows, with its gap',
    );
  });
});
