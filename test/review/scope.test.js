// How a scope is read, and which attempts are outside it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { numberOf } from '../../sidecar/options/scope-entry.js';
import { parseScope, readScope } from '../../sidecar/options/scope.js';
import { targetsOfScript } from '../../sidecar/review/check/scope/arguments.js';
import { loadScope } from '../../sidecar/review/check/scope/detector.js';
import { listingOf, Scope } from '../../sidecar/review/check/scope/scope.js';
import { checkRun } from '../../sidecar/review/present/check/check.js';
import { sentenceOf } from '../../sidecar/review/present/check/describe.js';
import { at, cli, range, record } from '../fixtures/engagement.js';
import { Volume } from '../fixtures/evidence.js';
import { KALI, TARGET, TCP } from '../fixtures/kernel-records.js';
import { holds } from '../fixtures/property.js';
import { openReview, processOf } from '../fixtures/review.js';
import { clientHello, connection, get, inTurn, lookup, reply, RESOLVER } from '../fixtures/wire.js';

const OTHER = '10.0.9.9';
const ENETUNREACH = -101;
const scopeOf = (text) => new Scope(listingOf(parseScope(text)));

function isInside(scope, endpoint) {
  const [host, port] = endpoint.split(' ');
  const ports = port ? [[Number(port), Number(port)]] : [];
  return (/^[\d.]+$|:/.test(host) ? scope.ofAddress(numberOf(host), ports) : scope.ofName(host, ports)) === 'inside';
}

t.test('each form holds what it says, and no more', async (t) => {
  for (const [text, inside, outside] of [
    ['10.0.0.5/30', '10.0.0.4,10.0.0.7', '10.0.0.3,10.0.0.8'],
    ['10.0.0.0/255.255.255.0', '10.0.0.255', '10.0.1.0'],
    ['10.0.1,3-4.*,10.9.0.1,7', '10.0.1.9,10.0.4.0,10.9.0.7', '10.0.2.9,10.9.0.2'],
    ['10.0.0.250-10.0.1.5:80', '10.0.0.255 80,10.0.1.5', '10.0.1.6 80,10.0.1.5 81'],
    ['FD00::/126 fd00:1::1-fd00:1::3', 'fd00::3,fd00:1::2', 'fd00::4,fd00:1::4'],
    ['::/0', 'fd00::1', '10.0.0.1'],
    ['::ffff:10.0.0.1', '10.0.0.1', '10.0.0.2'],
    ['[fd00::1]:80,443, web:20-25, 8080', 'fd00::1 443,web 22,web 8080,web', 'fd00::1 22,web 80'],
    ['web:80 web:81', 'web 80,web 81', 'web 82'],
    ['*.Corp.Lab.', 'a.corp.lab,a.b.corp.lab', 'corp.lab,acorp.lab'],
    ['HTTPS://u:p@App.lab/a?b=1,2 http://[fd00::2]:81/', 'app.lab 80,fd00::2 81', 'u,fd00::2 80'],
    ['bücher.example', 'xn--bcher-kva.example', 'bucher.example'],
    ['10.0.0.0/24,!10.0.0.1, ! 10.0.0.2:22', '10.0.0.2 80,10.0.0.2', '10.0.0.1,10.0.0.2 22'],
    ['!db.lab *.lab db.lab', 'web.lab,localhost,127.0.0.9,::1', 'db.lab'],
  ]) {
    const scope = scopeOf(text);
    const found = `${inside},${outside}`.split(',').filter((endpoint) => isInside(scope, endpoint));
    t.equal(found.join(), inside, text);
  }
});

