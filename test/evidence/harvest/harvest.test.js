import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import { Readable } from 'node:stream';
import t from 'tap';
import { Header } from 'tar';
import { harvest } from '../../../sidecar/evidence/harvest/harvest.js';
import { folderOrigin } from '../../../sidecar/evidence/harvest/origin.js';
import { unpack } from '../../../sidecar/evidence/harvest/unpack.js';
import { verifyPath } from '../../../sidecar/evidence/verify/verify.js';
import { Volume } from '../../fixtures/evidence.js';
import { CLI, run } from '../../fixtures/lab.js';

const root = t.testdir();
let count = 0;
const newDir = () => join(root, String(count++));
const codes = ({ findings }) => findings.filter(({ level }) => level !== 'note').map(({ code }) => code);
const tree = (folder) => fs.readdirSync(folder, { recursive: true }).sort();

function lab() {
  const volume = new Volume(newDir());
  volume.segment('_audit/audit-1.log', 'a\n').segment('_proc-acct/pacct-1', 'p').segment('_pcap/packets-1.pcap', 'c');
  for (const session of ['a', 'b']) volume.session({ session });
  const state = newDir();
  return {
    volume,
    state,
    at: (path) => join(state, 'runs/run1', path),
    take: (selection = { run: 'run1' }, source = folderOrigin(volume.folder)) => harvest(source, selection, state),
  };
}

/** An origin that calls `after` on each folder that it has downloaded. */
function faulty(volume, after) {
  const source = folderOrigin(volume.folder);
  return {
    name: 'the lab',
    copy: async (part, target) => (await source.copy(part, target)) && (after(part, target.folder), true),
  };
}

t.test("MCP-red's layout and modes, safe to repeat", async (t) => {
  const { volume, state, at, take } = lab();
  volume.session({ session: 'a', attempt: 2 });
  volume.session({ run: 'run2' });
  fs.mkdirSync(at(''), { recursive: true, mode: 0o700 });
  fs.writeFileSync(at('manifest.json'), 'APTL', { mode: 0o600 });
  t.match(await take(), {
    failed: false,
    pinned: { length: 1 },
    verification: { verdict: 'intact', keys: [{ trusted: true }] },
  });
  t.same(tree(at('kali-side/a')), tree(volume.copyAsMcpRed(newDir(), 'run1', 'a')));
  t.same(new Set(tree(state).map((file) => fs.statSync(join(state, file)).mode & 0o777)), new Set([0o600, 0o700]));
  t.equal(fs.statSync(at('kali-side/b/_global/audit/audit-1.log')).nlink, 3);

  t.equal((await verifyPath(join(at('kali-lab'), fs.readdirSync(at('kali-lab'))[0]))).verdict, 'intact');

  const snapshot = () => tree(at('')).map((file) => [file, fs.statSync(at(file)).ino]);
  const before = snapshot();
  t.match(await take(), { failed: false, pinned: { length: 0 } });
  t.same(snapshot(), before);
  t.equal(fs.readFileSync(at('manifest.json'), 'utf8'), 'APTL');
  t.match(await take({}), {
    folders: [/run1$/, /run2$/],
    verification: { verdict: 'intact', sessions: { length: 4 } },
  });
});

t.test('earlier copies are completed', async (t) => {
  const { volume, state, at, take } = lab();
  const open = volume
    .open({ session: 'open' })
    .terminal([['O', 'first']])
    .checkpoint();
  volume.copyAsMcpRed(state, 'run1', 'open');
  volume.copyAsMcpRed(state, 'run1', 'a');
  fs.rmSync(at('kali-side/a/pty/timing'));
  t.match(await take({ run: 'run1', session: 'a' }), { failed: false, verification: { verdict: 'intact' } });
  const { findings } = await verifyPath(at(''));
  t.match(
    findings.filter(({ code }) => code === 'NOT_HARVESTED'),
    [{ subject: 'run1/b' }, { file: '_pcap/packets-1.pcap' }],
  );

  t.match(await take(), { failed: false, verification: { verdict: 'incomplete' } });
  fs.appendFileSync(join(at('kali-lab'), fs.readdirSync(at('kali-lab'))[0], '_journal/journal.jsonl'), '{"torn');
  open.terminal([['O', 'second']]).seal();
  volume.segment('_audit/audit-1.log', 'b\n');
  t.match(await take(), { failed: false, verification: { verdict: 'intact' } });
});

