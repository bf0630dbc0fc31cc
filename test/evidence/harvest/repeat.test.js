// A repeated harvest copies and reads only what has changed, and comes to what a first one does.
import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { harvest } from '../../../sidecar/evidence/harvest/harvest.js';
import { folderOrigin } from '../../../sidecar/evidence/harvest/origin.js';
import { verifyPath } from '../../../sidecar/evidence/verify/verify.js';
import { Volume } from '../../fixtures/evidence.js';
import { boot, codesOf, scratch } from '../../fixtures/store.js';

const newDir = scratch(t);
const ALWAYS = /^(_journal|_audit|_proc-acct)$|index\.jsonl$/;
const unrecorded = (session) => ({ run: '_unrecorded', session, kind: 'unrecorded', seal: { reason: 'unrecorded' } });
const remove = (path) => fs.rmSync(path, { recursive: true });
const judged = ({ verdict, findings, sessions, sessionCount, summary, unverifiedBytes, keys }) =>
  JSON.parse(JSON.stringify({ verdict, findings, sessions, sessionCount, summary, unverifiedBytes, keys }));

/** Keeps the file's size and mtime. */
function changeQuietly(path) {
  const { atime, mtimeMs } = fs.statSync(path);
  fs.writeFileSync(path, fs.readFileSync(path).reverse());
  fs.utimesSync(path, atime, mtimeMs / 1000);
}

/** Gives a harvest that also lists what it `fetched`, and is compared with `verify`. */
function harvesting(t, volume) {
  const [origin, state] = [folderOrigin(volume), newDir()];
  async function take(selection = { run: 'run1' }) {
    const fetched = [];
    const copy = (path, target) => (fetched.push(path), origin.copy(path, target));
    const pick = (paths, target) => (fetched.push(...paths), origin.picking.copy(paths, target));
    const result = await harvest({ ...origin, copy, picking: { ...origin.picking, copy: pick } }, selection, state);
    const whole = await verifyPath(selection.run ? result.folders[0] : state);
    t.strictSame(judged(result.verification), judged(whole), 'as verify finds it');
    return { ...result, fetched: fetched.filter((path) => !ALWAYS.test(path)).sort() };
  }
  return { state, take, at: (path) => join(state, 'runs/run1', path) };
}

async function harvested(t, selection) {
  const volume = new Volume(newDir());
  volume.segment('_audit/audit-1.log', 'old\n', true).segment('_audit/audit-2.log', 'new\n');
  fs.renameSync(join(volume.folder, '_audit/audit-1.log'), join(volume.folder, '_archive/audit-1.log'));
  volume.segment('_pcap/packets-1.pcap', 'done', true).segment('_pcap/packets-2.pcap', 'growing');
  volume.session({ session: 'a' });
  volume.session(unrecorded('ses-1-1'));
  volume.session({ session: 'b', gaps: [{}] });
  const open = volume.session({ session: 'open', seal: false });
  const rest = harvesting(t, volume.folder);
  await rest.take(selection);
  const lab = rest.at(`kali-lab/${fs.readdirSync(rest.at('kali-lab'))[0]}`);
  return { volume, open, lab, ...rest };
}

t.test('only what is new is fetched and read', async (t) => {
  const { volume, open, take } = await harvested(t);
  const again = await take();
  t.strictSame([again.fetched, again.verification.unread], [[], { sessions: 4, segments: 3 }]);
  t.equal(again.verification.files, 1, 'the segment in _audit/');

  volume.session({ session: 'c' });
  volume.session({ session: 'a', attempt: 2 });
  volume.session(unrecorded('ses-2-2'));
  volume.segment('_pcap/packets-2.pcap', ' on').segment('_audit/audit-2.log', 'more\n');
  open.terminal([['O', 'last words']]).seal();
  t.match(await take(), {
    failed: false,
    fetched: { length: 5, ...['_pcap/packets-2.pcap', '_unrecorded/ses-2-2', 'run1/a', 'run1/c', 'run1/open'] },
  });
  t.strictSame((await take()).fetched, []);
});

t.test('a copy that has lost something is repaired', async (t) => {
  const { lab, at, take } = await harvested(t);
  const cut = (path) => fs.truncateSync(path, 1);
  for (const [fetched, path, damage] of [
    ['run1/a', at('kali-side/a'), remove],
    ['run1/a', at('kali-side/a/manifest.json'), remove],
    ['run1/a', at('kali-side/a/pty/marks'), remove],
    ['run1/a', at('kali-side/a/_global'), remove],
    ['run1/b', at('kali-side/b/pty/typescript'), cut],
    ['run1/open', at('kali-side/open/pty/timing'), cut],
    ['_archive/audit-1.log', join(lab, '_archive/audit-1.log'), remove],
    ['_pcap/packets-1.pcap', join(lab, '_pcap/packets-1.pcap'), cut],
    ['_unrecorded/ses-1-1', join(lab, '_unrecorded/ses-1-1/events.jsonl'), cut],
  ]) {
    const { size } = fs.statSync(path);
    damage(path);
    const result = await take();
    t.strictSame([result.failed, result.fetched, fs.statSync(path).size], [false, [fetched], size], path);
  }
});