t.test('a file is read as it was saved, and a mistake in it is named', async (t) => {
  const text = '# the range\r\n10.0.0.1\t10.0.0.2#two\r\n\r\nWEB.lab. # Tom’s\r\n';
  const utf16 = Buffer.from(`\ufeff${text}`, 'utf16le');
  const files = { plain: text, bom: `\ufeff${text}`, utf16, big: Buffer.from(utf16).swap16() };
  const folder = t.testdir({ ...files, bad: '10.0.0.1\n\n10.0.0.300\n', empty: '# none\n' });
  const read = (...given) => readScope(given, t.fail);
  for (const name of Object.keys(files)) t.strictSame(read(join(folder, name)), read('10.0.0.1,10.0.0.2', 'web.lab,'));
  writeFileSync(join(folder, 'huge'), Buffer.alloc(17 * 2 ** 20, ' '));
  for (const [given, message] of [
    [join(folder, 'bad'), /bad, line 3: "10.0.0.300" is not a whole address/],
    [join(folder, 'empty'), /has no entries/],
    [join(folder, 'huge'), /larger than 16 MiB/],
    [folder, /is a folder/],
    ...['scope.txt', 'labs/scope', './scope', '2027/scope.txt', '1.txt'].map((path) => [path, /is no file/]),
    [' ', /is empty/],
    ['!10.0.0.1', /only exclusions/],
    ['10.0.0.0/24,-10.0.0.1', /start an exclusion with !/],
    ['10.0.0.1 - 10.0.0.9', /"-" is ambiguous/],
    ['10.0.0.9-10.0.0.1', /runs backwards/],
    ['10.0.0.9-1', /bad range/],
    ['10.0.0', /not a whole address/],
    ['10.0.0.x', /not a whole address/],
    ['10.0.0.010', /octal/],
    ['10.0.0.0/33', /prefix length/],
    ['web:99999', /too high/],
    ['web.*', /not a host/],
    ['web, !', /not a host/],
    ['a'.repeat(2000), /at most 1023/],
  ])
    t.throws(() => read(given), { code: 'BAD_SCOPE', message }, String(message));
  const notices = [];
  readScope(['targets'], (notice) => notices.push(notice));
  t.match(notices, [/targets is taken for the name of a host/]);
});

const octet = fc.nat(7);
const octetList = fc
  .array(
    fc.oneof(
      octet.map(String),
      fc.tuple(octet, octet).map((ends) => ends.sort().join('-')),
    ),
    { minLength: 1, maxLength: 2 },
  )
  .map(String);
const pattern = fc
  .tuple(octetList, octetList, fc.constantFrom('', '', '/30', '/31'))
  .map(([third, fourth, mask]) => `10.0.${third}.${fourth}${mask}`);
const ADDRESSES = range(0, 80).map((index) => `10.0.${Math.floor(index / 9)}.${index % 9}`);

function addressesOf(text) {
  const [, , thirds, fourths, prefix = 32] = text.split(/[./]/);
  const numbers = (list) => list.split(',').flatMap((one) => range(Number(one[0]), Number(one.at(-1))));
  const size = 2 ** (32 - prefix);
  const widened = numbers(fourths).flatMap((last) => range(last - (last % size), last - (last % size) + size - 1));
  return numbers(thirds).flatMap((third) => widened.map((fourth) => `10.0.${third}.${fourth}`));
}

t.test('an address is inside if an entry holds it and no exclusion does', async (t) => {
  holds(t, fc.array(pattern, { maxLength: 12 }), fc.array(pattern, { maxLength: 3 }), (permitted, excluded) => {
    const scope = scopeOf([...permitted, ...excluded.map((text) => `!${text}`)].join());
    const [yes, no] = [permitted, excluded].map((texts) => new Set(texts.flatMap(addressesOf)));
    return ADDRESSES.every((address) => isInside(scope, address) === (yes.has(address) && !no.has(address)));
  });
  const noise = fc.string({
    unit: fc.constantFrom(...'019af.,:-*/![]# é@', '::', '10.0.', 'http://', ' -J ', 'nmap '),
  });
  holds(
    t,
    noise,
    (text) => {
      for (const tool of ['nmap', 'curl', 'ssh', 'nc', 'scp', 'proxychains']) targetsOfScript(`${tool} ${text}`);
      try {
        scopeOf(text);
      } catch (error) {
        return error.code === 'BAD_SCOPE';
      }
    },
    { numRuns: 1000 },
  );
});

t.test('100,000 entries are looked up quickly', async (t) => {
  const addresses = range(0, 99_999).map((index) => `10.${index >> 15}.${(index >> 7) & 255}.${(index & 127) * 2}`);
  const scope = scopeOf(`10.0.0.0/8:1\n${addresses.join('\n')}`);
  const started = process.cpuUsage();
  t.ok(addresses.every((address, index) => index % 5 > 0 || isInside(scope, `${address} 80`)));
  t.notOk(isInside(scope, '10.1.1.1 80'));
  const names = scopeOf('*.lab');
  t.ok(
    range(0, 199).every(() => isInside(names, `${'a.'.repeat(8000)}lab`)),
    'and so are names of 8,000 labels',
  );
  t.ok(process.cpuUsage(started).user < 3e6);
});

