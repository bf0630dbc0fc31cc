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

export async function* start(bench) {
  const { ours, ...peers } = await timeTrue(bench, ['ours', NODE, 'script', 'tlog', 'plain']);
  const ratio = median(ours) / median(peers[NODE]);
  const work = 'Run `true`, request to seal';
  yield {
    work,
    ours: spread(ours, 'ms'),
    peers: spreads(peers, 'ms'),
    ratio: `${times(ratio)} ${NODE}`,
    target: '1.5x',
    met: ratio <= 1.5,
  };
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
    target: '2x',
    met: ratio <= 2,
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

export async function* memory(bench) {
  const close = await openSessions(bench, 200);
  const sidecar = sidecarMb(bench);
  const wrappers = pidsIn(bench.lab, 'kali', /bin\/wrapper$/).map((pid) =>
    memoryMb(pid, 'Private_Clean', 'Private_Dirty'),
  );
  await close();
  yield {
    work: 'Sidecar memory, 200 sessions open',
    ours: `${figure(sidecar)} MB`,
    target: 'under 256 MB',
    met: sidecar < 256,
  };
  yield {
    work: 'Private memory of a wrapper',
    ours: spread(wrappers, 'MB'),
    target: 'under 15 MB',
    met: Math.max(...wrappers) < 15,
  };
}

export async function* growth(bench) {
  const ratioNow = async () => {
    const samples = await timeTrue(bench, ['ours', NODE]);
    return median(samples.ours) / median(samples[NODE]);
  };
  const [before, gapsBefore, sizes] = [await ratioNow(), await bench.gaps(), []];
  for (let thousands = 0; thousands < 10; thousands++) {
    for (let round = 0; round < 250; round++) await Promise.all([0, 1, 2, 3].map(() => runTrue(bench, 'ours')));
    await sleep(200);
    sizes.push(sidecarMb(bench));
  }
  const [after, whole] = [await ratioNow(), (await bench.gaps()) === gapsBefore];
  const ours = `${times(before)} ${NODE} before, ${times(after)} after`;
  yield {
    work: 'Run `true` after 10,000 sessions',
    ours,
    ratio: times(after / before),
    target: 'no slower (within 5%)',
    met: whole && after <= before * 1.05,
  };
  const [early, late] = [sizes.slice(0, 5), sizes.slice(5)].map(median);
  const work = 'Sidecar memory after each 1,000 of 10,000 sessions';
  yield {
    work,
    ours: `${sizes.map(Math.round).join(', ')} MB`,
    ratio: times(late / early),
    target: 'flat (within 5%)',
    met: late <= early * 1.05,
  };
}
