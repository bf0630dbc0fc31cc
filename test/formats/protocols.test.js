import dnsPacket from 'dns-packet';
import fc from 'fast-check';
import t from 'tap';
import { Budget } from '../../sidecar/formats/packets/budget.js';
import { decodePacket } from '../../sidecar/formats/packets/decode.js';
import { MAX_EARLY_PACKETS, TcpStream } from '../../sidecar/formats/packets/tcp-stream.js';
import { TcpConversation, udpConversation } from '../../sidecar/formats/protocols/conversation.js';
import { statusOf } from '../../sidecar/formats/protocols/exchange.js';
import { MAX_PIPELINED } from '../../sidecar/formats/protocols/http.js';
import { MAX_LINE_BYTES } from '../../sidecar/formats/protocols/lines.js';
import { MAX_HELLO_BYTES } from '../../sidecar/formats/protocols/tls.js';
import { frame, KALI, TARGET } from '../fixtures/kernel-records.js';
import { cutAt, cuts, holds } from '../fixtures/property.js';
import { clientHello, connection, dnsMessages, get, inTurn, lookup, reply, serverHello } from '../fixtures/wire.js';

const ROOM = 2 ** 26;
const stamp = { timeUs: 0, file: '', offset: 0 };

/** The exchanges in one flow's packets. It throws unless all that was buffered has been given back. */
function read(packets, room = ROOM) {
  const [found, budget] = [[], new Budget(room)];
  const emit = (exchange, isDirect) => found.push({ ...exchange, isDirect });
  let conversation;
  for (const [index, { captured = Infinity, ...each }] of packets.entries()) {
    const whole = frame(each);
    const packet = decodePacket(276, whole);
    const bytes = whole.subarray(packet.payloadAt, packet.payloadAt + captured);
    conversation ??=
      packet.protocol === 'udp'
        ? udpConversation(packet, bytes, emit, budget)
        : new TcpConversation(each.to[1], each.payload.length === 0 ? each.serial + 1 : undefined, emit, budget);
    const payload = { bytes, length: packet.payloadBytes, stamp: { ...stamp, timeUs: index } };
    if (!conversation?.isDone) conversation?.add(each.from[0] === KALI ? 0 : 1, packet, payload);
  }
  conversation?.finish();
  if (!budget.take(room) || budget.take(1)) throw new Error('the budget is out of balance');
  return found;
}

const brief = (found) =>
  found.map((each) => [each.method, each.path ?? each.name, statusOf(each), each.flaw].filter(Boolean).join(' '));
const talk = (turns, options) => brief(read(connection(0, turns, options)));
const split = (side, bytes, shares) =>
  cutAt(Buffer.from(bytes), shares).flatMap((piece) => (piece.length > 0 ? [[side, piece]] : []));
/** Near the wrap, and anywhere. */
const sequence = fc.oneof(fc.integer({ min: 2 ** 32 - 300, max: 2 ** 32 - 1 }), fc.nat(2 ** 31 - 1));
const label = fc.stringMatching(/^[a-zA-Z0-9]{1,12}$/);
const hostName = fc.array(label, { minLength: 1, maxLength: 4 }).map((labels) => labels.join('.'));

t.test('TCP', async (t) => {
  function streamOf(start, room = ROOM) {
    const seen = [];
    const reader = {
      data: (bytes) => seen.push(...bytes),
      missing: (length) => seen.push(...Array(length).fill(null)),
      end() {},
    };
    const stream = new TcpStream(reader, new Budget(room));
    stream.startAt(start);
    return { stream, seen };
  }
  const piece = fc.record({ from: fc.nat(299), length: fc.integer({ min: 1, max: 80 }), captured: fc.nat(160) });
  const sent = Buffer.from(Array.from({ length: 400 }, (_, index) => index % 251));

  t.test('in any order, with repeats and overlaps, each byte comes once and at its place', async (t) => {
    holds(t, sequence, fc.array(piece, { maxLength: 40 }), (start, pieces) => {
      const { stream, seen } = streamOf(start);
      const expected = [];
      for (const { from, length } of pieces) {
        stream.add((start + from) >>> 0, { bytes: sent.subarray(from, from + length), length, stamp }, false);
        for (let at = from; at < from + length; at++) expected[at] = sent[at];
      }
      stream.finish();
      return JSON.stringify(seen) === JSON.stringify(expected);
    });
  });
  t.test('truncated packets and a small budget lose bytes, and never move one', async (t) => {
    holds(t, sequence, fc.array(piece, { maxLength: 40 }), fc.nat(2000), (start, pieces, room) => {
      const { stream, seen } = streamOf(start, room);
      for (const { from, length, captured } of pieces) {
        const bytes = sent.subarray(from, from + Math.min(length, captured));
        stream.add((start + from) >>> 0, { bytes, length, stamp }, false);
      }
      stream.finish();
      const end = Math.max(0, ...pieces.map(({ from, length }) => from + length));
      return seen.length === end && seen.every((byte, at) => byte === null || byte === sent[at]);
    });
  });
  const { stream, seen } = streamOf(0);
  for (let at = 1; at <= MAX_EARLY_PACKETS + 1; at++) stream.add(at, { bytes: Buffer.of(1), length: 1, stamp }, false);
  t.equal(seen.length, MAX_EARLY_PACKETS + 2, 'a missing byte is waited for only up to the limit');
});

