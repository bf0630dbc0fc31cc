import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { SLOW } from '../fixtures/compose.js';
import { CLI, needs, run, waitFor } from '../fixtures/lab.js';
import { manifestIn, typescriptIn } from '../fixtures/sessions.js';
import { buildImages, startEngine } from './fixtures/engines.js';

const ALL = ['terminal', 'packets', 'audit', 'pacct'];
const ON_MACOS = { __CF_USER_TEXT_ENCODING: '0x1F5:0x0:0x0' };
const HOST_PORT = 4567;

let common = needs('lab', 'docker', 'ip', 'iptables', 'ssh');
if (!common.skip && (await run`docker buildx version`).failed) common = { skip: "needs Docker's buildx plugin" };
const needing = (...programs) => (common.skip ? common : needs(...programs));
const images = common.skip ?? (await buildImages(t));

/** Runs `make up`, one session and `make down`. `missing` is the cause that stands for audit and pacct. */
async function recordSession(t, { beside, state }, { env, missing, whileUp } = {}) {
  const up = await beside(['./up.sh'], { env });
  if (!t.equal(up.exitCode, 0, 'it starts', { stderr: up.stderr })) return;
  const health = async () =>
    JSON.parse((await beside(['docker', 'exec', 'aptl-kali-capture', 'aptl-capture', 'health', '--json'])).stdout);
  await waitFor(async () => {
    const { sources } = await health();
    return sources.packets.state === 'ok' && (missing ? sources.audit.reason !== 'no-witness' : !sources.pacct.reason);
  }, SLOW).catch(async () => t.fail('the sources settle', await health()));

  const login = up.stdout.trim().split('\n').at(-1);
  const ssh = (command, session) =>
    beside(['sh', '-c', `${login.replace('ssh', "ssh -o 'SendEnv APTL_*_ID'")} "$1"`, 'sh', command], {
      env: { APTL_RUN_ID: 'run', APTL_SESSION_ID: session },
    });
  t.match(await ssh('curl -s http://target/; sudo touch /etc/loot', 'one'), { exitCode: 0, stdout: '<title>target' });
  const sources = missing ? ALL.slice(0, 2) : ALL;
  const doctor = JSON.parse((await beside([process.execPath, CLI, 'doctor', '--json'])).stdout);
  await whileUp?.({ up, ssh, doctor });

  t.match(await beside(['./down.sh'], { env }), { exitCode: 0 }, 'it is harvested');
  const folder = join(state, 'runs/run/kali-side/one');
  const { gaps, totals } = manifestIn(folder);
  t.strictSame(
    ALL.filter((source) => totals[source]?.recorded > 0),
    sources,
  );
  t.match(typescriptIn(folder), '<title>target');
  t.match(readFileSync(join(folder, 'pcap/session.pcap'), 'latin1'), 'GET / HTTP');
  if (!missing) t.match(readFileSync(join(folder, 'audit/audit.log'), 'latin1'), 'name="/etc/loot"');
  t.strictSame(gaps.map(({ reason }) => reason).sort(), missing ? [missing, 'no-audit'].sort() : []);
  t.match(await beside([process.execPath, CLI, 'verify', folder]), { exitCode: missing ? 3 : 0 }, 'it verifies');
}

/** Whether Kali can connect to a service on all of the engine's host's addresses. */
async function reachesHost({ beside }, ssh) {
  const stop = new AbortController();
  const listen = `net.createServer((socket) => socket.end('host')).listen(${HOST_PORT}, '0.0.0.0', () => console.log())`;
  const server = beside([process.execPath, '-e', listen], { cancelSignal: stop.signal });
  await new Promise((resolve) => server.stdout.once('data', resolve));
  const addresses = (await beside(['ip', '-4', '-o', 'address', 'show', 'scope', 'global'])).stdout.match(
    /(?<=inet )[\d.]+/g,
  );
  const { stdout } = await ssh(addresses.map((address) => `nc -w 2 ${address} ${HOST_PORT}`).join('; '), 'reach');
  stop.abort();
  await server;
  return stdout.includes('host');
}

const warnsOfIsolation = ({ up, doctor }) => [
  /Warning: Podman/.test(up.stderr),
  doctor.findings.some(({ check }) => check === 'isolation'),
];

t.test("BuildKit's images record everything, and the host is out of reach", needing('dockerd'), async (t) => {
  const engine = await startEngine(t, 'docker', images);
  await recordSession(t, engine, {
    async whileUp(lab) {
      t.strictSame([await reachesHost(engine, lab.ssh), ...warnsOfIsolation(lab)], [false, false, false]);
      t.strictSame(lab.doctor.records.compose, ALL);
    },
  });
});

t.test('Podman records everything, and says that the host is within reach', needing('podman'), async (t) => {
  const engine = await startEngine(t, 'podman', images);
  await recordSession(t, engine, {
    async whileUp(lab) {
      t.comment(lab.doctor.findings[0].detail);
      const flags = ['--rm', '--pid=host', '--network=none', '--cap-drop=ALL', '--cap-add=AUDIT_CONTROL'];
      const untilItReports = `aptl-capture witness >&2 & until cat /var/lib/aptl-capture/spool/status.json; do sleep 0.2; done; kill $!; wait`;
      const bare = await engine.beside([
        'docker',
        'run',
        ...flags,
        '--entrypoint=sh',
        'aptl-capture',
        '-c',
        untilItReports,
      ]);
      t.match(bare.stdout, '"no-audit-socket"', 'a witness without AUDIT_WRITE names that');
      t.strictSame([await reachesHost(engine, lab.ssh), ...warnsOfIsolation(lab)], [true, true, true]);
      t.strictSame(lab.doctor.records.compose, ALL);
    },
  });
});

const ROOTLESS = needing('dockerd', 'rootlesskit', 'slirp4netns', 'newuidmap');
t.test('a rootless engine records the terminal and packets, and says why no more', ROOTLESS, async (t) => {
  await recordSession(t, await startEngine(t, 'rootless', images), {
    missing: 'rootless',
    whileUp: ({ doctor }) => t.strictSame(doctor.records.compose, ALL.slice(0, 2)),
  });
});

t.test('so does an engine in a nested PID namespace, as under WSL2', needing('dockerd'), async (t) => {
  // This witness is refused, so it must not hold the host's spool against the labs outside.
  const env = { APTL_MOUNTS: 'no-host' };
  await recordSession(t, await startEngine(t, 'nested', images), { env, missing: 'nested-pid-namespace' });
});

t.test("with macOS's mounts, a virtual machine records everything", needing('dockerd', 'idle-audit'), async (t) => {
  const engine = await startEngine(t, 'docker', images);
  await recordSession(t, engine, {
    env: ON_MACOS,
    async whileUp() {
      const format = '{{range .Mounts}}{{.Type}} {{end}}';
      const { stdout } = await engine.beside([
        'docker',
        'inspect',
        '-f',
        format,
        'aptl-kali-capture',
        'aptl-kernel-witness',
      ]);
      t.strictSame(new Set(stdout.trim().split(/\s+/)), new Set(['volume']));
    },
  });
});
