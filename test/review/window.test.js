import { cpSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { readPcap } from '../../sidecar/evidence/readers/pcap.js';
import { START, Volume } from '../fixtures/evidence.js';
import { KALI, pcapFile, TARGET } from '../fixtures/kernel-records.js';
import { runCli } from '../fixtures/lab.js';

const datagram = ([payload, time]) => ({ from: [KALI, 40000], to: [TARGET, 9], protocol: 'udp', payload, time });
const pcapOf = (...packets) => pcapFile(packets.map(([name, offset]) => datagram([name, START + offset])));
const records = (...packets) => ({ 'pcap/session.pcap': pcapOf(...packets).subarray(24) });

t.test('export --window', async (t) => {
  const dir = t.testdir();
  const volume = new Volume(join(dir, 'volume'));
  const open = (run, files, more) =>
    volume.session({ run, at: START + 1000, terminal: [['O', 'x', 5000]], files, ...more });
  // The clock of a second CPU puts `c` before `b`.
  const mine = open('mine', records(['a', 1100], ['b', 1300], ['c', 1299.99], ['f', 1600], ['f', 1600]));
  open('theirs', records(['c', 1299.99], ['d', 1400]));
  const old = open('old', records(['g', 1700]), { format: 1 });
  volume.segment(`_pcap/packets-${START}.pcap`, pcapOf(['0', 500], ['e', 1500], ['9', 60_000]), true);
  const exported = async (folder, ...flags) => {
    const output = join(dir, 'out.pcap');
    const { stderr, exitCode } = await runCli(['export', folder, '--format', 'pcap', '-o', output, ...flags]);
    t.equal(exitCode, 0);
    return { stderr, names: [...readPcap(output, t.fail)].map(({ bytes }) => bytes.toString().at(-1)).join('') };
  };

  t.strictSame(await exported(mine.folder, '--window'), { stderr: '', names: 'acbdeffg' });
  t.match(await exported(old.folder, '--window'), { names: /^g$/ }, 'a pcap of format 1 is its own window');
  const { stdout } = await runCli(['timeline', volume.folder, '--kind', 'flow']);
  t.match(stdout, / 10 packets/, 'the timeline counts each once too');
  cpSync(mine.folder, join(dir, 'alone/s1'), { recursive: true });
  t.match(await exported(join(dir, 'alone/s1'), '--window'), { names: /^abcff$/, stderr: '_pcap/, is not here' });
  cpSync(mine.folder, join(dir, 'runs/mine/kali-side/s1'), { recursive: true });
  for (const name of ['_journal', '_pcap'])
    cpSync(join(volume.folder, name), join(dir, 'runs/mine/kali-lab/lab', name), { recursive: true });
  t.match(await exported(join(dir, 'runs/mine/kali-side/s1'), '--window'), {
    names: /^abceff$/,
    stderr: /theirs\/s1.*not here/,
  });
  t.match(await runCli(['export', mine.folder, '--format', 'text', '--window']), { exitCode: 2, stderr: 'goes with' });
});