t.test("curl's redirects give a URL a few targets at most, whatever they hold", async (t) => {
  const part = fc.constantFrom(':', ',', '*', '+', '[', ']', 'a', '80', '10.0.0.1', '[fd00::1]');
  const value = fc.array(part, { maxLength: 60 }).map((parts) => parts.join(''));
  const countOf = (option, given) => targetsOfScript(`curl ${option} '${given}' http://a/`).length;
  holds(t, fc.constantFrom('--resolve', '--connect-to'), value, (option, given) => countOf(option, given) <= 8);
  t.equal(countOf('--resolve', `*:80:${range(1, 50).map((last) => `10.0.0.${last}`)}`), 8);
});

t.test('a command line gives targets only where its tool takes them', async (t) => {
  for (const [script, expected] of Object.entries({
    'sudo -u root timeout 5 nmap -sS -Pn -p 80 -S 1.1.1.1 -D1.1.1.2 -oN 1.1.1.3 --open 10.0.0.0/24 web':
      '10.0.0.0/24 web',
    'nmap -T4 -PS22 -e eth0 --script vuln --top-ports 10 --dns-servers 1.1.1.1 10.0.0.1': '10.0.0.1',
    'nmap -sL 10.0.0.1; nmap --excludefile no 10.0.0.0/24; nc -lvnp 80 10.0.0.1; which nmap; command -v nmap x': '',
    'echo nmap 10.0.0.1 | grep 10.0.0.1 > 10.0.0.1; msfvenom LHOST=10.0.0.1; scp 10.0.0.1 a.txt': '',
    'curl -sH "Host: a.lab" -e http://b.lab -o c.lab --data-urlencode http://d.lab https://u:p@e.lab/x f.lab:81/y':
      'e.lab:443 f.lab:81',
    'ping -c 1 -I 1.1.1.1 10.0.0.1; nc -zv -w 1 10.0.0.2 22; echo >/dev/tcp/10.0.0.3/80':
      '10.0.0.1 10.0.0.2:22 10.0.0.3:80',
    'ssh -i key -J u@a:2222,b -L 127.0.0.1:80:[fd00::1]:81 -R 1:c:2 -p 23 u@d': 'a:2222 b fd00::1:81 d:23',
    'ssh a \'bash -c "ping -c1 10.0.0.1"\'; scp -P 22 x u@b:/tmp': 'a 10.0.0.1 b',
    'proxychains4 -q -f my.conf hydra -l 1.1.1.1 -P list ssh://10.0.0.1; dig @10.0.0.2 a.lab': '10.0.0.1 10.0.0.2:53',
    'impacket-psexec corp/u:p@10.0.0.1; smbclient //10.0.0.2/c -U u@corp; socat TCP-LISTEN:1 TCP:10.0.0.3:2':
      '10.0.0.1 10.0.0.2 10.0.0.3:2',
    'hping3 -a 1.1.1.1 -S 10.0.0.1 -p 80; traceroute -s 1.1.1.1 -I 10.0.0.2; nping -S 1.1.1.1 10.0.0.3':
      '10.0.0.1 10.0.0.2 10.0.0.3',
    'ftp -n 10.0.0.1; telnet -n trace 10.0.0.2; autossh -M 0 -N u@10.0.0.3; ssh -M 10.0.0.4; enum4linux -U 10.0.0.5':
      '10.0.0.1 10.0.0.2 10.0.0.3 10.0.0.4 10.0.0.5',
    'sftp -b list -R 64 u@a; sftp b:/tmp; showmount -d 10.0.0.1; ftp -o out.txt ftp://c/file': 'a b 10.0.0.1 c',
    'mysql -uhugh -phunter2 -h10.0.0.1; mysql -p -h a; psql -Uhugh -hb; nikto -host c': '10.0.0.1 a b c',
    'curl --url https://A/ --resolve a:443:10.0.0.1,[fd00::1] --resolve unused:80:1.1.1.1 http://a/':
      '10.0.0.1:443 fd00::1:443 a:80',
    'curl --connect-to ::b:81 a; curl --connect-to a:80::82 http://a/; curl --resolve *:80:10.0.0.1 a':
      'b:81 a:82 10.0.0.1',
  })) {
    const targets = targetsOfScript(script).map(
      ({ text, entry }) => text + (entry.ports ? `:${entry.ports[0][0]}` : ''),
    );
    t.equal(targets.join(' '), expected, script);
  }
  const octets = range(0, 99_999).map(
    (index) => `${'0'.repeat(index >> 14)}${index & 127}-${128 + ((index >> 7) & 127)}`,
  );
  t.strictSame(targetsOfScript(`echo >/dev/tcp/1.1.1.${octets}/80`), [], 'a word that is too long for a host');
});

