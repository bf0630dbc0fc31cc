import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Connection } from '../../sidecar/evidence/follow/connection.js';
import { listFiles } from '../../sidecar/evidence/follow/folders.js';
import { Harvester } from '../../sidecar/evidence/follow/harvester.js';
import { Ledger } from '../../sidecar/evidence/follow/ledger.js';
import { Mirror } from '../../sidecar/evidence/follow/mirror.js';
import { verifyPath } from '../../sidecar/evidence/verify/verify.js';
import { Hooks } from '../../sidecar/review/present/watch/hooks.js';
import { Volume } from '../fixtures/evidence.js';
import { CLI, runCli, waitFor } from '../fixtures/lab.js';
import { boot } from '../fixtures/store.js';
import { startWatch } from '../fixtures/watch.js';

const root = t.testdir();
let count = 0;
const newDir = () => join(root, String(count++));
const contents = (volume, tops = ['run1', '_journal', '_audit', '_archive']) =>
  Object.fromEntries(
    tops.flatMap((top) =>
      [...listFiles(volume, top).keys()].map((path) => [path, fs.readFileSync(join(volume, path))]),
    ),
  );

function connect(t, mirror, command) {
  const connection = new Connection(command, mirror, ({ stderr }) => new Error(`ended: ${stderr}`));
  t.teardown(() => connection.close());
  return connection;
}

function follow(t, volume, folder) {
  const mirror = new Mirror(folder);
  mirror.runs.add('run1');
  const sender = ['env', '-u', 'NODE_OPTIONS', process.execPath, CLI, 'send-evidence', volume];
  return { mirror, connection: connect(t, mirror, sender) };
}

function mirrored(t) {
  const [volume, folder] = [new Volume(newDir()), newDir()];
  volume.segment('_audit/audit-1.log', 'a\n');
  const open = () => follow(t, volume.folder, folder);
  return { volume, open, ...open() };
}

t.test('the mirror follows all that a volume does, and resumes', async (t) => {
  const { volume, mirror, connection, open } = mirrored(t);
  const agrees = async (why, waitMs = 5000, using = connection) => {
    await using.pull(waitMs);
    t.strictSame(contents(mirror.volume), contents(volume.folder), why);
  };
  const shell = volume.session({
    session: 'shell',
    seal: false,
    files: { 'pcap/session.pcap': Buffer.alloc(600_000, 1) },
  });
  volume.session({ session: 'a' });
  volume.session({ session: 'A' });
  volume.session({ run: 'other' });
  await connection.pull(0);
  t.equal(fs.readdirSync(join(mirror.volume, 'run1')).filter((name) => name.includes('~')).length, 1, 'twins');
  t.notOk(fs.existsSync(join(mirror.volume, 'other')));
  fs.rmSync(join(volume.folder, 'run1/A'), { recursive: true });
  fs.rmSync(join(volume.folder, 'run1/a'), { recursive: true });
  await new Promise((resolve) => setTimeout(resolve, 20));
  await agrees('removals', 0);
  volume.session({ session: 'b' });
  await agrees('a new session');
  volume.session({ session: 'b', attempt: 2 });
  await agrees('an attempt inside a sealed session');
  mirror.wasRewritten = false;
  shell
    .terminal([['O', 'more']])
    .append('audit/audit.log', 'its first bytes')
    .checkpoint();
  await agrees('growth');
  fs.mkdirSync(join(volume.folder, '_archive'), { recursive: true });
  fs.renameSync(join(volume.folder, '_audit/audit-1.log'), join(volume.folder, '_archive/audit-1.log'));
  await agrees('a move to the archive', 0);
  t.notOk(mirror.wasRewritten);

  connection.close();
  const pcap = () => fs.statSync(join(mirror.volume, 'run1/shell/pcap/session.pcap')).ino;
  const before = pcap();
  shell.append('pcap/session.pcap', 'grown');
  const typescript = join(shell.folder, 'pty/typescript');
  fs.writeFileSync(typescript, `${fs.readFileSync(typescript, 'utf8').slice(0, -4)}cut and written again`);
  const next = open();
  await agrees('after a restart', 0, next.connection);
  t.strictSame([pcap(), next.mirror.wasRewritten], [before, true]);
});

