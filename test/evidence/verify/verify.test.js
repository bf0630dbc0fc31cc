import * as fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { locate } from '../../../sidecar/evidence/locate.js';
import { signedJson } from '../../../sidecar/evidence/signature.js';
import { examineEvidence, verifyPath } from '../../../sidecar/evidence/verify/verify.js';
import { gapOf, iso, START, Volume } from '../../fixtures/evidence.js';
import { CLI, run } from '../../fixtures/lab.js';

const root = t.testdir();
let count = 0;
const newDir = () => join(root, String(count++));
const copy = (from, to) => fs.cpSync(from, to, { recursive: true });
const remove = (path) => fs.rmSync(path, { recursive: true });
const edit = (path, change) => fs.writeFileSync(path, change(fs.readFileSync(path, 'latin1')), 'latin1');
const dropLastLine = (text) => text.replace(/[^\n]*\n$/, '');

/** The findings that decide the verdict, as `CODE subject/file`. */
async function faults(path, options) {
  const { findings } = await verifyPath(path, options);
  return findings
    .filter(({ level }) => level !== 'note')
    .map(({ code, subject, file }) => `${code} ${join(subject, file ?? '')}`);
}

function twoSessions() {
  const volume = new Volume(newDir());
  volume.segment('_audit/audit-1.log', 'old\n', true).segment('_audit/audit-2.log', 'new\n');
  volume.session({ session: 'a' });
  volume.session({ session: 'b' });
  return volume;
}

t.test('one corruption at a time', async (t) => {
  const cases = [
    ['FILE_CHANGED run1/a/pty/typescript', (path) => edit(path, (text) => text.replace('hello', 'jello'))],
    ['FILE_CUT run1/a/pty/timing', (path) => edit(path, dropLastLine)],
    ['FILE_CUT run1/a/events.jsonl', (path) => edit(path, dropLastLine)],
    ['FILE_EXTENDED run1/a/audit/audit.log', (path) => fs.appendFileSync(path, 'x')],
    ['FILE_MISSING run1/a/pty/marks', remove],
    ['FILE_ADDED run1/a/pcap/session.pcap1', (path) => fs.writeFileSync(path, '')],
    ['FILE_ADDED run1/a/constructor', (path) => fs.writeFileSync(path, '')],
    ['FILE_ADDED run1/a/pty/link', (path) => fs.symlinkSync('timing', path)],
    ['BAD_MANIFEST run1/a/manifest.json', (path) => edit(path, (text) => text.replace('"code": 0', '"code": 1'))],
    ['BAD_MANIFEST run1/a/manifest.json', (path) => edit(path, (text) => text.slice(0, 99))],
    ['MANIFEST_REMOVED run1/a/manifest.json', remove],
    ['SESSION_DELETED run1/a', remove],
    ['BAD_CHAIN volume/_journal/journal.jsonl', (path) => edit(path, (text) => text.replace(/\n.*\n/, '\n'))],
    ['FILE_MISSING volume/_journal/journal.jsonl', remove],
    ['FILE_CHANGED volume/_journal/key.pub', (path) => fs.writeFileSync(path, new Volume(newDir()).pem)],
    ['FILE_CHANGED volume/_audit/audit-2.log', (path) => fs.writeFileSync(path, 'wen\nmore\n')],
    ['FILE_EXTENDED volume/_audit/audit-1.log', (path) => fs.appendFileSync(path, 'x')],
    ['FILE_CUT volume/_audit/audit-1.log', (path) => fs.truncateSync(path, 1)],
    ['FILE_MISSING volume/_audit/audit-1.log', remove],
    ['FILE_ADDED volume/_archive/audit-0.log', (path) => fs.writeFileSync(path, 'forged')],
  ];
  for (const [expected, corrupt] of cases) {
    const { folder } = twoSessions();
    corrupt(join(folder, expected.split(' ')[1].replace(/^volume/, '.')));
    t.same(await faults(folder), [expected], expected);
  }
});

t.test('any one changed byte is caught', async (t) => {
  const { folder } = twoSessions();
  const files = fs.readdirSync(folder, { recursive: true }).map((file) => join(folder, file));
  const filled = files.filter((file) => fs.statSync(file).isFile() && fs.statSync(file).size > 0).sort();
  const isCaught = fc.asyncProperty(
    fc.constantFrom(...filled),
    fc.nat(),
    fc.integer({ min: 1, max: 255 }),
    async (file, at, bits) => {
      const original = fs.readFileSync(file);
      fs.writeFileSync(
        file,
        original.map((byte, index) => (index === at % original.length ? byte ^ bits : byte)),
      );
      const { verdict } = await verifyPath(folder);
      fs.writeFileSync(file, original);
      return verdict !== 'intact';
    },
  );
  await t.resolves(fc.assert(isCaught, { seed: 4, numRuns: 150 }));
});