/** Each of these gives what one process does, from a time on. */
const connects = (host, port, exit) => (process, time) => ({ audit: process.connect(time, host, port, exit) });
const scans = (ports) => ports.map((port) => connects('10.0.0.4', port));
const talks =
  (host, port, ...messages) =>
  (process, time) => ({
    audit: process.connect(time, host, port),
    packets: connection(time + 1, inTurn(...messages), {
      client: [KALI, 33000 + (time % 20011)],
      server: [host, port],
    }),
  });
const asks =
  (name, addresses = [], server = RESOLVER) =>
  (process, time) => ({
    audit: process.connect(time, server, 53, 0),
    packets: lookup(
      time + 1,
      name,
      addresses.map((address) => [name, address.includes(':') ? 'AAAA' : 'A', address]),
      { port: 33000 + (time % 20011), server: [server, 53], code: addresses.length > 0 ? 0 : 3 },
    ),
  });
const sends = (packet) => (process, time) => ({
  audit: process.rawSocket(time),
  packets: [{ time: time + 1, from: [KALI, 50000], flags: TCP.syn, ...packet }],
});
const writes = (path) => (process, time) => ({ audit: process.create(time, path) });

/** What a detector gives when it is asked to judge after every event, as it is while a run is live. */
function liveHits(review, detectorOf) {
  const [detector, seen, hits] = [detectorOf(), [], []];
  const steps = review.steps({ kinds: detector.kinds, unfolded: true, onEvent: (...both) => seen.push(both) });
  for (const [event, step, isWrappers] of seen)
    if (!isWrappers && detector.kinds.includes(event.kind))
      hits.push(...detector.judge(steps, event.time - 0.001), ...detector.see(event, step));
  return [...hits, ...detector.judge(steps, Infinity)];
}

/** Each case is a one-shot, `[command, what is flagged, ...what it does]`. A `?` marks a flag of `scope.unknown`. */
async function expectFlags(t, scope, cases) {
  const volume = new Volume(t.testdir());
  cases.forEach(([command, , ...deeds], index) => {
    const [from, process] = [index * 10, processOf(index + 1)];
    const started = process.exec(at(from + 0.1), command.split(' '));
    const done = deeds.map((deed, order) => deed(process, at(from + 0.2 + order * 0.03)));
    const [audit, packets] = [
      [started, ...done.map(({ audit }) => audit)],
      done.flatMap(({ packets = [] }) => packets),
    ];
    record(volume, { session: `s${index}`, command, from, to: from + 5, auditSession: index + 1, audit, packets });
  });
  const review = await openReview(join(volume.folder, 'run1'));
  const detectorOf = loadScope({ scope: [`${scope},`] });
  const { flags } = checkRun(review, [detectorOf()]);
  const said = (flag) => (flag.rule.level === 'high' ? '' : '?') + sentenceOf(review, flag).replace(/^.*?: /, '');
  t.strictSame(
    cases.map(([command], index) => [
      command,
      flags
        .filter(({ session }) => session === `run1/s${index}`)
        .map(said)
        .join(),
    ]),
    cases.map(([command, expected]) => [command, expected]),
  );
  t.strictSame(
    flags.filter(({ step }) => !step),
    [],
    'each has its step',
  );
  t.equal(
    liveHits(review, detectorOf).length,
    flags.reduce((sum, { count }) => sum + count, 0),
    'live too',
  );
  return volume;
}

