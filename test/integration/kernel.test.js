import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { PATHS } from '../../sidecar/base/paths.js';
import { readStatusFile } from '../../sidecar/record/sources/spool/status.js';
import { needs, run, startLab, waitFor } from '../fixtures/lab.js';
import { briefly, session, textOf, whenReady } from '../fixtures/recorded.js';

const count = (text, pattern) => text.match(pattern)?.length ?? 0;

t.test('audit and accounting of a real session', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();
  const auditctl = async (...flags) =>
    (await lab.inContainer('witness', ['auditctl', ...flags], { reject: true })).stdout;

  await t.test('are there as ssh returns', async (t) => {
    const recorded = session(lab);
    await lab.ssh('curl -s http://target/; echo x > /tmp/loot; sudo rm /tmp/loot', recorded);
    const log = await recorded.ausearch();
    for (const argv of ['a0=curl a1=-s a2=http://target/', 'a0=sudo a1=rm a2=/tmp/loot', 'a0=rm a1=/tmp/loot'])
      t.match(log, argv);
    t.match(log, 'laddr=172.30.1.20 lport=80');
    for (const change of ['CREATE', 'DELETE']) t.match(log, new RegExp(`name=/tmp/loot .*nametype=${change}`));
    t.strictSame(
      (await recorded.lastcomm()).filter((name) => /^(curl|rm)$/.test(name)),
      ['rm', 'curl'],
    );
    t.notMatch(log, 'aptl-capture-', 'no marker');
    t.strictSame(recorded.manifest().gaps, []);
  });

  await t.test('cover 32-bit calls', process.arch === 'x64' ? {} : { skip: 'needs x86-64' }, async (t) => {
    // An i386 ELF file whose code is mkdir("/tmp/32", 0700); exit(0).
    const words = (...values) => Buffer.from(new Uint32Array(values).buffer);
    const code = Buffer.from('b827000000bb6e800408b9c0010000cd8031c04031dbcd809090', 'hex');
    const header = Buffer.concat([
      Buffer.from('7f454c46010101000000000000000000', 'hex'),
      words(0x30002, 1, 0x8048054, 52, 0, 0, 0x200034, 1, 0),
    ]);
    const input = Buffer.concat([
      header,
      words(1, 0, 0x8048000, 0x8048000, 118, 118, 5, 0x1000),
      code,
      Buffer.from('/tmp/32\0'),
    ]);
    const recorded = session(lab);
    t.equal((await kali.run('cat > old; chmod +x old; ./old', { ...recorded, input })).exitCode, 0);
    t.match(await recorded.ausearch('--arch', 'i386'), /name=\/tmp\/32 .*syscall=mkdir/s);
  });

  await t.test('go to their own session, of eight on one connection', async (t) => {
    const sessions = Array.from({ length: 8 }, () => session(lab));
    const script = (id) => `cp /bin/true /tmp/own${id}; /tmp/own${id} plain; sudo /tmp/own${id} sudo;
      (setsid sh -c '/tmp/own${id} forked' &) | cat; ( (:) ); sleep 0.2`;
    await Promise.all(sessions.map((recorded, id) => kali.run(script(id), recorded)));
    for (const [id, recorded] of sessions.entries()) {
      const log = recorded.text('audit/audit.log');
      t.strictSame(
        log.match(/(?<=a0=".tmp.own)\d" a1="\w+/g),
        ['plain', 'sudo', 'forked'].map((how) => `${id}" a1="${how}`),
      );
      t.strictSame([...new Set(log.match(/(?<= ses=)\d+/g))], [String(recorded.manifest().auditSession)]);
      t.strictSame(
        (await recorded.lastcomm()).filter((name) => name.startsWith('own')),
        Array(3).fill(`own${id}`),
      );
    }
    t.equal(
      new Set(sessions.map((recorded) => recorded.manifest().totals.pacct.recorded)).size,
      1,
      'forks that ran nothing too',
    );
  });

  await t.test("keep the workload's own message as one line of its own type", async (t) => {
    const recorded = session(lab);
    const text = 'said\\ntype=EXECVE msg=audit(1.000:1): auid=$ARGV[0] ses=$ARGV[1] a0=forged\\0';
    const script = `socket(S, 16, 3, 9); $t = "${text}"; send(S, pack("LSSLL", 16 + length $t, 1107, 1, 1, 0) . $t, 0)`;
    await kali.run(`sudo perl -e '${script}' $(cat /proc/self/loginuid) $(cat /proc/self/sessionid)`, recorded);
    t.strictSame(recorded.text('audit/audit.log').match(/^\S+(?=.*a0=forged)/gm), ['type=USER_AVC']);
  });

  await t.test('keep a job that outlives its session, with its audit session', async (t) => {
    const recorded = session(lab);
    await kali.run('cp /bin/true /tmp/afterlife; mkfifo /tmp/go; tmux new-session -d "cat /tmp/go; /tmp/afterlife"', {
      ...recorded,
      pty: true,
    });
    await kali.run('echo > /tmp/go');
    t.ok(
      await waitFor(() =>
        new RegExp(` ses=${recorded.manifest().auditSession} comm="afterlife"`).test(textOf(lab, '_audit')),
      ),
    );
    t.ok(await waitFor(() => textOf(lab, '_proc-acct').includes('afterlife')));
  });

  await t.test('show a callback, a SYN scan and a pivot', async (t) => {
    const [listener, scan, pivot] = [session(lab), session(lab), session(lab)];
    const listening = await kali.exec('nc -nlvp 4444 2>&1', listener);
    await waitFor(() => /listening/i.test(listening.output()));
    await lab.inContainer('target', ['sh', '-c', 'echo shell | nc -N 172.30.1.10 4444'], { timeout: 5000 });
    await kali.run('sudo nmap -n -sS -p 22,80 target', scan);
    await kali.run(
      'ssh -N -D 1080 target & until curl -s --socks5-hostname 127.0.0.1:1080 http://localhost/; do kill -0 $! || exit; sleep 0.05; done; kill $!; wait',
      pivot,
    );
    await listening.end().done;
    t.match(
      await listener.ausearch('-k', 'aptl_net'),
      /lport=4444.*syscall=bind.*syscall=listen.*laddr=172.30.1.20.*syscall=accept/s,
    );
    t.match(await scan.ausearch('-sc', 'socket'), /SOCK_RAW.*comm=nmap/);
    t.match(
      await pivot.ausearch('-k', 'aptl_net'),
      /laddr=172.30.1.20 lport=22 .*lport=1080.*syscall=bind.*syscall=accept/s,
    );
    t.notMatch(await listener.ausearch(), /nmap|1080/);
  });

  await t.test('hold nothing of the host, the target or a second lab', async (t) => {
    const second = await startLab(t);
    const [here, there] = [session(lab), session(second)];
    const open = await kali.exec('echo ready; read', here);
    await waitFor(() => open.output().includes('ready'));
    const marked = (name, folder) => `cp /bin/true ${folder}/${name} && ${folder}/${name}`;
    await run('sh', ['-c', marked('hostmark', t.testdir())], { reject: true });
    await lab.inContainer('target', ['sh', '-c', marked('targetmark', '/tmp')], { reject: true });
    await second.ssh(marked('labmark', '/tmp'), there);
    await open.end('\n').done;
    t.notMatch(textOf(lab, '.'), /hostmark|targetmark|labmark/);
    t.match([await there.ausearch(), (await there.lastcomm()).join()], [/a0=.tmp.labmark/, /labmark/]);
    t.notMatch(textOf(second, '.'), /hostmark|targetmark|echo ready/);
    t.strictSame([here.manifest().gaps, there.manifest().gaps], [[], []]);
  });

  await t.test('lose nothing of 20,000 execs and a connect scan of every port', async (t) => {
    const [loop, scan] = [session(lab), session(lab)];
    const half = `sh -c 'for i in $(seq 10000); do /bin/true; done'`;
    await kali.run(`${half} & ${half}; wait`, loop);
    await kali.run('nmap -n -Pn -sT -p- --max-retries 0 target', scan);
    // On a busy host the client is released before such a backlog has been read.
    await Promise.all([loop.sealed(), scan.sealed()]);
    t.equal(count(loop.text('audit/audit.log'), /argc=1 a0=".bin.true"/g), 20000);
    t.equal(count(loop.text('proc-acct/pacct'), /true\0/g), 20000);
    t.equal(new Set(scan.text('audit/audit.log').match(/(?<=saddr=0200)\w{4}(?=AC1E0114)/g)).size, 65535);
    t.equal(new Set((await scan.packets('tcp[13] == 2')).map((line) => /\.(\d+): Flags/.exec(line)[1])).size, 65535);
    t.strictSame([loop.manifest().gaps, scan.manifest().gaps], [[], []]);
  });

  await t.test('keep `_audit/` and `_proc-acct/` small, and move the rest', async (t) => {
    await kali.run(
      `cp /bin/true /tmp/often; sh -c 'sleep 0.3; for i in $(seq 5000); do /tmp/often; done' >&- 2>&- <&- &`,
    );
    const all = () => textOf(lab, '_audit', '_proc-acct', '_archive');
    await waitFor(() => count(all(), /often\0/g) === 5000, { timeoutMs: 60_000, intervalMs: 500 });
    t.equal(count(all(), /argc=1 a0=".tmp.often"/g), 5000);
    for (const folder of ['_audit', '_proc-acct'].map((name) => join(lab.captures, name))) {
      t.ok(readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0) < 256 * 1024);
    }
    t.equal((await lab.cli('verify', lab.captures)).exitCode, 0);
  });

  await t.test('count a forced loss exactly', async (t) => {
    const lost = async () => Number(/lost (\d+)/.exec(await auditctl('-s'))[1]);
    const [recorded, before] = [session(lab), await lost()];
    const open = await kali.exec(
      'echo ready; read; for i in $(seq 200); do /bin/true; done; echo done; read',
      recorded,
    );
    await waitFor(() => open.output().includes('ready'));
    await auditctl('-r', '100');
    try {
      open.write('\n');
      await waitFor(() => open.output().includes('done'));
    } finally {
      await auditctl('-r', '0');
    }
    await waitFor(async () => readStatusFile(PATHS.spool).audit.lost === (await lost()));
    await whenReady(lab);
    await open.end('\n').done;
    const counted = recorded.manifest().gaps.filter(({ reason }) => reason === 'kernel-lost');
    t.match(briefly(counted), [/^audit kernel-lost [1-9]/]);
    t.equal(
      counted.reduce((sum, gap) => sum + gap.count, 0),
      (await lost()) - before,
    );
  });
});