t.test('swapped, rolled back and signed again', async (t) => {
  let volume = twoSessions();
  const at = (path) => join(volume.folder, path);
  for (const [from, to] of ['ac', 'ba', 'cb']) fs.renameSync(at(`run1/${from}`), at(`run1/${to}`));
  t.same(await faults(volume.folder), ['SWAPPED run1/b', 'SWAPPED run1/a']);

  volume = twoSessions();
  remove(at('run1/a/manifest.json'));
  edit(at('run1/a/events.jsonl'), dropLastLine);
  t.match(await faults(at('run1/a')), ['UNSEALED run1/a', 'MANIFEST_REMOVED run1/a/manifest.json']);

  volume = twoSessions();
  const forger = new Volume(newDir());
  const resign = (fields) =>
    edit(at('run1/a/manifest.json'), (text) =>
      signedJson({ ...JSON.parse(text), sig: undefined, ...fields }, forger.key),
    );
  resign({ publicKey: forger.publicKey });
  t.same(await faults(volume.folder), ['SEAL_MISMATCH run1/a/manifest.json']);
  resign({ format: 3 });
  copy(at('run1/a'), join(forger.folder, '../newer'));
  t.same(await faults(join(forger.folder, '../newer')), ['NEWER_FORMAT run1/a']);

  volume = twoSessions();
  edit(at('_journal/journal.jsonl'), (text) =>
    text.slice(0, text.lastIndexOf('\n', text.indexOf('"session":"b"')) + 1),
  );
  t.same(await faults(volume.folder), ['NOT_JOURNALLED run1/b']);
});

t.test('honest copies are intact', async (t) => {
  const volume = twoSessions();
  volume.session({ session: 'a', attempt: 2 });
  const pruned = volume.session({ session: 'old' });
  volume.journal({ type: 'prune', ...pruned.identity }).append('_audit/audit-2.log', 'tail');
  remove(pruned.folder);
  fs.renameSync(join(volume.folder, '_audit/audit-1.log'), join(volume.folder, '_archive/audit-1.log'));
  const state = newDir();
  const session = volume.copyAsMcpRed(state, 'run1', 'a');
  fs.writeFileSync(join(session, 'manifest.json.part'), 'stale');
  const [lone, renamed] = [newDir(), newDir()];
  copy(session, lone);
  copy(join(state, 'runs/run1'), renamed);
  for (const path of [volume.folder, join(volume.folder, 'run1'), state, session, lone, renamed])
    t.same(await faults(path), []);
  t.match((await verifyPath(lone)).findings, [{ code: 'RENAMED' }, { code: 'NO_TRUSTED_KEY' }]);
  fs.renameSync(join(state, 'runs/run1'), join(state, 'runs/run2'));
  t.same(await faults(state), ['SWAPPED run2/a', 'SWAPPED run2/a/attempt-2']);
});

t.test('an open session, copied file by file', async (t) => {
  const recording = new Volume(newDir()).open();
  const moments = Array.from({ length: 6 }, (_, step) => {
    recording.terminal([['O', `step ${step}\n`]]);
    if (step < 3) recording.append('pcap/session.pcap1', 'packet');
    if (step === 4) recording.drop('pcap/session.pcap1').append('pcap/session.pcap2', 'packet');
    if (step % 2) recording.checkpoint();
    const folder = newDir();
    copy(recording.folder, folder);
    return folder;
  });
  const files = ['events.jsonl', 'pty/typescript', 'pty/timing', 'pcap/session.pcap1', 'pcap/session.pcap2'];
  const isIncomplete = fc.asyncProperty(
    fc.tuple(...files.map(() => fc.constantFrom(...moments))),
    fc.nat(300),
    async (sources, cut) => {
      const folder = newDir();
      files.forEach(
        (file, index) =>
          fs.existsSync(join(sources[index], file)) && copy(join(sources[index], file), join(folder, file)),
      );
      edit(join(folder, files[0]), (text) => text.slice(0, text.length - cut));
      return (await verifyPath(folder)).verdict === 'incomplete';
    },
  );
  await t.resolves(fc.assert(isIncomplete, { seed: 4, numRuns: 60 }));

  t.match((await verifyPath(moments[2])).findings[1].message, /verified up to .*; \d+ bytes not verified/);
  edit(join(moments[2], 'pty/typescript'), (text) => text.replace('step 0', 'step 9'));
  t.match(await faults(moments[2]), ['FILE_CHANGED run1/s1/pty/typescript']);
  edit(join(moments[1], 'events.jsonl'), (text) => text.replace('xterm', 'yterm'));
  t.match(await faults(moments[1]), ['BAD_CHAIN run1/s1/events.jsonl']);

  copy(recording.seal().folder, moments[3]);
  t.same(await faults(moments[3]), ['GAP run1/s1'], 'a dropped segment lingers');
  fs.renameSync(join(moments[3], 'manifest.json'), join(moments[3], 'manifest.json.part'));
  t.same(await faults(moments[3]), ['UNSEALED run1/s1', 'GAP run1/s1']);
});

