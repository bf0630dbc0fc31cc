import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { extract } from 'tar';
import { locate, sessionOf } from '../../../sidecar/evidence/locate.js';
import { harvest } from '../../../sidecar/evidence/harvest/harvest.js';
import { containerOrigin, folderOrigin } from '../../../sidecar/evidence/harvest/origin.js';
import { writeBundle } from '../../../sidecar/review/present/bundle.js';
import { verifyPath } from '../../../sidecar/evidence/verify/verify.js';
import { caselessDisk, needsCaselessDisk } from '../../fixtures/caseless.js';
import { Volume } from '../../fixtures/evidence.js';
import { runCli } from '../../fixtures/lab.js';

const root = t.testdir();
let count = 0;
const newDir = (parent = root) => join(parent, String(count++));
const labels = ({ sessions }) => sessions.map(({ label }) => label).sort();
const faults = ({ findings }) =>
  findings.filter(({ level }) => level !== 'note').map(({ code, subject }) => `${code} ${subject}`);
const output = (label) => `printed by ${label}\n`;

function record(volume, label) {
  const [run, session, attempt = 'attempt-1'] = label.split('/');
  volume.session({ run, session, attempt: Number(attempt.slice(8)), terminal: [['O', output(label)]] });
}

function volumeOf(names) {
  const volume = new Volume(newDir()).segment('_audit/audit-1.log', 'a\n');
  for (const label of names) record(volume, label);
  return volume;
}

/** All that MCP-red writes for a session. */
function asMcpRed(volume, state, label) {
  const [run, session] = label.split('/');
  volume.copyAsMcpRed(state, run, session);
  const copies = join(state, 'runs', run, 'mcp-side/sessions');
  fs.mkdirSync(copies, { recursive: true });
  const chunk = { ts: volume.now, dir: 'out', b64: btoa(output(label)) };
  fs.appendFileSync(join(copies, `${session}.jsonl`), `${JSON.stringify(chunk)}\n`);
}

async function assertWhole(t, state, names) {
  const verification = await verifyPath(state);
  t.same([faults(verification), labels(locate(state))], [[], names.toSorted()]);
  for (const label of names) {
    const [run, ...rest] = label.split('/');
    const path = join(state, 'runs', run, 'kali-side', ...rest);
    t.equal(sessionOf(locate(path)).label, label, 'the usual path leads to it');
    t.same(faults(await verifyPath(path)), []);
  }
}

