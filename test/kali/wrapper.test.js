// The wrapper's states, with no root, sshd or lab. The test holds the pipes or the terminal that sshd would.
import { spawn as spawnNode } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import t from 'tap';
import { closeAll, createPipe } from '../../sidecar/linux/descriptors.js';
import { isRunning } from '../../sidecar/linux/host.js';
import { reap, spawn } from '../../sidecar/linux/process.js';
import { openPty, resize } from '../../sidecar/linux/terminal.js';
import { parseSettings } from '../../sidecar/options/settings.js';
import { End, soon } from '../fixtures/descriptors.js';
import { scratchFolder } from '../fixtures/scratch.js';

const built = scratchFolder(t);
t.jobs = 4;

const common = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  define: { 'import.meta.url': JSON.stringify(import.meta.url) },
  banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
};
const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Two things differ from the real wrapper: its folders are the test's, and it trusts a sidecar in its PID namespace. */
const ENTRY = `
  import { PATHS } from '../../sidecar/base/paths.js';
  Object.assign(PATHS, { attached: process.env.HOME + '/none', denials: process.env.HOME + '/denials' });
  await import('../../kali/wrapper/main.js');`;
const ANY_PEER = `
  import { connectTo } from '../../sidecar/linux/socket.js';
  export const connectToSidecar = ({ socket }) => connectTo(socket);`;
const anyPeer = (bundler) => bundler.onLoad({ filter: /find-sidecar\.ts$/ }, () => ({ contents: ANY_PEER }));
await Promise.all([
  build({
    ...common,
    stdin: { contents: ENTRY, resolveDir: pathOf('.') },
    plugins: [{ name: 'any-peer', setup: anyPeer }],
    outfile: join(built, 'wrapper.mjs'),
  }),
  build({ ...common, entryPoints: [pathOf('../fixtures/socket-sidecar.js')], outfile: join(built, 'sidecar.mjs') }),
]);

class Lab {
  home = mkdtempSync(join(built, 'home-'));
  socket = join(this.home, 'capture.sock');

  constructor(t) {
    this.t = t;
    mkdirSync(join(this.home, 'denials'));
  }