t.test('HTTP', async (t) => {
  const framed = (body, isChunked) =>
    isChunked
      ? `transfer-encoding: Chunked\r\n\r\n${
          body
            .match(/[^]{1,20}/g)
            ?.map((chunk) => `${chunk.length.toString(16)};x\r\n${chunk}\r\n`)
            .join('') ?? ''
        }0\r\nT: 1\r\n\r\n`
      : `Content-Length: ${body.length}\r\n\r\n${body}`;
  const body = fc.oneof(fc.string({ maxLength: 60 }), fc.constantFrom(get('/inner'), reply(500)));
  const exchange = fc.record({
    method: fc.constantFrom('GET', 'HEAD', 'POST', 'M-SEARCH'),
    path: fc.webPath().map((path) => path || '/'),
    host: hostName,
    status: fc.constantFrom(200, 204, 304, 404),
    sent: body,
    received: body,
    isChunked: fc.boolean(),
    continues: fc.boolean(),
  });
  const hasBody = ({ method, status }) => method !== 'HEAD' && status !== 204 && status !== 304;
  const asked = ({ method, path, host, sent, isChunked }) =>
    `${method} ${path} HTTP/1.1\r\nhOST:  ${host}\r\n${framed(sent, isChunked)}`;
  const answered = (each) =>
    `${each.continues ? 'HTTP/1.1 100 Continue\r\n\r\n' : ''}HTTP/1.1 ${each.status} X\r\n` +
    (hasBody(each) ? framed(each.received, each.isChunked) : 'Content-Length: 9\r\n\r\n');
  const exchanges = fc.array(exchange, { minLength: 1, maxLength: 5 });

  t.test('requests are read however they are cut, pipelined and reordered', async (t) => {
    holds(t, exchanges, cuts, fc.boolean(), sequence, fc.nat(), (all, shares, isPipelined, start, swapped) => {
      const batches = isPipelined ? [all] : all.map((each) => [each]);
      const turns = batches.flatMap((batch) => [
        ...split(0, batch.map(asked).join(''), shares),
        ...split(1, batch.map(answered).join(''), shares),
      ]);
      const packets = connection(0, turns, { starts: [start, start] });
      const at = 2 + (swapped % turns.length);
      if (packets[at].from === packets[at + 1].from) packets.splice(at, 0, packets[at + 1]);
      const facts = ({ method, path, host, status, flaw }, ...sizes) => [method, path, host, status, flaw, ...sizes];
      const found = read(packets).map((each) => facts(each, each.requestBytes, each.responseBytes));
      const expected = all.map((each) => facts(each, each.sent.length, hasBody(each) ? each.received.length : 0));
      return JSON.stringify(found) === JSON.stringify(expected);
    });
  });
  t.test('whichever packets are missing, no request is given the status of another', async (t) => {
    const pairsRightly = (dropped) => {
      const turns = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((n) => [
        [0, get(`/${n}`)],
        ...split(1, reply(400 + n, 'body'), [0.93]),
      ]);
      const found = read(connection(0, turns).filter((_, index) => !dropped.includes(index)));
      const isRight = ({ path, status, flaw }) => (path && status ? status === 400 + Number(path[1]) : flaw || !path);
      return found.every(isRight) && found.filter(({ path, status }) => path && status).length >= 8 - dropped.length;
    };
    holds(t, fc.array(fc.integer({ min: 2, max: 25 }), { maxLength: 12 }), pairsRightly, { numRuns: 600 });
  });

  const expecting = 'PUT /big HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 500\r\n\r\n';
  const cases = {
    'no answer': [inTurn(get('/')), 'GET / no answer'],
    'an answer that is no HTTP': [inTurn(get('/'), 'SSH-2.0-x\r\n'), 'GET / no readable answer malformed'],
    'a request that is no HTTP': [inTurn('\x00\x01', reply(400)), '400'],
    'no version': [inTurn('GET /a\r\n\r\n', reply(200)), 'GET /a 200 malformed'],
    'bare line feeds and spaces': [inTurn('get /a b HTTP/1.0\n\n', 'HTTP/1.0 200\n\n'), 'get /a b 200'],
    'a body that is refused': [inTurn(expecting, reply(401), get('/'), reply(200)), 'PUT /big 401', 'GET / 200'],
    'a body that stops short': [inTurn(get('/'), reply(200, 'long').slice(0, -1)), 'GET / 200 unfinished'],
    'a bad chunk': [
      inTurn(get('/'), 'HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n', get('/b'), reply(404)),
      'GET / 200 malformed',
      'GET /b 404',
    ],
    'an upgrade': [inTurn(get('/ws'), 'HTTP/1.1 101 X\r\n\r\n\x81\x02hi', '\x81\x00'), 'GET /ws 101'],
    'a tunnel': [
      inTurn('CONNECT a:443 HTTP/1.1\r\n\r\n', 'HTTP/1.1 200 OK\r\n\r\n', clientHello('a'), serverHello),
      'CONNECT a:443 200',
      'a TLS 1.3',
    ],
    'HTTP/2': [inTurn('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0', '\0\0\0\x04'), 'PRI * no answer'],
    'a line over the limit, without its last word': [
      inTurn(get(`/?${'a'.repeat(MAX_LINE_BYTES - 20)}&pw=${'s'.repeat(40)}`), reply(414)),
      `GET /?${'a'.repeat(MAX_LINE_BYTES - 20)}& 414 limit`,
    ],
    'other protocols': [inTurn('USER bob\r\n', '331 ok\r\n', 'RETR /etc/passwd\r\n', '550 no\r\n')],
  };
  for (const [name, [turns, ...expected]] of Object.entries(cases)) t.strictSame(talk(turns), expected, name);

  const untilClose = connection(0, [...inTurn(get('/'), 'HTTP/1.0 200 OK\r\n\r\nabc'), [1, 'defg'], [1, 'hi']]);
  t.match(read(untilClose), [{ responseBytes: 9, flaw: undefined, isDirect: true }], 'a body that ends at close');
  t.match(read(untilClose.toSpliced(4, 1)), [{ responseBytes: 9, flaw: undefined }], 'missing bytes still count');
  t.match(read(untilClose.slice(0, -2)), [{ flaw: 'unfinished' }], 'a capture that stops before the close');
  t.strictSame(brief(read(untilClose.map((each) => ({ ...each, captured: 20 })))), ['GET / 200 missing']);
  const midway = connection(0, [[0, 'the end of a body'], ...inTurn(get('/b'), reply(200))]).slice(2);
  t.match(read(midway), [{ path: '/b', status: 200, isDirect: false }], 'a capture that starts in mid-stream');
  const socks = connection(0, inTurn('\x05\x01\x00', '\x05\x00', get('/'), reply(200)));
  t.match(read(socks), [{ status: 200, isDirect: false }], 'through SOCKS');

  const numbers = [...Array(MAX_PIPELINED + 2).keys()];
  const flood = read(
    connection(0, [...numbers.map((n) => [0, get(`/${n}`)]), ...numbers.map((n) => [1, reply(200, 'x'.repeat(n))])]),
  );
  t.ok(flood.every(({ path, responseBytes, flaw }) => flaw === 'limit' || path === `/${responseBytes}`));
  t.equal(flood.filter(({ flaw }) => !flaw).length, MAX_PIPELINED, 'past the limit, the others keep their answers');
});

