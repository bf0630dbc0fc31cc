import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { getSystemErrorMap } from 'node:util';
import t from 'tap';
import { VERBS } from '../sidecar/cli/catalog.js';
import { errorName, signalName } from '../sidecar/formats/linux-names.js';
import { at, record } from './fixtures/engagement.js';
import { Volume } from './fixtures/evidence.js';
import { auditProcess, TARGET } from './fixtures/kernel-records.js';
import { CLI, needs, run } from './fixtures/lab.js';
import { releasedEvidence } from './fixtures/released.js';

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const node = (args, options) => run('env', ['-u', 'NODE_OPTIONS', process.execPath, ...args], options);

/** The package without its addons, in a folder that has no node_modules above it. */
const bare = (await run('mktemp', ['-d'])).stdout.trim();
t.teardown(() => rmSync(bare, { recursive: true }));
for (const name of ['package.json', 'dist', 'sidecar', 'kali'])
  cpSync(path(name), join(bare, name), { recursive: true });
// As a build on macOS names V8's code caches. What runs from here as Linux then has none.
for (const name of readdirSync(join(bare, 'dist'), { recursive: true }).filter((file) => file.endsWith('.cache')))
  renameSync(join(bare, 'dist', name), join(bare, 'dist', name.replace('-linux-', '-darwin-')));
mkdirSync(join(bare, 'node_modules'));
symlinkSync(path('node_modules/asciinema-player'), join(bare, 'node_modules/asciinema-player'));
const BARE_CLI = join(bare, 'dist/cli.js');
const AS_MACOS = ['--require', path('test/fixtures/macos.cjs')];

t.test("errno and signal names are Linux's", async (t) => {
  for (const [number, [name]] of getSystemErrorMap()) {
    if (number > -1000) t.equal(errorName(-number), name === 'ENOTSUP' ? 'EOPNOTSUPP' : name);
  }
  for (let number = 1; number < 32; number++) t.equal(constants.signals[signalName(number)], number);
  t.same([errorName(115), errorName(41), signalName(40)], ['EINPROGRESS', 'errno 41', 'signal 40']);
});

t.test('on macOS, in any locale and time zone, evidence reads as it does on Linux', async (t) => {
  const cwd = join(releasedEvidence(t, 'format-1/small-volume'), '..');
  const [volume] = readdirSync(cwd);
  const [folder, session] = ['.aptl/runs/fixture', '.aptl/runs/fixture/kali-side/shell'];
  const COMMANDS = [
    ['harvest', '--all', '--from', volume],
    ['verify', folder],
    ['ls', folder],
    ['timeline', folder],
    ['timeline', folder, '--json'],
    ['steps', folder],
    ['steps', folder, '--json'],
    ['check', folder, '--scope', '192.0.2.1', '--json'],
    ['search', 'typed', folder],
    ['replay', session, '--speed', '1000'],
    ...['asciicast', 'text', 'pcap'].map((format) => ['export', session, '--format', format]),
    ...['markdown', 'atif', 'timesketch', 'ghostwriter', 'pcapng'].map((format) => [
      'export',
      folder,
      '--format',
      format,
    ]),
    ['correlate', folder],
    ['report', folder, '-o', 'report.html'],
    ['bundle', folder, '-o', 'run.tgz'],
  ];
  async function readAll(start, env) {
    rmSync(join(cwd, '.aptl'), { recursive: true, force: true });
    const results = {};
    for (const args of COMMANDS) {
      const { exitCode, stdout, stderr } = await node([...start, ...args], { cwd, env, encoding: 'latin1' });
      t.equal(exitCode, Number(args[0] === 'check'), args.join(' '), { stderr });
      results[args.join(' ')] = { stdout, stderr };
    }
    const packed = (await run('tar', ['-tf', 'run.tgz'], { cwd })).stdout;
    return { ...results, packed, report: readFileSync(join(cwd, 'report.html'), 'utf8') };
  }
  const onLinux = await readAll([CLI], { TZ: 'UTC', LC_ALL: 'C' });
  const onMacos = await readAll([...AS_MACOS, BARE_CLI], { TZ: 'Pacific/Chatham', LC_ALL: 'tr_TR.UTF-8' });
  for (const [name, expected] of Object.entries(onLinux)) t.strictSame(onMacos[name], expected, name);
});

t.test("on macOS, a failed call and a fatal signal have Linux's names", async (t) => {
  const [volume, nc] = [new Volume(t.testdir()), auditProcess({ ses: 1, pid: 10 })];
  const audit = [nc.exec(at(1), ['nc']), nc.connect(at(2), TARGET, 80, -111)];
  const pacct = [{ pid: 10, comm: 'nc', start: at(1), elapsed: 200, status: 10 }];
  record(volume, { from: 0, to: 5, auditSession: 1, audit, pacct });
  t.match((await node([...AS_MACOS, BARE_CLI, 'timeline', volume.folder])).stdout, /SIGUSR1[^]*ECONNREFUSED/);
});

t.test('every verb has its help without Linux or addons, and the others say what they need', async (t) => {
  for (const verb of Object.keys(VERBS)) {
    t.match(await node([...AS_MACOS, BARE_CLI, verb, '--help']), { exitCode: 0, stderr: /^$/ }, verb);
  }
  for (const args of [
    'demo',
    'lab',
    'sidecar',
    'witness',
    'health',
    'metrics',
    'capabilities',
    'mode',
    'prune --older-than 1d',
    'assemble x',
  ]) {
    const { exitCode, stderr } = await node([...AS_MACOS, BARE_CLI, ...args.split(' ')]);
    t.match([exitCode, stderr], [1, /^aptl-capture: \w+ needs Linux: .* \[NEEDS_LINUX\]\n$/], args);
  }
  t.match(await node([BARE_CLI, 'sidecar']), { exitCode: 1, stderr: /^aptl-capture: this needs the addon koffi.*\n$/ });
  symlinkSync(path('node_modules/koffi'), join(bare, 'node_modules/koffi'));
  t.match(await node([BARE_CLI, 'sidecar']), {
    exitCode: 1,
    stderr: /^aptl-capture: this needs the addon node-pty.*\n$/,
  });
});

t.test('the local lab says that it needs root', needs('root'), async (t) => {
  await run('chmod', ['-R', 'a+rX', bare]);
  const asNobody = ['--import', 'data:text/javascript,process.setuid(65534)'];
  for (const verb of ['demo', 'lab']) {
    t.match(await node([...asNobody, BARE_CLI, verb]), { exitCode: 1, stderr: /^aptl-capture: .*needs root.*\n$/ });
  }
});

t.test('no package is for Linux alone, unless it is optional, and the addons come built', async (t) => {
  const { packages } = JSON.parse(readFileSync(path('package-lock.json')));
  t.same(
    Object.keys(packages).filter((name) => packages[name].os && !packages[name].optional),
    [],
  );
  for (const system of ['darwin-arm64', 'darwin-x64', 'linux-arm64', 'linux-x64']) {
    for (const name of [`@esbuild/${system}`, `@koromix/koffi-${system}`]) t.ok(packages[`node_modules/${name}`], name);
    t.ok(readdirSync(path(`node_modules/node-pty/prebuilds/${system}`)).includes('pty.node'), system);
  }
});
