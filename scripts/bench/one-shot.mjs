// A one-shot as MCP-red runs it, with its three copies, late in a long run. It needs the compose lab's images.
import { join } from 'node:path';
import { startCompose } from '../../test/fixtures/compose.js';
import { copyAsMcpRed } from '../../test/fixtures/mcp-red.js';
import { hasImages, lossIn, NO_IMAGES } from './lab.mjs';
import { interleaved, median, milliseconds, spread, spreads, times } from './measure.mjs';

const EARLIER_SESSIONS = 1000;
/** Its job outlives the session, so the job's records go to the two folders that MCP-red copies each time. */
const LEAVES_A_JOB = '(sleep 0.2; for i in 1 2 3 4 5; do /bin/true; done) >/dev/null 2>&1 &';
/** On the state volume: the root is read-only, and `docker cp` cannot read a tmpfs. */
const EMPTY = { run: 'empty', session: 'empty', root: '/var/lib/aptl-capture/state/empty' };

export async function* oneShot({ scratch, ...owner }) {
  const work = `A one-shot with MCP-red's three copies, after ${EARLIER_SESSIONS.toLocaleString('en-US')} sessions`;
  if (!(await hasImages())) return yield { work, ours: NO_IMAGES };
  const lab = await startCompose(owner);
  await lab.ready();
  const ssh = await lab.connect();
  let count = 0;
  const exec = async (command) => {
    const ids = { run: 'bench', session: `exec-${++count}` };
    await ssh.run(command, { ids });
    return ids;
  };
  while (count < EARLIER_SESSIONS) await Promise.all([LEAVES_A_JOB, 'id', 'ls /', 'uname -a'].map(exec));
  const folders = ['empty/empty', '_audit', '_proc-acct'].map((name) => `${EMPTY.root}/${name}`);
  await lab.exec(lab.sidecar, 'mkdir', '-p', ...folders);
  const { ours, ...peers } = await interleaved(['ours', 'empty folders'], 30, (name) =>
    milliseconds(async () => {
      const ids = await exec('id');
      await copyAsMcpRed(lab.sidecar, join(scratch, ids.session), name === 'ours' ? ids : EMPTY);
    }),
  );
  yield {
    work,
    ours: spread(ours, 'ms'),
    peers: spreads(peers, 'ms'),
    ratio: times(median(ours) / median(peers['empty folders'])),
    loss: lossIn((await lab.exec(lab.sidecar, 'aptl-capture', 'metrics')).stdout),
  };
}