t.test('on a disk that ignores case', needsCaselessDisk(), async (t) => {
  const { folder: disk, remount } = caselessDisk(t);
  fs.mkdirSync(join(disk, 'Proof'));
  t.ok(fs.existsSync(join(disk, 'proof')));
  const long = 'x'.repeat(254);
  const CASES = {
    sessions: ['r/Scan', 'r/scan', 'r/SCAN', 'r/scan/attempt-2', 'r/Scan/attempt-2'],
    runs: ['Run/a', 'run/a', 'run/A', 'RUN/b'],
    "runs named like the volume's folders": ['_Journal/a', '_AUDIT/a', '_Unrecorded/a', 'r/a'],
    'the longest ids': [`${long}a/${long}a`, `${long}A/${long}a`, `${long}A/${long}A`],
  };
  for (const [title, names] of Object.entries(CASES)) {
    await t.test(`${title}: all are kept, also by a second harvest`, async (t) => {
      const [source, state] = [folderOrigin(volumeOf(names).folder), newDir(disk)];
      for (let round = 0; round < 2; round++) {
        const { problems, verification } = await harvest(source, {}, state);
        t.same([problems, faults(verification), labels(verification)], [[], [], names.toSorted()]);
      }
      await assertWhole(t, state, names);
    });
  }

  await t.test('harvested one at a time, through docker cp', async (t) => {
    const names = ['r/scan', 'r/Scan', 'R/scan'];
    const [volume, state, bin] = [volumeOf(names), newDir(disk), newDir()];
    fs.mkdirSync(bin);
    const docker = `#!/bin/sh
      [ "$1" = cp ] || exec echo '["APTL_CAPTURE_ROOT=${volume.folder}"]'
      exec tar -c -C "$(dirname "\${3#*:}")" "$(basename "\${3#*:}")"`;
    fs.writeFileSync(join(bin, 'docker'), docker, { mode: 0o755 });
    const { PATH } = process.env;
    t.teardown(() => (process.env.PATH = PATH));
    process.env.PATH = `${bin}:${PATH}`;
    for (const [run, session] of names.map((label) => label.split('/'))) {
      const { failed, verification } = await harvest(await containerOrigin('c'), { run, session }, state);
      t.same([failed, labels(verification)], [false, [`${run}/${session}`]]);
    }
    await assertWhole(t, state, names);
  });

  for (const names of [
    ['r/Scan', 'r/scan'],
    ['Run/a', 'run/a'],
    ['Run/a', 'run/b'],
  ]) {
    await t.test(
      `MCP-red's copies of ${names.join(' and ')} are not called altered, and harvest completes them`,
      async (t) => {
        const [volume, state] = [volumeOf(names), newDir(disk)];
        for (const label of names) {
          asMcpRed(volume, state, label);
          remount();
        }
        t.not((await verifyPath(state)).verdict, 'altered');
        t.match(await harvest(folderOrigin(volume.folder), {}, state), { failed: false });
        await assertWhole(t, state, names);
      },
    );
  }

  await t.test("MCP-red's copy over a harvested twin is mended by the next harvest", async (t) => {
    const [volume, state] = [volumeOf(['r/Scan']), newDir(disk)];
    const take = () => harvest(folderOrigin(volume.folder), { run: 'r' }, state);
    asMcpRed(volume, state, 'r/Scan');
    await take();
    record(volume, 'r/scan');
    await take();
    asMcpRed(volume, state, 'r/scan');
    remount();
    t.same(faults(await verifyPath(state)), ['NOT_HARVESTED r/Scan']);
    await take();
    await assertWhole(t, state, ['r/Scan', 'r/scan']);
  });

  await t.test('a bundle from Linux unpacks whole', async (t) => {
    const names = ['r/Scan', 'r/scan', 'r/scan/attempt-2'];
    const [volume, state, cwd, file] = [volumeOf(names), newDir(), newDir(disk), newDir()];
    for (const label of names.slice(0, 2)) asMcpRed(volume, state, label);
    await harvest(folderOrigin(volume.folder), {}, state);
    await writeBundle(join(state, 'runs/r'), file);
    const unpacked = newDir();
    fs.mkdirSync(unpacked);
    extract({ file, cwd: unpacked, sync: true, strict: true });
    fs.cpSync(unpacked, cwd, { recursive: true });
    const verification = await verifyPath(join(cwd, 'r'));
    t.same([faults(verification), labels(verification)], [[], names]);
    t.equal(fs.readdirSync(join(cwd, 'r/mcp-side/sessions')).filter((name) => name.endsWith('.jsonl')).length, 2);
  });

  await t.test('the review verbs print what they print on Linux, and a path may be typed in any case', async (t) => {
    const source = folderOrigin(volumeOf(['r/Scan', 'r/scan', 'r/other']).folder);
    const [here, there] = [newDir(), newDir(disk)];
    for (const state of [here, there]) await harvest(source, {}, state);
    for (const args of [
      ['ls', 'runs/r'],
      ['timeline', 'runs/r'],
      ['search', 'printed', 'runs/r'],
      ['export', 'runs/r/kali-side/scan', '--format', 'text'],
    ]) {
      const [expected, actual] = await Promise.all([here, there].map((cwd) => runCli(args, { cwd })));
      t.match(expected, { exitCode: 0, stdout: /scan/ });
      t.equal(actual.stdout, expected.stdout, args[0]);
    }
    t.same(faults(await verifyPath(join(there, 'RUNS/R/Kali-Side/OTHER'))), []);
    t.match(await runCli(['report', 'runs/r', '-o', 'runs/r/KALI-SIDE/x.html'], { cwd: there }), {
      stderr: /BAD_OUTPUT/,
    });
  });
});

t.test("on a disk that keeps case, twins keep MCP-red's layout, and a swap or an edit shows", async (t) => {
  const state = newDir();
  await harvest(folderOrigin(volumeOf(['r/Scan', 'r/scan']).folder), {}, state);
  const at = (name) => join(state, 'runs/r/kali-side', name);
  t.same(fs.readdirSync(at('')), ['Scan', 'scan']);
  for (const [from, to] of [
    ['Scan', 'aside'],
    ['scan', 'Scan'],
    ['aside', 'scan'],
  ])
    fs.renameSync(at(from), at(to));
  t.same(faults(await verifyPath(state)).sort(), ['SWAPPED r/Scan', 'SWAPPED r/scan']);
  fs.rmSync(at('scan'), { recursive: true });
  fs.appendFileSync(at('Scan/pty/typescript'), 'x');
  t.equal((await verifyPath(state)).verdict, 'altered');
});
