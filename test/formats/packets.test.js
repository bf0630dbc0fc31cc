import fc from 'fast-check';
import t from 'tap';
import { decodePacket } from '../../sidecar/formats/packets/decode.js';
import { PcapParser } from '../../sidecar/formats/packets/pcap-file.js';
import { frame, TCP } from '../fixtures/kernel-records.js';
import { cutAt, cuts, holds } from '../fixtures/property.js';

const v4 = { from: ['10.0.0.1', 40000], to: ['10.0.0.2', 80] };
const v6 = { from: ['fd00::1', 40000], to: ['fd00::2', 80] };

t.test('every link type gives the same packet', async (t) => {
  for (const linkType of [1, 113, 276]) {
    for (const ends of [v4, v6]) {
      for (const [protocol, flags] of Object.entries({ tcp: TCP.push, udp: 0, icmp: 8 })) {
        const [sourcePort, destinationPort] = protocol === 'icmp' ? [0, 0] : [40000, 80];
        const bytes = frame({ ...ends, linkType, protocol, flags, payload: 'hello', acknowledged: 7 });
        t.strictSame(decodePacket(linkType, bytes), {
          ...{ kind: 'ip', protocol, source: ends.from[0], destination: ends.to[0] },
          ...{ sourcePort, destinationPort, flags, serial: 0, payloadBytes: 5, payloadAt: bytes.length - 5 },
          ...{ acknowledged: protocol === 'tcp' ? 7 : 0, fragmentId: undefined },
        });
      }
    }
  }
});

t.test('what cannot be decoded says why', async (t) => {
  t.strictSame(decodePacket(105, frame(v4)), { kind: 'unsupported', linkType: 105 });
  t.strictSame(decodePacket(276, frame(v4).subarray(0, 30)), { kind: 'malformed' });
  t.strictSame(decodePacket(276, frame(v4).fill(0x42, 1, 2)), { kind: 'not-ip', etherType: 0x0842 });
});

t.test('VLAN tags, IPv6 options and fragments', async (t) => {
  const insert = (bytes, at, more) => Buffer.concat([bytes.subarray(0, at), Buffer.from(more), bytes.subarray(at)]);
  t.has(decodePacket(1, insert(frame({ ...v4, linkType: 1 }), 12, [0x81, 0, 0, 5])), { destinationPort: 80 });
  const extended = (type, header) => decodePacket(276, insert(frame(v6).fill(type, 26, 27), 60, header));
  t.has(extended(0, [6, 0, 0, 0, 0, 0, 0, 0]), { protocol: 'tcp', destinationPort: 80 });
  t.has(extended(44, [6, 0, 0, 1, 0, 0, 0, 0]), { protocol: 'tcp', destinationPort: 80 });
  t.has(extended(44, [6, 0, 0, 8, 0, 0, 0, 0]), { protocol: 'fragment', destinationPort: 0 });
  t.has(decodePacket(276, frame(v4).fill(1, 27, 28)), { protocol: 'fragment', destinationPort: 0 });
});

t.test('damaged packets never throw', async (t) => {
  const edits = fc.array(fc.tuple(fc.nat(79), fc.constantFrom(0, 1, 6, 17, 43, 44, 0x4f, 0x81, 0xff)));
  holds(
    t,
    fc.constantFrom(v4, v6),
    edits,
    fc.nat(80),
    (ends, changes, length) => {
      const bytes = frame(ends);
      for (const [at, value] of changes) bytes[at] = value;
      const packet = decodePacket(276, bytes.subarray(0, length));
      return packet.kind !== 'ip' || packet.payloadBytes >= 0;
    },
    { numRuns: 3000 },
  );
});

t.test('a packet is decoded without the bytes around it', async (t) => {
  holds(t, fc.constantFrom(v4, v6), fc.nat(80), (ends, length) => {
    const bytes = frame({ ...ends, acknowledged: 7 }).subarray(0, length);
    const chunk = Buffer.concat([Buffer.alloc(9, 0xff), bytes, Buffer.alloc(80, 0xff)]);
    const amid = decodePacket(276, chunk, 9, 9 + bytes.length);
    if (amid.kind === 'ip') amid.payloadAt -= 9;
    return JSON.stringify(amid) === JSON.stringify(decodePacket(276, bytes));
  });
});

t.test('a pcap of either byte order gives the same packets, however it is cut', async (t) => {
  const packet = fc.record({ seconds: fc.nat(2 ** 32 - 1), micros: fc.nat(999_999), bytes: fc.uint8Array() });
  holds(t, fc.array(packet), fc.boolean(), cuts, (packets, isBig, shares) => {
    const words = (...values) => Buffer.from(Uint32Array.from(values).buffer)[isBig ? 'swap32' : 'subarray']();
    const file = Buffer.concat([
      words(0xa1b2c3d4, isBig ? 0x00020004 : 0x00040002, 0, 0, 262_144, 113),
      ...packets.flatMap(({ seconds, micros, bytes }) => [words(seconds, micros, bytes.length, 1500), bytes]),
    ]);
    const [parser, found] = [new PcapParser(), []];
    for (const chunk of cutAt(file, shares)) {
      parser.push(chunk);
      for (let next; (next = parser.next(''));) found.push([next.timeUs, next.linkType, next.length, ...next.bytes]);
    }
    const expected = packets.map(({ seconds, micros, bytes }) => [seconds * 1e6 + micros, 113, 1500, ...bytes]);
    return parser.wholeBytes === file.length && JSON.stringify(found) === JSON.stringify(expected);
  });
});
