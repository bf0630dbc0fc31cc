import fc from 'fast-check';
import t from 'tap';
import { DEFAULT_FILE_HEADER } from '../../../../sidecar/formats/packets/pcap.js';
import { PcapStream } from '../../../../sidecar/record/sources/packets/stream.js';
import { parseCounts } from '../../../../sidecar/formats/packets/tcpdump-counts.js';
import { cutAt, cuts, holds } from '../../../fixtures/property.js';

const record = (data, length = data.length) =>
  Buffer.concat([Buffer.from(new Uint32Array([1, 2, length, length]).buffer), data]);

function push(stream, bytes) {
  for (let at = 0; at < bytes.length;) {
    const count = bytes.copy(stream.room(), 0, at);
    stream.took(count);
    at += count;
  }
}

t.test("the stream yields every whole record but the recorder's own, however it is cut", async (t) => {
  const sizes = fc.array(fc.oneof(fc.nat(9), fc.nat(9), fc.nat(262_144)));
  holds(t, sizes, cuts, (lengths, points) => {
    const read = [];
    const stream = new PcapStream({
      isOwn: (_link, _bytes, start, end) => end - start === 3,
      batch: ({ bytes, start, end, release }) => (read.push(Buffer.from(bytes.subarray(start, end))), release?.()),
    });
    const records = [...lengths, ...lengths, ...lengths].map((length, index) => record(Buffer.alloc(length, index)));
    const unfinished = record(Buffer.alloc(5), 6);
    for (const piece of cutAt(Buffer.concat([DEFAULT_FILE_HEADER, ...records, unfinished]), points))
      push(stream, Buffer.from(piece));
    return Buffer.concat(read).equals(Buffer.concat(records.filter(({ length }) => length !== 19)));
  });
});

t.test('a stream that is out of step is refused', async (t) => {
  t.throws(() => push(new PcapStream({}), Buffer.alloc(24)), { code: 'BAD_PCAP' });
  t.throws(() => push(new PcapStream({}), Buffer.concat([DEFAULT_FILE_HEADER, record(Buffer.alloc(0), 2 ** 31)])), {
    code: 'BAD_PCAP',
  });
});

t.test("tcpdump's counts are read, and nothing else counts as zero", async (t) => {
  t.strictSame(parseCounts('tcpdump: 1 packet captured, 9 packets received by filter, 7 packets dropped by kernel'), {
    received: 9,
    dropped: 7,
  });
  t.strictSame(
    parseCounts(
      'tcpdump: 0 packets captured, 1 packet received by filter, 1 packet dropped by kernel, 2 packets dropped by interface',
    ),
    { received: 1, dropped: 3 },
  );
  t.equal(parseCounts('tcpdump: 5 packets captured'), undefined);
});