t.test('sealed evidence is never replaced', async (t) => {
  const { volume, at, take } = lab();
  await take();
  const original = fs.readFileSync(at('kali-side/a/pty/typescript'));
  fs.writeFileSync(join(volume.folder, 'run1/a/pty/typescript'), Buffer.alloc(original.length));
  t.match(await take(), {
    failed: true,
    problems: [/a\/pty\/typescript differs/],
    verification: { verdict: 'intact' },
  });
  fs.truncateSync(join(volume.folder, 'run1/a/pty/typescript'));
  t.match(await take(), { failed: true, problems: [/a\/pty\/typescript is missing or cut/] });
  t.same(fs.readFileSync(at('kali-side/a/pty/typescript')), original);
});

t.test('a recreated lab, and a forked journal', async (t) => {
  const { volume, at, take } = lab();
  await take();
  volume.fork();
  t.same(codes((await take()).verification), ['JOURNAL_FORKED']);

  const again = new Volume(newDir());
  const { identity } = again.session({ session: 'a' });
  for (let round = 0; round < 2; round++) {
    const result = await take({ run: 'run1' }, folderOrigin(again.folder));
    t.same([result.failed, codes(result.verification)], [false, ['JOURNAL_FORKED', 'NEW_KEY']]);
  }
  t.same(fs.readdirSync(at('kali-side')), ['a', `a.${identity.id.slice(0, 8)}`, 'b']);
});

t.test('a copy that crossed a seal is taken again', async (t) => {
  const { volume, take } = lab();
  const open = volume.open({ session: 'c' });
  const source = faulty(volume, (part, folder) => {
    if (part === 'run1') fs.copyFileSync(join(open.seal().folder, 'events.jsonl'), join(folder, 'c/events.jsonl'));
  });
  t.match(await take({ run: 'run1' }, source), { failed: false, verification: { verdict: 'intact' } });
});

t.test('what the copy omitted is named', async (t) => {
  for (const path of [
    'run1/a/pcap/session.pcap',
    'run1/a/manifest.json',
    'run1/b',
    'run1/open/pty/timing',
    '_pcap/packets-1.pcap',
    '_journal/key.pub',
  ]) {
    const { volume, take } = lab();
    volume.open({ session: 'open' }).checkpoint();
    const omit = (part, folder) =>
      `${path}/`.startsWith(`${part}/`) && fs.rmSync(folder + path.slice(part.length), { recursive: true });
    const { failed, problems } = await take({ run: 'run1' }, faulty(volume, omit));
    t.same([failed, problems], [true, [`${path} is missing or cut short in the copy from the lab`]]);
  }
});

t.test('a wrong source or destination is refused before anything is copied', async (t) => {
  const { volume, take } = lab();
  await t.rejects(take({}, folderOrigin(join(volume.folder, 'run1'))), { message: /has no evidence volume/ });
  await t.rejects(harvest(folderOrigin(volume.folder), {}, join(volume.folder, '.aptl')), { code: 'BAD_DESTINATION' });
});