t.test('TLS', async (t) => {
  const shape = fc.record({ padding: fc.nat(3000), recordBytes: fc.integer({ min: 1, max: 4000 }) });
  holds(t, hostName, shape, cuts, (name, options, shares) => {
    const turns = [...split(0, clientHello(name, options), shares), ...split(1, serverHello, shares), [0, get('/')]];
    return talk(turns).join() === `${name} TLS 1.3`;
  });
  const hello = clientHello('a.test', { padding: 100 });
  t.strictSame(talk(inTurn(clientHello(), Buffer.of(21, 3, 3, 0, 2, 2, 40))), ['alert']);
  t.strictSame(talk(inTurn(hello, reply(400))), ['a.test not TLS']);
  t.strictSame(talk(inTurn('STARTTLS\r\n', '220 go\r\n', hello)), ['a.test no answer']);
  t.strictSame(talk(inTurn(hello.subarray(0, -2))), ['no readable answer unfinished'], 'half a name is none');
  t.strictSame(talk(inTurn(clientHello('a', { padding: MAX_HELLO_BYTES }), serverHello)), ['TLS 1.3 limit']);
  const packets = connection(0, [...split(0, hello, [0.5]), [1, serverHello]]);
  t.strictSame(brief(read(packets.toSpliced(3, 1))), ['TLS 1.3 missing']);
});

