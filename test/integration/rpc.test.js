import { once } from 'node:events';
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { connect } from 'node:net';
import fc from 'fast-check';
import t from 'tap';
import { unlessMissing } from '../../sidecar/base/errors.js';
import { closeAll, createMemfd, createPipe, write } from '../../sidecar/linux/descriptors.js';
import { libc } from '../../sidecar/linux/libc.js';
import { connectTo, receive, send } from '../../sidecar/linux/socket.js';
import { modesOf, openPty, rawModes, setModes } from '../../sidecar/linux/terminal.js';
import { encodeFrame, FrameReader } from '../../sidecar/channel/protocol/frames.js';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { journalOf, pidOf, session } from '../fixtures/recorded.js';

const fcntl = libc('fcntl', 'int', 'int', 'int', 'long');
const OPEN = {
  ...{ type: 'open', run: 'run', session: 'forged', trace: null, channel: '0'.repeat(32), nonce: '1'.repeat(32) },
  ...{ kind: 'pipes', term: null, size: { cols: 0, rows: 0 }, ended: {}, away: null },
  preamble: { command: null, typed: 0, echoed: 0 },
};
const framed = (body) => Buffer.concat([Buffer.from(new Uint32Array([body.length]).buffer).reverse(), body]);

/** A connection that can pass descriptors. `replies` are those so far, and end with null at EOF. */
function dial(path) {
  const [fd, reader, replies] = [connectTo(path), new FrameReader(), []];
  const poll = () => {
    for (let result; replies.at(-1) !== null && (result = receive(fd)) !== -11;) {
      replies.push(...(result.bytes?.length ? reader.push(result.bytes) : [null]));
    }
    return replies;
  };
  const refusal = async () => {
    await waitFor(() => poll().at(-1) === null, { intervalMs: 1 });
    closeSync(fd);
    return replies.find((reply) => reply?.type === 'error')?.code;
  };
  return {
    fd,
    poll,
    refusal,
    send: (frame, fds = []) => send(fd, Buffer.isBuffer(frame) ? frame : encodeFrame(frame), fds),
  };
}

// Only the first test starts a witness.
t.jobs = 2;