t.test("a lab's troubles count against the runs that they touch", async (t) => {
  const volume = new Volume(newDir());
  const long = (run, during = () => {}) => {
    const recording = volume.open({ run, at: volume.now + 1000 });
    during();
    recording.now = volume.now + 1000;
    recording.seal();
  };
  const unrecorded = (session) =>
    volume.session({ run: '_unrecorded', session, kind: 'unrecorded', seal: { reason: 'unrecorded' } });
  const of = (run) => faults(join(volume.folder, run));
  long('clean');
  long('gap', () => volume.journal({ type: 'gap', ...gapOf(volume.now) }));
  long('torn', () => volume.boot().journal({ type: 'torn', base64: 'eA==' }));
  long('login', () => unrecorded('ses-1-1'));
  volume.session({ run: 'crash', at: volume.now + 1000, seal: { reason: 'interrupted' } });
  t.same(await of('clean'), []);
  t.same(await of('gap'), ['GAP volume']);
  t.same(await of('torn'), ['JOURNAL_TORN volume']);
  t.same(await of('login'), ['UNRECORDED _unrecorded/ses-1-1']);
  t.same(await of('crash'), ['ENDED_EARLY crash/s1']);
  t.equal((await faults(volume.folder)).length, 4);

  unrecorded('ses-2-2');
  t.same(await of('clean'), [], 'a login within no run counts against the lab');
  t.ok((await faults(volume.folder)).includes('UNRECORDED _unrecorded/ses-2-2'));
  t.match((await verifyPath(join(volume.folder, 'clean'))).findings, [
    { code: 'UNRECORDED_ELSEWHERE', message: /1 unrecorded login .*ses-2-2/ },
  ]);
  volume.fork();
  long('later');
  t.ok((await of('clean')).includes('JOURNAL_FORKED volume'));
  t.notOk((await of('later')).includes('JOURNAL_FORKED volume'));
});

t.test("MCP-red's copy", async (t) => {
  const compare = async (attempts, chunks, tail = '') => {
    const volume = new Volume(newDir());
    attempts.forEach((options, index) => volume.session({ attempt: index + 1, at: START, ...options }));
    const state = newDir();
    volume.copyAsMcpRed(state, 'run1', 's1');
    const lines = chunks.map(([dir, text]) => `${JSON.stringify({ ts: START, dir, b64: btoa(text) })}\r\n`);
    fs.mkdirSync(join(state, 'runs/run1/mcp-side/sessions'), { recursive: true });
    fs.writeFileSync(join(state, 'runs/run1/mcp-side/sessions/s1.jsonl'), lines.join('') + tail);
    const { findings } = await verifyPath(state);
    return findings.filter(({ code }) => code.startsWith('COPY')).map(({ level, message }) => `${level} ${message}`);
  };
  const out = (...texts) => texts.map((text) => ['out', text]);
  const one = {
    terminal: [
      ['O', '$ o'],
      ['I', 'x'],
      ['E', 'oops'],
      ['O', 'ne two'],
    ],
  };
  const other = { terminal: [['O', '$ other']] };
  t.same(await compare([one], [['err', 'oops'], ...out('$', ' one t', 'wo')]), []);
  t.same(await compare([one], out('$ on')), [], 'it stops early');
  t.same(await compare([one, other], out('$ o', '$ o', 'th', 'ne', 'er', ' two')), [], 'a reused id');
  t.match(await compare([one], out('$ one', ' tWo')), [
    /^incomplete .* first differs at offset 7 of stdout .*s1.jsonl:2/,
  ]);
  t.match(await compare([one], out('$ one two!')), [/^incomplete .* past the end, at offset 9/]);
  t.match(await compare([{ ...one, seal: false }], out('$ one two!')), [/^note .* offset 9/]);
  t.match(await compare([{ ...one, seal: false }], out('$ won')), [/^incomplete .* offset 2/]);
  const resumed = [
    { ...one, seal: { reason: 'interrupted' } },
    { ...other, gaps: [{ source: 'terminal', unit: 'bytes' }] },
  ];
  t.match(await compare(resumed, out('$ one two', 'lost', '$ other')), [/^note/]);
  t.match(await compare(resumed, out('$ one two', '$ lost')), [/^note .* offset 9/], 'a chance match is not named');
  t.match(await compare([one], out('$ one'), '{"ts":1'), [/^note .*s1.jsonl:2: the last line is cut short/]);
});

