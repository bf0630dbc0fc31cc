import t from 'tap';
import { MAX_CHUNK } from '../../../sidecar/channel/relay/carriers.js';
import { Stream } from '../../../sidecar/record/recorder/stream.js';

t.test('records come out whole and in order, through many wraps and past 2^32 bytes', async (t) => {
  const [writer, pending] = [new Stream(), []];
  const reader = new Stream(writer.memory);
  const counters = new Int32Array(writer.memory);
  counters[0] = counters[16] = -20_000_000;
  let [wrong, read] = [0, 0];
  for (let handle = 0; handle < 1000; handle++) {
    const length = (handle * 77_777) % (MAX_CHUNK + 1);
    while (writer.roomAfter(length) < 0) {
      const visit = (number, kind, atUs, bytes) => {
        const expected = pending.shift();
        if (number !== read++ || kind !== 'error' || atUs !== 2 ** 45 + number || !bytes.equals(expected)) wrong++;
      };
      reader.release(reader.read(1, visit));
    }
    pending.push(Buffer.alloc(length, handle));
    writer.write(handle, 'error', 2 ** 45 + handle, length, (target) => target.fill(handle));
  }
  t.strictSame([wrong, read > 900], [0, true]);
});
