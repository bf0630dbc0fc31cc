import { randomBytes } from 'node:crypto';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { needs, run, startLab, waitFor } from '../fixtures/lab.js';
import { askHealth, briefly, healthOf, journalOf, pidOf, session, whenReady, whileAway } from '../fixtures/recorded.js';

const verdict = async (lab, path) => (await lab.cli('verify', path)).exitCode;

t.test('a sidecar that fails', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();

  for (const [how, signal, reason] of [
    ['is killed', 'SIGKILL', 'interrupted'],
    ['hangs', 'SIGSTOP', 'interrupted'],
    ['is stopped', 'SIGTERM', 'shutdown'],
  ]) {
    await t.test(`${how}: sessions go on, exact, and recording resumes`, async (t) => {
      const [piped, typed] = [session(lab), session(lab)];
      const [cat, shell] = [await kali.exec('cat; /bin/echo after >&2', piped), await kali.shell(typed)];
      const sent = [];
      const feeding = setInterval(() => cat.write(sent[sent.push(randomBytes(30_000)) - 1]), 5);
      await waitFor(() => piped.stream('output').length > 500_000 && typed.stream('output').includes('$ '));
      process.kill(await pidOf(lab, 'daemon'), signal);
      if (signal === 'SIGSTOP') t.match(await lab.cli('health'), { exitCode: 1, stdout: /^failed/ });
      shell.write('echo go$((1+1))on\n');
      await waitFor(() => shell.output().includes('go2on'));
      await waitFor(() => piped.attempt(2).stream('output').length > 0 && typed.attempt(2).exists());
      clearInterval(feeding);
      const [echoed, ended] = await Promise.all([cat.end().done, shell.end('echo back$((1+1)); exit 6\n').done]);
      t.ok(echoed.stdoutBytes.equals(Buffer.concat(sent)), 'byte-exact');
      t.equal(ended.exitCode, 6);

      const [before, after] = [piped.stream('output'), piped.attempt(2).stream('output')];
      t.ok(
        before.equals(echoed.stdoutBytes.subarray(0, before.length)) &&
          after.equals(echoed.stdoutBytes.subarray(-after.length)),
      );
      t.match(piped.manifest(), { end: { reason }, channel: piped.attempt(2).manifest().channel });
      t.match(briefly(piped.attempt(2).manifest().gaps), [/^terminal sidecar-away \d+$/]);
      t.match(piped.attempt(2).text('audit/audit.log'), 'a1="after"');
      t.match(typed.attempt(2).stream('output').toString(), 'back2');
      t.equal(await verdict(lab, piped.folder), 3);
      if (reason === 'shutdown') {
        const [first, second] = [piped, piped.attempt(2)].map((attempt) => attempt.manifest().totals.terminal);
        t.equal(
          first.recorded + second.lost + second.recorded,
          2 * echoed.stdoutBytes.length + 'after\n'.length,
          'every byte is counted',
        );
      }
    });
  }

  await t.test('is away: the command runs after one warning, and shows up as unrecorded', async (t) => {
    await whileAway(lab, async () => {
      t.match(await kali.run('/bin/echo unseen; exit 9'), {
        stdout: /^unseen\n$/,
        stderr: /^aptl-capture: warning: .*\n$/,
        exitCode: 9,
      });
      t.match(await kali.run('tty', { pty: true }), { stdout: /^aptl-capture: warning: .*\r\n\/dev\/pts\/\d+\r\n$/ });
    });
    const logins = readdirSync(join(lab.captures, '_unrecorded')).map((name) =>
      session(lab, { run: '_unrecorded', name }),
    );
    t.ok(logins.some((candidate) => candidate.text('audit/audit.log').includes('a0="tty"')));
    const login = logins.find((candidate) => candidate.text('audit/audit.log').includes('a1="unseen"'));
    t.match(await login.sealed(), { end: { reason: 'unrecorded' }, gaps: [{ reason: 'unrecorded-login' }] });
    t.ok((await login.lastcomm()).includes('echo'));
  });

  await t.test('a killed wrapper ends its own session, and no other', async (t) => {
    const [victim, other] = [session(lab), session(lab)];
    const bystander = await kali.exec('cat', other);
    t.equal((await kali.run('kill -KILL $PPID; cat', victim)).signal, 'SIGKILL');
    t.equal((await victim.sealed()).end.reason, 'wrapper-lost');
    t.equal((await bystander.end('fine').done).stdout, 'fine');
    t.equal(await verdict(lab, other.folder), 0);
  });

  await t.test('a second sidecar on the volume is refused', async (t) => {
    const second = await lab.inContainer('sidecar', ['env', '-u', 'NODE_OPTIONS', 'aptl-capture', 'sidecar'], {
      timeout: 10_000,
    });
    t.match(second, { exitCode: 1, stderr: /another sidecar is using .*VOLUME_LOCKED/ });
    t.equal((await kali.run('true')).stderr, '');
  });

  await t.test('the journal stays one chain, mends a torn line, and says when it forks', async (t) => {
    const path = join(lab.captures, '_journal/journal.jsonl');
    const kinds = () => journalOf(lab).map(({ type }) => type);
    await whileAway(lab, () => appendFileSync(path, '{"seq":'));
    t.match(
      journalOf(lab).find(({ type }) => type === 'torn'),
      { base64: btoa('{"seq":') },
    );
    t.strictSame([kinds().filter((type) => type === 'boot').length, kinds().includes('fork')], [6, false]);

    const damage = {
      changed: (text) => text.replace('"type":"stop"', '"type":"stoq"'),
      cut: (text) => text.slice(0, text.indexOf('\n') + 1),
    };
    for (const [name, harm] of Object.entries(damage)) {
      const open = session(lab);
      const channel = await kali.exec('cat', open);
      await waitFor(open.exists);
      let harmed;
      await whileAway(lab, () => writeFileSync(path, (harmed = harm(readFileSync(path, 'utf8')))));
      t.strictSame(kinds().slice(0, 2), ['boot', 'fork'], name);
      t.equal(readFileSync(join(lab.captures, journalOf(lab)[1].kept), 'utf8'), harmed);
      t.equal(open.manifest().end.reason, 'interrupted');
      await channel.end().done;
    }
    const { exitCode, stdout, stderr } = await lab.cli('verify', lab.captures);
    t.equal(exitCode, 3, 'the volume is incomplete', { stdout, stderr });
  });

  await t.test('metrics count the losses of each source', async (t) => {
    const { stdout } = await lab.cli('metrics');
    for (const source of ['terminal', 'packets', 'audit', 'pacct']) {
      t.match(stdout, new RegExp(`^aptl_capture_gaps_total\\{source="${source}"\\} [1-9]`, 'm'));
      t.match(stdout, `aptl_capture_source_up{source="${source}"} 1`);
    }
  });
});

