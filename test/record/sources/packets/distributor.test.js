import fc from 'fast-check';
import t from 'tap';
import { EventAssembler } from '../../../../sidecar/formats/audit/assemble.js';
import { Distributor } from '../../../../sidecar/record/sources/packets/distributor.js';
import { LINKS } from '../../../../sidecar/formats/packets/links.js';
import { recordHeader } from '../../../../sidecar/formats/packets/pcap.js';
import { auditProcess, frame, KALI, TARGET, TCP, tcpExchange } from '../../../fixtures/kernel-records.js';

const T = Date.now() - 2000;
const WEB = [TARGET, 80];
const [STREAM, DATAGRAM] = [1, 2];

/** A distributor whose files are lists, and whose kernel says what the test tells it to. */
function setUp({ caughtUp = async () => true, udp = [] } = {}) {
  const stored = {};
  let listener;
  const folder = (name) => ({
    create: (_file, _header, run) => ({ size: 0, name: run ?? name }),
    finish() {},
    reportGap: ({ reason }) => ((stored[name] ??= []).push(`[${reason}]`), undefined),
  });
  const append = ([{ name }, pieces]) => (stored[name] ??= []).push(Buffer.concat(pieces).toString('latin1'));
  const unowned = { ...folder('lab'), segments: () => [], nextName: () => '' };
  const context = {
    settings: { sshPort: 22, pcapSegmentSize: 1e8, pcapSegments: 10 },
    volume: { storage: { isFull: false, append }, unowned },
    isBehind: () => false,
  };
  const kernel = { listen: (given) => (listener = given), caughtUp };
  const tables = { udp: () => udp, hasRawSockets: () => false, gateways: () => [] };
  const distributor = new Distributor(context, kernel, tables, () => undefined);
  let sessions = 0;
  return {
    distributor,
    listener,
    open(name, { isResumed = false, isBound = true, kind } = {}) {
      const recording = {
        ...folder(name),
        opening: { kind, run: `run-${name}`, openedAt: new Date(T - 1).toISOString() },
      };
      const ses = ++sessions;
      if (kind !== 'unrecorded') distributor.attach(recording, -1e6, isResumed);
      const assembler = new EventAssembler((event) => listener.call(recording, event));
      const tell = (lines) => lines.split('\n').forEach((line) => assembler.push(line));
      const process = (pid, ppid = ses * 100) => {
        const made = auditProcess({ ses, pid, ppid });
        const call = (name, key, at, options) => tell(made.call(T + at, name, key, options));
        return {
          socket: (at, type, fd = 3, family = 2) => call('41', 'aptl_net', at, { exit: fd, args: [family, type, 0] }),
          fork: (at) => call('56', 'aptl_fork', at, { exit: 7, args: ['1200011'] }),
          thread: (at) => call('435', 'aptl_fork', at, { exit: 7 }),
          exit: (at) => call('231', 'aptl_exit', at, {}),
          ...Object.fromEntries(
            ['connect', 'bind', 'listen', 'exec'].map((name) => [
              name,
              (at, ...args) => tell(made[name](T + at, ...args)),
            ]),
          ),
        };
      };
      if (isBound) process(ses * 100, 1).exec(0, ['bash']);
      return { process, close: () => distributor.detach(recording) };
    },
    send(...packets) {
      for (const { time, patch, extra = 0, ...packet } of packets) {
        const data = frame(packet);
        patch?.(data);
        const bytes = Buffer.concat([
          recordHeader(Math.round((T + time) * 1000), data.length, data.length + extra),
          data,
        ]);
        distributor.add({ bytes, start: 0, end: bytes.length }, LINKS.get(276));
      }
    },
    /** The `<word>` payloads and the gaps, by capture. */
    async result() {
      await distributor.flush(T);
      const words = (pieces) => (pieces.join().match(/(?<=<)[a-z]+(?=>)|\[[a-z-]{5,}\]/g) ?? []).join(' ');
      return Object.fromEntries(Object.entries(stored).map(([name, pieces]) => [name, words(pieces)]));
    },
  };
}

const fetch = (time, port, word) => tcpExchange(time, [KALI, port], WEB, `<${word}>`, '');
const datagram = (time, from, to, word, patch) => ({ time, from, to, protocol: 'udp', payload: `<${word}>`, patch });
function curl(process, at) {
  process.socket(at, STREAM);
  process.thread(at);
  process.connect(at, ...WEB);
}

