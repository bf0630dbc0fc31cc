import { once } from 'node:events';
import { createServer } from 'node:net';
import t from 'tap';
import { announce } from '../../../sidecar/channel/protocol/announce.js';
import { encodeFrame } from '../../../sidecar/channel/protocol/frames.js';

t.test('only a hello of this protocol is an answer', async (t) => {
  for (const [name, bytes, isAnswer] of [
    ['hello', encodeFrame({ type: 'hello' }), true],
    ['another version', encodeFrame({ type: 'hello', v: 2 }), false],
    ['no frame', 'SSH-2.0-OpenSSH\r\n', false],
  ]) {
    const path = `\0aptl-test-${process.pid}-${name}`;
    const server = createServer((socket) =>
      socket
        .resume()
        .on('error', () => {})
        .write(bytes),
    ).listen(path);
    await once(server, 'listening');
    t.equal(await announce(path), isAnswer, name);
    server.close();
  }
});