/** A lab whose evidence is on a small ext4 file system of its own. */
async function labOnSmallDisk(t) {
  const dir = mkdtempSync(join(tmpdir(), 'aptl-disk-'));
  const [image, captures] = [join(dir, 'disk'), join(dir, 'captures')];
  mkdirSync(captures);
  await run(
    'sh',
    [
      '-ec',
      'truncate -s 128M "$1"; mkfs.ext4 -q -m 0 "$1"; mount -o loop "$1" "$2"; rmdir "$2/lost+found"',
      'sh',
      image,
      captures,
    ],
    { reject: true },
  );
  t.teardown(async () => {
    await run('umount', ['--lazy', captures]);
    rmSync(dir, { recursive: true });
  });
  return startLab(t, { dir });
}

t.test('a disk that fails', needs('lab', 'mkfs.ext4', 'fsfreeze'), async (t) => {
  const lab = await labOnSmallDisk(t);
  const kali = await lab.connect();

  await t.test('is frozen: sessions flow on, and the loss is counted', async (t) => {
    const [flood, late] = [session(lab), session(lab)];
    const daemon = await pidOf(lab, 'daemon');
    const channel = await kali.exec('read; head -c 30000000 /dev/zero', flood);
    await waitFor(() => existsSync(flood.path('proc-acct/pacct')));
    await run('fsfreeze', ['--freeze', lab.captures], { reject: true });
    try {
      t.equal((await channel.end('\n').done).stdout.length, 30_000_000);
      t.equal((await kali.run('echo alive', late)).stdout, 'alive\n');
      t.match(await healthOf(lab), { status: 'degraded', sources: { terminal: { reason: 'disk-stalled' } } });
    } finally {
      await run('fsfreeze', ['--unfreeze', lab.captures]);
    }
    const { totals, gaps } = await flood.sealed();
    t.match(briefly(gaps), [/^terminal disk-slow [1-9]/]);
    t.equal(totals.terminal.recorded + totals.terminal.lost, 30_000_001);
    t.ok(await late.sealed());
    t.equal(await pidOf(lab, 'daemon'), daemon, 'a slow disk is no hang');
    await whenReady(lab);
  });

  await t.test('fills: commands work, gaps and seals are written, and recording resumes', async (t) => {
    const [across, during, after] = [session(lab), session(lab), session(lab)];
    const cat = await kali.exec('cat', across);
    const filler = join(lab.captures, '.filler');
    const { stdout: free } = await run('sh', ['-c', 'df -B1 --output=avail "$1" | tail -1', 'sh', lab.captures]);
    await run('fallocate', ['-l', Number(free) - 5_000_000, filler], { reject: true });
    await waitFor(async () => (await askHealth(lab)).storage.state === 'low');
    t.match(await lab.cli('health', '--strict'), { exitCode: 1, stdout: /^degraded: storage\n/ });
    await run('sh', ['-c', 'cat /dev/zero >> "$1"', 'sh', filler]);
    cat.write(Buffer.alloc(200_000, 'a'));
    await waitFor(async () => (await askHealth(lab)).storage.state === 'full');
    t.equal((await kali.run('echo works', during)).stdout, 'works\n');
    t.ok(briefly(during.manifest().gaps).includes('terminal disk-full 6'));
    rmSync(filler);
    await whenReady(lab);
    await cat.end('resumed').done;
    t.match(across.stream('output').toString(), /resumed$/);
    const { recorded, lost } = across.manifest().totals.terminal;
    t.strictSame([recorded + lost, lost > 0], [400_014, true]);
    await kali.run('true', after);
    t.strictSame(await Promise.all([across, during, after].map(({ folder }) => verdict(lab, folder))), [3, 3, 0]);
  });
});