t.test('links are neither copied nor followed', async (t) => {
  const { volume, at, take } = lab();
  const outside = newDir();
  fs.mkdirSync(outside);
  fs.symlinkSync(outside, join(volume.folder, 'run1/a/link'));
  t.match(await take(), { failed: true, problems: [/run1\/a\/link .* is not a regular file/] });
  fs.rmSync(at('kali-side/b/pty'), { recursive: true });
  fs.symlinkSync(outside, at('kali-side/b/pty'));
  await t.rejects(take(), { code: 'BAD_DESTINATION' });

  const entries = [['top/link', 'SymbolicLink'], ['top/link/file'], ['top/../escaped'], ['top/hard', 'Link']].map(
    ([path, type]) => {
      const header = new Header({ path, type: type ?? 'File', size: 0, linkpath: type && outside });
      header.encode();
      return header.block;
    },
  );
  const [folder, refused] = [join(newDir(), 'in'), []];
  await unpack(Readable.from([...entries, Buffer.alloc(1024)]), {
    folder,
    pathOf: (path) => join(folder, path),
    wants: () => true,
    refuse: (path) => refused.push(path),
  });
  t.same(refused, ['link', '../escaped', 'hard']);
  t.same([tree(join(folder, '..')), tree(outside)], [['in', 'in/link', 'in/link/file'], []]);
});

t.test('the command, with stand-ins for docker and kubectl', async (t) => {
  const { volume } = lab();
  const bin = newDir();
  const programs = {
    docker: `case "$*" in
      *inspect*" aptl-kali-capture") echo "[\\"APTL_CAPTURE_ROOT=$VOLUME\\"]" ;;
      cp*) path=\${3#*:}; [ -d "$path" ] || { echo 'Error: No such container:path' >&2; exit 1; }
        tar -cf - -C "$(dirname "$path")" "$(basename "$path")" | head -c "\${LIMIT:-9999999}" ;;
      exec*) [ -z "$STOPPED" ] && shift 4 && exec "$@"; echo 'container is not running' >&2; exit 1 ;;
      *) echo 'Error: No such container' >&2; exit 1 ;;
    esac`,
    kubectl: `[ "$2 $3 $4" = '--namespace=labs --container=capture pod/lab-0' ] && while [ "$1" != -- ]; do shift; done && shift && APTL_CAPTURE_ROOT=$VOLUME exec "$@"`,
  };
  fs.mkdirSync(bin);
  for (const [name, script] of Object.entries(programs))
    fs.writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const cli = (args, env) =>
    run(process.execPath, [CLI, 'harvest', ...args.split(' ')], {
      env: {
        PATH: `${bin}:${process.env.PATH}`,
        VOLUME: volume.folder,
        APTL_STATE_DIR: newDir(),
        APTL_LAB_DIR: '',
        ...env,
      },
    });
  const pod = '--pod lab-0 --namespace labs';
  for (const args of ['run1', '--all', `--all ${pod}`]) {
    t.match(await cli(args), { exitCode: 0, stdout: /Pinned key[^]*Intact: 2 sessions/ }, args);
  }
  for (const [args, session] of [
    ['run1', 'new1'],
    [`run1 ${pod}`, 'new2'],
  ]) {
    const env = { APTL_STATE_DIR: newDir() };
    await cli(args, env);
    const { folder } = volume.session({ session });
    const stdout =
      /Intact: \d sessions, 9 files, .* read now; \d sessions and 1 unowned file unchanged since an earlier/;
    t.match(await cli(args, env), { exitCode: 0, stdout }, `a repeat of ${args}`);
    t.ok(fs.existsSync(join(env.APTL_STATE_DIR, 'runs/run1/kali-side', basename(folder), 'manifest.json')));
    if (args === 'run1')
      t.match(await cli(args, { ...env, STOPPED: '1' }), {
        exitCode: 0,
        stdout: /Intact: 3 sessions, 24 files, \S+ kB; trusted/,
      });
  }
  t.match(await cli('run2'), { exitCode: 1, stderr: /has no run run2; its newest are run1/ });
  t.match(await cli(`run1 c ${pod}`), { exitCode: 1, stderr: /has no session run1\/c; its newest are a, b, new1/ });
  t.match(await cli('run1 --container other'), {
    exitCode: 1,
    stderr: /container other: it does not exist.*NO_SOURCE/,
  });
  t.match(await cli('run1', { LIMIT: '2100' }), { exitCode: 1, stderr: /broke off/ });
  for (const args of ['../x --from .', 'run1 --all']) t.match(await cli(args), { exitCode: 2 }, args);
});
