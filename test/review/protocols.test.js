// The rows of `dns`, `http` and `tls`, the names that they give, and the pcapng export.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import t from 'tap';
import { FILES } from '../../sidecar/evidence/layout.js';
import { parseHosts } from '../../sidecar/options/hosts.js';
import { rowOf } from '../../sidecar/review/present/rows.js';
import { selectionOf } from '../../sidecar/review/present/timeline/filter.js';
import { at, cli, range, record } from '../fixtures/engagement.js';
import { PCAP_HEADER, START, Volume } from '../fixtures/evidence.js';
import { KALI, pcapFile, TARGET } from '../fixtures/kernel-records.js';
import { needs } from '../fixtures/prerequisites.js';
import { openReview, pair, processOf, rowsOf, shown } from '../fixtures/review.js';
import { clientHello, connection, get, inTurn, lookup, reply, RESOLVER, serverHello } from '../fixtures/wire.js';

const KINDS = ['dns', 'http', 'tls'];
const tool = processOf(1);
const started = tool.exec(at(0.6), ['tool']);

/** One connection of `tool`, as its audited connect and its packets. */
function contact(seconds, messages, { port = 40000, server = [TARGET, 80] } = {}) {
  const packets = connection(at(seconds), inTurn(...messages), { client: [KALI, port], server });
  return { audit: tool.connect(at(seconds), ...server), packets };
}
const resolve = (seconds, name, answers, port) => ({
  audit: tool.connect(at(seconds), RESOLVER, 53, 0),
  packets: lookup(at(seconds), name, answers, { port }),
});

const runOf = (t, ...contacts) =>
  pair(
    t,
    contacts.flatMap(({ packets }) => packets),
    [started, ...contacts.map(({ audit }) => audit)],
  ).folder;

async function linesOf(folder, filter) {
  const review = await openReview(folder);
  const events = review.activity(selectionOf(review, filter)).finish();
  return [...events].map((event) => rowOf(event, review.describer).text);
}

t.test('each exchange is tied to its flow and process', async (t) => {
  const answers = [
    ['www.lab', 'CNAME', 'edge.lab'],
    ['edge.lab', 'A', TARGET],
    ['unasked.lab', 'A', '10.0.0.9'],
  ];
  const folder = runOf(
    t,
    resolve(1, 'www.lab', answers),
    contact(2, [get('/a', 'www.lab'), reply(200, 'hello'), get('/b', 'www.lab'), reply(404)]),
    contact(3, [clientHello('other.lab'), serverHello], { port: 40001, server: [TARGET, 8443] }),
  );
  const flows = await rowsOf(folder, 'flow');
  const tied = (index) => ({ flow: flows[index].ref, session: 'run1/a', actor: { command: 'tool' }, client: KALI });
  t.hasStrict(await rowsOf(folder, ...KINDS), [
    { ...tied(0), name: 'www.lab', type: 'A', status: 'NOERROR', answers: [{ value: 'edge.lab' }, { value: TARGET }] },
    { ...tied(1), method: 'GET', host: 'www.lab', path: '/a', status: 200, requestBytes: 0, responseBytes: 5 },
    { ...tied(1), path: '/b', status: 404, targets: [{ host: TARGET, name: 'www.lab', ports: [[80, 80]] }] },
    { ...tied(2), name: 'other.lab', status: 'TLS 1.3' },
  ]);
  t.match(flows[1], { text: /-> 10.0.0.3:80, 8 packets/, targets: [{ name: 'www.lab' }] });
  t.strictSame(await linesOf(folder, { kinds: KINDS }), [
    'A www.lab -> CNAME edge.lab, 10.0.0.3, 10.0.0.9, at 10.0.0.53:53',
    'GET http://www.lab/a -> 200, 5 B, at 10.0.0.3:80',
    'GET http://www.lab/b -> 404, at 10.0.0.3:80',
    'hello for other.lab -> TLS 1.3, at 10.0.0.3:8443 (www.lab)',
  ]);
  t.match(await linesOf(folder, { kinds: ['connection'] }), [/^connect 10.0.0.53:53, 10.0.0.3:80,8443 \(www.lab\)/]);
  t.equal((await linesOf(folder, { kinds: KINDS, ports: [[8443, 8443]] })).length, 1);
  t.equal((await linesOf(folder, { kinds: KINDS, hosts: parseHosts('EDGE.lab.') })).length, 3, 'an alias');
  t.match(cli(['timeline', folder, '--host=www.lab']).stderr, "www.lab is taken for 10.0.0.3, as the run's traffic");
  t.strictSame(await rowsOf(join(folder, 'run1/b'), ...KINDS), [], 'a bystander is given none');
  t.equal((await openReview(folder)).nameOf('10.0.0.9', at(5)), undefined, 'an answer to no question names nothing');
});

