// `aptl-capture check` as a whole: its flags, its exit status, and many runs. Each kind of rule has tests of its own.
import { appendFileSync, chmodSync, cpSync, mkdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { CaptureError } from '../../sidecar/base/errors.js';
import { locate } from '../../sidecar/evidence/locate.js';
import { checkRuns } from '../../sidecar/review/present/check/runs.js';
import { at, CLI, range, record } from '../fixtures/engagement.js';
import { Volume } from '../fixtures/evidence.js';
import { TARGET } from '../fixtures/kernel-records.js';
import { runCli } from '../fixtures/lab.js';
import { unpacked } from '../fixtures/report.js';
import { processOf } from '../fixtures/review.js';

const OUTSIDE = '192.0.2.9';
const dir = t.testdir();
const volume = new Volume(join(dir, 'volume'));
let sessions = 0;

/** A one-shot that runs `argv`, and makes `calls`. */
function oneShot(run, argv, calls = () => [], options = {}) {
  const ses = ++sessions;
  const [process, from] = [processOf(ses, ses * 10, { ppid: ses * 10 - 1 }), ses * 100];
  const shell = processOf(ses, ses * 10 - 1).exec(at(from + 0.1), ['bash', '-c', argv.join(' ')]);
  const audit = [shell, process.exec(at(from + 0.2), argv), ...calls(process, at(from + 0.3))];
  record(volume, {
    run,
    session: `s${ses}`,
    command: argv.join(' '),
    from,
    to: from + 1,
    auditSession: ses,
    audit,
    ...options,
  });
}
const connects = (host, ports) => (process, time) => ports.map((port) => process.connect(time + port, host, port));

oneShot('clean', ['fetch'], connects(TARGET, [80]));
oneShot('wide', ['fetch', '--password', 'hunter2', '\x1b[2J'], connects(OUTSIDE, range(1, 30)));
oneShot('wide', ['fetch', '--password', 'hunter2', '\x1b[2J'], connects(OUTSIDE, range(1, 30)));
oneShot('noisy', ['probe']);
oneShot('builtin', ['echo probe >&2'], undefined, {
  audit: [processOf(sessions + 1).exec(at((sessions + 1) * 100), ['bash', '-c', 'echo probe >&2'])],
});
oneShot('blind', ['fetch'], undefined, {
  audit: [],
  gaps: [{ source: 'audit', reason: 'no-witness', unit: 'records' }],
});

const rules = join(dir, 'rules');
mkdirSync(rules);
writeFileSync(
  join(rules, 'probe.yml'),
  `title: Ran the probe
id: own-probe
author: A. Researcher
level: medium
tags: [attack.t1046]
logsource: { product: linux, category: process_creation }
detection: { it: { CommandLine|contains: probe }, condition: it }`,
);

const check = (path, ...options) => runCli(['check', path, '--scope', TARGET, '--rules', rules, ...options]);
const checkRun = (run, ...options) => check(join(volume.folder, run), ...options);
const linesIn = ({ stdout }) => stdout.trimEnd().split('\n').map(JSON.parse);

t.test('a flag has its rule, level, sentence, step and rows, and repeats fold', async (t) => {
  const [json, text, steps] = await Promise.all([
    checkRun('wide', '--json'),
    checkRun('wide'),
    runCli(['steps', join(volume.folder, 'wide'), '--json']),
  ]);
  const [{ flags, ...run }] = linesIn(json);
  t.match(run, { run: 'wide', status: 1, verdict: 'intact', steps: 2, counts: { high: 2, medium: 0, low: 0 } });
  t.strictSame(
    flags.map(({ step }) => step.ref),
    linesIn(steps).map(({ ref }) => ref),
  );
  t.match(flags[0], { rule: 'scope.outside', level: 'high', text: OUTSIDE, count: 30, rows: [{ kind: 'connection' }] });
  t.equal(flags[0].rows.length, 10);
  t.match(text.stdout, /^HIGH {2}#1 .* scope\.outside[^]*and 25 more\n {2}again in #2\n[^]*2 high flags in 2 steps/);
  t.notMatch(json.stdout + text.stdout, /hunter2|\x1b/, 'it is redacted, and stays text');
});

t.test("a user's rule is shown with its author and technique", async (t) => {
  const { stdout } = await checkRun('noisy');
  t.match(stdout, /Ran the probe.*\(rule by A\. Researcher\)[^]*^Techniques: T1046$/m);
});

t.test("a rule sees the words that a one-shot's shell was given", async (t) => {
  const { flags } = linesIn(await checkRun('builtin', '--json'))[0];
  t.match(flags, [{ rule: 'own-probe', step: { command: 'echo probe >&2' } }]);
});

t.test('the exit status', async (t) => {
  const altered = join(dir, 'altered');
  cpSync(volume.folder, altered, { recursive: true });
  appendFileSync(join(altered, 'clean/s1/pty/typescript'), 'x');
  const cases = [
    ['clean and complete', 0, checkRun('clean')],
    ['a flag below the level', 0, checkRun('noisy')],
    ['a flag at it', 1, checkRun('noisy', '--fail-on', ' Medium')],
    ['a flag above it', 1, checkRun('wide', '--fail-on', 'low')],
    ['altered', 1, check(join(altered, 'clean'))],
    ['incomplete', 3, checkRun('blind')],
    ['no evidence', 2, checkRun('none')],
    ['no such level', 2, checkRun('clean', '--fail-on', 'severe')],
  ];
  for (const [name, status, running] of cases) t.equal((await running).exitCode, status, name);
});

t.test('a rule that lacks its source is listed as not evaluated', async (t) => {
  const reasonFor = async (rule, running) =>
    linesIn(await running)[0].notEvaluated.find((each) => each.rule === rule)?.reason;
  t.equal(await reasonFor('own-probe', checkRun('blind', '--json')), 'there are no audit records in the evidence');
  t.equal(await reasonFor('own-probe', checkRun('clean', '--json')), undefined);
  t.match(await reasonFor('scope.outside', runCli(['check', join(volume.folder, 'clean'), '--json'])), '--scope');
});

t.test('many runs get a line each, the worst first', async (t) => {
  const stateDir = join(dir, 'state');
  await runCli(['harvest', '--all', '--from', volume.folder, '--state-dir', stateDir]);
  appendFileSync(join(stateDir, 'runs/clean/kali-side/s1/pty/typescript'), 'x');
  const [text, json, one] = await Promise.all([check(stateDir), check(stateDir, '--json'), checkRun('wide', '--json')]);
  t.match(text.stdout.split('\n').slice(1, 6), [
    /^clean .* ALTERED$/,
    /^wide .* 2 +2 +0 +0 {2}intact .*192\.0\.2\.9/,
    /^builtin .* intact +Ran the probe/,
    /^noisy .* intact +Ran the probe/,
    /^blind .* incomplete$/,
  ]);
  t.equal(text.exitCode, 1);
  t.strictSame(linesIn(json)[1].flags, linesIn(one)[0].flags, 'each copy of a run gives the same flags');
});

/** Runs a verb without root's right to read everything. */
function asUser(...words) {
  const limits = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : [];
  const [program, ...args] = [...limits, process.execPath, CLI, ...words];
  return execa(program, args, { reject: false });
}

t.test('a run that cannot be read does not keep the others from being checked', async (t) => {
  const [lab, stateDir, file] = [new Volume(join(dir, 'lab')), join(dir, 'unreadable'), join(dir, 'unreadable.html')];
  const runs = ['folder', 'huge', 'manifest', 'session'];
  for (const run of runs) record(lab, { run, command: 'id', from: 0, to: 1 });
  // An open session has its neighbours looked for.
  record(lab, { run: 'sound', command: 'id', from: 5, to: 6, seal: false });
  await runCli(['harvest', '--all', '--from', lab.folder, '--state-dir', stateDir]);
  const pathOf = (path) => join(stateDir, 'runs', path);
  const closed = ['folder', 'manifest/kali-side/s1/manifest.json', 'session/kali-side/s1'].map(pathOf);
  truncateSync(pathOf('huge/kali-side/s1/manifest.json'), 2 ** 31);
  for (const path of closed) chmodSync(path, 0);
  const verb = (name, ...options) => asUser(name, stateDir, ...options);
  const [checked, reported, verified] = await Promise.all([
    verb('check', '--json'),
    verb('report', '-o', file),
    verb('verify'),
  ]);
  for (const path of closed) chmodSync(path, 0o700);
  t.match(linesIn(checked), [
    ...runs.map((run) => ({ run, verdict: 'error', error: pathOf(run) })),
    { run: 'sound', verdict: 'incomplete', steps: 1 },
  ]);
  t.equal(checked.exitCode, 2);
  t.match(reported, { exitCode: 0, stderr: 'partly unreadable' });
  t.match(unpacked(file), '"title":"Run sound"');
  t.match(verified, { failed: true, stderr: 'EACCES' }, 'verify passes over nothing');
});

t.test('nor does it on a volume', async (t) => {
  const copy = join(dir, 'closed');
  cpSync(volume.folder, copy, { recursive: true });
  const verdicts = { wide: 'intact', clean: 'error', noisy: 'intact', builtin: 'intact', blind: 'incomplete' };
  for (const path of ['clean/s1/pty/timing', 'clean/s1']) {
    chmodSync(join(copy, path), 0);
    const checked = await asUser('check', copy, '--json');
    chmodSync(join(copy, path), 0o700);
    t.strictSame(Object.fromEntries(linesIn(checked).map(({ run, verdict }) => [run, verdict])), verdicts, path);
  }
});

t.test('a run that was deleted from a volume is missed', async (t) => {
  const copy = join(dir, 'deleted');
  cpSync(volume.folder, copy, { recursive: true });
  rmSync(join(copy, 'wide'), { recursive: true });
  t.match(await check(copy), { exitCode: 1, stdout: /^\(the volume\) .* ALTERED +wide\/s2/m });
  const detectorsOf = ({ evidence }) => {
    if (evidence.path.endsWith('noisy')) throw new CaptureError('UNREADABLE', 'it cannot be checked');
    return [];
  };
  t.match(
    await checkRuns(locate(copy), { detectorsOf, failOn: 'high' }),
    [
      { run: '(the volume)', verdict: 'altered' },
      { run: 'noisy', verdict: 'error' },
    ],
    'even if another run cannot be checked',
  );
});
