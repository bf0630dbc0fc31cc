// The relay alone, on real pipes and terminals. The test is both the client and the shell.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { areChannelEnds, ChannelEnds } from '../../sidecar/channel/relay/ends.js';
import { Relay } from '../../sidecar/channel/relay/relay.js';
import { koffi } from '../../sidecar/linux/addons.js';
import * as io from '../../sidecar/linux/descriptors.js';
import { createInterrupter } from '../../sidecar/linux/interrupt.js';
import { Poller } from '../../sidecar/linux/poller.js';
import * as tty from '../../sidecar/linux/terminal.js';
import { End, soon } from '../fixtures/descriptors.js';

// A poller keeps its process alive for good.
const polls = t.capture(koffi().node, 'poll', koffi().node.poll);
// A busy sidecar's calls are interrupted now and then. Here that is 200 times as often.
const poller = new Poller(createInterrupter(50_000));
polls()[0].returned.unref();

const SIZE = { cols: 80, rows: 24 };
const ECHO_AT = 12;

function pipes() {
  const [client, shell] = [{}, {}];
  const fds = ['input', 'output', 'error'].flatMap((stream) => {
    const [[from, writer], [reader, to]] = [io.createPipe(), io.createPipe()];
    [client[stream], shell[stream]] = (stream === 'input' ? [writer, reader] : [reader, writer]).map(
      (fd) => new End(fd),
    );
    return [from, to, io.createMemfd('test')];
  });
  return { client, shell, ends: new ChannelEnds('pipes', {}, SIZE, fds) };
}

function terminals() {
  const [outer, inner] = [tty.openPty(SIZE), tty.openPty(SIZE)];
  tty.setModes(outer.slave, tty.rawModes(tty.modesOf(outer.slave)));
  const ends = new ChannelEnds('pty', {}, SIZE, [outer.slave, inner.master]);
  return { client: new End(outer.master), shell: new End(inner.slave), ends };
}

/** Starts a relay, and keeps what it reports: the bytes of each kind, `size`, `released` and `outcome`. */
function start(t, ends, admit = () => true) {
  const seen = { released: {} };
  const observer = {
    admit,
    chunk(kind, length, carrier) {
      const bytes = Buffer.alloc(length);
      carrier.copyDelivered(bytes);
      seen[kind] = (seen[kind] ?? '') + bytes.toString('latin1');
    },
    resize: (size) => (seen.size = size),
  };
  const relay = new Relay(ends, poller, observer, {
    released: (stream, ending) => (seen.released[stream] = ending),
    finished: (outcome) => (seen.outcome = outcome),
  });
  t.teardown(() => relay.stop());
  return { relay, seen, outcome: () => soon(() => seen.outcome) };
}

t.test('pipes: each stream is recorded as it is delivered, and ends by itself', async (t) => {
  const { client, shell, ends } = pipes();
  const { relay, seen, outcome } = start(t, ends);
  const sent = { input: 'in\0\xff', output: 'out\r\n', error: 'err' };
  client.input.write(sent.input);
  client.input.close();
  t.equal(await shell.input.toEof(), sent.input);
  relay.shellExited(false);
  await sleep(20);
  t.equal(seen.outcome, undefined, 'a job still holds the output');
  for (const stream of ['output', 'error']) {
    shell[stream].write(sent[stream]);
    shell[stream].close();
    t.equal(await client[stream].toEof(), sent[stream]);
  }
  t.equal(await outcome(), 'exit');
  t.hasStrict(seen, { ...sent, released: { input: 'eof', output: 'eof', error: 'eof' } });
});

t.test('pipes: with closeOnExit, what was written is delivered and no job is waited for', async (t) => {
  const { client, shell, ends } = pipes();
  const { relay, outcome } = start(t, ends);
  shell.output.write('last words');
  relay.shellExited(true);
  t.strictSame([await outcome(), await client.output.toEof()], ['exit', 'last words']);
});