t.test("Docker's resolver is asked on another port than it answers from", async (t) => {
  const [question, answer] = lookup(at(1), 'target', [['target', 'A', TARGET]], { server: ['127.0.0.11', 53] });
  const client = ['127.0.0.1', 41000];
  const packets = [
    { ...question, from: client, to: ['127.0.0.11', 45678] },
    { ...answer, to: client },
  ];
  const folder = runOf(t, { packets, audit: tool.connect(at(1), '127.0.0.11', 53, 0) });
  t.hasStrict(await rowsOf(folder, 'dns'), [{ session: 'run1/a', text: 'A target -> 10.0.0.3, at 127.0.0.11:53' }]);
});

t.test('a name is shown as it was at the time', async (t) => {
  const [first, second] = ['10.0.0.7', '10.0.0.8'];
  const talk = (seconds, host, messages = ['x', 'y']) =>
    contact(seconds, messages, { port: 40000 + seconds, server: [host, 80] });
  const folder = runOf(
    t,
    talk(1, second),
    resolve(2, 'db', [['db', 'A', first]], 41001),
    talk(3, first),
    resolve(10, 'db', [['db', 'A', second]], 41002),
    talk(15, first),
    talk(16, second),
    talk(20, TARGET),
    talk(21, TARGET, [get('/', 'target:80'), reply(200)]),
    talk(24, TARGET, [get('/', 'guess.target'), reply(404)]),
    talk(22, '10.0.0.4', [get('http://far/', 'far'), reply(200)]),
    talk(23, '10.0.0.5', [get('/', 'a) b'), reply(200)]),
  );
  const review = await openReview(folder);
  const namesOf = (host, ...times) => times.map((seconds) => review.nameOf(host, at(seconds)) ?? '-').join(' ');
  t.equal(namesOf(first, 1, 3, 15), 'db db -');
  t.equal(namesOf(second, 1, 16), '- db');
  t.equal(namesOf(TARGET, 20, 21, 30), 'target target target', 'by a request, which a guess does not replace');
  t.equal(namesOf('10.0.0.4', 30), '-', 'a proxy is not named after what it is asked for');
  t.equal(namesOf('10.0.0.5', 30), '-');
  const withHost = (name, kind) => linesOf(folder, { kinds: [kind], hosts: parseHosts(name) });
  t.match(await withHost('db', 'flow'), {
    length: 2,
    0: /40003 -> 10.0.0.7:80 \(db\)/,
    1: /40016 -> 10.0.0.8:80 \(db\)/,
  });
  t.equal((await withHost('db', 'dns')).length, 2);
  t.strictSame(await withHost('far', 'http'), ['GET http://far/ -> 200, at 10.0.0.4:80']);
});

t.test('a name that is looked up just afterwards does not rename a contact', async (t) => {
  const visit = (seconds, name, index) => [
    resolve(seconds, name, [[name, 'A', TARGET]], 41000 + index),
    {
      ...contact(seconds + 0.001, [get('/', name), reply(200)], { port: 40000 + index, server: [TARGET, 80 + index] }),
      // Audit's clock lags.
      audit: tool.connect(at(seconds - 0.003), TARGET, 80 + index),
    },
  ];
  const folder = runOf(t, ...visit(1, 'one.lab', 0), ...visit(1.01, 'two.lab', 1));
  const namesIn = async (kind) =>
    (await rowsOf(folder, kind)).flatMap(({ targets }) => targets.flatMap(({ name }) => name ?? []));
  for (const kind of ['flow', 'http']) t.strictSame(await namesIn(kind), ['one.lab', 'two.lab'], kind);
  const review = await openReview(folder);
  t.strictSame(
    [0.997, 1.007].map((seconds) => review.nameOf(TARGET, at(seconds), 'audit')),
    ['one.lab', 'two.lab'],
    'a connect takes the next answer, and not the last one within the lag',
  );
});

t.test('ten thousand requests are one row, and search finds each', async (t) => {
  const batch = (n) => range(n * 100, n * 100 + 99).flatMap((i) => [get(`/w${i}`), reply(i % 1000 === 7 ? 200 : 404)]);
  const folder = runOf(
    t,
    ...range(0, 99).map((n) => contact(1 + n / 10, batch(n), { port: 40000 + n })),
    ...range(0, 69).map((n) => resolve(20 + n / 10, `n${n}.lab`, [], 41000 + n)),
    ...range(0, 10).map((n) =>
      contact(30 + n, [clientHello('a'), serverHello], { port: 42000 + n, server: [TARGET, 443] }),
    ),
    ...range(0, 9).map((n) => contact(45 + n, [get(`/${n}`), reply(200)], { port: 43000 + n, server: [TARGET, 81] })),
  );
  const rows = await rowsOf(folder, 'flow', ...KINDS);
  const [flows, [requests, lookups, handshakes, ...few]] = [true, false].map((is) =>
    rows.filter(({ kind }) => (kind === 'flow') === is),
  );
  t.hasStrict(requests, {
    count: 10_000,
    statuses: { 200: 10, 404: 9990 },
    flow: flows[0].ref,
    actor: { command: 'tool' },
  });
  t.match(
    requests.text,
    '10,000 requests -> 404 (9,990 times), 200 (10 times), at 10.0.0.3:80; first GET http://target/w0, ',
  );
  t.hasStrict([lookups, handshakes], [{ statuses: { NOERROR: 70 } }, { statuses: { 'TLS 1.3': 11 } }]);
  t.strictSame(
    few.map(({ path, flow }) => [path, flow]),
    range(0, 9).map((n) => [`/${n}`, flows[3].ref]),
    'a few stay apart, in a flow that is folded',
  );
  const found = cli(['search', '--json', '/w7007 |n69', folder]).stdout.trim().split('\n').map(JSON.parse);
  t.match(found, { length: 2, 0: { source: 'http', session: 'run1/a', text: '/w7007 -> 200' }, 1: { source: 'dns' } });
});

