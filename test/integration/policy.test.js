import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { makeDisk } from '../fixtures/faults/disk.js';
import { CLI, needs, run, startLab, waitFor } from '../fixtures/lab.js';
import { journalOf, pidOf, session, whenAnswering, whenReady, whileAway } from '../fixtures/recorded.js';
import { scratchFolder } from '../fixtures/scratch.js';

// Only one of these tests starts a witness.
t.jobs = 4;

/** With a private spool and no witness, audit and pacct are missing. */
const labWithoutAudit = (t, env, dir) =>
  startLab(t, { dir, args: ['--no-witness'], env: { APTL_CAPTURE_SPOOL: t.testdir(), ...env } });

async function restart(lab) {
  const daemon = await pidOf(lab, 'daemon');
  process.kill(daemon, 'SIGKILL');
  await waitFor(async () => (await pidOf(lab, 'daemon')) !== daemon);
  await whenAnswering(lab);
}

async function expectOutcome(t, lab, ssh, runId, mode, missing) {
  const recorded = session(lab, { run: runId });
  const result = await ssh.run('echo ran', recorded);
  const denials = journalOf(lab).filter((entry) => entry.type === 'denial' && entry.session === recorded.ids.session);
  if (mode === 'observe') {
    t.strictSame(
      [result.exitCode, result.stdout, recorded.manifest().denials],
      [0, 'ran\n', [{ missing, mode }]],
      `${runId} is observed`,
    );
  } else {
    t.match(
      result,
      {
        exitCode: 77,
        stdout: /^$/,
        stderr: new RegExp(`^aptl-capture: denied: policy requires ${missing.join(', ')}.*\n$`),
      },
      `${runId} is denied`,
    );
    t.notOk(recorded.exists());
  }
  t.match(denials, { length: 1, 0: { run: runId, missing, mode } }, `${runId} is journalled`);
}

for (const [profile, fallback] of [
  ['standard', 'enforce'],
  ['personal-observe', 'observe'],
]) {
  t.test(`the ${profile} profile, with a missing source`, needs('lab'), async (t) => {
    const lab = await labWithoutAudit(t, {
      APTL_CAPTURE_PROFILE: profile,
      APTL_CAPTURE_REQUIRE: 'terminal, packets,audit,pacct',
    });
    const ssh = await lab.connect();
    const modes = async () => JSON.parse((await lab.cli('mode', '--json')).stdout);
    t.strictSame(await modes(), { defaultMode: fallback, overrides: [] }, 'the profile writes no override');
    for (const args of [
      ['observe'],
      ['observe', '--for', '73h'],
      ['observe', '--for', '0s'],
      ['enforce', '--for', '1h'],
      ['other'],
      [],
    ]) {
      t.equal((await lab.cli('mode', 'refused', ...args)).exitCode, 2, args.join(' '));
    }
    const changes = [
      ['watched', 'Observe', '--for', '3 days'],
      ['strict', 'enforce'],
      ['lapsed', 'observe', '--for', '1ms'],
      ['cleared', 'enforce'],
      ['cleared', 'clear'],
    ];
    for (const change of changes) t.equal((await lab.cli('mode', ...change)).exitCode, 0);
    t.strictSame(
      journalOf(lab).flatMap((entry) => (entry.type === 'override' ? entry.run : [])),
      changes.map(([name]) => name),
    );

    const expected = { plain: fallback, watched: 'observe', strict: 'enforce', lapsed: fallback, cleared: fallback };
    for (const restarted of [false, true]) {
      if (restarted) await restart(lab);
      t.strictSame(
        (await modes()).overrides.map((override) => override.run),
        ['watched', 'strict'],
      );
      for (const [runId, mode] of Object.entries(expected))
        await expectOutcome(t, lab, ssh, runId, mode, ['audit', 'pacct']);
    }

    const stored = join(lab.dir, 'state/overrides.json');
    await whileAway(lab, async () => {
      for (const [runId, mode] of Object.entries(expected)) {
        const { exitCode } = await ssh.run('sleep 0.3', session(lab, { run: runId, name: 'away' }));
        t.equal(exitCode, mode === 'enforce' ? 77 : 0, `${runId} with no sidecar`);
      }
      t.notMatch((await ssh.run('cat /run/aptl-capture/lab.json', { ids: { run: 'watched' } })).stdout, 'strict');
      writeFileSync(stored, readFileSync(stored, 'utf8').replace(/"expiresAt": ".*"/, '"expiresAt": null'));
    });
    const claimed = () => journalOf(lab).filter(({ type, session }) => type === 'denial' && session === 'away');
    await waitFor(() => claimed().length >= Object.keys(expected).length);
    t.strictSame(
      claimed().map(({ run, mode, claimedAt, at }) => [run, mode, claimedAt < at]),
      Object.entries(expected).map((entry) => [...entry, true]),
      'what the wrappers decided is journalled once the sidecar is back',
    );
    await expectOutcome(t, lab, ssh, 'watched', 'enforce', ['audit', 'pacct']);
    t.match(lab.log('sidecar'), /"level":40.*override of run watched has no valid expiry/);
  });
}

t.test('a missing source that nothing requires denies nothing', needs('lab'), async (t) => {
  const lab = await labWithoutAudit(t, { APTL_CAPTURE_REQUIRE: 'terminal,packets' });
  const recorded = session(lab);
  t.equal((await lab.ssh('true', recorded)).exitCode, 0);
  t.strictSame(recorded.manifest().denials, []);
});

