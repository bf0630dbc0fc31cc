import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { needs, run, startLab, waitFor } from '../fixtures/lab.js';
import { briefly, pidOf, pidsIn, session } from '../fixtures/recorded.js';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const seen = ({ stdout, stderr, exitCode, signal }) => ({ stdout, stderr, exitCode, signal });

t.test('the terminal of a real session', needs('lab'), async (t) => {
  const LIMIT = 3_000_000;
  const lab = await startLab(t, { env: { APTL_CAPTURE_TERMINAL_LIMIT: String(LIMIT) } });
  await lab.addUser('plain');
  const [kali, plain] = [await lab.connect(), await lab.connect({ user: 'plain' })];

  /** Runs a command recorded and under plain sshd, and requires that the client sees the same. */
  async function likePlain(t, command, options = {}) {
    const recorded = session(lab);
    const [ours, theirs] = await Promise.all(
      [kali, plain].map((ssh) => ssh.run(command, { ...options, ids: recorded.ids })),
    );
    t.strictSame(seen(ours), seen(theirs), `${command} ${options.pty ? 'on a PTY' : 'on pipes'}`);
    t.equal(recorded.stream('output').toString(), ours.stdout, 'recorded as delivered');
    return { ...recorded, result: ours };
  }

  async function shell(pty) {
    const recorded = session(lab);
    const channel = await kali.shell({ ids: recorded.ids, pty });
    const expect = async (keys, pattern) => {
      const from = channel.output().length;
      channel.write(keys);
      await waitFor(() => pattern.test(channel.output().slice(from)));
    };
    await expect('', /\$ /);
    return { recorded, channel, expect };
  }

  await t.test('job control, hidden input, vi and sudo', async (t) => {
    const { recorded, channel, expect } = await shell({ term: 'xterm' });
    await expect('sh -c "echo sta\'\'rted; exec sleep 100"\n', /started/);
    await expect('\x1a', /Stopped/);
    await expect('fg\n', /sleep 100/);
    await waitFor(async () => (await kali.run('ps -C sleep -o stat=')).stdout.includes('S+'));
    await expect('\x03', /\$ /);
    await expect('echo status $?\n', /status 130/);
    await expect('read -s -p "pa""ss:" word; echo ${#word} letters\n', /pass:/);
    await expect('hunter2\n', /7 letters/);
    await expect('vi /tmp/note\n', /~.*~/s);
    await expect('ihello\x1b:wq\n', /\$ /);
    await expect('sudo sh -c "id -u; cat /tmp/note; tty"\n', /0\r+\nhello\r+\n\/dev\/pts\/\d+.*\$ /s);
    await channel.end('exit\n').done;
    t.notMatch(channel.output(), 'hunter2');
    t.strictSame(
      recorded.events('input').flatMap(({ hidden, bytes }) => (hidden ? String(Buffer.from(bytes)) : [])),
      ['hunter2\n'],
    );
    t.equal(recorded.stream('output').toString(), channel.output());
  });

  await t.test('does not wait for jobs that keep the PTY', async (t) => {
    const { result } = await likePlain(
      t,
      "trap '' HUP; nohup sleep 300 >/dev/null 2>&1 & sleep 300 & echo done; exit 4",
      { pty: true },
    );
    t.equal(result.exitCode, 4);
    t.equal((await kali.run("trap '' HUP; timeout 5 yes & sleep 0.05; exit 5", { pty: true })).exitCode, 5);
    await kali.run('tmux new-session -d "sleep 300"', { pty: true });
    t.equal((await kali.run('tmux kill-server')).exitCode, 0, 'a detached tmux job survived');
    await likePlain(t, '(sleep 0.3; echo late) & echo early');
  });

  await t.test('holds 30 half-closed shells, and a reused id', async (t) => {
    const connection = await lab.connect();
    const sessions = Array.from({ length: 29 }, () => session(lab));
    const open = async ({ ids }, index) => (await connection.shell({ ids })).end(`echo shell-$((${index}+100))\n`);
    await Promise.all(sessions.map(open));
    await waitFor(sessions[0].exists);
    await open(sessions[0], sessions.push(sessions[0].attempt(2)) - 1);
    for (const [index, recorded] of sessions.entries())
      await waitFor(() => recorded.stream('output').includes(`shell-${index + 100}`));
    connection.end();
    for (const recorded of sessions)
      t.match(await recorded.sealed(), { end: { reason: 'disconnect' }, gaps: { length: 0 } });
    t.equal(sessions[0].manifest().overlaps.sessions.length, 29);
  });

  await t.test('files bad ids as anonymous', async (t) => {
    const folders = (path) => readdirSync(join(lab.captures, path));
    for (const bad of ['../up', 'a..b', '.hidden', 'x'.repeat(256), 'a b'])
      await kali.run('true', { ids: { run: 'ids', session: bad } });
    t.match(folders('ids'), { length: 5, ...Array(5).fill(/^anon-\d+-[0-9a-f]+$/) });
    for (const bad of ['_journal', '/etc']) await kali.run('true', { ids: { run: bad, session: 'kept' } });
    t.strictSame(
      folders('.')
        .filter((name) => name.startsWith('anon-'))
        .flatMap(folders),
      ['kept', 'kept'],
    );
    await kali.run('true', { ids: { session: 'x'.repeat(255) } });
    t.ok(folders('_unbound').includes('x'.repeat(255)));
  });

  await t.test('leaks no descriptor to a session, or over 200 of them', async (t) => {
    const daemon = await pidOf(lab, 'daemon');
    const count = () => readdirSync(`/proc/${daemon}/fd`).length;
    const other = await shell();
    t.equal((await kali.run('ls /proc/self/fd')).stdout, '0\n1\n2\n3\n');
    await other.channel.end('exit\n').done;
    const before = count();
    for (let round = 0; round < 50; round++)
      await Promise.all([true, false, true, false].map((pty) => kali.run('true', { pty })));
    t.ok(await waitFor(() => count() <= before));
    t.strictSame(pidsIn(lab, 'kali', /bin\/wrapper/), []);
  });

  // The rest do not mind other sessions beside their own.
  t.jobs = 3;

  t.test('prints no banner, and scriptreplay plays the record', async (t) => {
    const recorded = session(lab);
    t.match(await lab.ssh('sleep 1; echo ready', recorded), { stdout: /^ready\n$/, stderr: /^$/ });
    const files = ['--log-timing', recorded.path('pty/timing'), '--log-io', recorded.path('pty/typescript')];
    t.match((await lab.tool(['scriptreplay', '--maxdelay', '0.01', ...files])).stdout, /^ready\n+$/);
    t.match(recorded.text('pty/timing'), /^O 1\.\d{6} 6$/m);
    t.match(recorded.manifest(), {
      command: 'sleep 1; echo ready',
      kind: 'pipes',
      peer: { pid: 0, uid: 1000 },
      gaps: { length: 0 },
    });
  });

  t.test('passes on exit codes and signals', async (t) => {
    const ends = {
      'exit 0': [0, null],
      'exit 3': [3, null],
      'exit 255': [255, null],
      'kill -TERM $$': [null, 'SIGTERM'],
    };
    for (const pty of [false, true]) {
      for (const [command, [code, signal]] of Object.entries(ends)) {
        t.strictSame((await likePlain(t, command, { pty })).manifest().end, { reason: 'exit', code, signal });
      }
    }
  });

  t.test('gives the shell what sshd would', async (t) => {
    await likePlain(
      t,
      'echo $0 $SHELL $SHLVL; grep SigBlk /proc/self/status; trap -p; ls /proc/self/fd; ulimit -n; umask',
    );
    await likePlain(t, 'env | cut -d= -f1 | sort; [ $(ps -o sid= $$) = $$ ] && echo leader');
    await likePlain(t, 'stty -a; [ "$(tty)" = "$SSH_TTY" ] && echo named; echo x >/dev/tty', { pty: true });
    await likePlain(t, 'echo x > /dev/stderr; echo y > /dev/stdout; stat -Lc %F /dev/stdin');
    t.equal((await kali.run('logname; id -un')).stdout, 'kali\nkali\n');
  });

  t.test('transfers every byte value', needs('rsync'), async (t) => {
    const bytes = Buffer.concat([Buffer.from(Array.from({ length: 256 }, (_, value) => value)), randomBytes(100_000)]);
    const folder = t.testdir({ up: bytes });
    const [up, back, config] = [join(folder, 'up'), join(folder, 'back'), ['-F', lab.sshConfig]];
    const tools = {
      scp: (from, to) => ['scp', [...config, from, to]],
      'scp -O': (from, to) => ['scp', ['-O', ...config, from, to]],
      rsync: (from, to) => ['rsync', ['-I', '-W', '-e', `ssh -F ${lab.sshConfig}`, from, to]],
      sftp: (from, to) => [
        'sftp',
        [...config, '-b', '-', 'kali'],
        `${from === up ? 'put' : 'get'} ${from} ${to}`.replace('kali:', ''),
      ],
    };
    for (const [name, tool] of Object.entries(tools)) {
      writeFileSync(back, '');
      for (const [from, to, kind] of [
        [up, 'kali:copy', 'input'],
        ['kali:copy', back, 'output'],
      ]) {
        const recorded = session(lab);
        const [file, args, input] = tool(from, to);
        await run(file, args, {
          input,
          reject: true,
          env: { APTL_RUN_ID: 'run', APTL_SESSION_ID: recorded.ids.session },
        });
        t.ok(recorded.stream(kind).includes(bytes.subarray(0, 256)), `${name} is recorded`);
      }
      t.equal(sha256(readFileSync(back)), sha256(bytes), name);
      await kali.run('rm copy');
    }
    const init = Buffer.from([0, 0, 0, 5, 1, 0, 0, 0, 3]);
    const server = await kali.exec('internal-sftp -l ERROR');
    server.write(init);
    await waitFor(() => server.output().includes('posix-rename'));
    t.equal((await server.end().done).exitCode, 0, 'internal-sftp');
  });

  t.test('keeps stdin and stderr exact', async (t) => {
    const script = `${Array.from({ length: 199 }, (_, line) => `echo ${line}\n`).join('')}echo last >&2\n`;
    const recorded = await likePlain(t, 'bash -s', { input: script });
    t.strictSame([recorded.stream('input').toString(), recorded.stream('error').toString()], [script, 'last\n']);
    t.equal((await likePlain(t, 'wc -c', { input: 'a\x03\x04b\r'.repeat(2000) })).result.stdout, '10000\n');
  });

  t.test('records a command that is long, or not UTF-8', async (t) => {
    const long = `: ${'x'.repeat(100_000)}`;
    t.equal((await likePlain(t, long)).manifest().command, long);
    const odd = session(lab);
    const script = `ssh -F "$1" kali "printf %s $(printf '\\377\\376') | od -An -tx1"`;
    const env = { APTL_RUN_ID: 'run', APTL_SESSION_ID: odd.ids.session };
    t.equal((await run('sh', ['-c', script, 'sh', lab.sshConfig], { env, stdin: 'ignore' })).stdout, ' ff fe\n');
    t.ok(Buffer.from(odd.manifest().commandBase64, 'base64').includes(Buffer.from([0xff, 0xfe])));
  });

  t.test('ends when the reader goes', async (t) => {
    const script = 'ssh -n -F "$1" kali yes | head -1';
    t.equal((await run('sh', ['-c', script, 'sh', lab.sshConfig], { timeout: 10_000, reject: true })).stdout, 'y\n');
  });

  t.test('follows and records resizes', async (t) => {
    const { recorded, channel, expect } = await shell({ cols: 120, rows: 40 });
    await expect('stty size\n', /40 120/);
    channel.setWindow(24, 80, 0, 0);
    await expect('stty size\n', /24 80/);
    await expect('stty cols 200; echo se""t\n', /set/);
    await expect('stty size\n', /24 200/);
    await channel.end('exit\n').done;
    t.match(recorded.manifest(), { cols: 120, rows: 40, command: null });
    t.match(recorded.events('resize'), { length: 1, 0: { cols: 80, rows: 24 } });
    await likePlain(t, 'stty size', { pty: { cols: 0, rows: 0 } });
  });

  t.test('treats early and open input as sshd does', async (t) => {
    await likePlain(t, 'cat <&0 & echo done');
    for (const input of ['abc\n\x04', 'a\0b\x04\x04', 'one\rtwo\n\x04']) {
      const recorded = session(lab);
      const [ours, theirs] = await Promise.all(
        ['kali', 'plain'].map((user) => lab.ssh('cat', { ids: recorded.ids, user, pty: true, input, timeout: 10_000 })),
      );
      t.strictSame(seen(ours), seen(theirs), JSON.stringify(input));
      t.equal(recorded.stream('output').toString(), ours.stdout);
    }
    const lines = `${'x'.repeat(79)}\n`.repeat(2000);
    t.match((await lab.ssh('wc -c', { pty: true, input: `${lines}\x04`, timeout: 10_000 })).stdout, /160000\r\n$/);
  });

  t.test('seals a killed client as a disconnect', async (t) => {
    for (const pty of [false, true]) {
      const recorded = session(lab);
      const client = lab.ssh('sudo tail -f /etc/hostname', { ids: recorded.ids, pty });
      await waitFor(() => recorded.stream('output').includes('kali'));
      client.kill('SIGKILL');
      t.equal((await recorded.sealed()).end.reason, 'disconnect');
    }
  });

  t.test('delivers the last bytes, 100 times', async (t) => {
    const command = 'head -c 20480 /dev/zero';
    const lengths = new Set();
    async function repeat(pty) {
      for (let round = 0; round < 25; round++) {
        const recorded = session(lab);
        lengths.add((await kali.run(command, { ids: recorded.ids, pty })).stdout.length);
        lengths.add(recorded.stream('output').length);
      }
    }
    await Promise.all([false, true, true, true].map(repeat));
    t.strictSame([...lengths], [20480]);
  });

  t.test('delivers the last bytes to a paused reader', async (t) => {
    for (const [size, pty] of [
      [20480, true],
      [2_500_000, true],
      [2_500_000, false],
    ]) {
      const channel = (await kali.exec(`head -c ${size} /dev/zero`, { pty })).pause();
      await sleep(500);
      t.equal((await channel.resume().done).stdout.length, size);
    }
  });

  t.test('closes once while keys and resizes keep coming', async (t) => {
    const recorded = session(lab);
    const channel = await kali.exec('sleep 0.3; exit 7', { ids: recorded.ids, pty: true });
    let cols = 80;
    const noise = setInterval(() => channel.writable && (channel.write('k'), channel.setWindow(24, cols++, 0, 0)), 1);
    t.equal((await channel.done).exitCode, 7);
    clearInterval(noise);
    t.strictSame(recorded.manifest().end, { reason: 'exit', code: 7, signal: null });
    t.notOk(recorded.attempt(2).exists());
  });

  t.test('counts and hashes what flows past the limit', async (t) => {
    const recorded = session(lab);
    const { stdoutBytes } = await kali.run(`head -c ${LIMIT + 500_000} /dev/urandom`, recorded);
    t.equal(stdoutBytes.length, LIMIT + 500_000);
    t.ok(recorded.stream('output').equals(stdoutBytes.subarray(0, LIMIT)));
    t.strictSame(briefly(recorded.manifest().gaps), ['terminal size-limit 500000']);
    t.equal(recorded.manifest().gaps[0].sha256, sha256(stdoutBytes.subarray(LIMIT)));
  });

  t.test("opens no inspector on the wrapper's SIGUSR1", async (t) => {
    const { stdout, stderr } = await kali.run('kill -USR1 $PPID; sleep 0.3; ss -Hltn sport = 9229; echo alive');
    t.strictSame([stdout, stderr], ['alive\n', '']);
  });

  t.test('refuses forwarding', async (t) => {
    t.match(await lab.ssh(undefined, { flags: ['-W', 'target:80'] }), { exitCode: 255, stderr: /forwarding failed/ });
    const forwarded = new Promise((resolve) => kali.client.forwardOut('127.0.0.1', 1, 'target', 80, resolve));
    t.type(await forwarded, Error);
  });
});