t.test('a change on either side is reported, each time', async (t) => {
  const cases = {
    'a file': [({ at }) => changeQuietly(at('kali-side/a/pty/typescript')), /typescript differs/],
    'a segment': [({ lab }) => changeQuietly(join(lab, '_pcap/packets-1.pcap')), /packets-1.pcap differs/],
    'an addition': [({ at }) => fs.writeFileSync(at('kali-side/a/pty/extra'), ''), /FILE_ADDED/],
    'a file in _global/': [
      ({ at }) => fs.writeFileSync(at('kali-side/a/_global/audit/audit-2.log'), 'NEW\n'),
      /CHANGED/,
    ],
    "the lab's file": [({ volume }) => changeQuietly(join(volume.folder, 'run1/a/pty/timing')), /timing differs/],
    "the lab's segment": [({ volume }) => changeQuietly(join(volume.folder, '_archive/audit-1.log')), /log differs/],
    "the lab's session": [({ volume }) => remove(join(volume.folder, 'run1/a')), /run1\/a is missing/],
    "a link in the lab's": [({ volume }) => fs.symlinkSync('/', join(volume.folder, 'run1/a/x')), /^run1\/a\/x in/],
  };
  for (const [name, [change, said]] of Object.entries(cases)) {
    const made = await harvested(t);
    change(made);
    for (let round = 0; round < 2; round++) {
      const { failed, problems, verification } = await made.take();
      t.match([failed, [...problems, ...codesOf(verification)].join()], [true, said], name);
    }
  }
});

t.test("MCP-red's copies are compared again when they change", async (t) => {
  const { at, take } = await harvested(t);
  const append = (text) =>
    fs.appendFileSync(at('mcp-side/sessions/a.jsonl'), `${JSON.stringify({ ts: 1, dir: 'out', b64: btoa(text) })}\n`);
  const differs = async () => codesOf((await take()).verification).includes('COPY_DIFFERS');
  fs.mkdirSync(at('mcp-side/sessions'), { recursive: true });
  append('hel');
  t.notOk(await differs());
  append('p');
  t.strictSame([await differs(), await differs()], [true, true]);
});

t.test('notes that are damaged, or are of another folder, are not believed', async (t) => {
  const { volume, state, take } = await harvested(t);
  const [notes] = fs.readdirSync(join(state, 'harvested'), { recursive: true }).filter((path) => path.includes('/'));
  fs.truncateSync(join(state, 'harvested', notes), 500);
  t.match(await take(), { failed: false, verification: { unread: undefined } });
  const moved = newDir();
  fs.cpSync(state, moved, { recursive: true });
  t.equal((await harvest(folderOrigin(volume.folder), {}, moved)).verification.unread, undefined);
});

t.test('a new run gets the unowned files that an earlier one holds', async (t) => {
  const { volume, open, state, take } = await harvested(t, {});
  open.seal();
  volume.session({ run: 'run2' });
  t.strictSame((await take({})).fetched, ['run1/open', 'run2/s1']);
  const [first, second] = ['run1', 'run2'].map((run) =>
    fs.readdirSync(join(state, 'runs', run, 'kali-lab'), { recursive: true }).sort(),
  );
  t.strictSame(second, first);
  await take({});
  t.strictSame((await take({})).fetched, []);
});

t.test("the journal's older parts are fetched once, and another time's segments never", async (t) => {
  const lab = await boot(newDir());
  const part = async (work) => {
    work();
    await lab.settle();
    lab.volume.journal.beginNextPart();
    await new Promise((resolve) => setTimeout(resolve, 5));
  };
  await part(() => {
    lab.volume.unowned.create('_pcap/packets-1.pcap', Buffer.from('long ago'));
    lab.volume.unowned.finish('_pcap/packets-1.pcap');
  });
  await part(() => lab.record('other', 'a'));
  await part(() => lab.record('run1', 'a'));
  const { take } = harvesting(t, lab.root);
  const first = await take();
  t.match([first.verification.verdict, first.fetched.join()], ['intact', /2\/journal\.jsonl/]);
  t.notMatch(first.fetched.join(), '_pcap');
  lab.record('run1', 'b');
  await lab.settle();
  t.strictSame((await take()).fetched, ['run1/b']);
  await part(() => lab.record('run1', 'c'));
  t.match(await take(), { failed: false, verification: { verdict: 'intact', unread: { sessions: 2 } } });
});