t.test('a refusal waits for its entry in the journal', needs('lab', 'mkfs.ext4', 'fsfreeze'), async (t) => {
  const dir = scratchFolder(t);
  const disk = await makeDisk(t, join(dir, 'disk'), '64M', { captures: join(dir, 'lab/captures') });
  const lab = await labWithoutAudit(t, { APTL_CAPTURE_REQUIRE: 'audit' }, join(dir, 'lab'));
  const ssh = await lab.connect();
  const refused = async () => {
    const recorded = session(lab);
    const { exitCode } = await ssh.run('true', recorded);
    return { exitCode, isJournalled: journalOf(lab).some((entry) => entry.session === recorded.ids.session) };
  };

  let slow;
  await disk.whileFrozen(() => ((slow = refused()), sleep(400)));
  t.strictSame(await slow, { exitCode: 77, isJournalled: true }, 'on a slow disk');
  await disk.whileFrozen(async () =>
    t.strictSame(await refused(), { exitCode: 77, isJournalled: false }, 'but not for a disk that stays stalled'),
  );
});

t.test('a session that passes its limit and ends at once meets the policy too', needs('lab'), async (t) => {
  const lab = await labWithoutAudit(t, { APTL_CAPTURE_REQUIRE: 'terminal', APTL_CAPTURE_TERMINAL_LIMIT: '10kB' });
  const ssh = await lab.connect();
  await lab.cli('mode', 'watched', 'observe', '--for', '1h');
  for (const [runId, mode, exitCode, reason] of [
    ['run', 'enforce', 77, 'policy'],
    ['watched', 'observe', 0, 'exit'],
  ]) {
    for (const pty of [false, true]) {
      const recorded = session(lab, { run: runId });
      const result = await ssh.run('head -c 20000 /dev/zero', { ...recorded, pty });
      const { end, denials } = await recorded.sealed();
      t.strictSame([result.exitCode, end.reason, denials], [exitCode, reason, [{ missing: ['terminal'], mode }]], mode);
    }
  }
});

t.test('losing a required source ends the enforced sessions, and marks the observed', needs('lab'), async (t) => {
  const lab = await startLab(t, {
    env: { APTL_CAPTURE_REQUIRE: 'terminal,packets,audit,pacct', APTL_CAPTURE_TERMINAL_LIMIT: '100kB' },
  });
  const ssh = await lab.connect();
  await lab.cli('mode', 'watched', 'observe', '--for', '1h');
  const faults = {
    packets: async () => process.kill(await pidOf(lab, 'tcpdump'), 'SIGSTOP'),
    terminal: (channels) => channels.forEach((channel) => channel.write('x'.repeat(60_000))),
    sidecar: async () => process.kill(await pidOf(lab, 'daemon'), 'SIGKILL'),
  };
  for (const [name, lose] of Object.entries(faults)) {
    const [enforced, observed] = [session(lab), session(lab, { run: 'watched' })];
    const channels = [await ssh.exec('cat', enforced), await ssh.exec('cat', observed)];
    await waitFor(() => enforced.exists() && observed.exists());
    await lose(channels);
    t.match(await channels[0].done, { exitCode: 77, stderr: /^aptl-capture: denied: / }, name);
    await whenReady(lab);
    t.match(await channels[1].end('still here').done, { exitCode: 0, stdout: /still here$/ });
    if (name === 'sidecar') continue;
    t.match(await enforced.sealed(), { end: { reason: 'policy' }, denials: [{ missing: [name], mode: 'enforce' }] });
    t.match(observed.manifest().denials, [{ missing: [name], mode: 'observe' }]);
  }
});

t.test('a wrong policy stops the start, and is named', async (t) => {
  const observe = { APTL_CAPTURE_PROFILE: 'personal-observe' };
  const refusals = [
    ['sidecar', { APTL_CAPTURE_REQUIRE: 'terminal,pcap' }, /APTL_CAPTURE_REQUIRE="pcap" is not a choice/],
    ['sidecar', { APTL_CAPTURE_PROFILE: 'observe' }, /APTL_CAPTURE_PROFILE/],
    ['sidecar', { ...observe, KUBERNETES_SERVICE_HOST: 'api' }, /looks managed \(KUBERNETES_SERVICE_HOST\)/],
    ['sidecar', { ...observe, APTL_CAPTURE_MANAGED: '1' }, /looks managed \(APTL_CAPTURE_MANAGED\)/],
    ['witness', observe, /the witness has no such profile/],
  ];
  for (const [verb, env, stderr] of refusals)
    t.match(await run(process.execPath, [CLI, verb], { env, timeout: 10_000 }), { exitCode: 2, stderr });
  await t.test('also by a service-account mount', needs('lab'), async (t) => {
    const mount = 'mount -t tmpfs none /var/run; mkdir -p /var/run/secrets/kubernetes.io/serviceaccount; exec "$@"';
    const result = await run('unshare', ['--mount', 'sh', '-ec', mount, 'sh', process.execPath, CLI, 'sidecar'], {
      env: observe,
      timeout: 10_000,
    });
    t.match(result, { exitCode: 2, stderr: /serviceaccount/ });
  });
});