t.test('connections to one server are told apart by their calls, and outlast their process', async (t) => {
  const lab = setUp();
  const [a, b] = [lab.open('a'), lab.open('b'), lab.open('idle')];
  curl(a.process(101), 10);
  a.process(101).exit(20);
  curl(b.process(201), 50);
  const late = (time, word) => ({ time, from: WEB, to: [KALI, 5001], payload: `<${word}>` });
  lab.send(...fetch(11, 5001, 'first'), ...fetch(51, 5002, 'second'), ...fetch(200, 5003, 'exec'), late(500, 'late'));
  t.strictSame(await lab.result(), { a: 'first late', b: 'second', lab: 'exec' });
  a.close();
  lab.send(late(600, 'after'));
  t.match(await lab.result(), { a: /late$/, 'run-a': 'after' });
});

for (const [title, lateMs, strangers] of [
  ['whose SYNs leave late, and in any order', 60, 0],
  ['beside connections that no call explains', 4, 3],
]) {
  t.test(`each of many connects to one server gets its own connection, ${title}`, async (t) => {
    const calls = fc.array(fc.tuple(fc.nat(5), fc.nat(lateMs)), { minLength: 3, maxLength: 6 });
    const crowds = fc.sample(fc.tuple(calls, fc.array(fc.nat(24), { maxLength: strangers })), {
      seed: 1,
      numRuns: 300,
    });
    const missed = [];
    for (const [connects, unexplained] of crowds) {
      const lab = setUp();
      const names = [...'abcdef'].slice(0, connects.length);
      const packets = unexplained.flatMap((at, n) => fetch(20 + at, 6000 + n, 'stranger'));
      for (const [n, [tick, late]] of connects.sort(([a], [b]) => a - b).entries()) {
        curl(lab.open(names[n]).process(101 + 100 * n), 20 + 4 * tick);
        packets.push(...fetch(20.5 + 4 * tick + late, 5000 + n, names[n]));
      }
      lab.send(...packets.sort((a, b) => a.time - b.time));
      const stored = await lab.result();
      if (names.some((name) => !stored[name]?.split(' ').includes(name))) missed.push({ connects, unexplained });
    }
    t.strictSame(missed.slice(0, 2), []);
  });
}

t.test('calls at the same moment are all candidates, and a blocking connect owns its SYN', async (t) => {
  const lab = setUp();
  const [a, b, c] = ['a', 'b', 'c'].map((name) => lab.open(name));
  curl(a.process(101), 10);
  curl(b.process(201), 10);
  c.process(301).socket(100, STREAM);
  const syn = { time: 101, from: [KALI, 5003], to: [TARGET, 81], flags: TCP.syn, payload: '<syn>' };
  lab.send(...fetch(11, 5001, 'one'), ...fetch(12, 5002, 'two'), syn);
  t.strictSame(await lab.result(), { a: 'one two', b: 'one two', c: 'syn' });
});

t.test('a socket lasts through a fork, until a signal ends its last holder', async (t) => {
  const lab = setUp();
  const a = lab.open('a');
  a.process(101).socket(10, DATAGRAM);
  a.process(101).fork(11);
  a.process(101).exit(12);
  lab.send(datagram(200, [KALI, 5001], [TARGET, 7], 'unseen'));
  await lab.result();
  a.process(102, 1).exec(300, ['job']);
  lab.listener.exited(101);
  lab.send(datagram(400, [KALI, 5002], [TARGET, 7], 'seen'));
  await lab.result();
  lab.listener.exited(102);
  lab.send(datagram(Date.now() - T + 100, [KALI, 5003], [TARGET, 7], 'gone'));
  t.strictSame(await lab.result(), { a: 'unseen seen', lab: 'gone' });
});

