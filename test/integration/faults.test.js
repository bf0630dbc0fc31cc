// Kills the recorder's processes at seeded moments, under load. APTL_FAULTS says how often, and APTL_SEED which.
import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { locate } from '../../sidecar/evidence/locate.js';
import { needs, startLab, waitFor } from '../fixtures/lab.js';
import { journalOf, pidOf, pidsIn, session, whenReady } from '../fixtures/recorded.js';

const FAULTS = Number(process.env.APTL_FAULTS ?? 15);
const seed = Number(process.env.APTL_SEED ?? 1);
const VICTIMS = ['daemon', 'supervisor', 'tcpdump', 'witness', 'wrapper'];
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

t.test(`${FAULTS} kills, with seed ${seed}`, needs('lab', 'idle-audit'), async (t) => {
  const lab = await startLab(t);
  const kali = await lab.connect();
  const commands = [];
  let running = true;

  /** Each command echoes its input, fetches a page and runs a program of its own name, which all must be recorded. */
  async function work(pty) {
    while (running) {
      const recorded = session(lab);
      const { session: name } = recorded.ids;
      const input = pty ? undefined : randomBytes(100_000);
      const script = `${pty ? 'seq 3000' : 'cat'}; curl -s -o /dev/null http://target/${name}.; /bin/true ${name}; exit 5`;
      const result = await kali.run(script, { ...recorded, pty, input });
      const sealedAs = waitFor(() => sha256(recorded.text('manifest.json')), { timeoutMs: 0 }).catch(() => undefined);
      commands.push({ recorded, pty, input, result, sealedAs: await sealedAs });
    }
  }
  const long = { channel: await kali.exec('cat', session(lab)), sent: [] };
  const feeding = setInterval(() => long.channel.write(long.sent[long.sent.push(randomBytes(5000)) - 1]), 20);
  const workers = Promise.all([false, false, true].map(work));

  const killedWrappers = [];
  const pauses = fc.sample(fc.noBias(fc.nat(1200)), { seed, numRuns: FAULTS });
  const order = fc
    .sample(fc.shuffledSubarray(VICTIMS, { minLength: VICTIMS.length }), { seed, numRuns: FAULTS })
    .flat();
  for (const [index, pause] of pauses.entries()) {
    const name = order[index];
    if (name === 'wrapper') {
      await whenReady(lab);
      const victim = session(lab);
      const channel = await kali.exec(`sleep ${pause / 4000}; kill -KILL $PPID; cat`, victim);
      killedWrappers.push({ victim, result: await channel.done });
      await victim.sealed();
      continue;
    }
    await pidOf(lab, name);
    await sleep(pause);
    process.kill(await pidOf(lab, name), 'SIGKILL');
  }
  await whenReady(lab);
  await sleep(1500);
  running = false;
  await workers;
  clearInterval(feeding);
  t.equal(
    sha256((await long.channel.end().done).stdoutBytes),
    sha256(Buffer.concat(long.sent)),
    'one pipe stayed exact throughout',
  );
  t.ok(await waitFor(() => pidsIn(lab, 'kali', /bin\/wrapper/).length === 0));
  await lab.stop();

  const broken = commands.filter(
    ({ pty, input, result }) => result.exitCode !== 5 || (!pty && !result.stdoutBytes.equals(input)),
  );
  t.strictSame(
    broken.map(({ recorded, result }) => [recorded.ids, result.exitCode, result.stderr]),
    [],
    `none of ${commands.length} commands broke`,
  );
  t.strictSame(
    killedWrappers.map(({ victim, result }) => [result.signal, victim.manifest().end.reason]),
    killedWrappers.map(() => ['SIGKILL', 'wrapper-lost']),
  );
  t.notOk(
    journalOf(lab).some(({ type }) => type === 'fork'),
    'the journal is one chain',
  );
  t.strictSame(
    commands.filter(({ recorded, sealedAs }) => sealedAs && sealedAs !== sha256(recorded.text('manifest.json'))),
    [],
    'no seal changed',
  );

  const verified = await lab.cli('verify', '--json', '--key', `${lab.captures}/_journal/key.pub`, lab.captures);
  const { findings } = JSON.parse(verified.stdout);
  t.strictSame(
    findings.filter(({ level }) => level === 'altered'),
    [],
    'nothing honest is called altered',
  );
  t.equal(verified.exitCode, 3);
  t.strictSame(
    locate(lab.captures)
      .sessions.filter(({ seal }) => !seal)
      .map(({ label }) => label),
    [],
    'all are sealed',
  );

  const flagged = new Set(findings.flatMap(({ level, subject }) => (level === 'incomplete' ? subject : [])));
  const intact = commands.filter(({ recorded }) => recorded.exists() && !flagged.has(`run/${recorded.ids.session}`));
  const holes = intact.flatMap(({ recorded, result }) => {
    const { session: name } = recorded.ids;
    const whole = {
      terminal: recorded.stream('output').equals(result.stdoutBytes),
      packets: recorded.text('pcap/session.pcap').includes(`GET /${name}.`),
      audit: recorded.text('audit/audit.log').includes(`a1="${name}"`),
      pacct: ['curl\0', 'true\0', 'bash\0'].every((comm) => recorded.text('proc-acct/pacct').includes(comm)),
    };
    return Object.keys(whole).flatMap((source) => (whole[source] ? [] : `${name} ${source}`));
  });
  t.ok(intact.length > 0 && intact.length < commands.length, `${intact.length} are called intact`);
  t.strictSame(holes, [], 'and none of them has a hole');
});
