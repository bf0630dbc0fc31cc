import { cpSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { FILES } from '../../sidecar/evidence/layout.js';
import { recordHeader } from '../../sidecar/formats/packets/pcap.js';
import { reversed } from '../../sidecar/review/kinds/flow/ends.js';
import { newFlow } from '../../sidecar/review/kinds/flow/flow.js';
import { OpenFlows } from '../../sidecar/review/kinds/flow/open-flows.js';
import { at, engagement, probes, range, record } from '../fixtures/engagement.js';
import { Volume } from '../fixtures/evidence.js';
import { frame, KALI, TARGET, TCP, tcpExchange } from '../fixtures/kernel-records.js';
import { pair, processOf, rowsOf, ties } from '../fixtures/review.js';

const web = (seconds, port = 40000) => tcpExchange(at(seconds), [KALI, port], [TARGET, 80]);
const datagram = (seconds, from, to) => ({ time: at(seconds), from, to, protocol: 'udp', payload: 'x'.repeat(20) });
const query = (seconds, server = TARGET, port = 123) => [
  datagram(seconds, [KALI, 40123], [server, port]),
  datagram(seconds + 0.001, [server, port], [KALI, 40123]),
];
const echo = (seconds, more) => ({
  time: at(seconds),
  from: [KALI],
  to: [TARGET],
  protocol: 'icmp',
  flags: 8,
  ...more,
});
/** Without what they carried. */
const routes = (rows) => rows.map(({ text }) => text.replace(/, [\d.]+ k?B$/, ''));

t.test('each flow of an engagement is counted once, and tied by its own evidence', async (t) => {
  const { folder } = engagement(t.testdir());
  const flows = await rowsOf(folder, 'flow');
  t.strictSame(
    flows.map(({ packets }) => packets),
    [200, 6, 6, 6],
  );
  t.strictSame(ties(flows), [
    'run1/scan flow-from-only-socket',
    'run1/web flow-matches-connect',
    'run1/listener flow-matches-accept',
    'run1/web flow-matches-connect',
  ]);
  t.hasStrict(flows[0], {
    tie: 'declared_rule',
    actor: { command: 'nmap -sS -p 1-100 10.0.0.3' },
    targets: [{ ports: [[1, 100]], answered: [22, 80] }],
  });
  t.hasStrict(flows[3], { late: true, actor: { command: 'python3 job.py' } }, 'a job that outlived its session');
  t.hasStrict(await rowsOf(folder, 'command'), [
    { exit: { code: 0 }, cpuMs: 150, uid: 0 },
    { text: 'bash -c fetch' },
    { exit: { code: 3 }, parent: { pid: 30 } },
    { exit: { signal: 'SIGKILL' } },
    { text: 'nc -l 4444' },
  ]);
  t.strictSame(
    await rowsOf(join(folder, 'run1/idle'), 'flow', 'connection'),
    [],
    'the bystander is given none of them',
  );
});

t.test("a connect in another run keeps a flow out of this run's rows", async (t) => {
  const overlaps = { runs: ['run2'], sessions: ['run2/b'], unlisted: 0 };
  const { folder } = pair(t, web(1), [], [processOf(2).connect(at(1), TARGET, 80)], {
    a: { seal: { overlaps } },
    b: { run: 'run2' },
  });
  t.strictSame(await rowsOf(join(folder, 'run1'), 'flow'), []);
  t.strictSame(ties(await rowsOf(join(folder, 'run2'), 'flow')), ['run2/b flow-matches-connect']);
});

t.test('attribution', async (t) => {
  const [a, b] = [processOf(1), processOf(2)];
  const connect = (process, seconds, exit) => process.connect(at(seconds), TARGET, 80, exit);
  const inbound = tcpExchange(at(2), [TARGET, 50000], [KALI, 4444]);
  const listen = [a.bind(at(1), '0.0.0.0', 4444), a.listen(at(1))];
  const gone = { a: { pacct: [{ pid: 10, comm: 'nc', start: at(0.9), elapsed: 20 }] } };
  const [WINDOW, A, B] = ['run1/a,run1/b session-window', 'run1/a flow-matches-connect', 'run1/b flow-matches-connect'];
  const BOTH = 'run1/a,run1/b simultaneous-calls';
  const ONLY = 'run1/a flow-from-only-socket';
  const [syn, old] = [probes(at(2), [80]), { a: { ...gone.a, format: 1 }, b: { format: 1 } }];
  const route = [a.exec(at(0.9), ['ping']), a.connect(at(1), TARGET, 1025, 0)];
  const asker = [route[0], a.socket(at(1), 'udp'), a.connect(at(1), TARGET, 123, 0)];
  const auditGap = { gaps: [{ source: 'audit', from: new Date(at(0.7)).toISOString() }] };
  const cases = {
    'the only raw socket': [[ONLY], syn, [a.rawSocket(at(1))], [b.socket(at(1), 'udp'), b.socket(at(1), 'ping')]],
    'two raw sockets': [['run1/a,run1/b raw-socket-lifetime'], syn, [a.rawSocket(at(1))], [b.socket(at(1), 'packet')]],
    'a raw socket whose process had ended': [[WINDOW], syn, [route[0], a.rawSocket(at(1))], [], gone],
    'a raw socket beside calls that audit lost': [
      ['run1/a,run1/b raw-socket-lifetime'],
      syn,
      [a.rawSocket(at(1))],
      [],
      { b: auditGap },
    ],
    'a raw socket that a child may have kept': [
      ['run1/a,run1/b raw-socket-lifetime'],
      syn,
      [route[0], a.rawSocket(at(1))],
      [b.rawSocket(at(1))],
      gone,
    ],
    'the only ping socket': [[ONLY], [echo(2)], [a.socket(at(1), 'ping')], [b.socket(at(1), 'udp')]],
    'the only unconnected UDP socket': [
      [ONLY],
      query(2),
      [a.socket(at(1), 'udp')],
      [b.socket(at(1), 'udp'), b.connect(at(1), TARGET, 53, 0)],
    ],
    'a port that comes round again': [
      [A, B],
      [...query(1), ...query(5)],
      asker,
      [b.connect(at(5), TARGET, 123, 0)],
      gone,
    ],
    'to a socket with no peer': [
      [A, 'run1/b flow-from-only-socket'],
      [...query(1), ...query(5)],
      asker,
      [b.socket(at(4), 'udp')],
      gone,
    ],
    'a port that a child may have kept': [[A], [...query(1), ...query(5)], asker, [], gone],
    'a port whose process lives': [[A], [...query(1), ...query(5)], asker, [b.connect(at(5), TARGET, 123, 0)]],
    'two of them': [['run1/a,run1/b socket-lifetime'], query(2), [a.socket(at(1), 'udp')], [b.socket(at(1), 'udp')]],
    'a bound one': [
      ['run1/a flow-matches-bind'],
      query(2),
      [a.socket(at(1), 'udp'), a.bind(at(1), '0.0.0.0', 40123)],
      [b.socket(at(1), 'udp')],
    ],
    'one that was connected long before': [
      [ONLY],
      query(30),
      [a.socket(at(1), 'udp'), a.connect(at(1), TARGET, 123, 0)],
    ],
    'format 1 shows no UDP sockets': [['run1/b raw-socket-lifetime'], query(2), [], [b.rawSocket(at(1))], old],
    "ping's route is no TCP probe": [
      ['run1/a flow-matches-ping', 'run1/b flow-from-only-socket'],
      [echo(1.001), ...probes(at(1.05), [1025])],
      [a.socket(at(1), 'udp'), ...route],
      [b.rawSocket(at(1))],
    ],
    'nor is it in format 1': [
      ['run1/a flow-matches-ping', 'run1/b raw-socket-lifetime'],
      [echo(1.001), ...probes(at(1.05), [1025])],
      route,
      [b.rawSocket(at(1))],
      old,
    ],
    'no call explains it': [[WINDOW], web(1), []],
    'one after the other': [[A, B], [...web(1), ...web(1.02, 40001)], [connect(a, 1)], [connect(b, 1.02)]],
    'at the same moment': [[BOTH, BOTH], [...web(1.001), ...web(1.002, 40001)], [connect(a, 1)], [connect(b, 1)]],
    'a connect explains one flow': [[A, WINDOW], [...web(1), ...web(1.5, 40001)], [connect(a, 1)]],
    'an older connect that sent nothing': [[B], web(2), [connect(a, 1, 0)], [connect(b, 2)]],
    'a connect long before': [[WINDOW], web(10), [connect(a, 1)]],
    'a connect afterwards': [[WINDOW], web(1), [connect(a, 1.2)]],
    'a connect that sent nothing': [[WINDOW], web(1), [connect(a, 1, -101)]],
    'a stale connect and a raw socket': [[BOTH], probes(at(2), [80]), [connect(a, 1, 0)], [b.rawSocket(at(1.5))]],
    'a connect beats a raw socket': [[A], web(2), [connect(a, 2)], [b.rawSocket(at(1))]],
    'a connection that began earlier': [[WINDOW], web(1).slice(2), []],
    'one in pcaps of format 1': [['-'], web(1).slice(2), [], [], { a: { format: 1 }, b: { format: 1 } }],
    "a login to Kali's sshd": [['-'], tcpExchange(at(2), [TARGET, 50000], [KALI, 22], '', ''), []],
    'a listener': [['run1/a flow-matches-listener'], inbound, listen, [b.rawSocket(at(1))]],
    'a listener that had exited': [[WINDOW], inbound, [a.exec(at(0.9), ['nc']), ...listen], [], gone],
    'a local listener on the same port': [[WINDOW], web(2), [a.bind(at(1), '0.0.0.0', 80), a.listen(at(1))]],
  };
  for (const [name, [expected, ...setup]] of Object.entries(cases)) {
    t.test(name, async (t) => t.strictSame(ties(await rowsOf(pair(t, ...setup).folder, 'flow')), expected));
  }
});

t.test('a connect scan is one row of calls and one of flows, also past the size of the flow table', async (t) => {
  const [nmap, ports] = [processOf(1), range(1, 10_000)];
  const packets = ports.flatMap((port) => probes(at(1 + port / 1000), [port], [22]));
  const calls = ports.map((port) => nmap.connect(at(1 + port / 1000), TARGET, port));
  const rows = await rowsOf(pair(t, packets, calls).folder, 'connection', 'flow');
  const folded = { session: 'run1/a', count: 10_000, targets: [{ host: TARGET, ports: [[1, 10_000]] }] };
  t.hasStrict(rows, [folded, { ...folded, packets: 20_000 }]);
  t.equal(rows.length, 2);
});

t.test('the ARP of a sweep goes with the connect that needs it', async (t) => {
  const [a, b, lasts] = [processOf(1), processOf(2), range(11, 20)];
  const connects = (seconds) => lasts.map((last) => a.connect(at(seconds), `10.0.0.${last}`, 80));
  function whoHas(last) {
    const link = frame({ from: [KALI, 0], to: [TARGET, 0] })
      .fill(6, 1, 2)
      .subarray(0, 20);
    const unset = Array(6).fill(0);
    const bytes = Buffer.of(...link, 0, 1, 8, 0, 6, 4, 0, 1, ...unset, 10, 0, 0, 2, ...unset, 10, 0, 0, last);
    return [recordHeader(at(2) * 1000, bytes.length, bytes.length), bytes];
  }
  async function tiesOf(t, audit, pacct) {
    const volume = new Volume(t.testdir());
    const pcap = { [FILES.pcap]: Buffer.concat(lasts.flatMap(whoHas)) };
    const withArp = { session: (options) => volume.session({ ...options, files: { ...options.files, ...pcap } }) };
    record(withArp, {
      session: 'a',
      from: 0,
      to: 9,
      auditSession: 1,
      audit: [a.exec(at(0.9), ['nc']), ...audit],
      pacct,
    });
    record(withArp, { session: 'b', from: 0.5, to: 9, auditSession: 2, audit: [b.socket(at(1.5), 'packet')] });
    return ties(await rowsOf(volume.folder, 'flow'));
  }
  const ended = [{ pid: 10, comm: 'nc', start: at(0.9), elapsed: 20 }];
  const cases = {
    'also if the hosts are tried again': ['run1/a flow-matches-connect', [...connects(2), ...connects(2.5)]],
    'an old one has rivals': ['run1/a,run1/b simultaneous-calls', connects(1)],
    'one of a process that has ended explains none': ['run1/b flow-from-only-socket', connects(1), ended],
  };
  for (const [name, [expected, ...setup]] of Object.entries(cases))
    t.test(name, async (t) => t.strictSame(await tiesOf(t, ...setup), [expected]));
});

t.test('open flows are found from either end, however many share a bucket', async (t) => {
  const [open, stored] = [new OpenFlows(), { timeUs: 0, file: '', offset: 0 }];
  const packetOf = (number) => ({
    ...{ protocol: number % 2 ? 'tcp' : 'udp', source: KALI, sourcePort: 40_000 },
    ...{ destination: `10.0.1.${number >> 9}`, destinationPort: (number >> 1) % 256 },
  });
  const packets = range(0, 20_000).map(packetOf);
  const flows = packets.map((packet) => newFlow(packet, stored));
  flows.forEach((flow, index) => open.add(flow, packets[index]));
  const kept = flows.map((flow, index) => (index % 3 === 0 ? open.delete(flow) : flow));
  t.ok(packets.every((packet, index) => open.find(packet) === kept[index]));
  t.ok(packets.every((packet, index) => open.find(reversed(packet)) === kept[index]));
  const inOrder = open.oldestFirst();
  t.ok(inOrder.length === open.size && kept.filter(Boolean).every((flow, index) => flow === inOrder[index]));
});

t.test('two pings to one host are two flows', async (t) => {
  const ping = (seconds, serial) => ({
    time: at(seconds),
    from: [KALI],
    to: [TARGET],
    protocol: 'icmp',
    flags: 8,
    serial,
  });
  t.hasStrict(await rowsOf(pair(t, [ping(1, 7), ping(2, 7), ping(3, 8)], []).folder, 'flow'), [
    { packets: 2 },
    { packets: 1 },
  ]);
});

t.test('an ICMP error is part of the flow that caused it', async (t) => {
  const query = { time: at(1), from: [KALI, 40000], to: [TARGET, 53], protocol: 'udp' };
  const error = {
    time: at(1.001),
    from: [TARGET],
    to: [KALI],
    protocol: 'icmp',
    flags: 3,
    payload: frame(query).subarray(20),
  };
  const rows = await rowsOf(pair(t, [query, error], [processOf(1).connect(at(1), TARGET, 53, 0)]).folder, 'flow');
  t.match(rows, [{ session: 'run1/a', packets: 2, text: /refused/ }]);
  t.equal(rows.length, 1);
});

t.test("a lookup through Docker's resolver is one answered flow of its process", async (t) => {
  const [client, curl] = [['127.0.0.1', 50000], processOf(1)];
  const lookup = [datagram(1, client, ['127.0.0.11', 48151]), datagram(1.001, ['127.0.0.11', 53], client)];
  const overTcp = tcpExchange(at(2), client, ['127.0.0.11', 53]).map((packet) =>
    packet.to[1] === 53 ? { ...packet, to: ['127.0.0.11', 39000] } : packet,
  );
  const probe = { time: at(3), from: client, to: ['127.0.0.11', 60000], flags: TCP.syn };
  const audit = [
    ...[curl.exec(at(0.9), ['curl']), curl.socket(at(1), 'udp'), curl.connect(at(1), '127.0.0.11', 53, 0)],
    ...[curl.socket(at(2), 'tcp'), curl.connect(at(2), '127.0.0.11', 53), curl.connect(at(3), '127.0.0.11', 60000)],
  ];
  const rows = await rowsOf(pair(t, [...lookup, ...overTcp, probe], audit).folder, 'flow');
  t.strictSame(routes(rows), [
    'udp 127.0.0.1:50000 -> 127.0.0.11:53, 2 packets',
    'tcp 127.0.0.1:50000 -> 127.0.0.11:53, 6 packets',
    'tcp 127.0.0.1:50000 -> 127.0.0.11:60000, no answer, 1 packet',
  ]);
  t.strictSame(new Set(rows.map(({ actor }) => actor.command)), new Set(['curl']));
});

t.test('queries to a few servers are flows, and many that go unanswered are a scan', async (t) => {
  const flowsOf = async (t, packets) =>
    routes(await rowsOf(pair(t, packets, [processOf(1).socket(at(0.9), 'udp')]).folder, 'flow'));
  const servers = ['10.0.0.3', '10.0.0.4', '10.0.0.5'];
  for (const length of [1, 2]) {
    t.test(length === 1 ? 'unanswered' : 'answered', async (t) => {
      const rows = await flowsOf(
        t,
        servers.flatMap((server, index) => query(1 + index, server).slice(0, length)),
      );
      t.strictSame(
        rows.map((row) => /-> ([\d.]+):123/.exec(row)[1]),
        servers,
      );
    });
  }
  t.test('a scan', async (t) => {
    const packets = range(1, 20).map((port) => query(1 + port / 100, TARGET, port)[0]);
    t.strictSame(await flowsOf(t, packets), ['udp scan 10.0.0.2 -> 10.0.0.3:1-20, none answered, 20 packets']);
  });
});

t.test('however a connection is cut or its handshake reordered, it is one flow from its client', async (t) => {
  const [syn, synAck, ...rest] = web(1);
  const ack = { ...syn, flags: TCP.ack };
  const orders = fc.sample(fc.shuffledSubarray([syn, synAck, ack], { minLength: 3 }), { seed: 1, numRuns: 12 });
  const starts = [...orders, [synAck], [synAck, ack], []].map((start) => [...start, ...rest]);
  for (const packets of [...starts, rest.slice(1), [rest[1]]]) {
    t.test(packets.map(({ flags }) => flags).join(), async (t) => {
      const timed = packets.map((packet, index) => ({ ...packet, time: at(1.001) + index / 10 }));
      const { folder } = pair(t, timed, [processOf(1).connect(at(1), TARGET, 80)]);
      const rows = await rowsOf(join(folder, 'run1/a'), 'flow');
      t.hasStrict(rows, [
        { session: 'run1/a', client: KALI, targets: [{ ports: [[80, 80]] }], packets: packets.length },
      ]);
      t.equal(rows.length, 1);
      t.equal(rows[0].text.includes('with no SYN'), !packets.includes(syn));
    });
  }
  t.test('in one session of format 1, whose pcap has it by chance', async (t) => {
    const { folder } = pair(t, rest.slice(1), [], [], { a: { format: 1 }, b: { format: 1 } });
    t.match(await rowsOf(join(folder, 'run1/a'), 'flow'), [{ session: null, text: /:40000 -> .*:80, with no SYN/ }]);
  });
});

t.test('each fragment is part of its own flow, also if it overtakes the first', async (t) => {
  const [ping, nmap] = [processOf(1), processOf(2)];
  const large = { payload: 'x'.repeat(4000), serial: 7 };
  const pieces = [[1480, 2960], [0, 1480], [2960]].map((cut, index) =>
    echo(1 + index / 1e4, { ...large, fragment: [1, ...cut] }),
  );
  const scan = range(1, 5).flatMap((port) =>
    [[0, 8], [8, 16], [16]].map((cut, index) => ({
      ...probes(at(1.0001 + port / 1e3) + index / 100, [port])[0],
      fragment: [100 + port, ...cut],
    })),
  );
  const audit = [ping.socket(at(0.9), 'udp'), ping.connect(at(0.95), TARGET, 1025, 0), ping.socket(at(0.95), 'ping')];
  const rows = await rowsOf(pair(t, [...pieces, ...scan], audit, [nmap.rawSocket(at(0.9))]).folder, 'flow');
  t.strictSame(routes(rows), [
    'icmp 10.0.0.2 -> 10.0.0.3, no answer, 3 packets',
    'tcp scan 10.0.0.2 -> 10.0.0.3:1-5, none answered, 15 packets',
  ]);
  t.strictSame(ties(rows), ['run1/a flow-matches-ping', 'run1/b flow-from-only-socket']);
});

t.test('a session that was copied out alone cannot prove that no other held a socket', async (t) => {
  const overlaps = { runs: ['run1'], sessions: ['run1/b'], unlisted: 0 };
  const { folder } = pair(t, probes(at(2), [80]), [processOf(1).rawSocket(at(1))], [], { a: { seal: { overlaps } } });
  t.strictSame(ties(await rowsOf(join(folder, 'run1/a'), 'flow')), ['run1/a flow-from-only-socket']);
  cpSync(join(folder, 'run1/a'), join(folder, 'elsewhere/copy/a'), { recursive: true });
  t.strictSame(ties(await rowsOf(join(folder, 'elsewhere/copy/a'), 'flow')), ['run1/a raw-socket-lifetime']);
});
