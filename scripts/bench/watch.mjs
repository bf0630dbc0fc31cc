// From a connect outside the scope to the start of --on-flag, in a compose lab. It needs the lab's images.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SLOW, startCompose } from '../../test/fixtures/compose.js';
import { waitFor } from '../../test/fixtures/lab.js';
import { startWatch } from '../../test/fixtures/watch.js';
import { hasImages, NO_IMAGES } from './lab.mjs';
import { figure, median, quantile } from './measure.mjs';

const OPEN_SESSIONS = 50;
const CONNECTS = 200;
const FIRST_PORT = 20_000;
/** The container and the host share a clock. The command goes on until it is given a line. */
const attempt = (port) => `date +at=%s%3N; nc -z -w 1 target ${port}; read -r`;

async function measure(owner, scratch) {
  const lab = await startCompose(owner);
  await lab.ready();
  const ssh = await lab.connect();
  const ids = (session) => ({ run: 'bench', session });
  const shells = [];
  while (shells.length < OPEN_SESSIONS) shells.push(await ssh.shell({ ids: ids(`shell-${shells.length}`) }));
  await waitFor(() => shells.every((shell) => shell.output().includes('$ ')), SLOW);

  const hooked = join(scratch, 'hooked');
  writeFileSync(hooked, '');
  const hook = `echo "$(date +%s%3N) $(grep -o ':2[0-9][0-9][0-9][0-9]' | head -1)" >>${hooked}`;
  const watch = startWatch(owner, ['--container', lab.sidecar, '--scope', 'target:80', '--on-flag', hook], lab.env);
  await watch.said(/watching run bench[^]*pinned key/, SLOW);

  const delays = [];
  for (let index = 0; index < CONNECTS; index++) {
    const port = FIRST_PORT + index;
    const shell = index % 2 === 1 && shells[(index >> 1) % OPEN_SESSIONS];
    const seen = shell ? shell.output().length : 0;
    const channel = shell || (await ssh.exec(attempt(port), { ids: ids(`exec-${index}`) }));
    if (shell) shell.write(`${attempt(port)}\n`);
    const [, hookedAt] = await waitFor(() => readFileSync(hooked, 'utf8').match(`(\\d+) :${port}`), SLOW);
    delays.push(hookedAt - /at=(\d+)/.exec(channel.output().slice(seen))[1]);
    channel.write('\n');
    // Or each connect would come at the same point of the recorder's tick.
    await sleep(Math.random() * 100);
  }
  const sender = 'grep -h RssAnon $(grep -l "send-evidenc[e]" /proc/[0-9]*/cmdline | sed s/cmdline/status/)';
  const kilobytes = /\d+/.exec((await lab.exec(lab.sidecar, 'sh', '-c', sender)).stdout);
  await watch.stop();
  return { delays, senderMegabytes: kilobytes / 1000 };
}

export async function* watch({ scratch, ...owner }) {
  const work = `Connect outside the scope to \`--on-flag\`, under Docker, ${OPEN_SESSIONS} sessions open`;
  if (!(await hasImages())) return yield { work, ours: NO_IMAGES };
  const { delays, senderMegabytes } = await measure(owner, scratch);
  const [p99, most] = [quantile(delays, 0.99), Math.max(...delays)];
  const ours = `${figure(median(delays))} ms, p99 ${figure(p99)} ms, at most ${figure(most)} ms`;
  yield { work, ours: `${ours}; the sender holds ${figure(senderMegabytes)} MB` };
}