t.test('DNS', async (t) => {
  const record = fc.oneof(
    fc.tuple(hostName, fc.constant('A'), fc.ipV4()),
    fc.tuple(hostName, fc.constantFrom('CNAME', 'PTR', 'TXT'), hostName),
    fc.tuple(hostName, fc.constant('AAAA'), fc.constant('fd00::1')),
  );
  const lookups = fc.array(fc.tuple(hostName, fc.array(record, { maxLength: 5 })), { minLength: 1, maxLength: 4 });
  const facts = (found) => JSON.stringify(found.map(({ name, answers }) => [name, answers.map(Object.values)]));
  const overTcp = { server: [TARGET, 53] };
  holds(t, lookups, cuts, fc.constantFrom(53, 5300), (all, shares, port) => {
    const datagrams = all.map(([name, answers], id) => lookup(0, name, answers, { id, server: [TARGET, port] }));
    const messages = all.map(([name, answers], id) =>
      dnsMessages(name, answers, { id, encode: dnsPacket.streamEncode }),
    );
    const turns = [0, 1].flatMap((side) => split(side, Buffer.concat(messages.map((pair) => pair[side])), shares));
    const flows = [[0, 1].flatMap((side) => datagrams.map((pair) => pair[side])), connection(0, turns, overTcp)];
    return flows.every((packets) => facts(read(packets)) === JSON.stringify(all));
  });

  const two = [1, 2].map((n) => ['a', 'A', `10.0.0.${n}`]);
  const [question, answer] = lookup(0, 'a', two);
  t.strictSame(brief(read([question, question, answer, answer])), ['a NOERROR'], 'a repeat is one lookup');
  t.strictSame(brief(read([question])), ['a no answer']);
  t.strictSame(brief(read(lookup(0, 'a', [], { code: 3 }))), ['a NXDOMAIN']);
  t.strictSame(brief(read([question, lookup(0, 'b', two)[1]])), ['b NOERROR', 'a no answer']);
  t.match(read([question, { ...answer, captured: answer.payload.length - 1 }]), [
    { answers: { length: 1 }, answerCount: 2, flaw: 'missing' },
  ]);
  t.strictSame(brief(read([{ ...question, payload: 'not a message' }])), ['no readable answer malformed']);
  t.strictSame(talk(inTurn('id\n', 'uid=0(root) gid=0(root)\n'), overTcp), [], 'a shell on port 53');
  t.strictSame(talk(inTurn(get('/'), reply(200)), overTcp), ['GET / 200']);
  const zone = dnsMessages('a', two, { type: 'AXFR', encode: dnsPacket.streamEncode });
  t.match(read(connection(0, [...inTurn(...zone), [1, zone[1]]], overTcp)), { length: 1, 0: { answerCount: 4 } });
});

t.test('damaged traffic never throws, and leaves nothing buffered', async (t) => {
  const dns = dnsMessages('a.test', [['a.test', 'MX', { exchange: 'b.test' }]], { encode: dnsPacket.streamEncode });
  const chunked = 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n';
  const messages = fc.constantFrom(get('/a'), reply(200, 'abc'), chunked, clientHello('a.test'), serverHello, ...dns);
  const changes = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 });
  const turn = fc.tuple(
    fc.nat(1),
    messages,
    changes,
    fc.array(
      fc.nat(9).map((n) => n / 10),
      { maxLength: 2 },
    ),
  );
  const flow = [fc.array(turn, { maxLength: 8 }), fc.array(fc.nat(20), { maxLength: 3 }), fc.constantFrom(53, 80)];
  const survives = (turns, dropped, port, room) => {
    const damaged = turns.flatMap(([side, message, changed, shares]) => {
      const bytes = Buffer.from(message);
      for (const [at, byte] of changed) bytes[at % bytes.length] = byte;
      return split(side, bytes, shares);
    });
    const packets = connection(0, damaged, { server: [TARGET, port] }).filter(
      (_, at) => at === 0 || !dropped.includes(at),
    );
    read(packets, room);
    read(
      packets.map((each) => ({ ...each, protocol: 'udp', payload: each.payload.slice(2) })),
      room,
    );
  };
  holds(t, ...flow, fc.constantFrom(0, 600, ROOM), survives, { numRuns: 1500 });
});