t.test('a journal that begins new parts is mirrored and harvested', async (t) => {
  const lab = await boot(newDir());
  const { mirror, connection } = follow(t, lab.root, newDir());
  const harvester = new Harvester(mirror.volume, newDir());
  for (let round = 0; round < 3; round++) {
    lab.record('run1', `before-${round}`);
    lab.volume.journal.beginNextPart();
    lab.record('run1', `after-${round}`);
    await lab.settle();
    await connection.pull(5000);
    const tops = ['run1', '_journal', '_journal+older'];
    t.strictSame(contents(mirror.volume, tops), contents(lab.root, tops));
    t.match(await harvester.pass(), { faults: { length: 0 }, errors: { length: 0 } });
  }
  t.strictSame((await harvester.finish()).verdicts, ['intact']);
});

t.test('a later attempt that only an older part of the journal names is in the next batch', async (t) => {
  const lab = await boot(newDir());
  const { mirror, connection } = follow(t, lab.root, newDir());
  // More than the sender looks at again in one batch.
  for (let number = 10; number < 40; number++) lab.record('run1', `s${number}`);
  await lab.settle();
  await connection.pull(0);
  lab.record('run1', 's10');
  await lab.settle();
  lab.volume.journal.beginNextPart();
  await lab.settle();
  await connection.pull(0);
  t.strictSame(contents(mirror.volume, ['run1/s10']), contents(lab.root, ['run1/s10']));
});

t.test('what a lab sends is not trusted', async (t) => {
  const file = (path, from = 0, length = 1) => `${JSON.stringify({ path, from, length })}\nx`;
  const streams = [
    ...['../out', 'run1/../../out', '/out', 'other/s/file', 'run1', 'run1/a\\b'].map((path) => file(path)),
    '{"removed":"../../out"}\n',
    file('run1/s/file', 0, 2 ** 40),
    file('run1/s/file') + file('run1/s/file', 2 ** 40),
    'not JSON\n',
    'x'.repeat(10_000),
  ];
  for (const stream of streams) {
    const folder = newDir();
    const mirror = new Mirror(folder);
    mirror.runs.add('run1');
    await t.rejects(connect(t, mirror, ['printf', '%s', stream]).pull(0), { code: 'BAD_STREAM' }, stream.slice(0, 60));
    t.strictSame(fs.readdirSync(folder), ['volume']);
  }
});

