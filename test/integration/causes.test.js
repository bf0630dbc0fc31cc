// What the witness and the sidecar say, and still record, where the kernel or a tool refuses them.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { variableOf } from '../../sidecar/options/variables.js';
import { rulesFor } from '../../sidecar/record/sources/audit/rules.js';
import { CLI, needs, run, startLab, waitFor } from '../fixtures/lab.js';
import { askHealth, briefly, pidOf, session, whenAnswering, whenReady } from '../fixtures/recorded.js';
import { rootPrograms } from '../fixtures/root.js';
import { scratchFolder } from '../fixtures/scratch.js';

const prerequisites = needs('lab', 'idle-audit');

/** The causes that a witness with a spool of its own gives, when `prefix` starts it. `programs` are its only ones. */
async function causesUnder(t, prefix, programs = {}) {
  const dir = t.testdir();
  for (const [name, script] of Object.entries(programs))
    writeFileSync(join(dir, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const argv = [...prefix, 'env', '-u', 'NODE_OPTIONS', `PATH=${dir}`, process.execPath, CLI, 'witness'];
  const witness = run(argv[0], argv.slice(1), { env: { APTL_CAPTURE_SPOOL: join(dir, 'spool') }, detached: true });
  try {
    const { audit, pacct } = await waitFor(() => JSON.parse(readFileSync(join(dir, 'spool/status.json'))));
    return { audit: audit.cause, pacct: pacct.cause };
  } finally {
    process.kill(-witness.pid, 'SIGTERM');
    await witness;
  }
}

const NEW_PIDS = ['unshare', '--pid', '--fork', '--mount-proc'];
/** Leaves a first process whose arguments do not name the witness. */
const BELOW_AN_INIT = [
  'sh',
  '-c',
  `mount -t tmpfs run /run; "$@" & exec sh -c 'trap exit TERM; sleep 60 & wait'`,
  'sh',
];
const NO_CONTROL = ['setpriv', '--bounding-set=-audit_control,-sys_pacct'];
const accton = (errno) => ({ accton: `echo "Turning on process accounting"; echo "its own words" >&2; exit ${errno}` });

// How the witness is started, its programs, and the reasons for audit and for pacct.
const PLACES = {
  'a host that is itself nested': [[...NEW_PIDS, ...BELOW_AN_INIT], {}, 'nested-pid-namespace', 'no-accton'],
  'a PID namespace of its own': [NEW_PIDS, accton(38), 'own-pid-namespace', 'no-kernel-accounting'],
  'a user namespace': [['unshare', '--map-root-user'], accton(1), 'rootless', 'rootless'],
  'no capabilities': [NO_CONTROL, accton(1), 'no-permission', 'no-permission'],
  'no auditctl': [[], accton(13), 'no-auditctl', 'memory-unfit'],
  "Fedora's default rule": [[], { auditctl: 'echo "-a never,task"', ...accton(99) }, 'never-task', 'accton-failed'],
};
for (const [name, [prefix, programs, ...reasons]] of Object.entries(PLACES)) {
  t.test(`the cause is named for ${name}`, prerequisites, async (t) => {
    const { audit, pacct } = await causesUnder(t, prefix, programs);
    t.strictSame([audit.reason, pacct.reason], reasons);
    t.notMatch(audit.detail + pacct.detail, /its own words|Turning on/);
  });
}

t.test('a sidecar in a user namespace names that as the cause', prerequisites, async (t) => {
  const dir = scratchFolder(t);
  const paths = ['root', 'state', 'spool', 'socket', 'adminSocket', 'readyFile'];
  const env = Object.fromEntries(paths.map((key) => [variableOf(key), join(dir, key)]));
  const argv = ['--map-root-user', '--net', 'env', '-u', 'NODE_OPTIONS', process.execPath, CLI, 'sidecar'];
  const sidecar = run('unshare', argv, { env });
  t.teardown(async () => {
    sidecar.kill();
    await sidecar;
  });
  const { sources } = await whenAnswering({ adminSocket: join(dir, 'adminSocket') });
  t.match(sources.audit, { state: 'degraded', reason: 'rootless', cause: /user namespace: use a rootful engine/ });
});

t.test("this auditctl takes the other architecture's rules too", prerequisites, async (t) => {
  const program = await rootPrograms();
  const [other, machines] = process.arch === 'x64' ? ['arm64', ['aarch64', 'arm']] : ['x64', ['x86_64', 'i386']];
  for (const { line, bits } of rulesFor(other)) {
    const args = line
      .replace(/b\d\d/, machines[bits === 64 ? 0 : 1])
      .replace(/aptl_\w+/, 'of_a_test')
      .split(' ');
    t.match(await program('usr/sbin/auditctl', args, { reject: false }), { exitCode: 0 }, line);
  }
  await program('usr/sbin/auditctl', ['-D', '-k', 'of_a_test']);
});

t.test('a lab whose witness meets refusals', prerequisites, async (t) => {
  const lab = await startLab(t);
  const inWitness = (...argv) => lab.inContainer('witness', argv, { reject: true });
  const listRules = async () => (await inWitness('/mnt/auditctl', '-l')).stdout;
  const shadow = 'mount -t tmpfs shim /mnt; cp /usr/sbin/auditctl /mnt; install /dev/null /mnt/shim';
  await inWitness('sh', '-ec', `${shadow}; mount --bind /mnt/shim /usr/sbin/auditctl`);
  /** Like the real one, this auditctl is silent about a file's line. */
  const refuse = async (pattern, words, status = 1) => {
    const script = `#!/bin/sh
      if [ "$1" = -R ]; then grep -Eq -e '${pattern}' "$2" && exit ${status}
      elif echo "$*" | grep -Eq -e '${pattern}'; then echo '${words} (verbatim)' >&2; exit 1; fi
      exec /mnt/auditctl "$@"`;
    await inWitness('sh', '-c', 'echo "$1" >/mnt/shim', 'sh', script);
    const witness = await pidOf(lab, 'witness');
    process.kill(witness, 'SIGTERM');
    await waitFor(async () => (await pidOf(lab, 'witness')) !== witness);
  };
  const causeFor = (pattern) => waitFor(async () => (await askHealth(lab)).sources.audit.cause?.match(pattern)?.input);
  const record = async () => {
    const recorded = session(lab);
    await lab.ssh('/bin/echo witnessed; mv /etc/hostname /tmp/moved; true', recorded);
    t.match(await recorded.ausearch(), 'a1=witnessed');
    t.ok((await recorded.lastcomm()).includes('echo'));
    return recorded.manifest().gaps;
  };
  const rules = await listRules();

  await t.test('a call that auditctl cannot name is audited by its number', async (t) => {
    await refuse('renameat2|execveat', 'Syscall name unknown: renameat2', 0);
    await waitFor(() => lab.log('witness').includes('Syscall name unknown'));
    await waitFor(async () => (await listRules()) === rules);
    await whenReady(lab);
    t.strictSame(await record(), []);
  });

  await t.test('a second witness with another spool says so, and disturbs nothing', async (t) => {
    const { audit, pacct } = await causesUnder(t, []);
    t.strictSame([audit.reason, pacct.reason], ['other-spool', 'other-spool']);
    t.strictSame(await record(), []);
  });

  await t.test('without 32-bit rules the rest is recorded, and each session has the gap', async (t) => {
    await refuse('arch=b32', 'arch=b32 machine type not found');
    const cause = await causeFor(/refused/);
    t.match(cause, /\(32-bit aptl_fs, 32-bit aptl_exec, .*"-A always,exit .*arch=b32.*built without that architecture/);
    t.notMatch(cause, 'verbatim');
    await waitFor(async () => (await askHealth(lab)).sources.pacct.state === 'ok');
    t.strictSame(briefly(await record()).sort(), ['audit rule-refused unknown', 'pacct rule-refused unknown']);
  });

  await t.test('without the rule for execve nothing can be recorded, and the cause names that rule', async (t) => {
    await refuse('b64.*aptl_exec', 'Error sending add rule data request (Invalid argument)');
    t.match(await causeFor(/64-bit aptl_exec/), /-S execve,execveat .*the kernel does not support it/);
    t.equal(await listRules(), 'No rules\n');
  });
});