t.test('the control socket', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const path = `/proc/${lab.pid('kali')}/root/run/aptl-capture/capture.sock`;
  const [kali, bystander, daemon] = [await lab.connect(), session(lab), await pidOf(lab, 'daemon')];
  const cat = await kali.exec('cat', bystander);
  const echoes = async (text) => cat.write(text) && waitFor(() => cat.output().endsWith(text));
  await echoes('first\n');
  /** Those that a peer can give or cause. The recorder's own files come and go. */
  const descriptors = () =>
    readdirSync(`/proc/${daemon}/fd`).filter((fd) => {
      const target = unlessMissing(() => readlinkSync(`/proc/${daemon}/fd/${fd}`));
      return /^(socket|pipe|\/memfd|\/dev\/pt|\/etc)/.test(target);
    }).length;
  const before = descriptors();
  const refusalOf = (...sends) => {
    const client = dial(path);
    for (const args of sends) client.send(...args);
    return client.refusal();
  };
  const pipes = () => [
    createMemfd('p'),
    ...[0, 1, 2]
      .flatMap(() => [createPipe(), createPipe()])
      .flatMap((pipe, index) => (index % 2 ? [pipe[1], createMemfd('s')] : [pipe[0]])),
  ];

  await t.test('answers a bad frame with a code', async (t) => {
    const cases = [
      ['FRAME_TOO_LARGE', Buffer.from([0, 0, 0x40, 1])],
      ['FRAME_TOO_LARGE', Buffer.from([255, 255, 255, 255])],
      ['BAD_FRAME', framed(Buffer.from([0xdd, 255, 255, 255, 255]))],
      ['BAD_VERSION', { ...OPEN, v: 2 }],
      ['BAD_FRAME', { type: 'delete', path: '/' }],
      ['BAD_FRAME', { ...OPEN, path: '/etc' }],
      ['BAD_FRAME', { ...OPEN, session: '../x' }],
      ['BAD_FRAME', { ...OPEN, run: '_journal' }],
      ['BAD_FRAME', { type: 'exit', code: 0, signal: null, session: bystander.ids.session }],
      ['OUT_OF_ORDER', { type: 'exit', code: 0, signal: null }],
    ];
    for (const [code, frame] of cases) t.equal(await refusalOf([frame]), code);
    t.equal(
      await refusalOf([OPEN, pipes()], [Buffer.concat(Array(500).fill(encodeFrame({ type: 'resize' })))]),
      'TOO_FAST',
    );
    t.equal(await refusalOf([OPEN, pipes()], [OPEN]), 'OUT_OF_ORDER');
  });

  await t.test('refuses wrong kinds and numbers of descriptors', async (t) => {
    const [good, file, { master, slave }] = [pipes(), openSync('/etc/passwd', 'r'), openPty({ cols: 80, rows: 24 })];
    const pty = { ...OPEN, kind: 'pty' };
    const cases = [
      [OPEN, []],
      [OPEN, good.slice(0, -1)],
      [OPEN, [...good, file]],
      [OPEN, Array(16).fill(file)],
      ...good.map((_, index) => [OPEN, good.with(index, file)]),
      [OPEN, good.with(1, good[2])],
      [{ ...OPEN, preamble: { command: 5, typed: 0, echoed: 0 } }, good],
      [pty, good],
      [pty, [good[0], master, slave]],
      [pty, [good[0], master, master]],
      [pty, [good[0], slave, slave]],
    ];
    for (const sent of cases) t.equal(await refusalOf(sent), 'BAD_DESCRIPTORS');
  });

  await t.test('takes a shared buffer of any size and offset', async (t) => {
    const [fds, client, largest] = [pipes(), dial(path), 2n ** 63n - 1n];
    t.equal(libc('ftruncate', 'int', 'int', 'long')(fds[3], largest), 0);
    libc('lseek', 'long', 'int', 'long', 'int')(fds[3], largest, 0);
    client.send({ ...OPEN, session: 'vast' }, fds);
    t.ok(await waitFor(() => client.poll().some((reply) => reply?.type === 'opened')));
    await echoes('still here\n');
    closeSync(client.fd);
    t.equal((await session(lab, { name: 'vast' }).sealed()).end.reason, 'wrapper-lost');
  });

  await t.test('is not stalled by a peer that makes its terminal blocking', async (t) => {
    const [outer, inner, client] = [openPty({ cols: 80, rows: 24 }), openPty({ cols: 80, rows: 24 }), dial(path)];
    for (const { slave } of [outer, inner]) setModes(slave, rawModes(modesOf(slave)));
    client.send({ ...OPEN, kind: 'pty', session: 'blocking' }, [createMemfd('p'), outer.slave, inner.master]);
    await waitFor(() => client.poll().some((reply) => reply?.type === 'opened'));
    await waitFor(async () => {
      for (const fd of [outer.slave, inner.master]) fcntl(fd, 4, 0);
      write(inner.slave, Buffer.alloc(100), 100);
      await echoes(`${Math.random()}\n`);
      return client.poll().at(-1) === null;
    });
    t.equal((await session(lab, { name: 'blocking' }).sealed()).end.reason, 'protocol');
    closeAll([client.fd, ...[outer, inner].flatMap(({ master, slave }) => [master, slave])]);
  });

  await t.test('serves a login past 2,000 idle connections', async (t) => {
    const idle = [];
    while (idle.length < 2000) await once(idle[idle.push(connect(path).on('error', () => {})) - 1], 'data');
    const recorded = session(lab);
    t.equal((await kali.run('true', recorded)).stderr, '');
    t.strictSame(recorded.manifest().gaps, []);
    t.ok(descriptors() < before + 600);
    await waitFor(() => idle.every((socket) => socket.readableEnded || socket.destroyed));
    t.match((await lab.cli('metrics')).stdout, /refusals_total\{code="TOO_SLOW"\} [1-9]/);
  });

  await t.test('takes 100,000 malformed frames', async (t) => {
    const valid = encodeFrame(OPEN);
    const flipped = fc
      .tuple(fc.integer({ min: 4, max: valid.length - 1 }), fc.nat(255))
      .map(([at, byte]) => Buffer.from(valid).fill(byte, at, at + 1));
    const noise = fc.uint8Array({ maxLength: 300, size: 'max' }).map((bytes) => framed(bytes));
    const frames = fc.sample(fc.oneof(flipped, noise, fc.constant(Buffer.from([1, 0, 0, 0]))), {
      seed: 4,
      numRuns: 5000,
    });
    let refused = 0;
    for (let sent = 0; sent < 100_000; sent += 250) {
      const clients = frames
        .slice(sent % 5000, (sent % 5000) + 250)
        .map((frame) => Object.assign(dial(path), { frame }));
      for (const client of clients) client.send(client.frame);
      for (const client of clients) if (await client.refusal()) refused++;
    }
    t.equal(refused, 100_000);
  });

  await t.test('holds at most 256 sessions, and says when it turns one away', async (t) => {
    const fds = pipes();
    const clients = [];
    while (clients.length < 255) {
      clients[clients.push(dial(path)) - 1].send({ ...OPEN, session: `many-${clients.length}` }, fds);
      await waitFor(
        () =>
          clients
            .at(-1)
            .poll()
            .some((reply) => reply?.type === 'opened'),
        { intervalMs: 1 },
      );
    }
    t.match(await kali.run('echo runs'), { stdout: 'runs', stderr: /warning: .*limit of 256 sessions/ });
    closeAll(clients.map(({ fd }) => fd));
    t.ok(await waitFor(() => journalOf(lab).some(({ reason }) => reason === 'too-many-sessions')));
    // A client waits only so long for its seal, and the next one would queue behind all of these.
    for (let number = 1; number <= clients.length; number++) await session(lab, { name: `many-${number}` }).sealed();
  });

  await t.test('leaves the daemon within bounds, and another session unharmed', async (t) => {
    t.equal(await pidOf(lab, 'daemon'), daemon);
    t.ok(await waitFor(() => descriptors() <= before));
    const peakMb = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${daemon}/status`, 'utf8'))[1]) / 1024;
    t.ok(peakMb < 190, `its peak resident size, Node's shared code included, was ${Math.round(peakMb)} MB`);
    const { stdout } = await cat.end().done;
    t.equal(bystander.stream('output').toString(), stdout);
    const { exitCode, stdout: findings } = await lab.cli('verify', bystander.folder);
    t.equal(exitCode, 0, 'it is intact', { findings });
  });
});

t.test('APTL_CAPTURE_ALLOWED_UIDS keeps other users out', needs('lab'), async (t) => {
  const lab = await startLab(t, { args: ['--no-witness'], env: { APTL_CAPTURE_ALLOWED_UIDS: '1000, 7' } });
  t.equal(await dial(`/proc/${lab.pid('kali')}/root/run/aptl-capture/capture.sock`).refusal(), 'UID_NOT_ALLOWED');
  t.equal((await lab.ssh('true')).stderr, '');
});
