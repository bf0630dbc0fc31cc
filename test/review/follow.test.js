import { cpSync, readdirSync, renameSync, rmSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { FILES } from '../../sidecar/evidence/layout.js';
import { KIND_NAMES } from '../../sidecar/review/kinds/list.js';
import { Follower } from '../../sidecar/review/present/watch/follower.js';
import { at, engagement, probes, range, record } from '../fixtures/engagement.js';
import { PCAP_HEADER, Volume } from '../fixtures/evidence.js';
import { bothWays } from '../fixtures/growth.js';
import { KALI, pacctRecord, pcapFile, TARGET, TCP } from '../fixtures/kernel-records.js';
import { releasedEvidence } from '../fixtures/released.js';
import { openReview, processOf, rowsOf, shown } from '../fixtures/review.js';
import { connection, get, lookup, RESOLVER } from '../fixtures/wire.js';

const PROMPT = 'kali@kali:~$ ';
const packetsOf = (packets) => pcapFile(packets).subarray(PCAP_HEADER.length);

function agree(t, { checked, followed, early }) {
  t.ok(checked.started.length > 0 && checked.flags.length > 0);
  for (const name of Object.keys(checked)) t.strictSame(followed[name], checked[name], name);
  t.strictSame(early, [], 'no flag comes before its step');
}

t.test('following a run gives what checking it afterwards does', async (t) => {
  await t.test('a volume whose sidecar crashed', async (t) => {
    const volume = releasedEvidence(t, 'format-1/crashed-volume');
    agree(t, await bothWays(volume, 'eval7', join(volume, '../copy'), { seed: 1, stepMs: 150 }));
  });

  await t.test("MCP-red's run", async (t) => {
    const state = releasedEvidence(t, 'format-1/mcp-red-run');
    const [run] = readdirSync(join(state, 'runs'));
    const [harvested, volume] = [join(state, 'runs', run), join(state, '../volume')];
    renameSync(join(harvested, 'kali-lab', readdirSync(join(harvested, 'kali-lab'))[0]), volume);
    cpSync(join(harvested, 'kali-side'), join(volume, run), {
      recursive: true,
      filter: (path) => !/_global/.test(path),
    });
    renameSync(join(harvested, 'mcp-side'), join(volume, '+mcp'));
    const both = await bothWays(volume, run, join(state, '../copy'), { seed: 2, stepMs: 200, mcpSide: '+mcp' });
    agree(t, both);
    t.equal(both.endedLive, both.checked.ended.length, 'every step ends before the evidence does');
  });

  for (const seed of [1, 2])
    await t.test(`scans, a listener and a late job, with seed ${seed}`, async (t) => {
      const dir = t.testdir();
      agree(t, await bothWays(engagement(join(dir, 'volume')).folder, 'run1', join(dir, 'copy'), { seed, stepMs: 80 }));
    });
});

/** A follower whose `look` gives the news of this time as lines. Each event of these kinds is a flag of its own. */
async function follow(volume, kinds, options) {
  const see = (event, step) => [{ rule: { id: event.ref, level: 'low', techniques: [] }, step, events: [event] }];
  const detectorsOf = () => [{ rules: [], kinds, see }];
  const follower = await Follower.open(volume.folder, { detectorsOf, ...options });
  const linesOf = ({ review, started, flags, ended }) => [
    ...started.map(({ command }) => `start ${review.describer.text(command)}`),
    ...flags.map(({ events: [event], step }) => `${shown(event, review).text} in ${step?.command}`),
    ...ended.map(({ command, exit }) => `end ${command}: ${exit?.code}`),
  ];
  return async (seconds) =>
    (await (seconds === undefined ? follower.finish() : follower.update(at(seconds)))).flatMap(linesOf);
}

/** A shell at its first prompt. `show` adds a chunk at a time in seconds, and `run` the fork and exec of a program. */
function openShell(volume, options) {
  const recording = volume.open({ at: at(0), auditSession: 1, ...options });
  const bash = processOf(1, 10, { exe: '/usr/bin/bash' });
  const show = (seconds, type, text) => recording.terminal([[type, text, at(seconds) - recording.now]]);
  const run = (seconds, pid, command) => {
    const child = processOf(1, pid, { ppid: 10 });
    recording.append(FILES.audit, child.exec(at(seconds), command.split(' ')));
    return child;
  };
  const exit = (pid, from, to, code = 0) =>
    recording.append(
      FILES.pacct,
      pacctRecord({ pid, comm: 'nc', start: at(from), elapsed: (to - from) * 100, status: code << 8 }),
    );
  const type = (seconds, line) => show(seconds, 'I', `${line}\r`) && show(seconds + 0.001, 'O', `${line}\r\n`);
  recording.append(FILES.audit, bash.exec(at(0.01), ['-bash']));
  show(0.1, 'O', PROMPT);
  return { recording, show, run, exit, type };
}

t.test('a shell', async (t) => {
  const volume = new Volume(t.testdir());
  const look = await follow(volume, ['connection']);
  t.strictSame(await look(0), [], 'has no news before its run is there');
  const { recording, show, run, exit, type } = openShell(volume);
  const connect = (seconds, pid, command) =>
    recording.append(FILES.audit, run(seconds, pid, command).connect(at(seconds + 0.01), TARGET, pid));

  type(1, 'nc a');
  connect(1.01, 21, 'nc a');
  t.strictSame(
    await look(1.5),
    ['start nc a', `connect ${TARGET}:21 in nc a`],
    'gives a connect while its command runs',
  );
  type(2, 'nc b');
  t.strictSame(await look(4), [], 'takes no line that was typed ahead for a step');
  exit(21, 1, 5, 3);
  show(5.02, 'O', `${PROMPT}nc b\r\n`);
  connect(5.03, 22, 'nc b');
  t.strictSame(await look(5.5), ['start nc b', `connect ${TARGET}:22 in nc b`], 'until it is read');
  exit(22, 5, 6);
  show(6.05, 'O', PROMPT);
  t.strictSame(await look(7), ['end nc a: 3', 'end nc b: 0'], 'ends a step at the prompt');

  type(8, 'for i in 1; do');
  show(8.01, 'O', '> ');
  t.strictSame(await look(9), [], 'waits for the rest of a command');
  type(10, 'nc c; done');
  t.strictSame(await look(11), ['start for i in 1; do\nnc c; done']);
  show(11, 'O', PROMPT);
  await look(12);

  const full = 'nc '.padEnd(80 - PROMPT.length, 'd');
  show(13, 'I', `${full}\r`);
  show(13.001, 'O', full);
  connect(13.01, 23, full);
  t.strictSame(
    await look(13.5),
    [`start ${full}`, `connect ${TARGET}:23 in ${full}`],
    'sees a command that fills its row',
  );

  recording.seal({ reason: 'interrupted', code: null });
  await look(14);
  const next = volume.open({ at: at(15), auditSession: 1, attempt: 2, channel: recording.opening.channel });
  next.append(FILES.audit, processOf(1, 23, { ppid: 10 }).connect(at(15.5), TARGET, 24));
  t.strictSame(await look(16), [`connect ${TARGET}:24 in ${full}`], 'goes on after the sidecar was away');
});

t.test('a shell with no terminal keeps a program in its step when a line is queued behind it', async (t) => {
  const volume = new Volume(t.testdir());
  const recording = volume.open({ at: at(0), auditSession: 1, kind: 'pipes' });
  const runs = [
    [10, 1, 0.01, ['-bash']],
    [21, 10, 1.005, ['id']],
    [22, 10, 2.005, ['sleep', '2']],
  ];
  for (const [pid, ppid, seconds, argv] of runs)
    recording.append(
      FILES.audit,
      processOf(1, pid, { ppid, exe: `/bin/${argv[0].replace('-', '')}` }).exec(at(seconds), argv),
    );
  recording.append(FILES.pacct, pacctRecord({ pid: 21, comm: 'id', start: at(1), elapsed: 1 }));
  recording.append(FILES.pacct, pacctRecord({ pid: 22, comm: 'sleep', start: at(2), elapsed: 200 }));
  recording.terminal(['id\n', 'sleep 2\n', 'true\n'].map((line) => ['I', line, 1000])).seal();
  const look = await follow(volume, ['command']);
  t.has(await look(), ['start id', 'start sleep 2\ntrue', 'id in id', 'sleep 2 in sleep 2\ntrue']);
});

t.test('packets', async (t) => {
  const volume = new Volume(t.testdir());
  const recording = volume.open({ at: at(0), auditSession: 1, command: 'go' });
  const tool = processOf(1);
  const look = await follow(volume, ['connection', 'flow', 'dns', 'http']);
  const add = (audit, packets = []) => recording.append(FILES.audit, audit).append(FILES.pcap, packetsOf(packets));
  const texts = async (seconds) => (await look(seconds)).map((line) => line.replace(/ in go$/, ''));
  add(tool.exec(at(0.1), ['tool']));
  await look(0.9);

  add(tool.socket(at(1), 'tcp'), [{ time: at(1.001), from: [KALI, 40009], to: [TARGET, 9], flags: TCP.syn }]);
  t.strictSame(await texts(1.5), [`tcp ${KALI}:40009 -> ${TARGET}:9`], 'a connect that still blocks shows as its SYN');

  const [second, third] = [processOf(1, 11), processOf(1, 12)];
  add(second.socket(at(1.1), 'tcp'), [{ time: at(1.101), from: [KALI, 40008], to: [TARGET, 8], flags: TCP.syn }]);
  t.match(await look(1.6), [/:8 in go$/], 'also beside another');
  const both = second.socket(at(1.2), 'tcp') + third.socket(at(1.2), 'tcp');
  add(both, [{ time: at(1.201), from: [KALI, 40007], to: [TARGET, 7], flags: TCP.syn }]);
  t.strictSame(await look(1.7), [], 'but waits for its call if either of two processes can have sent it');
  add(third.connect(at(1.2), TARGET, 7, -110));
  t.match(await look(1.8), [/^connect .*:7 in go$/, /^tcp .*:7 in go$/]);

  add(
    tool.socket(at(2), 'udp') +
      tool.connect(at(2), RESOLVER, 53, 0) +
      tool.socket(at(2.1), 'tcp') +
      tool.connect(at(2.1), TARGET, 80),
  );
  t.strictSame(await texts(2.8), [`connect ${RESOLVER}:53`], 'a connect waits for the lookup before it');
  add('', [
    ...lookup(at(2.001), 'a.lab', [['a.lab', 'A', TARGET]]),
    ...connection(at(2.101), [[0, get('/slow')]]).slice(0, -2),
  ]);
  t.match(await look(2.9), [/a\.lab.* in go$/, /^udp/, /^connect .*:80 in go$/, /^tcp .*:80 in go$/]);
  t.match(await look(5), [/^GET .*slow.* in go$/], 'a request does not wait long for its answer');

  add(tool.rawSocket(at(6)), probes(at(6.1), [1, 2, 3]));
  t.equal((await texts(6.6)).filter((text) => text.startsWith('tcp')).length, 3, 'a scan comes flow by flow');
  t.strictSame(await look(), ['end go: undefined'], 'and nothing comes twice');
});

t.test('gaps, unrecorded logins and late jobs', async (t) => {
  const volume = new Volume(t.testdir());
  const look = await follow(volume, ['gap', 'file']);
  const recording = volume.open({ at: at(0), auditSession: 1, command: 'go' });
  volume.open({ run: '_unrecorded', session: 'u', kind: 'unrecorded', at: at(1) });
  t.strictSame(await look(1.5), ['start go', 'this login bypassed the recorder in undefined']);
  Object.assign(recording, { now: at(2) }).gap({ source: 'packets', count: 7 });
  t.match(await look(4), [/^7 packets lost/], 'a gap does not wait for the seal');
  recording.seal();
  t.strictSame(await look(5), ['end go: 0']);

  const job = processOf(1);
  const lines = job.create(at(6), '/tmp/a') + job.create(at(7), '/tmp/b');
  volume.append('_audit/audit-1.log', lines.slice(0, -100));
  t.strictSame(await look(8), ['create /tmp/a in go']);
  mkdirSync(join(volume.folder, '_archive'), { recursive: true });
  renameSync(join(volume.folder, '_audit/audit-1.log'), join(volume.folder, '_archive/audit-1.log'));
  volume.append('_archive/audit-1.log', lines.slice(-100));
  t.strictSame(await look(9), ['create /tmp/b in go'], 'a segment is read on in the archive');
});

t.test("what no session owns between two of a run's sessions is given, however much it is", async (t) => {
  const volume = new Volume(t.testdir());
  const look = await follow(volume, ['flow']);
  volume.open({ at: at(0), auditSession: 1, command: 'first' }).seal();
  await look(1);
  volume.append(`_pcap/packets-${at(2)}.pcap`, pcapFile(probes(at(2), range(1, 12_000))));
  t.strictSame(await look(10), []);
  volume.open({ session: 'second', at: at(11), auditSession: 2, command: 'second' });
  t.equal((await look(13)).filter((line) => line.startsWith('tcp')).length, 12_000);
});

t.test('a session is not sealed until the copy has all of it', async (t) => {
  const volume = new Volume(t.testdir());
  const lines = processOf(1).create(at(0.5), '/tmp/a');
  const { folder } = record(volume, { from: 0, to: 1, auditSession: 1, command: 'go', audit: [lines] });
  rmSync(join(folder, FILES.audit));
  const look = await follow(volume, ['file', 'gap']);
  t.strictSame(await look(2), ['start go']);
  volume.append(`run1/s1/${FILES.audit}`, lines);
  t.strictSame(await look(3), ['create /tmp/a in go', 'end go: 0']);
  t.strictSame(await look(), []);
});

t.test('redaction knows what has been read since', async (t) => {
  const volume = new Volume(t.testdir());
  const look = await follow(volume, [], { runs: ['run1'] });
  record(volume, { session: 'a', from: 0, to: 1, command: 'echo Zq86word' });
  record(volume, { run: 'other', from: 0, to: 1, command: 'not watched' });
  t.strictSame(await look(2), ['start echo Zq86word', 'end echo Zq86word: 0']);
  record(volume, { session: 'b', from: 3, to: 4, command: 'curl -u bob:Zq86word x' });
  record(volume, { session: 'c', from: 3, to: 4, command: 'echo Zq86word' });
  t.strictSame((await look(5)).slice(0, 2), ['start curl -u bob:[REDACTED] x', 'start echo [REDACTED]']);
});

t.test('unfolded events', async (t) => {
  const { folder } = engagement(t.testdir());
  const review = await openReview(folder);
  const events = [...review.activity({ kinds: KIND_NAMES, unfolded: true }).finish()];
  const refs = new Set(events.map(({ ref }) => ref));
  t.strictSame(
    (await rowsOf(folder, ...KIND_NAMES)).filter(({ ref }) => !refs.has(ref)),
    [],
    "have their rows' refs",
  );
  t.strictSame(
    events.flatMap(({ kind, session, targets }) =>
      kind === 'flow' && session === 'run1/scan' ? targets[0].ports : [],
    ),
    range(1, 100).map((port) => [port, port]),
  );
});

t.test('unfolding leaves the steps as they are', async (t) => {
  const sample = await openReview(releasedEvidence(t, 'format-1/mcp-red-run'));
  const [folded, unfolded] = [false, true].map((isUnfolded) =>
    sample
      .steps({ unfolded: isUnfolded })
      .list.map(({ ref, exit, host, gaps, toolCall }) => [ref, exit, host, gaps, toolCall]),
  );
  t.ok(folded.some(([, , host]) => host));
  t.strictSame(unfolded, folded);
});
