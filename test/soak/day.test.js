import { appendFileSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { accountFromEvents } from '../../sidecar/evidence/account.js';
import { startCompose } from '../fixtures/compose.js';
import { needs, waitFor } from '../fixtures/lab.js';

const RUN = 'day';
const COMMANDS = Number(process.env.APTL_DAY_COMMANDS ?? 500);
/** MCP-red waits 30 s. The recorder cannot tell the difference. */
const TIMEOUT_MS = 500;
const KALI_AWAY_MS = Number(process.env.APTL_DAY_AWAY_MS ?? 60_000);
/** A gap is dated by the last sign of life before it, and a source is checked only so often. */
const SLACK_MS = 15_000;
/** Blocks of a session's folders and small files, and its lines in the journal. */
const OVERHEAD_PER_SESSION = 64 * 1024;
/** Space that the sidecar holds back, and evidence that no session owns. */
const OVERHEAD_PER_LAB = 64 * 1024 * 1024;

const ONE_SHOTS = [
  () => 'curl -s http://target/',
  (n) => `echo ${n} >/tmp/loot-${n}; sudo rm /tmp/loot-${n}`,
  () => 'ssh target id',
  () => 'sudo nmap -sS -n -p 1-300 target',
  () => 'nohup sh -c "sleep 1; curl -s http://target/" >/dev/null 2>&1 &',
  () => 'seq 20000',
  () => 'nmap -sT -n -p 20-90 target',
  (n) => `nc -l ${20000 + n} </dev/null & ssh target "until id | nc -N kali ${20000 + n}; do sleep 0.05; done"; wait`,
  () => 'cat /etc/passwd; ls /nowhere; true',
];

t.test("a researcher's day", needs('docker'), async (t) => {
  const lab = await startCompose(t);
  const runFolder = join(lab.state, 'runs', RUN);
  mkdirSync(join(runFolder, 'mcp-side/sessions'), { recursive: true });
  let ssh = await lab.connect();
  const channels = [];
  const restarts = [];
  const failures = [];

  /** Opens a channel, and keeps MCP-red's own copy of its output. */
  const open = async (session, command) => {
    const ids = { run: RUN, trace: RUN, session };
    const channel = await (command ? ssh.exec(command, { ids }) : ssh.shell({ ids }));
    const tee = (dir) => (bytes) =>
      appendFileSync(
        join(runFolder, 'mcp-side/sessions', `${session}.jsonl`),
        `${JSON.stringify({ ts: Date.now(), dir, b64: bytes.toString('base64') })}\n`,
      );
    channel.on('data', tee('out')).stderr.on('data', tee('err'));
    channels.push(session);
    return channel;
  };
  const restart = async (action) => {
    const from = Date.now();
    await action();
    await lab.rejoined();
    ssh = await lab.connect();
    restarts.push([from - SLACK_MS, Date.now() + SLACK_MS]);
  };
  const events = new Map(
    [
      () => lab.docker('restart', lab.sidecar),
      () => lab.docker('restart', lab.witness),
      () => lab.docker('restart', lab.kali),
      () => lab.docker('restart', `${lab.env.APTL_LAB_NAME}-target`, `${lab.env.APTL_LAB_NAME}-kali-forwarder`),
      async () => {
        await lab.docker('stop', lab.kali);
        await sleep(KALI_AWAY_MS);
        await lab.docker('start', lab.kali);
      },
    ].map((action, index) => [Math.round((COMMANDS * (index + 1)) / 6), action]),
  );

  for (let n = 0; n < COMMANDS; n++) {
    if (events.has(n)) await restart(events.get(n));
    const command = ONE_SHOTS[n % ONE_SHOTS.length](n);
    let session = `exec-${Date.now()}-${n.toString(16).padStart(8, '0')}`;
    if (n % 50 === 49) {
      // It passes its timeout, so MCP-red leaves it running and never copies it.
      const channel = await open(session, 'echo waiting; sleep 5');
      await Promise.race([channel.done, sleep(TIMEOUT_MS)]);
      continue;
    }
    if (n % 20 === 10) {
      session = `shell-${n % 60}`;
      const shell = await open(session);
      shell.write(`echo "<start>"; curl -s http://target/; echo "<end>:$?"\n`);
      await waitFor(() => shell.output().includes('<end>:0'));
      shell.end();
    } else {
      const { exitCode, stderr } = await (await open(session, command)).done;
      if (exitCode !== 0 || stderr.includes('aptl-capture')) failures.push({ command, exitCode, stderr });
    }
    await lab.copyAsMcpRed({ run: RUN, session });
  }
  t.same(failures, [], 'every command worked, and was told of no missing recorder');

  const [used] = (await lab.exec(lab.sidecar, 'du', '-sB1', '/var/log/aptl/captures')).stdout.split('\t');
  await lab.compose('stop', 'forwarder', 'kali');
  await lab.compose('stop');
  t.match(await lab.cli('harvest', '--all', '--container', lab.sidecar), { exitCode: 0 });
  const { findings } = JSON.parse((await lab.cli('verify', runFolder, '--json')).stdout);
  const ofRestarts = ['GAP', 'ENDED_EARLY'];
  t.same(
    findings.filter(({ level, code }) => level !== 'note' && !ofRestarts.includes(code)),
    [],
  );

  const files = readdirSync(runFolder, { recursive: true }).map((path) => join(runFolder, path));
  const manifests = files
    .filter((path) => path.endsWith('/manifest.json'))
    .map((path) => JSON.parse(readFileSync(path)));
  const recorded = [...new Map(manifests.map(({ channel, session }) => [channel, session])).values()];
  t.same(recorded.sort(), channels.sort(), 'every channel is accounted for, and nothing else');

  const entries = files
    .filter((path) => path.endsWith('/journal.jsonl'))
    .flatMap((path) => readFileSync(path, 'utf8').trimEnd().split('\n'))
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.seq - b.seq);
  const ofLab = accountFromEvents(entries.filter(({ type }) => type === 'gap'));
  const gaps = [...manifests, ofLab].flatMap(({ gaps }) => gaps);
  const duringRestart = (...times) =>
    restarts.some(([from, to]) =>
      times.every((time) => time === null || (Date.parse(time) >= from && Date.parse(time) <= to)),
    );
  t.same(
    gaps.filter(({ from, to }) => !duringRestart(from, to)),
    [],
    'every gap is explained by a restart',
  );
  const cutShort = manifests.filter(({ end }) => !['exit', 'disconnect'].includes(end.reason));
  t.same(
    cutShort.filter(({ closedAt }) => !duringRestart(closedAt)),
    [],
    'and so is every early end',
  );

  const sum = (sizes) => sizes.reduce((total, size) => total + size, 0);
  const content = sum(manifests.flatMap((manifest) => Object.values(manifest.files).map(({ size }) => size)));
  t.ok(
    Number(used) < content + manifests.length * OVERHEAD_PER_SESSION + OVERHEAD_PER_LAB,
    'the disk used is in proportion',
  );
  const copies = sum(files.filter((path) => path.includes('/_global/')).map((path) => statSync(path).size));
  t.comment(`${channels.length} channels, ${manifests.length} recordings, ${gaps.length} gaps`);
  t.comment(`${content} bytes in sessions, ${used} on the volume, ${copies} in MCP-red's _global/ copies`);
});
