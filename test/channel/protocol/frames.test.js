import fc from 'fast-check';
import t from 'tap';
import { CaptureError } from '../../../sidecar/base/errors.js';
import { encodeFrame, FrameReader } from '../../../sidecar/channel/protocol/frames.js';
import { cutAt, cuts, holds } from '../../fixtures/property.js';

t.test('frames come out as they went in, however the stream is cut', async (t) => {
  const message = fc.record(
    { type: fc.string(), size: fc.nat(), list: fc.array(fc.option(fc.boolean())) },
    { noNullPrototype: true },
  );
  holds(t, fc.array(message), cuts, (messages, points) => {
    const reader = new FrameReader();
    const read = cutAt(Buffer.concat(messages.map(encodeFrame)), points).flatMap((piece) => [...reader.push(piece)]);
    return JSON.stringify(read) === JSON.stringify(messages);
  });
});

t.test('any other body is refused with a code', async (t) => {
  holds(t, fc.uint8Array({ maxLength: 200 }), (body) => {
    try {
      return [...new FrameReader().push(Buffer.from([0, 0, 0, body.length, ...body]))].length === 0;
    } catch (error) {
      return error instanceof CaptureError && /^BAD_(FRAME|VERSION)$/.test(error.code);
    }
  });
});

t.test('16 KiB is the limit, and the header alone decides', async (t) => {
  t.strictSame([...new FrameReader().push(Buffer.from([0, 0, 0x40, 0]))], []);
  t.throws(() => [...new FrameReader().push(Buffer.from([0, 0, 0x40, 1]))], { code: 'FRAME_TOO_LARGE' });
});