t.test('the command', async (t) => {
  const verify = (...args) => run(process.execPath, [CLI, 'verify', ...args]);
  const volume = twoSessions();
  const keys = join(root, 'keys.pem');
  t.match(await verify(volume.folder), { exitCode: 0, stdout: /no trusted key[^]*Intact: 2 sessions/ });

  fs.writeFileSync(keys, new Volume(newDir()).pem);
  const untrusted = await verify(volume.folder, '--key', keys);
  t.match(untrusted, { exitCode: 3, stdout: /a new key: the lab was recreated/ });
  await run('sh', ['-c', untrusted.stdout.match(/printf .*pem'/)[0]]);
  const trusted = await verify(volume.folder, '--key', keys, '--json');
  t.match([trusted.exitCode, JSON.parse(trusted.stdout)], [0, { verdict: 'intact', keys: [{ trusted: true }] }]);

  volume.session({ session: 'c', at: START, gaps: [{}] });
  t.match(await verify(volume.folder), {
    exitCode: 3,
    stdout: `run1/c: the packets source lost 7 packets from ${iso(START + 1)}`,
  });
  fs.writeFileSync(join(volume.folder, 'run1/a/\x1b[2J'), '');
  t.match(await verify(volume.folder), { exitCode: 1, stdout: 'run1/a/\\x1b[2J is no part of this session' });
  t.match(await verify(join(root, 'absent')), { exitCode: 2, stderr: /does not exist/ });
  t.match(await verify(volume.folder, '--key', CLI), { exitCode: 2, stderr: /no PEM public key/ });
});

t.test('an examination names the files that are not as they were signed', async (t) => {
  const volume = twoSessions();
  volume.session({ session: 'live', seal: false }).terminal([['O', 'more']]);
  volume.session({ session: 'forged' });
  const at = (file) => join(volume.folder, file);
  const examine = async () => (await examineEvidence(locate(volume.folder))).files;
  fs.appendFileSync(at('_audit/audit-2.log'), 'growing\n');
  t.equal((await examine()).size, 0);

  fs.appendFileSync(at('_audit/audit-1.log'), 'x');
  fs.writeFileSync(at('_audit/audit-2.log'), 'wen\n');
  fs.appendFileSync(at('run1/a/audit/audit.log'), 'xy');
  fs.writeFileSync(at('run1/a/pcap/session.pcap1'), 'abc');
  fs.truncateSync(at('run1/b/pty/timing'), 5);
  t.strictSame(Object.fromEntries(await examine()), {
    [at('_audit/audit-1.log')]: { size: 5, signed: 4, sealed: true, state: 'good' },
    [at('_audit/audit-2.log')]: { size: 4, signed: 0, sealed: false, state: 'changed' },
    [at('run1/a/audit/audit.log')]: { size: 2, signed: 0, sealed: true, state: 'good' },
    [at('run1/a/pcap/session.pcap1')]: { size: 3, signed: 0, sealed: false, state: 'added' },
    [at('run1/b/pty/timing')]: { size: 5, signed: 0, sealed: true, state: 'changed' },
  });
  edit(at('run1/forged/manifest.json'), (text) => text.replace('"code": 0', '"code": 1'));
  t.equal((await examine()).get(at('run1/forged/pty/typescript')).state, 'changed');
});

t.test('an examination of a state folder believes the newest sound copy of the journal', async (t) => {
  const [volume, state] = [new Volume(newDir()), newDir()];
  const journalOf = (run) => join(state, 'runs', run, 'kali-lab/key/_journal');
  for (const run of ['run1', 'run2']) {
    volume.session({ run });
    copy(join(volume.folder, run), join(state, 'runs', run, 'kali-side'));
    copy(join(volume.folder, '_journal'), journalOf(run));
  }
  const runsIn = async (path) =>
    [...(await examineEvidence(locate(path))).history.sessions.values()].map(({ run }) => run);
  t.strictSame(await runsIn(state), ['run1', 'run2']);
  edit(join(journalOf('run2'), 'journal.jsonl'), (text) => text.replace('"reason":"exit"', '"reason":"edit"'));
  t.strictSame(await runsIn(state), ['run1']);
  t.strictSame(await runsIn(join(state, 'runs/run2')), []);
});
