import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI } from '../../test/fixtures/lab.js';
import { pidsIn } from '../../test/fixtures/processes.js';
import { waitFor } from '../../test/fixtures/wait.js';
import { figure, interleaved, median, milliseconds, spread, spreads, times } from './measure.mjs';
import { containerMb, memoryMb } from './processes.mjs';

/** In a bare environment, as sshd gives the wrapper: variables such as NODE_EXTRA_CA_CERTS slow Node's start. */
function runNode({ lab }, ...args) {
  const { status } = spawnSync(process.execPath, args, {
    env: { APTL_CAPTURE_ADMIN_SOCKET: lab.adminSocket },
    stdio: 'ignore',
  });
  if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}`);
}

function emptyNode(bench) {
  const script = join(bench.scratch, 'empty.cjs');
  writeFileSync(script, '');
  return milliseconds(() => runNode(bench, script));
}

const runTrue = (bench, recorder) => milliseconds(async () => (await bench.exec(recorder, 'true')).done);
const NODE = 'empty Node';
const timeTrue = (bench, names) =>
  interleaved(names, 200, (name) => (name === NODE ? emptyNode(bench) : runTrue(bench, name)));

/** What a command costs beyond the start of Node and a command under plain sshd. */
async function commandRow(bench, work, peerNames) {
  const { ours, ...peers } = await timeTrue(bench, ['ours', NODE, 'plain', ...peerNames]);
  const added = median(ours) - median(peers[NODE]) - median(peers.plain);
  return {
    work,
    ours: spread(ours, 'ms'),
    peers: spreads(peers, 'ms'),
    ratio: `${times(median(ours) / median(peers[NODE]))} ${NODE}; ${figure(added)} ms beyond that and plain`,
  };
}

export async function* start(bench) {
  yield commandRow(bench, 'Run `true`, request to seal', ['script', 'tlog']);
  const close = await openSessions(bench, 200);
  yield commandRow(bench, 'The same, with 200 sessions open', []);
  const wrappers = pidsIn(bench.lab, 'kali', /bin\/wrapper$/).map((pid) =>
    memoryMb(pid, 'Private_Clean', 'Private_Dirty'),
  );
  yield {
    work: 'Memory, with 200 sessions open',
    ours: `the sidecar ${figure(sidecarMb(bench))} MB; each wrapper ${spread(wrappers, 'MB')}`,
  };
  await close();
}

export async function* health(bench) {
  const sample = (name) => (name === NODE ? emptyNode(bench) : milliseconds(() => runNode(bench, CLI, 'health')));
  const { ours, ...peers } = await interleaved(['ours', NODE], 50, sample);
  const ratio = median(ours) / median(peers[NODE]);
  yield {
    work: '`health`',
    ours: spread(ours, 'ms'),
    peers: spreads(peers, 'ms'),
    ratio: `${times(ratio)} ${NODE}`,
  };
}

/** Opens sessions that wait for input, half of them with a PTY. Returns a function that ends them. */
export async function openSessions(bench, count) {
  const channels = [];
  while (channels.length < count) {
    channels.push(await bench.exec('ours', 'echo; read', { pty: channels.length % 2 === 0 }));
    await waitFor(channels.at(-1).output, { intervalMs: 5 });
  }
  return () => Promise.all(channels.map((channel) => channel.end('\n').done));
}

const sidecarMb = ({ lab }) => containerMb(pidsIn(lab, 'sidecar'));

export async function* growth(bench) {
  const ratioNow = async () => {
    const samples = await timeTrue(bench, ['ours', NODE]);
    return median(samples.ours) / median(samples[NODE]);
  };
  const [before, sizes] = [await ratioNow(), []];
  for (let thousands = 0; thousands < 5; thousands++) {
    for (let round = 0; round < 250; round++) await Promise.all([0, 1, 2, 3].map(() => runTrue(bench, 'ours')));
    await sleep(200);
    sizes.push(sidecarMb(bench));
  }
  const after = await ratioNow();
  yield {
    work: 'Run `true` after 5,000 sessions',
    ours: `${times(before)} ${NODE} before, ${times(after)} after; the sidecar held ${sizes.map(Math.round).join(', ')} MB`,
    ratio: times(after / before),
  };
}