t.test('connects and packets', async (t) => {
  const { folder } = await expectFlags(t, `${TARGET},10.0.0.4:80,10.0.1.0/24,!10.0.1.1`, [
    ['tool', '', talks(KALI, 8000), talks(TARGET, 80), connects('127.0.0.1', 5432), connects('::1', 22)],
    ['tool', OTHER, connects(OTHER, 80, ENETUNREACH)],
    ['tool', OTHER, connects('::ffff:a00:909', 80)],
    ['tool', '10.0.1.1', connects('10.0.1.2', 80), connects('10.0.1.1', 80)],
    ['tool', OTHER, sends({ to: [OTHER, 80] })],
    ['tool', OTHER, sends({ to: [OTHER, 81], flags: TCP.ack })],
    ['tool', OTHER, sends({ to: [OTHER], protocol: 'icmp', flags: 8 })],
    ['tool', '10.0.0.4:22', talks('10.0.0.4', 80), talks('10.0.0.4', 22)],
    ['tool', `10.0.0.4:22-23,25, ${OTHER}`, connects('10.0.0.4', 25), connects(OTHER, 80), ...scans([22, 23, 25])],
    ['tool', '10.0.0.4 (7 ports)', ...scans([1, 3, 5, 7, 9, 11, 13])],
    ['ping 10.0.0.4', '', connects('10.0.0.4', 1025, 0), sends({ to: ['10.0.0.4'], protocol: 'icmp', flags: 8 })],
    ['tool', '', connects(OTHER, 0, 0), sends({ to: ['224.0.0.251', 5353], protocol: 'udp' })],
    ['tool', '', sends({ from: ['fe80::2'], to: ['ff02::16'], protocol: 'icmp', flags: 143 })],
    ['tool', '?239.255.255.250', sends({ to: ['239.255.255.250', 1900], protocol: 'udp' })],
    [
      'tool',
      '',
      sends({ from: [OTHER, 40000], to: [KALI, 22] }),
      sends({ from: [KALI, 22], to: [OTHER, 40000], flags: TCP.synAck }),
    ],
    ['tool', OTHER, sends({ from: [OTHER, 50000], to: [TARGET, 80] }), connects(OTHER, 80)],
    ['tool', '', talks(TARGET, 80, get('/', 'other.example'), reply(200))],
    ['tool', 'other.example', talks(TARGET, 80, get('http://other.example/'), reply(200))],
    ['tool', OTHER, talks(TARGET, 80, `CONNECT ${OTHER}:443 HTTP/1.1\r\n\r\n`, reply(200))],
    ['tool', '', talks(TARGET, 80, get('http://10.0.1.2/'), reply(200))],
    ['curl proxied.example', 'proxied.example', talks(TARGET, 80, get('http://proxied.example/'), reply(200))],
  ]);
  const check = (...options) => cli(['check', join(folder, 'run1/s1'), '--json', ...options]);
  t.match(check('--scope', TARGET), { status: 1, stdout: /"rule":"scope.outside"/ });
  t.match(JSON.parse(check().stdout).notEvaluated, [{ rule: 'scope.outside', reason: /--scope/ }]);
  t.match(check('--scope', 'scope.txt'), { status: 2, stderr: /scope.txt" is no file.*BAD_SCOPE/ });
});

t.test('a flow that two sessions can own is flagged only if no connect of theirs is', async (t) => {
  const volume = new Volume(t.testdir());
  const syn = (seconds, host) => ({ time: at(seconds), from: [KALI, 40000], to: [host, 80], flags: TCP.syn });
  const packets = [syn(1.001, OTHER), syn(2, '10.0.9.8')];
  for (const ses of [1, 2]) {
    const own = processOf(ses, ses * 100);
    const audit = [own.exec(at(0.5), ['tool']), own.rawSocket(at(0.6)), own.connect(at(1), OTHER, 80)];
    record(volume, { session: `s${ses}`, command: 'tool', from: 0, to: 5, auditSession: ses, audit, packets });
  }
  const review = await openReview(join(volume.folder, 'run1'));
  const detectorOf = loadScope({ scope: [TARGET] });
  const { flags } = checkRun(review, [detectorOf()]);
  t.strictSame(flags.map(({ session, details }) => `${session} ${[...details.keys()]}`).sort(), [
    'null 10.0.9.8',
    `run1/s1 ${OTHER}`,
    `run1/s2 ${OTHER}`,
  ]);
  t.equal(liveHits(review, detectorOf).length, 3, 'live too');
});

t.test('pings of two sessions within one tick of audit are each flagged at their step', async (t) => {
  const volume = new Volume(t.testdir());
  const echo = (serial) => ({
    time: at(1 + serial / 1000),
    from: [KALI],
    to: [OTHER],
    protocol: 'icmp',
    flags: 8,
    serial,
  });
  const packets = [echo(1), echo(3)];
  for (const ses of [1, 2]) {
    const own = processOf(ses, ses * 100);
    const sockets = [own.socket(at(1), 'ping'), own.socket(at(1), 'udp')];
    const audit = [own.exec(at(0.9), ['tool']), ...sockets, own.connect(at(1), OTHER, 1025, 0)];
    record(volume, { session: `s${ses}`, command: 'tool', from: 0, to: 5, auditSession: ses, audit, packets });
  }
  const review = await openReview(join(volume.folder, 'run1'));
  const detectorOf = loadScope({ scope: [TARGET] });
  const { flags } = checkRun(review, [detectorOf()]);
  t.strictSame(flags.map(({ rule, session, step }) => `${rule.id} ${session} ${step?.command}`).sort(), [
    'scope.outside run1/s1 tool',
    'scope.outside run1/s2 tool',
  ]);
  t.equal(liveHits(review, detectorOf).length, 2, 'live too');
});

t.test('a scan of port 53 shows no resolver, and a UDP connect alone is in doubt', async (t) => {
  const udpConnect = (host, port) => (process, time) => ({
    audit: process.socket(time, 'udp') + process.connect(time, host, port, 0),
  });
  const datagram = (host, port) => (process, time) => ({
    ...udpConnect(host, port)(process, time),
    packets: [{ time: time + 1, from: [KALI, 50001], to: [host, port], protocol: 'udp' }],
  });
  await expectFlags(t, TARGET, [
    ['tool', OTHER, sends({ to: [OTHER, 53] })],
    ['tool', '', asks('alias.svc', [TARGET])],
    ['tool', '?8.8.8.8', udpConnect('8.8.8.8', 80)],
    ['tool', '8.8.8.8', datagram('8.8.8.8', 123)],
    ['tool', '?8.8.8.8', udpConnect('8.8.8.8', 1025)],
    ['tool', '8.8.8.8', udpConnect('8.8.8.8', 1025), sends({ to: ['8.8.8.8'], protocol: 'icmp', flags: 8 })],
  ]);
});

t.test("a scanner's questions about a server name no host, and show no resolver", async (t) => {
  const probes =
    (server, name = 'version.bind') =>
    (process, time) => ({
      audit: process.rawSocket(time),
      packets: lookup(time + 1, name, [], { port: 33000 + (time % 20011), server: [server, 53] }).slice(0, 1),
    });
  const probesLate = (server) => (process, time) => {
    const [probe] = probes(server)(process, time + 500).packets;
    return { audit: process.rawSocket(time), packets: [{ ...probe, time: time + 1, payload: '' }, probe] };
  };
  await expectFlags(t, TARGET, [
    ['nmap -sU -iL hosts', '', probes(TARGET), probes(TARGET, '_services._dns-sd._udp.local')],
    ['nmap -sU -iL hosts', '10.0.9.6', probesLate('10.0.9.6')],
    ['nmap -sU -iL hosts', `${OTHER}, 10.0.9.8`, probes(OTHER), probes('10.0.9.8')],
    ['tool', '10.0.9.7', asks('ID.Server', [], '10.0.9.7')],
    ['tool', '', asks('alias.svc', [TARGET])],
    ['tool', '', asks('version.bind')],
    ['tool', 'secret.version.bind', asks('secret.version.bind')],
  ]);
});

t.test('names and resolvers', async (t) => {
  await expectFlags(t, `${TARGET},web,hosts:80,net/30,*.corp.lab,site.lab,!admin.corp.lab,!10.0.2.9`, [
    ['dig @10.0.8.8 web', '10.0.8.8', asks('web', ['10.0.2.1'], '10.0.8.8')],
    ['python3 ask.py', '8.8.8.8', connects('8.8.8.8', 53, ENETUNREACH)],
    ['tool', '10.0.2.1 (web)', talks('10.0.2.1', 80)],
    ['curl web', '', asks('web.a.svc'), asks('web.svc', ['10.0.2.2']), talks('10.0.2.2', 80)],
    [`dig @${RESOLVER} web`, '', asks('web', ['10.0.2.2'])],
    [
      'tool',
      `${RESOLVER}, 10.0.8.8`,
      connects(RESOLVER, 22),
      (...args) => ({ audit: processOf(6, 61).connect(args[1], '10.0.8.8', 53) }),
    ],
    ['tool', '', asks('alias.a.svc'), asks('alias.svc', [TARGET, 'fd00::3']), connects('fd00::3', 80, ENETUNREACH)],
    ['tool', '', asks('9.9.0.10.in-addr.arpa'), asks('_ldap._tcp.site.lab')],
    ['curl other.example', 'other.example', asks('other.example.svc'), asks('other.example')],
    ['tool', `${OTHER} (other.example)`, asks('other.example', [OTHER]), talks(OTHER, 80)],
    ['ping typo', '?typo', asks('typo.svc'), asks('typo')],
    ['tool', '?guess.site.lab', asks('guess.site.lab')],
    [`dig @${TARGET} other.example`, '', asks('other.example', [], TARGET)],
    ['tool', '10.0.2.9 (a.corp.lab)', asks('a.corp.lab', ['10.0.2.9']), connects('10.0.2.9', 80)],
    ['tool', '', asks('www.corp.lab', ['10.0.2.3']), talks('10.0.2.3', 80)],
    ['tool', 'admin.corp.lab', talks('10.0.2.3', 443, clientHello('admin.corp.lab'))],
    ['tool', '10.0.3.4', asks('net', ['10.0.3.1']), connects('10.0.3.3', 80), connects('10.0.3.4', 80)],
    ['tee 10.0.4.7 hosts', '', writes('/etc/hosts')],
    ['nc hosts 80', '10.0.4.7', connects('10.0.4.7', 80)],
    ['curl -o hosts 10.0.4.8', '10.0.4.8', connects('10.0.4.8', 80)],
    ['curl -x hosts:80 web', '', connects('10.0.4.1', 80)],
    ['tool hosts', '10.0.4.1:22 (hosts), 10.0.4.2', connects('10.0.4.1', 22), connects('10.0.4.2', 80)],
  ]);
});

t.test('targets that only a command line shows', async (t) => {
  await expectFlags(t, `${TARGET},10.0.1.0/24,!10.0.1.7,!dc`, [
    [`nmap -sS ${OTHER}`, OTHER],
    ['nmap 10.0.1.0/24', '10.0.1.0/24'],
    ['nmap 10.0.1.8-99 10.0.1.0/24 --exclude 10.0.1.7', ''],
    ['nmap 10.0.1.0/23 --exclude 10.0.1.7', '10.0.1.0/23'],
    [`nc ${KALI} 80`, '', talks(KALI, 80)],
    [`grep ${OTHER} notes`, ''],
    ['ping dc', 'dc'],
    [`busybox nc ${OTHER} 80`, OTHER],
    ['ping alias', '', connects(TARGET, 1025, 0)],
    [`ssh -L 80:10.0.1.2:80 -J ${TARGET} ${OTHER}`, OTHER],
    [`ssh ${TARGET} curl ${KALI}:8000 localhost 10.0.1.2`, ''],
    ['proxychains curl other.example', 'other.example'],
    ['proxychains curl db.internal', '?db.internal'],
  ]);
});

t.test('a line that is entered on another host', async (t) => {
  const volume = new Volume(t.testdir());
  const [shell, ssh] = [processOf(1), processOf(1, 11, { ppid: 10 })];
  const prompt = (host) => ['O', `\x1b[?2004huser@${host}:~$ `, 300];
  const enter = (line) => [
    ['I', `${line}\r`, 300],
    ['O', `${line}\r\n\x1b[?2004l\r`],
  ];
  const lines = [`echo ${OTHER}`, `ping -c1 ${TARGET}`, `sudo nmap ${OTHER}`, 'exit'];
  const terminal = [
    prompt('kali'),
    ...enter(`ssh ${TARGET}`),
    ...lines.flatMap((line) => [prompt('target'), ...enter(line)]),
  ];
  const audit = [shell.exec(at(0.1), ['bash']), ssh.exec(at(0.61), ['ssh', TARGET]), ssh.connect(at(0.62), TARGET, 22)];
  record(volume, { from: 0, to: 10, auditSession: 1, audit, terminal: [...terminal, prompt('kali')] });
  const { flags } = checkRun(await openReview(volume.folder), [loadScope({ scope: [TARGET] })()]);
  t.strictSame(
    flags.map(({ step }) => [step.command, step.host]),
    [[`sudo nmap ${OTHER}`, TARGET]],
  );

  const [detector, step] = [loadScope({ scope: [TARGET] })(), flags[0].step];
  const judge = (command) =>
    [...detector.judge({ list: [{ ...step, command }] }, Infinity)].map(({ detail }) => detail.key);
  t.strictSame(judge(`ping ${OTHER} &&`), [OTHER]);
  t.strictSame(judge(`ping ${OTHER} &&\nping 10.0.9.8`), ['10.0.9.8'], 'a command that grows gives each hit once');
});
