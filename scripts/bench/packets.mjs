import { once } from 'node:events';
import { DOWNLOAD, DOWNLOAD_BYTES, PACED_SERVER, readDownload } from '../../test/fixtures/download.js';
import { run } from '../../test/fixtures/lab.js';
import { pidsIn, pidsUnder } from '../../test/fixtures/processes.js';
import { figure, interleaved, median, spread, spreads, times } from './measure.mjs';
import { cpuMs } from './processes.mjs';
import { openSessions } from './sessions.mjs';

const SESSIONS = 16;
const SCAN = 'sudo nmap -n -Pn -sS -p- --min-rate 1000000 --max-retries 0 target';
const STREAM_SECONDS = 5;
const PACED_SENDER = `
  const socket = net.connect(5001, 'target'), chunk = Buffer.alloc(125000), started = performance.now();
  (async () => {
    for (let sent = 0; sent < ${STREAM_SECONDS * 1000}; sent++) {
      while (performance.now() - started < sent) await new Promise((go) => setTimeout(go, 1));
      if (!socket.write(chunk)) await events.once(socket, 'drain');
    }
    socket.end(() => console.log(performance.now() - started));
  })()`;

async function scanCpuMs(bench, pids, recorder) {
  const before = cpuMs(pids);
  await bench.ssh(recorder, SCAN, { reject: true });
  // tcpdump gets its last block a second later.
  await bench.ssh('plain', 'sleep 1.1');
  return cpuMs(pids) - before;
}

async function withSessions(bench) {
  const close = await openSessions(bench, SESSIONS);
  const ms = await scanCpuMs(bench, pidsIn(bench.lab, 'sidecar'), 'ours');
  await close();
  return ms;
}

async function withTcpdumps(bench) {
  const dumps = Array.from({ length: SESSIONS }, (_, index) =>
    bench.lab.inContainer('kali', [
      'tcpdump',
      '-Z',
      'root',
      '-i',
      'any',
      '-U',
      '-B',
      '32768',
      '-w',
      `/tmp/peer.${index}`,
    ]),
  );
  await Promise.all(dumps.map(({ stderr }) => once(stderr, 'data')));
  const launched = dumps.flatMap(({ pid }) => pidsUnder(pid, /^tcpdump /));
  const ms = await scanCpuMs(bench, launched, 'plain');
  for (const pid of launched) process.kill(pid, 'SIGINT');
  await Promise.all(dumps);
  return ms;
}

export async function* packets(bench) {
  const PEER = `${SESSIONS} tcpdumps`;
  let gaps = 0;
  const counting = async (work) => {
    const before = await bench.gaps();
    const result = await work();
    gaps += (await bench.gaps()) - before;
    return result;
  };
  const { ours, ...peers } = await interleaved(['ours', PEER], 3, async (name) => {
    await bench.tidy();
    return name === PEER ? withTcpdumps(bench) : counting(() => withSessions(bench));
  });
  const ratio = median(ours) / median(peers[PEER]);
  const work = `SYN scan of 65,535 ports, ${SESSIONS} sessions open`;
  const target = 'no drops, 0.5x the CPU';
  yield {
    work,
    ours: `${gaps} gaps, CPU ${spread(ours, 'ms')}`,
    peers: spreads(peers, 'ms'),
    ratio: times(ratio),
    target,
    met: gaps === 0 && ratio <= 0.5,
  };

  gaps = 0;
  const sink = bench.lab.inContainer('target', [
    'socat',
    '-d',
    '-d',
    '-u',
    '-b',
    '262144',
    'TCP-LISTEN:5001',
    '/dev/null',
  ]);
  await once(sink.stderr, 'data');
  const { stdout } = await counting(() =>
    bench.ssh('ours', '/opt/aptl-capture/bin/runtime -e "$(cat)"', { input: PACED_SENDER, reject: true }),
  );
  await sink;
  const rate = STREAM_SECONDS / (Number(stdout) / 1000);
  yield {
    work: `One TCP stream for ${STREAM_SECONDS} s`,
    ours: `${gaps} gaps at ${figure(rate)} Gbit/s`,
    target: 'no drops at 1 Gbit/s',
    met: gaps === 0 && rate >= 0.99,
  };
  await bench.tidy();
}

export async function* download(bench) {
  const { lab } = bench;
  const volumeBytes = async () => parseInt((await run('du', ['-sb', lab.captures])).stdout);
  const close = await openSessions(bench, 200);
  const server = lab.inContainer('target', ['/opt/aptl-capture/bin/runtime', '-e', PACED_SERVER]);
  await once(server.stdout, 'data');
  const pids = pidsIn(lab, 'sidecar');
  const before = { gaps: await bench.gaps(), bytes: await volumeBytes(), cpuMs: cpuMs(pids) };
  const { bytes, gigabits, closeMs } = readDownload((await bench.ssh('ours', DOWNLOAD, { reject: true })).stdout);
  const [cpu, ratio] = [cpuMs(pids) - before.cpuMs, ((await volumeBytes()) - before.bytes) / DOWNLOAD_BYTES];
  await Promise.all([server, close()]);
  const gaps = (await bench.gaps()) - before.gaps;
  yield {
    work: 'Download of 900 MB, 200 idle sessions open',
    ours: `${gaps} gaps at ${figure(gigabits)} Gbit/s, closed after ${closeMs} ms, CPU ${figure(cpu)} ms`,
    ratio: `${times(ratio)} its size on disk`,
    target: 'no drops at 1 Gbit/s, 1.2x, 1 s',
    met: gaps === 0 && bytes === DOWNLOAD_BYTES && gigabits >= 0.99 && ratio <= 1.2 && closeMs <= 1000,
  };
  await bench.tidy();
}