  /** It can record the terminal, and no other source. */
  async startSidecar(changes) {
    const settings = { ...parseSettings({}), socket: this.socket, state: this.home, ...changes };
    const child = spawnNode(process.execPath, [join(built, 'sidecar.mjs'), JSON.stringify(settings)], {
      env: {},
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const [events, closed] = [[], once(child, 'close')];
    createInterface(child.stdout).on('line', (line) => events.push(JSON.parse(line)));
    const all = (wanted) => events.flatMap(({ type, value }) => (type === wanted ? value : []));
    const kill = () => (child.kill('SIGKILL'), closed);
    const sidecar = { all, kill, pid: child.pid, first: (type) => soon(() => all(type)[0]) };
    this.t.teardown(kill);
    await sidecar.first('listening');
    return sidecar;
  }

  #startWrapper(command, stdio) {
    const variables = { HOME: this.home, APTL_CAPTURE_SOCKET: this.socket, SSH_ORIGINAL_COMMAND: command };
    const env = Object.entries({ ...variables, PATH: '/usr/bin:/bin' }).map((entry) => entry.join('='));
    const pid = spawn({ file: process.execPath, argv: ['node', join(built, 'wrapper.mjs')], env }, stdio);
    let status;
    this.t.teardown(() => status ?? process.kill(pid, 'SIGKILL'));
    return () => soon(() => (status ??= reap(pid)));
  }

  exec(command) {
    const [[stdin, input], [output, stdout], [error, stderr]] = [createPipe(), createPipe(), createPipe()];
    const exit = this.#startWrapper(command, [stdin, stdout, stderr]);
    closeAll([stdin, stdout, stderr]);
    return { input: new End(input), output: new End(output), error: new End(error), exit };
  }

  execOnTerminal(command) {
    const { master, name } = openPty({ cols: 80, rows: 24 });
    return { terminal: new End(master), exit: this.#startWrapper(command, name) };
  }

  denials() {
    const folder = join(this.home, 'denials');
    return readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')));
  }
}

/** Sends a line through `cat`. */
const echo = ({ input, output }, line) => (input.write(line), output.until(line));

t.test('connected: the sidecar relays, and the wrapper ends as its shell did', async (t) => {
  const lab = new Lab(t);
  const sidecar = await lab.startSidecar();
  const session = lab.exec('cat; echo oops >&2; kill -TERM $$');
  await echo(session, 'hello\n');
  session.input.close();
  t.strictSame([await session.exit(), await session.error.toEof()], [{ code: null, signal: 15 }, 'oops\n']);
  t.strictSame(await sidecar.first('close'), { reason: 'exit', code: null, signal: 'SIGTERM' });
  t.strictSame(['input', 'output', 'error'].map(sidecar.all), [['hello\n'], ['hello\n'], ['oops\n']]);
});

t.test('away: a login runs with a warning, whatever is in the published file', async (t) => {
  const lab = new Lab(t);
  writeFileSync(join(lab.home, 'lab.json'), '{"require":{"length":1},"overrides":null,"loginUid":[]}');
  const { output, error, exit } = lab.exec('echo ran; exit 3');
  t.strictSame([await exit(), await output.toEof()], [{ code: 3, signal: null }, 'ran\n']);
  t.equal(error.read(), 'aptl-capture: warning: the recorder is not reachable, so this session starts unrecorded\n');
});

t.test('away: a sidecar that never says hello holds up no login for good', async (t) => {
  const lab = new Lab(t);
  process.kill((await lab.startSidecar()).pid, 'SIGSTOP');
  const { output, exit } = lab.exec('echo ran');
  t.strictSame([(await exit()).code, await output.toEof()], [0, 'ran\n']);
});

t.test('handing over: the next sidecar gets the channel, and the count of what it missed', async (t) => {
  const lab = new Lab(t);
  const first = await lab.startSidecar();
  const session = lab.exec('cat');
  await echo(session, 'one\n');
  await first.kill();
  await echo(session, 'missed\n');
  const second = await lab.startSidecar();
  const [before, after] = [await first.first('open'), await second.first('open')];
  t.match([before, after], [{ away: null }, { channel: before.channel, away: { bytes: 2 * 'missed\n'.length } }]);
  t.not(after.nonce, before.nonce);
  await echo(session, 'two\n');
  session.input.close();
  t.strictSame([(await session.exit()).code, await session.output.toEof()], [0, 'one\nmissed\ntwo\n']);
  await second.first('close');
  t.strictSame([second.all('output'), session.error.read()], [['two\n'], '']);
});

t.test('denied: the command never starts, with the sidecar or without it', async (t) => {
  const lab = new Lab(t);
  const sidecar = await lab.startSidecar({ require: ['audit'] });
  for (const cause of ['which the recorder cannot record now', 'and the recorder is not available']) {
    const { error, exit } = lab.exec('touch ~/ran');
    t.equal((await exit()).code, 77);
    t.equal(await error.toEof(), `aptl-capture: denied: policy requires audit, ${cause}\n`);
    await sidecar.kill();
  }
  t.notOk(existsSync(join(lab.home, 'ran')));
  t.match(lab.denials(), { length: 1, 0: { missing: ['audit'], mode: 'enforce' } });
});

t.test('denied: a shell that is running is killed when the sidecar goes', async (t) => {
  const lab = new Lab(t);
  const sidecar = await lab.startSidecar({ require: ['terminal'] });
  const { output, exit } = lab.exec('echo $$; exec sleep 20');
  await output.until('\n');
  await sidecar.kill();
  t.equal((await exit()).code, 77);
  await soon(() => !isRunning(Number(output.text)));
});

t.test('observed: the session goes on without the sidecar, and its denial is noted once', async (t) => {
  const lab = new Lab(t);
  await (await lab.startSidecar({ require: ['audit'], profile: 'personal-observe' })).kill();
  // The wrapper dials twice more in this time.
  t.equal((await lab.exec('sleep 0.6').exit()).code, 0);
  t.match(lab.denials(), { length: 1, 0: { missing: ['audit'], mode: 'observe' } });
});

for (const relayer of ['sidecar', 'wrapper']) {
  async function start(t, settings) {
    const lab = new Lab(t);
    const sidecar = await lab.startSidecar(settings);
    if (relayer === 'wrapper') await sidecar.kill();
    return { lab, sidecar };
  }

  t.test(`closing, relayed by the ${relayer}: with closeOnExit, a job outlives the channel`, async (t) => {
    const { lab } = await start(t, { closeOnExit: true });
    const job = 'for _ in {1..500}; do [ -e ~/go ] && break; sleep 0.02; done; echo late && touch ~/survived';
    const { output, exit } = lab.exec(`(${job}) & echo started`);
    t.strictSame([(await exit()).code, await output.toEof()], [0, 'started\n']);
    writeFileSync(join(lab.home, 'go'), '');
    await soon(() => existsSync(join(lab.home, 'survived')));
  });

  t.test(`a terminal, relayed by the ${relayer}: the shell gets its resizes and its hang-up`, async (t) => {
    const { lab, sidecar } = await start(t);
    const traps = "trap 'stty size' WINCH; trap 'exit 42' HUP";
    const { terminal, exit } = lab.execOnTerminal(`${traps}; echo ready; for _ in {1..1000}; do sleep 0.02; done`);
    await terminal.until('ready');
    resize(terminal.fd, { cols: 100, rows: 30 });
    await terminal.until('30 100');
    terminal.close();
    t.strictSame(await exit(), { code: 42, signal: null });
    if (relayer === 'sidecar') t.match(await sidecar.first('close'), { reason: 'disconnect' });
  });
}
