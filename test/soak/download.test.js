import t from 'tap';
import { pcapFiles } from '../../sidecar/evidence/session.js';
import { decodePacket, TCP_FLAGS } from '../../sidecar/formats/packets/decode.js';
import { readPcap } from '../../sidecar/evidence/readers/pcap.js';
import { SLOW, startCompose } from '../fixtures/compose.js';
import { DOWNLOAD, DOWNLOAD_BYTES, DOWNLOAD_PORT, PACED_SERVER, readDownload } from '../fixtures/download.js';
import { needs, waitFor } from '../fixtures/lab.js';
import { manifestIn } from '../fixtures/sessions.js';

/** How many of the server's bytes the pcap has, from the first on and with no hole. */
function unbrokenBytes(t, folder) {
  const pieces = [];
  let first;
  for (const file of pcapFiles(folder)) {
    for (const { linkType, bytes } of readPcap(file, (_file, problem) => t.fail(problem))) {
      const { sourcePort, flags, serial, payloadBytes } = decodePacket(linkType, bytes);
      if (sourcePort !== DOWNLOAD_PORT) continue;
      if (flags & TCP_FLAGS.syn) first = serial + 1;
      else if (payloadBytes > 0) pieces.push([(serial - first) >>> 0, payloadBytes]);
    }
  }
  pieces.sort(([a], [b]) => a - b);
  return pieces.reduce((end, [start, length]) => (start <= end ? Math.max(end, start + length) : end), 0);
}

t.test('a 900 MB download beside 200 idle sessions, inside the memory limit', needs('docker'), async (t) => {
  const lab = await startCompose(t);
  await lab.ready();
  const ssh = await lab.connect();
  const shells = [];
  while (shells.length < 200) shells.push(await ssh.exec('echo; read', { pty: shells.length % 2 === 0 }));
  await waitFor(() => shells.every((shell) => shell.output()), SLOW);
  const volumeBytes = async () => parseInt((await lab.exec(lab.sidecar, 'du', '-sb', '/var/log/aptl/captures')).stdout);
  const before = await volumeBytes();

  await lab.compose('exec', '--detach', 'target', 'node', '-e', PACED_SERVER);
  const ids = { run: 'download', session: 'large' };
  const { bytes, gigabits, closeMs } = readDownload((await ssh.run(DOWNLOAD, { ids })).stdout);
  const ratio = ((await volumeBytes()) - before) / DOWNLOAD_BYTES;
  t.comment(`${gigabits.toFixed(2)} Gbit/s, ${ratio.toFixed(3)} times its size, closed ${closeMs} ms after its end`);
  t.equal(bytes, DOWNLOAD_BYTES);
  t.ok(ratio <= 1.2);

  await Promise.all(shells.map((shell) => shell.end('\n').done));
  const metrics = async () => (await lab.exec(lab.sidecar, 'aptl-capture', 'metrics')).stdout;
  t.ok(await waitFor(async () => /^aptl_capture_sessions_sealed_total 201$/m.test(await metrics())), 'by one daemon');
  t.strictSame((await metrics()).match(/^aptl_capture_gaps_total.* [1-9].*/gm), null);
  const folder = await lab.copyAsMcpRed(ids);
  t.strictSame(manifestIn(folder).gaps, []);
  t.equal(unbrokenBytes(t, folder), DOWNLOAD_BYTES);
});