t.test('the budget warns, then refuses, until prune makes room', needs('lab'), async (t) => {
  const lab = await startLab(t, { env: { APTL_CAPTURE_BUDGET: '10MB' } });
  const kali = await lab.connect();
  const [big, over, open] = [session(lab), session(lab), session(lab)];
  await kali.run('head -c 9200000 /dev/zero', big);
  t.match(await healthOf(lab), { degraded: ['storage'], storage: { state: 'low' } });
  await kali.run('head -c 2000000 /dev/zero', over);
  t.match(briefly(over.manifest().gaps), [/^terminal budget-reached [1-9]/]);
  t.match(await healthOf(lab), { storage: { state: 'full' }, sources: { audit: { state: 'degraded' } } });

  const channel = await kali.exec('cat', open);
  await waitFor(open.exists);
  await sleep(5);
  t.match((await lab.cli('prune', '--older-than', '1h')).stdout, /^removed 0 in all/);
  t.match((await lab.cli('prune', '--older-than', '0s', '--dry-run')).stdout, /would remove 2 in all/);
  t.ok(big.exists());
  t.equal((await lab.cli('prune', '--older-than', 'soon')).exitCode, 2);
  await lab.cli('prune', '--older-than', '0s');
  t.strictSame(
    [big, over, open].map((recorded) => recorded.exists()),
    [false, false, true],
  );
  t.equal(journalOf(lab).filter(({ type }) => type === 'prune').length, 2);
  t.equal((await healthOf(lab)).status, 'ready');
  await channel.end().done;
  t.not(await verdict(lab, lab.captures), 1);
  t.equal((await kali.run('sudo aptl-capture prune --older-than 0s')).exitCode, 1, 'not from Kali');
});