t.test("Docker's DNS, fragments and ICMP errors follow their flow", async (t) => {
  const lab = setUp({ udp: [{ port: 7000, peer: '0.0.0.0', peerPort: 0 }] });
  const [a, b] = [lab.open('a'), lab.open('b')];
  a.process(101).socket(10, DATAGRAM);
  a.process(101).connect(10, '127.0.0.11', 53, 0);
  a.process(101).exit(20);
  b.process(201).socket(10, DATAGRAM);
  b.process(201).bind(10, '0.0.0.0', 7000);
  const loopback = (bytes) => bytes.writeUInt16BE(772, 8);
  const piece = (place) => (bytes) => bytes.writeUInt32BE(0x12340000 + place, 24);
  const quoted = frame(datagram(0, [KALI, 7000], [TARGET, 7], 'error')).subarray(20);
  lab.send(
    datagram(11, ['127.0.0.1', 5001], ['127.0.0.11', 41234], 'query', loopback),
    datagram(300, ['127.0.0.11', 53], ['127.0.0.1', 5001], 'reply', loopback),
    datagram(310, [KALI, 7000], [TARGET, 7], 'head', piece(0x2000)),
    datagram(311, [KALI, 1], [TARGET, 1], 'tail', piece(100)),
    { time: 312, from: ['10.0.0.1'], to: [KALI], protocol: 'icmp', flags: 3, payload: quoted, extra: 1 },
  );
  t.strictSame(await lab.result(), { a: 'query reply', b: '[truncated] head tail error' });
});

t.test('a packet socket gets everything while it is held, and answers to its probes after', async (t) => {
  const lab = setUp();
  const [a, b] = [lab.open('a'), lab.open('b')];
  a.process(101).socket(10, 3, 3, '11');
  curl(b.process(201), 20);
  a.process(101).exit(100);
  lab.send(...fetch(21, 5001, 'sniffed').slice(0, 4), {
    time: 30,
    from: [KALI, 6000],
    to: [TARGET, 1],
    flags: TCP.syn,
  });
  lab.send({ time: 200, from: WEB, to: [KALI, 5001], payload: '<unheard>' });
  lab.send({ time: 210, from: [TARGET, 1], to: [KALI, 6000], flags: TCP.reset, payload: '<answer>' });
  t.match(await lab.result(), { a: /^sniffed .*answer$/, b: /^sniffed unheard$/ });
});

t.test('sessions whose sockets are unknown get what no call accounts for', async (t) => {
  const lab = setUp();
  const a = lab.open('a');
  lab.open('resumed', { isResumed: true });
  lab.open('unbound', { isBound: false });
  curl(a.process(101), 10);
  lab.send(...fetch(11, 5001, 'known'), ...fetch(500, 5002, 'stray'));
  t.strictSame(await lab.result(), { a: 'known', resumed: 'stray', unbound: 'known stray' });
  lab.listener.lost();
  lab.open('later');
  lab.send(...fetch(600, 5003, 'lost'));
  t.strictSame(await lab.result(), { a: 'known lost', resumed: 'stray lost', unbound: 'known stray lost' });
});

t.test("a session whose calls were lost gets a datagram that another's socket could have sent too", async (t) => {
  const lab = setUp();
  const sender = lab.open('known').process(101);
  lab.open('lost');
  sender.socket(1, DATAGRAM);
  sender.connect(2, TARGET, 9);
  lab.send(datagram(5, [KALI, 5001], [TARGET, 9], 'before'));
  t.strictSame(await lab.result(), { known: 'before' });
  lab.listener.lost();
  lab.send(datagram(6, [KALI, 5002], [TARGET, 9], 'after'));
  t.strictSame(await lab.result(), { known: 'before after', lost: 'after' });
});

t.test('packets do not wait without end for an audit that is silent', async (t) => {
  let answer;
  const lab = setUp({ caughtUp: () => answer ?? new Promise((resolve) => (answer = resolve)) });
  lab.open('a');
  const filler = (time) => ({ ...datagram(time, [KALI, 1], [TARGET, 1]), payload: Buffer.alloc(60_000) });
  lab.send(datagram(1, [KALI, 1], [TARGET, 1], 'oldest'), ...Array.from({ length: 300 }, () => filler(2)));
  answer = Promise.resolve(true);
  t.match(await lab.result(), { a: 'oldest' });
});

t.test("an unrecorded login's packets are the lab's, also beside a session that may own them", async (t) => {
  const lab = setUp();
  lab.open('resumed', { isResumed: true });
  curl(lab.open('login', { kind: 'unrecorded' }).process(201), 10);
  lab.send(...fetch(11, 5001, 'unrelayed'));
  t.strictSame(await lab.result(), { lab: 'unrelayed', resumed: 'unrelayed' });
});
