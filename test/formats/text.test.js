import fc from 'fast-check';
import t from 'tap';
import { LineSplitter } from '../../sidecar/formats/lines.js';
import { parseGateways, parseSockets, TCP_STATE } from '../../sidecar/formats/proc-net.js';
import { markLine, parseMark, parseTiming, timingHeader, timingLine } from '../../sidecar/formats/terminal.js';
import { cutAt, cuts, holds } from '../fixtures/property.js';

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

t.test('lines are the same however their bytes are cut, and stay valid', async (t) => {
  holds(t, fc.string({ unit: fc.constantFrom('a', '\n', '\u20ac'), maxLength: 60 }), cuts, (text, shares) => {
    const [splitter, lines] = [new LineSplitter(), []];
    for (const chunk of cutAt(Buffer.from(text), shares)) {
      splitter.push(chunk);
      for (let line; (line = splitter.lineBytes());) lines.push(line.subarray(0, -1));
    }
    return same([...lines, splitter.rest()].map(String), text.split('\n'));
  });
});

t.test('a long line is not copied again for each chunk', async (t) => {
  const [splitter, memories] = [new LineSplitter(), new Set()];
  for (let count = 0; count < 1000; count++) {
    splitter.push(Buffer.alloc(8192, 'a'));
    memories.add(splitter.line() ?? splitter.rest().buffer);
  }
  t.ok(memories.size < 12);
});

t.test('timing and marks lines are read as they were written', async (t) => {
  const [delayUs, count] = [fc.nat({ max: 2 ** 31 - 1 }), fc.nat()];
  const entries = fc.oneof(
    fc.record({ kind: fc.constantFrom('input', 'output'), delayUs, length: count }),
    fc.record({ kind: fc.constant('resize'), delayUs, cols: count, rows: count }),
  );
  holds(t, entries, (entry) => same(parseTiming(timingLine(entry).trimEnd()), entry));
  const marks = fc.record({ kind: fc.constantFrom('error', 'hidden-input'), offset: count, length: count });
  holds(t, marks, (mark) => same(parseMark(markLine(mark).trimEnd()), mark));
  t.same(parseTiming(timingHeader('TERM', 'xterm').trimEnd()), { kind: 'other', delayUs: 0 });
  t.strictSame(['', 'O 1 3', 'O 0.000001 TERM x', 'H 0.000000 3'].filter(parseTiming), []);
});

t.test('the tables of /proc/net', async (t) => {
  const sockets = [
    '  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode',
    `   0: 0200000A:0016 ${'0'.repeat(24)}01000000:9C40 01 00000000:00000000 00:00000000 00000000  0  0 77 1 0\n`,
  ];
  t.strictSame(parseSockets(sockets.join('\n')), [
    { address: '10.0.0.2', port: 22, peer: '::1', peerPort: 40000, state: TCP_STATE.established, inode: 77 },
  ]);
  const none = '0'.repeat(32);
  const route = 'Iface\tDestination\tGateway \tFlags\neth0\t00000000\t0100000A\t0003\n';
  const ipv6Route = `${none} 00 ${none} 00 fe80${'0'.repeat(27)}1 00000400 00000001 00000000 00000003 eth0\n`;
  t.strictSame(parseGateways(route, ipv6Route), ['10.0.0.1', 'fe80::1']);
});