t.test("the harvester copies what is new, and mends MCP-red's copies", async (t) => {
  const { volume, mirror, connection } = mirrored(t);
  const state = newDir();
  const harvester = new Harvester(mirror.volume, state);
  const at = (path) => join(state, 'runs/run1/kali-side', path);
  const pass = () => connection.pull(0).then(() => harvester.pass());
  volume.session({ session: 'old' });
  const shell = volume.session({ session: 'shell', seal: false });
  const early = volume.copyAsMcpRed(newDir(), 'run1', 'shell');
  t.match(await pass(), { faults: { length: 0 }, errors: { length: 0 }, pinned: { length: 1 } });
  t.equal(fs.statSync(at('old/pty/typescript')).nlink, 2, 'the disk holds a sealed file once');

  const touched = () => fs.statSync(at('old/pty/typescript')).ctimeMs;
  const before = touched();
  shell.terminal([['O', 'last words']]).seal();
  await pass();
  t.strictSame([(await verifyPath(state)).verdict, touched()], ['intact', before]);

  for (const file of ['events.jsonl', 'pty/typescript']) fs.renameSync(join(early, file), at(`shell/${file}`));
  t.equal((await verifyPath(state)).verdict, 'altered');
  t.strictSame([(await pass()).faults, (await verifyPath(state)).verdict], [[], 'intact']);

  const altered = join(volume.folder, 'run1/old/pty/typescript');
  fs.writeFileSync(altered, fs.readFileSync(altered, 'utf8').replace('hello', 'HELLO'));
  await pass();
  t.match((await pass()).faults, [/old\/pty\/typescript differs from the lab's/]);
  t.equal((await verifyPath(state)).verdict, 'intact', 'the earlier copy is kept');

  fs.rmSync(join(volume.folder, 'run1/shell'), { recursive: true });
  await pass();
  t.match((await pass()).faults, [/run1\/shell is missing/]);
});

t.test('a hook that hangs or fails holds up no other', async (t) => {
  const ledger = await Ledger.open(newDir(), 'hooks');
  const [gate, said] = [newDir(), []];
  const command = `read -r what; case $what in hang) until [ -e ${gate} ]; do sleep 0.02; done;; fail) exit 7;; esac`;
  const hooks = new Hooks(command, ledger, (message) => said.push(message));
  for (const what of ['hang', 'fail', 'fine', 'fail']) hooks.add(what, () => `${what}\n`);
  await waitFor(() => ledger.pendingHooks.size === 1);
  t.strictSame(
    [[...ledger.pendingHooks.keys()], said],
    [['hang'], ['--on-flag exited with status 7 for fail [HOOK_FAILED]']],
  );
  fs.writeFileSync(gate, '');
  await hooks.finish();
  t.equal(ledger.pendingHooks.size, 0);
});

t.test('two watches on one state folder, of a run that begins later', async (t) => {
  const [volume, state] = [new Volume(newDir()), newDir()];
  const args = ['run1', '--from', volume.folder, '--state-dir', state];
  const watches = [startWatch(t, args), startWatch(t, args)];
  await Promise.all(watches.map((watch) => watch.said(/run run1 has not begun/)));
  volume.session({ session: 'quick', command: 'echo one\nHIGH \x1b[2J' });
  const slow = volume.session({ session: 'slow', command: 'sleep 9', seal: false });
  await Promise.all(watches.map((watch) => watch.said(/started/)));
  slow.seal({ code: 4 });
  for (const [index, status] of (await Promise.all(watches.map((watch) => watch.stop()))).entries()) {
    const lines = watches[index].stdout.trim().split('\n');
    t.equal(status, 0, watches[index].stderr);
    t.match(lines, [
      /run1\/quick {2}exit 0, .* \$ echo one.+HIGH [^\x1b]+$/,
      /started {2}\$ sleep 9/,
      /exit 4, .* \$ sleep 9/,
    ]);
    t.equal(lines.length, 3);
  }
  t.equal((await verifyPath(state)).verdict, 'intact');
});

t.test('a sidecar that cannot stream is copied, and one that does not exist is refused', async (t) => {
  const [volume, bin] = [new Volume(newDir()), newDir()];
  volume.session({ command: 'id' });
  fs.mkdirSync(bin);
  const docker = `#!/bin/sh
    case "$*" in
      *typo*) echo 'Error: No such container: typo' >&2; exit 1;;
      container*) echo '["APTL_CAPTURE_ROOT=${volume.folder}"]';;
      exec*) echo "error: unknown command 'send-evidence'" >&2; exit 2;;
      cp*) path=\${3#*:}; [ -d "$path" ] || { echo 'Could not find the file' >&2; exit 1; }; tar -cC "$path" .;;
    esac`;
  fs.writeFileSync(join(bin, 'docker'), docker, { mode: 0o755 });
  const env = { PATH: `${bin}:${process.env.PATH}`, APTL_STATE_DIR: newDir() };
  const watch = startWatch(t, ['run1'], env);
  await watch.said(/exit 0.*\$ id[^]*SOURCE_TOO_OLD/);
  t.equal(await watch.stop(), 0, watch.stderr);
  t.match(await runCli(['watch', '--container', 'typo'], { env }), { exitCode: 2, stderr: /NO_SOURCE/ });
});
