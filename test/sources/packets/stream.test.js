import fc from 'fast-check';
import t from 'tap';
import { DEFAULT_FILE_HEADER, PcapStream } from '../../../sidecar/sources/packets/stream.js';
import { parseCounts } from '../../../sidecar/sources/packets/tcpdump.js';
import { cutAt, cuts, holds } from '../../fixtures/property.js';

const record = (data, length = data.length) =>
  Buffer.concat([Buffer.from(new Uint32Array([1, 2, length, length]).buffer), data]);

t.test("the stream yields every whole record but the recorder's own, however it is cut", async (t) => {
  holds(t, fc.array(fc.uint8Array()), cuts, (packets, points) => {
    const read = [];
    const stream = new PcapStream({
      isOwn: (_linkType, _bytes, start, end) => end - start === 3,
      batch: ({ bytes, offsets }) =>
        offsets.slice(1).forEach((end, index) => read.push(bytes.toString('hex', offsets[index], end))),
    });
    const unfinished = record(Buffer.alloc(5), 6);
    for (const piece of cutAt(
      Buffer.concat([DEFAULT_FILE_HEADER, ...packets.map((data) => record(data)), unfinished]),
      points,
    ))
      stream.push(piece);
    return read.join() === packets.flatMap((data) => (data.length === 3 ? [] : record(data).toString('hex'))).join();
  });
});

t.test('a stream that is out of step is refused', async (t) => {
  t.throws(() => new PcapStream({}).push(Buffer.alloc(24)), { code: 'BAD_PCAP' });
  t.throws(() => new PcapStream({}).push(Buffer.concat([DEFAULT_FILE_HEADER, record(Buffer.alloc(0), 2 ** 31)])), {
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
    { received: 1, dropped: 1 },
  );
  t.equal(parseCounts('tcpdump: 5 packets captured'), undefined);
});
