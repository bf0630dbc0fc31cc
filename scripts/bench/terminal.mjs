import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { waitFor } from '../../test/fixtures/wait.js';
import { figure, interleaved, median, milliseconds, quantile, spread, spreads, times } from './measure.mjs';

const RECORDERS = ['ours', 'script', 'tlog', 'plain'];
const MB = 1e6;
const LIMIT = { timeout: 15_000 };
const SOURCES = { text: 'base64 /dev/urandom', random: 'cat /dev/urandom' };

/** Writes a file in Kali, and gives its path there and on the host. */
async function makeFile({ lab }, kind, bytes) {
  await lab.inContainer('kali', ['sh', '-c', `${SOURCES[kind]} | head -c ${bytes} > /var/tmp/data`], { reject: true });
  return { inKali: '/var/tmp/data', onHost: `/proc/${lab.pid('kali')}/root/var/tmp/data` };
}

/** MB/s from the request to the channel's close. tlog is slow on a large input, so it gets one turn. */
async function rates(bench, bytes, transfer) {
  const large = bytes > 10 * MB;
  const { ours, ...peers } = await interleaved(RECORDERS, large ? 5 : 15, async (recorder, round) => {
    if (large && recorder === 'tlog' && round > 0) return undefined;
    let result;
    const ms = await milliseconds(async () => (result = await transfer(recorder)));
    if (large) await bench.tidy();
    if (result.failed && recorder !== 'tlog') throw result;
    return result.failed ? undefined : bytes / MB / (ms / 1000);
  });
  const finished = Object.fromEntries(Object.entries(peers).filter(([, samples]) => samples.length > 0));
  const [ofScript, ofPlain] = [peers.script, peers.plain].map((peer) => median(ours) / median(peer));
  return {
    ours: spread(ours, 'MB/s'),
    peers: spreads(finished, 'MB/s') + (finished.tlog ? '' : `; tlog took over ${LIMIT.timeout / 1000} s`),
    ratio: `${times(ofScript)} script, ${times(ofPlain)} plain`,
  };
}

/** Stdin stays open, as MCP-red leaves it. */
const receive = (bench, recorder, command, pty) =>
  bench.ssh(recorder, command, { pty, stdin: 'pipe', stdout: 'ignore', ...LIMIT });

/** script(1) puts a terminal in between, which must be raw before random bytes can cross it. */
async function send(bench, recorder, file, bytes) {
  const ssh = bench.ssh(recorder, `[ -t 0 ] && stty raw -echo; echo; head -c ${bytes} >/dev/null`, {
    stdin: 'pipe',
    ...LIMIT,
  });
  await Promise.race([once(ssh.stdout, 'data'), ssh]);
  // cat writes straight to ssh, so that this process copies nothing.
  if (ssh.exitCode === null) spawn('cat', [file], { stdio: ['ignore', ssh.stdin, 'ignore'] });
  return ssh;
}

export async function* pipes(bench) {
  for (const [bytes, kind] of [
    [MB, 'text'],
    [500 * MB, 'random'],
  ]) {
    const file = await makeFile(bench, kind, bytes);
    const transfers = {
      Output: (recorder) => receive(bench, recorder, `cat ${file.inKali}`),
      Input: (recorder) => send(bench, recorder, file.onHost, bytes),
    };
    for (const [direction, transfer] of Object.entries(transfers))
      yield { work: `${direction}, no PTY, ${bytes / MB} MB ${kind}`, ...(await rates(bench, bytes, transfer)) };
  }
}

export async function* pty(bench) {
  const { inKali } = await makeFile(bench, 'text', 100 * MB);
  const works = {
    'Output with a PTY, 100 MB in bulk': [100 * MB, `cat ${inKali}`],
    'Output with a PTY, 1 million short lines': [20 * MB, `perl -e '$| = 1; printf "%19d\\n", $_ for 1..1e6'`],
  };
  for (const [work, [bytes, command]] of Object.entries(works)) {
    yield { work, ...(await rates(bench, bytes, (recorder) => receive(bench, recorder, command, true))) };
  }
}

export async function* echo(bench) {
  const channels = {};
  for (const recorder of RECORDERS) {
    channels[recorder] = await bench.exec(recorder, 'stty raw -echo; echo; exec cat', { pty: true });
    await waitFor(channels[recorder].output);
  }
  const press = (recorder) =>
    milliseconds(() => Promise.all([once(channels[recorder], 'data'), channels[recorder].write('k')]));
  const { ours, ...peers } = await interleaved(RECORDERS, 2000, press);
  const added = median(ours) - median(peers.plain);
  yield {
    work: 'Key echo',
    ours: spread(ours, 'ms'),
    peers: spreads(peers, 'ms'),
    ratio: `plain + ${figure(added)} ms`,
  };

  const flood = bench.ssh('ours', 'head -c 1000000000 /dev/zero', { stdin: 'pipe', stdout: 'ignore' });
  const samples = { ours: [], plain: [] };
  while (flood.exitCode === null) for (const name in samples) samples[name].push(await press(name));
  const [p99, plainP99] = Object.values(samples).map((values) => quantile(values, 0.99));
  yield {
    work: 'Key echo while another session floods',
    ours: `p99 ${figure(p99)} ms`,
    peers: `plain p99 ${figure(plainP99)} ms`,
  };
  await Promise.all(Object.values(channels).map((channel) => (channel.close(), channel.done)));
  await bench.tidy();
}
