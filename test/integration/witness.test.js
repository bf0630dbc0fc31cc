// These tests change the kernel's audit and accounting state, so they need a host that uses neither.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { auditStatus } from '../../sidecar/linux/kernel.js';
import { CLI, needs, run, startLab, waitFor } from '../fixtures/lab.js';
import { askHealth, briefly, healthOf, journalOf, pidOf, pidsIn, session, whenReady } from '../fixtures/recorded.js';

const prerequisites = needs('lab', 'idle-audit');
const kernelSettings = () => ({ ...auditStatus(), lost: undefined });
const untouched = prerequisites.skip ?? kernelSettings();

async function expectRecorded(t, lab) {
  const recorded = session(lab);
  await lab.ssh('/bin/echo witnessed; true', recorded);
  t.match(await recorded.ausearch(), 'a1=witnessed');
  t.ok((await recorded.lastcomm()).includes('echo'));
  t.strictSame(recorded.manifest().gaps, []);
}

t.test('with no witness, the rest works and the state says why', prerequisites, async (t) => {
  const lab = await startLab(t, { args: ['--no-witness'] });
  const recorded = session(lab);
  t.match(await lab.cli('health'), {
    exitCode: 0,
    stdout: /^degraded: audit, pacct\n.*audit +degraded .*start `aptl-capture witness`/s,
  });
  t.match(
    (await lab.inContainer('sidecar', ['cat', '/run/aptl-kali-capture-ready'])).stdout,
    /^ready_at=\S+Z\nauditd=degraded\nprocacct=degraded\n/,
  );
  t.match(JSON.parse((await lab.cli('capabilities', '--json')).stdout).channels, {
    packets: { recording: true },
    audit: { recording: false },
  });
  await lab.ssh('curl -s http://target/', recorded);
  t.match((await recorded.packets()).join(), 'GET /');
  t.strictSame(briefly(recorded.manifest().gaps), ['audit no-witness unknown', 'pacct no-witness unknown']);

  const spool = join(t.testdir(), 'spool');
  const witness = run('setpriv', ['--bounding-set=-audit_control,-sys_pacct', process.execPath, CLI, 'witness'], {
    env: { APTL_CAPTURE_SPOOL: spool },
  });
  const status = await waitFor(() => JSON.parse(readFileSync(join(spool, 'status.json'))));
  t.match(status, {
    audit: { cause: { detail: /give the witness AUDIT_CONTROL/ } },
    pacct: { cause: { detail: /SYS_PACCT/ } },
  });
  witness.kill();
  t.equal((await witness).exitCode, 0);
});

t.test('a witness that fails', prerequisites, async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();
  const inWitness = (...argv) => lab.inContainer('witness', argv, { reject: true });
  const rules = (await inWitness('auditctl', '-l')).stdout;
  t.ok(
    rules
      .trim()
      .split('\n')
      .every((rule) => rule.includes('auid>=2000000000')),
    "every rule is scoped to the labs' login uids",
  );

  for (const [name, signal] of [
    ['auditd', 'SIGKILL'],
    ['auditd', 'SIGSTOP'],
    ['witness', 'SIGKILL'],
  ]) {
    await t.test(`${signal} to ${name} stalls no command, and leaves a gap`, async (t) => {
      const recorded = session(lab);
      const channel = await kali.exec(
        'echo ready; read; for i in $(seq 300); do /bin/true; done; echo done; read',
        recorded,
      );
      await waitFor(() => channel.output().includes('ready'));
      const victim = await pidOf(lab, name);
      process.kill(victim, signal);
      channel.write('\n');
      await waitFor(async () => channel.output().includes('done') && (await pidOf(lab, name)) !== victim);
      await whenReady(lab);
      await channel.end('\n').done;
      t.ok(recorded.manifest().gaps.some(({ source }) => source === 'audit'));
      await expectRecorded(t, lab);
      t.equal((await inWitness('auditctl', '-l')).stdout, rules, 'the rules stand once');
    });
  }

  await t.test('accounting that pauses is noticed', async (t) => {
    await inWitness('accton', 'off');
    t.match(await healthOf(lab), { status: 'degraded', degraded: ['pacct'] });
    await waitFor(async () => (await askHealth(lab)).sources.pacct.reason !== 'late-canary');
    await whenReady(lab);
    t.ok(
      await waitFor(() =>
        journalOf(lab).some(({ source, reason }) => source === 'pacct' && /no-canary|host-changed/.test(reason)),
      ),
    );
  });

  await t.test("a second lab's witness takes over, and the kernel is restored after a kill", async (t) => {
    const second = await startLab(t);
    const recorded = session(second);
    const channel = await (await second.connect()).exec('/bin/echo ready; read; /bin/echo after; true', recorded);
    await waitFor(() => channel.output().includes('ready'));
    process.kill(await pidOf(lab, 'witness'), 'SIGTERM');
    await waitFor(() => second.log('witness').includes('"handedOver":true'));
    await channel.end('\n').done;
    t.match(await recorded.ausearch(), /a1=ready.*a1=after/s);
    t.equal((await recorded.lastcomm()).filter((name) => name === 'echo').length, 2);
    // A sidecar's own marker can fall into the hand-over, which is then a gap of a known size.
    t.match(briefly(recorded.manifest().gaps).join(), /^$|^audit kernel-lost \d+,pacct no-audit unknown$/);
    t.comment(`gaps: ${briefly(recorded.manifest().gaps)}`);

    await waitFor(() => lab.log('witness').includes('waiting to take over'));
    process.kill(await pidOf(second, 'witness'), 'SIGTERM');
    await waitFor(() =>
      second.log('witness').includes('waiting to take over', second.log('witness').indexOf('handed over')),
    );
    await pidOf(lab, 'auditd');
    process.kill(lab.process.pid, 'SIGSTOP');
    for (const pid of pidsIn(lab, 'witness')) process.kill(pid, 'SIGKILL');
    await pidOf(second, 'auditd');
    process.kill(lab.process.pid, 'SIGCONT');
    await lab.stop();
    await whenReady(second);
    await expectRecorded(t, second);
    await second.stop();
    t.strictSame(kernelSettings(), untouched);
  });
});

t.test('a lab records when it is started from a login whose login uid is set', prerequisites, async (t) => {
  const dir = t.testdir();
  const ssh = 'APTL_RUN_ID=run APTL_SESSION_ID=s ssh -n -F "$APTL_LAB_DIR/ssh_config" kali /bin/echo witnessed';
  const login = ['-ec', 'echo 1234 > /proc/self/loginuid; exec "$@"', 'sh'];
  await run('sh', [...login, process.execPath, CLI, 'lab', '--dir', dir, '--', 'sh', '-c', ssh], { reject: true });
  const recorded = session({ captures: join(dir, 'captures') }, { name: 's' });
  t.match(recorded.text('audit/audit.log'), 'a1="witnessed"');
  t.strictSame([recorded.manifest().gaps, kernelSettings()], [[], untouched]);
});
