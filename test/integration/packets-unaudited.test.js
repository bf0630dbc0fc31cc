import t from 'tap';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { session, textOf } from '../fixtures/recorded.js';

t.test('without audit, copying is bounded and a gap says where the rest is', needs('lab'), async (t) => {
  const lab = await startLab(t, { args: ['--no-witness'], env: { APTL_CAPTURE_SPOOL: t.testdir() } });
  const kali = await lab.connect();
  const shells = Array.from({ length: 6 }, () => session(lab));
  const channels = [];
  for (const shell of shells) {
    channels.push(await kali.exec('echo ready; read; curl -s http://target/last; read', shell));
    await waitFor(channels.at(-1).output);
  }
  const active = session(lab);
  const probe = 'sudo nmap -n -Pn -sA -g 22 -p 80 target';
  await kali.run(`head -c 3000000 /dev/zero | curl -s --data-binary @- http://target/; ${probe}`, active);
  await lab.ssh('head -c 3000000 /dev/zero');
  for (const channel of channels) await channel.end('\n\n').done;

  const gapsOf = (recorded) => recorded.manifest().gaps.filter(({ source }) => source === 'packets');
  const sizeOf = (recorded) => recorded.text('pcap/session.pcap').length;
  for (const recorded of [active, ...shells.slice(3)]) {
    t.ok(sizeOf(recorded) > 3e6 && sizeOf(recorded) < 4e6, `${sizeOf(recorded)} bytes, and none of a login's`);
    t.strictSame(gapsOf(recorded), []);
  }
  for (const recorded of shells.slice(0, 3)) {
    t.ok(sizeOf(recorded) <= 24 + 2 ** 20);
    t.match(gapsOf(recorded), [{ reason: 'not-copied', detail: '_pcap/' }]);
  }
  t.equal(textOf(lab, '_pcap').match(/GET \/last/g).length, 3, 'what the three lack');
  t.match((await active.packets('src port 22 and dst port 80')).join(), 'Flags [.]', "sshd's port hides nothing");
  const window = await lab.cli('export', shells[0].folder, '--format', 'pcap', '--window');
  t.ok(window.stdout.length > 2.9e6 && window.stdout.length < 4e6, 'the window has the upload once');
});
