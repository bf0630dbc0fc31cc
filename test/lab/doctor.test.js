import t from 'tap';
import { diagnose } from '../../sidecar/lab/doctor/diagnose.js';
import { CLI, run } from '../fixtures/lab.js';

const ALL = ['terminal', 'packets', 'audit', 'pacct'];
const TWO = ['terminal', 'packets'];
const engine = { version: '28.0.0', rootless: false, elsewhere: false, compose: true };
const auditd = { audit: { enabled: 1, pid: 700 }, hostAuditLog: '/var/log/audit/audit.log' };
const HEALTHY = {
  isRoot: true,
  kernel: '6.1.0-13-amd64',
  engine,
  programs: ['apt-get', 'nsenter', 'ssh', 'ssh-keygen', 'unshare'],
  labRootCached: false,
  nodeIsPortable: true,
  inHostPidNamespace: true,
  audit: { enabled: 0, pid: 0 },
  auditdIsWitness: false,
  auditRules: '',
  auditListeners: 0,
  hasAccounting: true,
  disks: [{ path: '/spool', freeBytes: 50e9, totalBytes: 100e9 }],
};

// What differs from a healthy host, the checks that must speak up, and what the compose and the local lab record.
const CASES = {
  'a healthy host': [{}, [], ALL, ALL],
  'no engine': [{ engine: 'not installed' }, ['engine'], null, ALL],
  'no compose': [{ engine: { ...engine, compose: false } }, ['engine'], null, ALL],
  'a rootless engine': [{ engine: { ...engine, rootless: true } }, ['engine'], TWO, ALL],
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
  journald: [{ auditListeners: 1 }, ['other readers'], ALL, ALL],
  'a disk at 1%': [
    { disks: [{ path: '/spool', freeBytes: 10e9, totalBytes: 1000e9 }] },
    ['accounting', 'disk'],
    ALL.slice(0, 3),
    ALL.slice(0, 3),
  ],
};

for (const [name, [difference, checks, compose, local]] of Object.entries(CASES)) {
  t.test(name, async (t) => {
    const { findings, records } = diagnose({ ...HEALTHY, ...difference });
    const withRemedy = findings.filter(({ state, remedy }) => state !== 'ok' && remedy).map(({ check }) => check);
    t.same(withRemedy, checks);
    t.same(records, { compose, local });
  });
}

t.test('with no programs at hand, the command names what to install and exits 1', async (t) => {
  const { stdout, exitCode } = await run(process.execPath, [CLI, 'doctor'], { env: { PATH: t.testdir() } });
  t.match(stdout, /^fail +engine +the docker command is not installed\n +fix: /m);
  t.match(stdout, /^fail +local lab +ssh, .* not found\n +fix: install OpenSSH/m);
  t.equal(exitCode, 1);
});