t.test('text from the wire is redacted, and stays text', async (t) => {
  const paths = ['/login?user=a&password=Zq81secret', 'http://bob:Zq82secret@far/', '/\x1b[2J<script> -> 200'];
  const folder = runOf(
    t,
    contact(1, [...paths.flatMap((path) => [get(path), reply(403)]), get('/', 'bob:Zq83secret@target'), reply(400)]),
    resolve(2, 'a.lab', [['a.lab', 'TXT', 'password=Zq84secret\nforged']]),
    contact(
      3,
      range(0, 10).flatMap(() => [get('/?api_key=Zq85secret'), reply(200)]),
      { port: 40001, server: [TARGET, 81] },
    ),
  );
  const verbs = [['timeline'], ['timeline', '--json'], ['search', '.']];
  const outputs = verbs.map((verb) => cli([...verb, folder]).stdout);
  for (const output of outputs) {
    t.match(output, '/login?user=a&password=[REDACTED]');
    t.notMatch(output, /Zq8|\x1b|^forged/m);
  }
  t.match(outputs[0], 'GET "http://target/\\x1b[2J<script> -> 200" -> 403');
});

t.test('a live volume gives the exchanges of one read at its end', async (t) => {
  const volume = new Volume(t.testdir());
  const recording = volume.open({ at: at(0), auditSession: 1 });
  const { audit, packets } = contact(1, [get('/a'), reply(200), get('/b'), reply(404)]);
  recording.append(FILES.audit, started + audit);
  const review = await openReview(volume.folder);
  const activities = [false, true].map((unfolded) => review.activity({ kinds: KINDS, unfolded }));
  const [followed, prompt] = [[], []];
  const look = (seconds) => {
    review.subject.update();
    [followed, prompt].forEach((rows, index) =>
      rows.push(...[...activities[index].catchUp(at(seconds))].map((event) => shown(event, review))),
    );
  };
  for (const packet of packets) {
    recording.append(FILES.pcap, pcapFile([packet]).subarray(PCAP_HEADER.length));
    look(3);
  }
  t.strictSame([followed.length, prompt.length], [0, 2], 'only unfolded ones come before their flow is over');
  look(1000);
  t.strictSame(followed, await rowsOf(volume.folder, ...KINDS));
  t.strictSame(
    prompt.map(({ ref }) => ref),
    followed.map(({ ref }) => ref),
  );
});

t.test('tshark reads the pcapng and its comments', needs('tshark'), async (t) => {
  const dir = t.testdir();
  const volume = new Volume(join(dir, 'volume'));
  const packets = [1, 2].flatMap(
    (n) => contact(n, [get(`/${n}`), reply(200, 'x'.repeat(n))], { port: 40000 + n }).packets,
  );
  const audit = [tool.exec(at(0.6), ['curl', '-u', 'bob:Zq86secret', 'a\nb']), tool.connect(at(1), TARGET, 80)];
  record(volume, { session: 'a', from: 0, to: 60, auditSession: 1, packets, audit });
  record(volume, { session: 'b', from: 1.5, to: 60, auditSession: 2, packets });
  volume.segment(`_pcap/packets-${START}.pcap`, pcapFile(lookup(at(1.5), 'a.lab', []), 1), true);
  function read(path) {
    const file = join(dir, 'out.pcapng');
    t.hasStrict(cli(['export', path, '--format=pcapng', '-o', file]), { status: 0, stderr: '' });
    const fields = ['frame.time_epoch', 'frame.interface_id', 'frame.comment', 'http.request.uri', 'dns.qry.name'];
    const argv = ['-nr', file, '-Tfields', ...fields.map((field) => `-e${field}`)];
    const lines = execFileSync('tshark', argv, { encoding: 'utf8', stdio: 'pipe' }).trimEnd().split('\n');
    return lines.map((line) => line.split('\t'));
  }
  const rows = read(join(volume.folder, 'run1'));
  t.strictSame(
    rows.map(([time]) => Math.round(time * 1e6)),
    [...packets, ...lookup(at(1.5), 'a', [])].map(({ time }) => Math.round(time * 1000)).sort(),
    'each packet once, in order',
  );
  t.match(
    rows.filter((row) => row[3] || row[4]).map((row) => row.slice(1).join('|')),
    [
      /^0\|session a: curl -u bob:\[REDACTED\] 'a\\+nb'\|\/1\|$/,
      '1|no session known||a.lab',
      '1|no session known||a.lab',
      '0|no session known; candidates, open at the time: a, b|/2|',
    ],
  );
  t.equal(read(join(volume.folder, 'run1/b')).length, 6, "a session's folder");
});
