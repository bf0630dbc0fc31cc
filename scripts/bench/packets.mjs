import { once } from 'node:events';
import { DOWNLOAD, pacedServer, readDownload } from '../../test/fixtures/download.js';
import { run } from '../../test/fixtures/lab.js';
import { pidsIn, pidsUnder } from '../../test/fixtures/processes.js';
import { figure, interleaved, median, spread, spreads, times } from './measure.mjs';
import { cpuMs } from './processes.mjs';
import { openSessions } from './sessions.mjs';

const SESSIONS = 16;
const SCAN = 'sudo nmap -n -Pn -sS -p- --min-rate 1000000 --max-retries 0 target';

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

export async function* scan(bench) {
  const PEER = `${SESSIONS} tcpdumps`;
  const { ours, ...peers } = await interleaved(['ours', PEER], 3, async (name) => {
    await bench.tidy();
    return name === PEER ? withTcpdumps(bench) : withSessions(bench);
  });
  yield {
    work: `SYN scan of 65,535 ports, ${SESSIONS} sessions open`,
    ours: `CPU ${spread(ours, 'ms')}`,
    peers: spreads(peers, 'ms'),
    ratio: times(median(ours) / median(peers[PEER])),
  };
  await bench.tidy();
}

export async function* download(bench) {
  const { lab } = bench;
  const volumeBytes = async () => parseInt((await run('du', ['-sb', lab.captures])).stdout);
  const close = await openSessions(bench, 200);
  const pids = pidsIn(lab, 'sidecar');
  for (const pace of [1, 2, 3, 4]) {
    const server = lab.inContainer('target', ['/opt/aptl-capture/bin/runtime', '-e', pacedServer(pace)]);
    await once(server.stdout, 'data');
    const before = { bytes: await volumeBytes(), cpuMs: cpuMs(pids) };
    const { bytes, gigabits, closeMs } = readDownload((await bench.ssh('ours', DOWNLOAD, { reject: true })).stdout);
    const [cpu, ratio] = [cpuMs(pids) - before.cpuMs, ((await volumeBytes()) - before.bytes) / bytes];
    await server;
    yield {
      work: `Download of ${bytes / 1e6} MB, paced at ${pace} Gbit/s, 200 idle sessions open`,
      ours: `${figure(gigabits)} Gbit/s, closed after ${closeMs} ms, CPU ${figure(cpu)} ms`,
      ratio: `${times(ratio)} its size on disk`,
    };
    await bench.tidy();
  }
  await close();
}
