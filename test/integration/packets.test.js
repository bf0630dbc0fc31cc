import { readdirSync, statSync } from 'node:fs';
import t from 'tap';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { briefly, healthOf, pidOf, session, textOf, whenReady } from '../fixtures/recorded.js';

/** Numbered datagrams to an address of the lab's own loopback that listens, so that no ICMP answers them. */
const datagrams = (count, size = 10) => `perl -MIO::Socket::INET -e '
  $in = IO::Socket::INET->new(Proto => "udp", LocalAddr => "127.0.0.1");
  $out = IO::Socket::INET->new(Proto => "udp", PeerAddr => "127.0.0.1", PeerPort => $in->sockport);
  $out->send(sprintf "%-${size}s", "no-$_;") for 1..${count}'`;

t.test('the packets of a real session', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();

  await t.test('hold the SYN, the request and the FIN as the command returns, 100 times of 100', async (t) => {
    const sessions = Array.from({ length: 100 }, () => session(lab));
    const sizes = [];
    for (const recorded of sessions) {
      await kali.run('curl -s http://target/', recorded);
      sizes.push(
        statSync(recorded.path('pcap/session.pcap')).size - recorded.manifest().files['pcap/session.pcap'].size,
      );
    }
    let whole = 0;
    for (const recorded of sessions) {
      const lines = (await recorded.packets('dst port 80')).join('\n');
      if (/\[S\].*GET \/.*\[F\.\]/s.test(lines) && recorded.stream('output').includes('<title>target')) whole++;
    }
    t.equal(whole, 100);
    t.strictSame([...new Set(sizes)], [0]);
  });

  await t.test('are exactly those that were sent', async (t) => {
    const [three, none] = [session(lab), session(lab)];
    await kali.run(datagrams(3), three);
    await kali.run('true', none);
    t.equal((await three.packets()).length, 3);
    t.strictSame(three.manifest().totals.packets, { recorded: 3, lost: 0 });
    t.strictSame([statSync(none.path('pcap/session.pcap')).size, await none.packets()], [24, []]);
  });

  await t.test('include outbound SSH and IPv6', async (t) => {
    const recorded = session(lab);
    await kali.run('ssh target true; curl -s http://target6/', recorded);
    t.match((await recorded.packets('host 172.30.1.20 and port 22')).join(), 'SSH-2.0');
    t.match((await recorded.packets('ip6 and port 80')).join(), 'GET /');
  });

  await t.test('reach the live file, and `_pcap/` once no session is open', async (t) => {
    const recorded = session(lab);
    const open = await kali.exec(
      `${datagrams(1)}; read; (sleep 0.3; curl -s http://target/after-logout) >&- 2>&- <&- &`,
      recorded,
    );
    t.ok(await waitFor(() => recorded.text('pcap/session.pcap').includes('no-1;')));
    await open.end('\n').done;
    t.ok(await waitFor(() => textOf(lab, '_pcap').includes('GET /after-logout')));
  });

  await t.test("are flushed through Kali's firewall", async (t) => {
    const recorded = session(lab);
    t.equal((await kali.run('sudo iptables -A OUTPUT -o lo -j DROP && curl -s http://target/', recorded)).exitCode, 0);
    t.match((await recorded.packets()).join(), 'GET /');
    t.strictSame(recorded.manifest().gaps, []);
    await kali.run('sudo iptables -F');
  });

  await t.test('that the kernel dropped are counted', async (t) => {
    const [recorded, tcpdump] = [session(lab), await pidOf(lab, 'tcpdump')];
    // Each datagram is 40 fragments.
    const flood = `perl -MIO::Socket::INET -e '$out = IO::Socket::INET->new(Proto => "udp", PeerAddr => "172.30.1.20:9"); $out->send("x" x 59192) for 1..1000'`;
    await lab.inContainer('target', 'iptables -A INPUT -p udp --dport 9 -j DROP'.split(' '), { reject: true });
    const open = await kali.exec(`echo ready; read; ${flood}; echo sent; read`, recorded);
    await waitFor(() => open.output().includes('ready'));
    process.kill(tcpdump, 'SIGSTOP');
    open.write('\n');
    await waitFor(() => open.output().includes('sent'));
    process.kill(tcpdump, 'SIGCONT');
    await open.end('\n').done;
    const { totals, gaps } = recorded.manifest();
    t.match(briefly(gaps), [/^packets kernel-drop [1-9]/]);
    // Markers that were sent into the full ring are in tcpdump's count too, six packets at a time.
    const excess = totals.packets.recorded + totals.packets.lost - 40000;
    t.ok(excess >= 0 && excess <= 24, `${totals.packets.lost} lost, ${excess} of them markers`);
  });

  await t.test('are "unknown" while tcpdump hangs, until it is replaced', async (t) => {
    const recorded = session(lab);
    process.kill(await pidOf(lab, 'tcpdump'), 'SIGSTOP');
    t.match(await healthOf(lab), { status: 'degraded', degraded: ['packets'] });
    t.equal((await kali.run('curl -s http://target/', recorded)).exitCode, 0);
    t.equal(recorded.manifest().totals.packets.lost, 'unknown');
    t.ok(await whenReady(lab));
  });
});

t.test('a full ring keeps the first segment and the newest', needs('lab'), async (t) => {
  // A record is 16 bytes of header, 20 of link, 28 of IP and UDP, and 936 of data: ten to a segment.
  const lab = await startLab(t, { env: { APTL_CAPTURE_PCAP_SEGMENT_SIZE: '10024' } });
  const recorded = session(lab);
  await (await lab.connect()).run(datagrams(120, 936), recorded);
  const kept = ['', 3, 4, 5, 6, 7, 8, 9, 10, 11].map((index) => `session.pcap${index}`);
  t.strictSame(readdirSync(recorded.path('pcap')).sort(), kept.toSorted());
  for (const name of kept) t.equal((await recorded.packets('', `pcap/${name}`)).length, 10, name);
  const numbers = kept.flatMap((name) => recorded.text(`pcap/${name}`).match(/(?<=no-)\d+/g)).map(Number);
  t.strictSame(
    numbers,
    Array.from({ length: 120 }, (_, index) => index + 1).filter((number) => number <= 10 || number > 30),
  );
  t.strictSame(briefly(recorded.manifest().gaps), ['packets ring-full 20']);
  t.equal((await lab.cli('verify', recorded.folder)).exitCode, 3);
});
