import { deepStrictEqual } from 'node:assert';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, run } from '../../test/fixtures/lab.js';
import { figure, interleaved, median, milliseconds, spread, spreads, times } from './measure.mjs';
import { bundled } from './offline.mjs';

const OPTIONS = { reject: true, maxBuffer: Infinity, extendEnv: false, env: { PATH: process.env.PATH } };
/** By kind: a field that tshark has once for each exchange, and the others that a row shows. */
const FIELDS = {
  dns: ['dns.flags.rcode', 'dns.qry.name', 'dns.a'],
  http: ['http.request.method', 'http.host', 'http.request.uri', 'http.response.code'],
  tls: ['tls.handshake.extensions_server_name', 'tls.handshake.extensions.supported_version'],
};
const KINDS = Object.keys(FIELDS);
const COLUMNS = ['frame.time_epoch', 'ip.src', 'ip.dst', ...Object.values(FIELDS).flat()];

async function writeTraffic(scratch, folder, packets) {
  const write = await bundled(scratch, 'web-traffic.mjs');
  return JSON.parse((await write(folder, packets)).stdout);
}

/** Each gives its command, and how many exchanges of a kind the lines of its output have. */
const readersOf = (folder, pcap) => ({
  ours: {
    command: [process.execPath, [CLI, 'timeline', join(folder, 'run1'), '--kind', KINDS.join(), '--json']],
    count: (lines, kind) =>
      lines.map((line) => JSON.parse(line)).reduce((sum, row) => sum + (row.kind === kind ? row.count : 0), 0),
  },
  tshark: {
    command: [
      'tshark',
      ['-n', '-r', pcap, '-Y', KINDS.join(' or '), '-T', 'fields', ...COLUMNS.flatMap((name) => ['-e', name])],
    ],
    count: (lines, kind) => lines.filter((line) => line.split('\t')[COLUMNS.indexOf(FIELDS[kind][0])]).length,
  },
});

export async function* protocols({ scratch }, packets = 1_000_000) {
  const folder = join(scratch, 'web-traffic');
  const { pcap, counts } = await writeTraffic(scratch, folder, packets);
  const readers = readersOf(folder, pcap);
  const { ours, ...peers } = await interleaved(Object.keys(readers), 3, async (name, round) => {
    if (name === 'tshark' && round > 0) return undefined;
    const { command, count } = readers[name];
    let lines;
    const time = await milliseconds(async () => ({ stdout: lines } = await run(...command, OPTIONS)));
    lines = lines.split('\n').filter(Boolean);
    const found = Object.fromEntries(KINDS.map((kind) => [kind, count(lines, kind)]));
    deepStrictEqual(found, counts, `${name} found ${JSON.stringify(found)} of ${JSON.stringify(counts)}`);
    return time / 1000;
  });
  rmSync(folder, { recursive: true });
  const exchanges = counts.dns + counts.http + counts.tls;
  yield {
    work: `DNS, HTTP and TLS rows from ${figure(packets)} packets, with ${figure(exchanges)} exchanges`,
    ours: spread(ours, 's'),
    peers: spreads(peers, 's'),
    ratio: `${times(median(peers.tshark) / median(ours))} tshark`,
  };
}
