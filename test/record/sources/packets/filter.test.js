import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import t from 'tap';
import { PacketSocket } from '../../../../sidecar/linux/packet-socket.js';
import { watchProgram } from '../../../../sidecar/record/sources/packets/filter.js';
import { needs } from '../../../fixtures/prerequisites.js';

const LOOPBACK = 0x7f000001;

t.test("the kernel's filter leaves out the data of the known logins, and of no others", needs('root'), async (t) => {
  const server = createServer((socket) => socket.pipe(socket)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  const clients = ['login', 'elsewhere', 'stranger'].map((word) => ({ word, socket: connect(port, '127.0.0.1') }));
  await Promise.all(clients.map(({ socket }) => once(socket, 'connect')));
  const watch = new PacketSocket(watchProgram(port, []));
  t.teardown(() => {
    for (const { socket } of clients) socket.end();
    server.close();
    closeSync(watch.fd);
  });

  const known = [
    ...Array.from({ length: 62 }, (_, n) => ({ port: n + 1, addressTail: LOOPBACK })),
    { port: clients[1].socket.localPort, addressTail: LOOPBACK + 1 },
    { port: clients[0].socket.localPort, addressTail: LOOPBACK },
  ];
  for (const count of [1, 64]) t.ok(watch.filter(watchProgram(port, known.slice(-count))), `it takes ${count}`);
  for (const { word, socket } of clients) {
    socket.write(`<${word}>`);
    await once(socket, 'data');
  }
  const words = [];
  for (let packet; (packet = watch.receive());)
    words.push(...(/<[a-z]{5,}>$/.exec(packet.bytes.toString('latin1')) ?? []));
  t.strictSame(words, ['<elsewhere>', '<stranger>']);
});
