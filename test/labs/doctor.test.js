import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { diagnose } from '../../sidecar/labs/doctor/diagnose.js';
import { CLI, run } from '../fixtures/lab.js';

const ALL = ['terminal', 'packets', 'audit', 'pacct'];
const TWO = ['terminal', 'packets'];
const engine = {
  name: 'Docker',
  version: '28.0.0',
  kernel: '6.1.0-13-amd64',
  rootless: false,
  elsewhere: false,
  compose: true,
};
const WSL = '6.6.87.2-microsoft-standard-WSL2';
const auditd = {
  audit: { enabled: 1, pid: 700 },
  hostAuditLog: '/var/log/audit/audit.log',
  auditReaders: ['auditd'],
  shareHostAudit: true,
};
const HEALTHY = {
  isRoot: true,
  kernel: '6.1.0-13-amd64',
  engine,
  programs: ['apt-get', 'nsenter', 'ssh', 'ssh-keygen', 'unshare'],
  labRootCached: false,
  nodeIsPortable: true,
  inHostPidNamespace: true,
  inHostUserNamespace: true,
  audit: { enabled: 0, pid: 0 },
  auditdIsWitness: false,
  auditRules: '',
  auditReaders: [],
  shareHostAudit: false,
  hostAccounting: 'none',
  hasAccounting: true,
  disks: [{ path: '/spool', freeBytes: 50e9 }],
};

// What differs from a healthy host, the checks that must speak up, and what the compose and the local lab record.
// Last is what the compose lab may record besides.
const CASES = {
  'a healthy host': [{}, [], ALL, ALL],
  'no engine': [{ engine: 'not-installed' }, ['engine'], null, ALL],
  'no compose': [{ engine: { ...engine, compose: false } }, ['engine'], null, ALL],
  'a rootless engine': [{ engine: { ...engine, rootless: true } }, ['engine audit'], TWO, ALL],
  'userns-remap': [{ engine: { ...engine, remapsUsers: true } }, ['engine'], null, ALL],
  SELinux: [{ engine: { ...engine, selinux: true } }, [], ALL, ALL],
  Podman: [{ engine: { ...engine, name: 'Podman' } }, ['isolation'], ALL, ALL],
  'an engine in a virtual machine': [
    { engine: { ...engine, elsewhere: true } },
    ['engine audit'],
    TWO,
    ALL,
    ['audit', 'pacct'],
  ],
  WSL2: [
    { engine: { ...engine, kernel: WSL }, kernel: WSL, inHostPidNamespace: false },
    ['engine audit', 'audit'],
    TWO,
    TWO,
  ],
  'a user namespace': [{ inHostUserNamespace: false }, ['audit'], TWO, TWO],
  'an old kernel': [{ kernel: '5.4.0-42' }, ['local lab'], ALL, null],
  'no way to build a root': [{ programs: HEALTHY.programs.slice(1) }, ['local lab'], ALL, null],
  'not root': [{ isRoot: false, audit: 'unreadable' }, ['local lab', 'audit'], ALL, ALL],
  'inside a container': [{ inHostPidNamespace: false }, ['audit'], TWO, TWO],
  'no audit': [{ audit: 'absent' }, ['audit'], TWO, TWO],
  'locked audit': [{ audit: { enabled: 2, pid: 0 } }, ['audit'], TWO, TWO],
  "the host's auditd": [auditd, ['other readers'], ALL, ALL],
  'its auditing off': [{ ...auditd, audit: { enabled: 0, pid: 700 } }, ['audit', 'other readers'], TWO, TWO],
  'its log elsewhere': [{ ...auditd, hostAuditLog: undefined }, ['audit', 'other readers'], TWO, TWO],
  "Fedora's default rule": [{ ...auditd, auditRules: '-D\n-a task,never\n' }, ['audit', 'other readers'], TWO, TWO],
  "another lab's witness": [{ audit: auditd.audit, auditdIsWitness: true }, [], ALL, ALL],
  journald: [{ auditReaders: ['journald'] }, ['other readers'], ALL, ALL],
  'an auditd that is not shared': [{ ...auditd, shareHostAudit: false }, ['audit', 'other readers'], TWO, TWO],
  "the host's accounting": [{ hostAccounting: 'followed' }, [], ALL, ALL],
  atop: [{ hostAccounting: 'elsewhere' }, ['accounting'], ALL.slice(0, 3), ALL.slice(0, 3)],
  'a small disk': [{ disks: [{ path: '/spool', freeBytes: 1e9 }] }, ['disk'], ALL, ALL],
};

for (const [name, [difference, checks, compose, local, perhaps = []]] of Object.entries(CASES)) {
  t.test(name, async (t) => {
    const { engine, ...linux } = { ...HEALTHY, ...difference };
    const { findings, records, unchecked } = diagnose({ engine, linux });
    const withRemedy = findings.filter(({ state, remedy }) => state !== 'ok' && remedy).map(({ check }) => check);
    t.same(withRemedy, checks);
    t.same(records, { compose, local });
    t.same(unchecked, perhaps);
  });
}

t.test('with no programs at hand, the command names what to install and exits 1', async (t) => {
  const { stdout, exitCode } = await run(process.execPath, [CLI, 'doctor'], { env: { PATH: t.testdir() } });
  t.match(stdout, /^fail +engine +the docker command is not installed\n +fix: /m);
  t.match(stdout, /^fail +local lab +ssh, .* not found\n +fix: install OpenSSH/m);
  t.equal(exitCode, 1);
});

/** Runs `doctor` where `docker` is this script. */
function doctorWith(t, script, flags = []) {
  const dir = t.testdir();
  writeFileSync(join(dir, 'docker'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return run(process.execPath, [...flags, CLI, 'doctor'], { env: { PATH: dir } });
}

t.test('on macOS it loads no addon, and says what runs there', async (t) => {
  const asMacos = `Object.defineProperty(process, 'platform', { value: 'darwin' });
    process.dlopen = () => process.exit(99)`;
  const info = { ServerVersion: '28.3.0', OperatingSystem: 'Docker Desktop', KernelVersion: '6.10.14-linuxkit' };
  const flags = ['--import', `data:text/javascript,${encodeURIComponent(asMacos)}`];
  const { stdout, exitCode } = await doctorWith(t, `echo '${JSON.stringify(info)}'`, flags);
  t.equal(exitCode, 0);
  t.match(stdout, /^ok +engine +Docker Desktop 28.3.0$/m);
  t.match(stdout, /^fail +local lab +.*this is macOS$/m);
  t.match(stdout, /^ok +evidence +harvest, verify/m);
  t.match(stdout, /^The compose lab will record: terminal, packets\.\n.*\nThe compose lab adds audit and pacct if/m);
});

t.test('on Linux without its addons, it says that the local lab cannot run', async (t) => {
  const flags = ['--import', 'data:text/javascript,process.dlopen = () => { throw new Error() }'];
  t.match((await doctorWith(t, 'exit 1', flags)).stdout, /^fail +local lab +.*addons do not load/m);
});

for (const script of [
  `echo '{"ServerErrors":["Got permission denied while trying to connect"]}'`,
  `echo '{}'; echo 'permission denied while trying to connect to the docker API' >&2; exit 1`,
]) {
  t.test("a socket that this user may not use is named, in either client's words", async (t) => {
    t.match((await doctorWith(t, script)).stdout, /^fail +engine +this user may not use the engine's socket$/m);
  });
}
