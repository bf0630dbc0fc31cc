import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { SLOW, startCompose } from '../fixtures/compose.js';
import { needs, waitFor } from '../fixtures/lab.js';
import { manifestIn, typescriptIn } from '../fixtures/sessions.js';
import { startWatch } from '../fixtures/watch.js';

// Another witness on this host would stand in for the one that is stopped.
const ONLY_WITNESS = needs('idle-audit');

t.test('the compose lab under faults', needs('docker'), async (t) => {
  const lab = await startCompose(t);
  const runFolder = (run) => join(lab.state, 'runs', run);
  const harvest = (run, ...options) => lab.cli('harvest', run, '--container', lab.sidecar, ...options);
  /** Gives what the harvest did not have to read again. */
  const harvestRepeated = async (t) => {
    const { exitCode, stdout, stderr } = await harvest('repeated', '--json');
    t.equal(exitCode, 0, 'the harvest worked', { stdout, stderr });
    return JSON.parse(stdout).verification.unread;
  };
  const recordsFully = async (t, session) => {
    const ids = { run: 'recovered', session };
    await (await lab.connect()).run('curl -s http://target/', { ids });
    const { gaps, totals } = manifestIn(await lab.copyAsMcpRed(ids));
    t.same(gaps, []);
    t.same(
      Object.keys(totals).filter((source) => !(totals[source].recorded > 0)),
      [],
      'every source recorded something',
    );
  };

  await t.test('its memory limit holds 200 sessions and a flood, with nothing lost', async (t) => {
    const ssh = await lab.connect();
    const shells = [];
    while (shells.length < 200) shells.push(await ssh.exec('echo; read', { pty: shells.length % 2 === 0 }));
    await waitFor(() => shells.every((shell) => shell.output()), SLOW);
    const flood = await ssh.exec('head -c 600000000 /dev/zero');
    flood.removeAllListeners('data').resume();
    t.equal((await flood.done).exitCode, 0);
    const open = new Set(shells.keys());
    shells.forEach((shell, index) => shell.end('\n').done.then(() => open.delete(index)));
    await waitFor(() => open.size === 0, SLOW).catch(() => {});
    t.strictSame([...open], [], 'every session ends with its shell');
    const { stdout } = await lab.exec(lab.sidecar, 'aptl-capture', 'metrics');
    t.match(stdout, /^aptl_capture_sessions_sealed_total 201$/m, 'by the same daemon');
    t.strictSame(stdout.match(/^aptl_capture_gaps_total.* [1-9].*/gm), null);
    await lab.exec(lab.sidecar, 'aptl-capture', 'prune', '--older-than', '0s');
  });

  await t.test('the sidecar is killed mid-output', async (t) => {
    const ids = { run: 'killed', session: 'counter' };
    const counter = await (await lab.connect()).exec('for i in $(seq 300); do echo $i; sleep 0.01; done; cat', { ids });
    await waitFor(async () => typescriptIn(await lab.copyAsMcpRed(ids)).includes('\n20\n'));
    await lab.docker('kill', lab.sidecar);
    t.match(await lab.exec(lab.kali, 'aptl-capture', 'kali-health'), { exitCode: 0, stdout: /does not answer/ });
    await waitFor(() => counter.output().endsWith('300\n'));
    await lab.docker('start', lab.sidecar);
    await lab.ready();
    await waitFor(async () => typescriptIn(join(await lab.copyAsMcpRed(ids), 'attempt-2')), SLOW);
    const numbers = Array.from({ length: 300 }, (_, index) => `${index + 1}\n`).join('');
    t.match(await counter.end('resumed\n').done, { stdout: `${numbers}resumed\n`, exitCode: 0 });

    await harvest('killed');
    const folder = join(runFolder('killed'), 'kali-side/counter');
    t.equal(manifestIn(folder).end.reason, 'interrupted');
    t.match(
      manifestIn(join(folder, 'attempt-2'))
        .gaps.map(({ reason }) => reason)
        .join(),
      'sidecar-away',
    );
    t.match((await lab.cli('ls', runFolder('killed'))).stdout, 'interrupted');
    t.match(await lab.cli('verify', runFolder('killed')), { exitCode: 3 });
  });

  await t.test('the recorder is upgraded under an open session, and under a watch that pauses Kali', async (t) => {
    const options = ['--container', lab.sidecar, '--scope', 'target:80', '--on-flag', `docker pause ${lab.kali}`];
    const watch = startWatch(t, ['upgraded', ...options], lab.env);
    await watch.said(/has not begun/);
    const open = await (await lab.connect()).exec('cat', { ids: { run: 'upgraded', session: 'open' } });
    await lab.compose('up', '--detach', '--force-recreate', '--no-deps', 'kali-capture', 'kernel-witness');
    await lab.ready();
    t.match(await open.end('survived').done, { stdout: 'survived', exitCode: 0 });
    await recordsFully(t, 'upgraded');

    await watch.said(/lost the lab[^]*caught up/);
    const stray = await (
      await lab.connect()
    ).exec('nc -z target 81; cat', { ids: { run: 'upgraded', session: 'stray' } });
    await waitFor(async () => (await lab.inspect(lab.kali, '.State.Status')) === 'paused', SLOW);
    await lab.docker('unpause', lab.kali);
    await stray.end().done;
    t.equal(await watch.stop(), 1);
    t.equal(watch.stdout.match(/^HIGH .*scope\.outside/gm).length, 1);
    t.equal(manifestIn(join(runFolder('upgraded'), 'kali-side/stray')).end.reason, 'exit');
  });

  await t.test('Kali is restarted alone', async (t) => {
    await lab.docker('restart', lab.kali);
    await lab.rejoined();
    await recordsFully(t, 'restarted');
  });

  // `make soak` has the same stop for a whole minute.
  await t.test('Kali is stopped for a while', async (t) => {
    await lab.docker('stop', lab.kali);
    await waitFor(async () => (await lab.exec(lab.sidecar, 'aptl-capture', 'health', '--strict')).exitCode === 1, SLOW);
    t.equal(await lab.inspect(lab.sidecar, '.State.Status'), 'running', 'Docker would give up on a join that failed');
    await lab.docker('start', lab.kali);
    await lab.rejoined();
    await recordsFully(t, 'stopped');
    const journal = await lab.exec(lab.sidecar, 'cat', '/var/log/aptl/captures/_journal/journal.jsonl');
    t.match(journal.stdout, /"type":"gap".*"source":"packets"/);
  });

  await t.test('the witness is stopped, which health and the marker file show', ONLY_WITNESS, async (t) => {
    await lab.docker('stop', lab.witness);
    const marker = async () => (await lab.exec(lab.sidecar, 'cat', '/run/aptl-kali-capture-ready')).stdout;
    await waitFor(async () => (await marker()).includes('auditd=degraded\nprocacct=degraded'), SLOW);
    t.match(await lab.exec(lab.sidecar, 'aptl-capture', 'health'), { exitCode: 0, stdout: /degraded/ });
    await lab.docker('start', lab.witness);
    await lab.ready();
    await recordsFully(t, 'witnessed');
  });

  // A harvest that cannot use `docker exec` copies everything and says nothing, so only `unread` shows that it could.
  await t.test('a repeated harvest reads only what has changed', async (t) => {
    const ssh = await lab.connect();
    const recordSealed = async (session) => {
      await ssh.run(`echo ${session}`, { ids: { run: 'repeated', session } });
      const manifest = `/var/log/aptl/captures/repeated/${session}/manifest.json`;
      await waitFor(async () => !(await lab.exec(lab.sidecar, 'test', '-f', manifest)).failed, SLOW);
    };
    const typescript = (session) => join(runFolder('repeated'), 'kali-side', session, 'pty/typescript');
    await recordSealed('first');
    t.equal((await harvestRepeated(t))?.sessions ?? 0, 0);
    await recordSealed('second');
    t.ok((await harvestRepeated(t))?.sessions > 0, 'the first session is not read again');
    t.match(readFileSync(typescript('second'), 'utf8'), /^second$/m);

    const whole = readFileSync(typescript('first'));
    truncateSync(typescript('first'), 1);
    t.ok((await harvestRepeated(t))?.sessions > 0, 'nor is the second');
    t.strictSame(readFileSync(typescript('first')), whole, 'a copy that was cut is restored');
  });

  await t.test('100 sessions each orphan a child, and then Docker stops the lab', async (t) => {
    const ssh = await lab.connect();
    const sessions = [];
    for (let index = 0; index < 100; index++) {
      const ids = { run: 'orphans', session: `s${index}` };
      sessions.push(await ssh.exec('(sleep 0.1 &); echo open; exec cat', { ids }));
      await waitFor(sessions.at(-1).output, { intervalMs: 5 });
    }
    const processes = async () => (await lab.exec(lab.kali, 'ps', '-eo', 'stat,comm')).stdout;
    t.notMatch(await waitFor(async () => (await processes()).match(/^(?![^]*sleep)[^]+/)?.[0]), /^Z/m, 'no zombies');

    await lab.docker('stop', lab.sidecar, lab.kali);
    for (const container of [lab.sidecar, lab.kali]) {
      t.equal(await lab.inspect(container, '.State.ExitCode'), '0', 'it stopped within the grace period');
    }
    await harvest('orphans');
    const reasons = sessions.map(
      (_, index) => manifestIn(join(runFolder('orphans'), 'kali-side', `s${index}`)).end.reason,
    );
    t.same(
      reasons.filter((reason) => reason === 'interrupted'),
      [],
    );
    t.match((await lab.cli('verify', runFolder('orphans'), '--json')).stdout, /"verdict":"(intact|incomplete)"/);
    t.equal(await harvestRepeated(t), undefined, 'from a stopped container, everything is read');
  });
});