for (const closeOnExit of [false, true]) {
  t.test(`pipes: no signal stalls a session or cuts its output, with closeOnExit ${closeOnExit}`, async (t) => {
    const results = new Set();
    for (let round = 0; round < 2000 && results.size < 2; round++) {
      const { client, shell, ends } = pipes();
      const { relay, seen, outcome } = start(t, ends);
      await nextTurn();
      shell.output.write('last words');
      for (const end of Object.values(shell)) end.close();
      poller.guard(() => relay.shellExited(closeOnExit));
      await nextTurn();
      results.add(`${seen.outcome ?? (await outcome())}: ${client.output.read()}, ${seen.output}`);
      for (const end of Object.values(client)) end.close();
    }
    t.strictSame([...results], ['exit: last words, last words']);
  });
}

t.test('pipes: a client that stops reading breaks one stream, and one that leaves is a disconnect', async (t) => {
  const { client, shell, ends } = pipes();
  const { seen, outcome } = start(t, ends);
  client.output.close();
  await soon(() => seen.released.output);
  t.strictSame([seen.released, seen.outcome, shell.output.write('x')], [{ output: 'broken' }, undefined, -32]);
  for (const stream of ['input', 'error']) client[stream].close();
  t.equal(await outcome(), 'disconnect');
});

t.test('pipes: nothing passes until it is admitted', async (t) => {
  const { client, shell, ends } = pipes();
  let [isOpen, retry] = [false, undefined];
  start(t, ends, (_length, later) => ((retry = later), isOpen));
  shell.output.write('held');
  await soon(() => retry);
  t.equal(client.output.read(), '');
  isOpen = true;
  retry();
  t.equal(client.output.read(), 'held');
});

t.test('pipes: a relay that takes over from another loses and repeats no byte', async (t) => {
  const { client, shell, ends } = pipes();
  const text = Array.from({ length: 200_000 }, (_, index) => index).join(' ');
  const records = [];
  for (let written = 0; client.output.read().length < text.length && records.length < 100;) {
    const { relay, seen } = start(t, ends);
    // The client is not reading, so each relay is stopped with bytes in the shared buffer.
    for (let turn = 0; turn < 4; turn++, await sleep(1))
      written += Math.max(0, shell.output.write(text.slice(written)));
    relay.stop();
    records.push(seen.output ?? '');
  }
  t.ok(records.length > 3);
  t.strictSame([client.output.text === text, records.join('') === text], [true, true]);
});

t.test('terminal: a resize comes before the keys after it, and a password is told apart', async (t) => {
  const { client, shell, ends } = terminals();
  const { relay, seen, outcome } = start(t, ends);
  await sleep(1);
  const size = { cols: 132, rows: 43 };
  tty.resize(client.fd, size);
  client.write('sudo\r');
  await Promise.all([shell.until('sudo\n'), client.until('sudo\r\n')]);
  t.strictSame([tty.windowSize(shell.fd), seen.size], [size, size]);
  const modes = tty.modesOf(shell.fd);
  modes[ECHO_AT] &= ~0o10;
  tty.setModes(shell.fd, modes);
  client.write('secret\r');
  await shell.until('secret\n');
  shell.write('bye');
  relay.shellExited(false);
  t.equal(await outcome(), 'exit');
  await client.until('bye');
  t.hasStrict(seen, { input: 'sudo\r', 'hidden-input': 'secret\r', output: client.text });
});

t.test('terminal: the relay is not idle while it holds bytes, and a hang-up is passed on', async (t) => {
  const { client, shell, ends } = terminals();
  const { relay, outcome } = start(t, ends);
  t.equal(relay.idle, true);
  await soon(() => (shell.write('x'.repeat(8192)), !relay.idle));
  client.close();
  t.equal(await outcome(), 'disconnect');
  t.equal(await shell.toEof(), '');
});

t.test("only a channel's own descriptors, in their order, are taken for one", async (t) => {
  const [piped, pty] = [pipes(), terminals()];
  const [from, to, buffer, ...rest] = piped.ends.fds;
  const [outer, master] = pty.ends.fds;
  t.ok(areChannelEnds('pipes', {}, piped.ends.fds) && areChannelEnds('pipes', { input: 'eof' }, rest));
  t.ok(areChannelEnds('pty', {}, [outer, master]));
  for (const fds of [rest, [to, from, buffer, ...rest], [from, to, from, ...rest]])
    t.notOk(areChannelEnds('pipes', {}, fds));
  for (const fds of [[master, outer], [master, master], [from, master], [outer]])
    t.notOk(areChannelEnds('pty', {}, fds));
});
