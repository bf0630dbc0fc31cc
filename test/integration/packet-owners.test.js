import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { journalOf, session, textOf } from '../fixtures/recorded.js';

const PCAP = 'pcap/session.pcap';

t.test('each packet goes to those that can own it', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();
  const hold = async (command, run = 'other') => {
    const recorded = session(lab, { run });
    const open = await kali.exec(`${command} echo ready; read; kill $(jobs -p) 2>&-`, recorded);
    await waitFor(() => open.output().includes('ready'));
    return { ...recorded, end: () => open.end('\n').done };
  };
  const labPackets = async (filter) => {
    const files = readdirSync(join(lab.captures, '_pcap')).map((name) => join(lab.captures, '_pcap', name));
    const results = await Promise.all(files.map((file) => lab.tool(['tcpdump', '-nr', file, filter])));
    return results.flatMap(({ stdout }) => stdout.split('\n').filter(Boolean));
  };

  await t.test("and not to another run's idle shell, listener or connection", async (t) => {
    const shells = [
      await hold(''),
      await hold('curl -s http://target/earlier;'),
      await hold('nc -l 4001 & until ss -ltn | grep -q 4001; do sleep 0.02; done;'),
      await hold('exec 5<>/dev/tcp/target/80;'),
    ];
    const active = session(lab);
    await kali.run(
      'curl -s http://target/mine; echo inbound | nc -N 127.0.0.1 4001; sudo nmap -n -Pn -sS -p 81-99 target',
      active,
    );
    await lab.inContainer('kali', ['curl', '-s', 'http://target/no-login']);
    for (const shell of shells) await shell.end();
    t.match(active.text(PCAP), /GET \/mine.*inbound/s);
    t.equal((await active.packets('tcp portrange 81-99')).length, 38);
    t.strictSame(await shells[0].packets(), []);
    t.match(shells[1].text(PCAP), 'GET /earlier');
    t.match(shells[2].text(PCAP), 'inbound', 'loopback traffic is in both sessions');
    for (const shell of shells) {
      t.notMatch(shell.text(PCAP), /\/mine|\/no-login/);
      t.strictSame([await shell.packets('tcp portrange 81-99'), shell.manifest().gaps], [[], []]);
    }
    t.match(textOf(lab, '_pcap'), 'GET /no-login');
    t.notMatch(textOf(lab, '_pcap'), 'GET /mine');
  });

  await t.test('through a fork, and to its run once the session has closed', async (t) => {
    const recorded = session(lab, { run: 'leaver' });
    const later = '(sleep 0.2; echo inherited >&5; sleep 1.5; echo >&5; echo outlived >&5) >&- 2>&- <&- &';
    await kali.run(`bash -c 'exec 5<>/dev/udp/target/9; ${later}'; sleep 1`, recorded);
    t.match(recorded.text(PCAP), 'inherited');
    const file = await waitFor(() => journalOf(lab).find(({ run, file }) => run === 'leaver' && /^_pcap/.test(file)));
    t.ok(file && (await waitFor(() => textOf(lab, '_pcap').includes('outlived'))));
  });

  await t.test("also from sshd's port and on the health check's address, but for the data of logins", async (t) => {
    const recorded = session(lab);
    const probes = 'sudo nmap -n -Pn -sA -g 22 -p 80 target; sudo nmap -n -Pn -sA -f -g 22 -p 81 target';
    await kali.run(`${probes}; echo | nc -N -s 127.0.0.22 127.0.0.22 22`, recorded);
    await lab.ssh('head -c 3000000 /dev/zero');
    t.match((await recorded.packets('src port 22 and dst port 80')).join(), 'Flags [.]');
    t.ok((await recorded.packets('src port 22 and dst port 81')).length > 0);
    t.match((await recorded.packets('host 127.0.0.22')).join(), /\[S\].*SSH-2.0/);
    t.strictSame(recorded.manifest().gaps, []);
    const logins = await labPackets('host 172.30.2.20 and port 22');
    t.match(logins.join(), '[S]');
    t.strictSame(
      logins.filter((line) => !/Flags \[[SFR]/.test(line)),
      [],
    );
  });
});
