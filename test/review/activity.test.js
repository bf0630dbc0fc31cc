import { appendFileSync, cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { locate } from '../../sidecar/evidence/locate.js';
import { Exits } from '../../sidecar/review/analysis/exits.js';
import { Folding } from '../../sidecar/review/analysis/folding.js';
import { readActivity } from '../../sidecar/review/analysis/activity.js';
import { mergeCaptures } from '../../sidecar/review/analysis/packets.js';
import { Sorter } from '../../sidecar/review/analysis/sorter.js';
import { openSubject } from '../../sidecar/review/model/subject.js';
import { at, engagement, probes, range, record } from '../fixtures/engagement.js';
import { gapOf, START, Volume } from '../fixtures/evidence.js';
import {
  auditProcess,
  frame,
  KALI,
  pacctRecord,
  pcapFile,
  TARGET,
  TCP,
  tcpExchange,
} from '../fixtures/kernel-records.js';
import { holds } from '../fixtures/property.js';

function rowsOf(path, ...kinds) {
  const { evidence, redactor } = openSubject(locate(path));
  return [...readActivity(evidence, redactor, { kinds }).rows];
}
const ties = (rows) =>
  rows.map(({ session, candidates, basis }) => `${session ?? candidates ?? '-'} ${basis ?? ''}`.trim());
const web = (seconds, port = 40000) => tcpExchange(at(seconds), [KALI, port], [TARGET, 80]);
const processOf = (ses, pid = ses * 10) => auditProcess({ ses, pid });

/** Sessions `a` and `b`, open at once, with these audit lines. */
function pair(t, packets, a, b = [], options = {}) {
  const volume = new Volume(t.testdir());
  record(volume, { session: 'a', from: 0, to: 60, auditSession: 1, packets, audit: a, ...options.a });
  record(volume, { session: 'b', from: 0.5, to: 60, auditSession: 2, packets, audit: b, ...options.b });
  return volume;
}

t.test('each flow of an engagement is counted once, and tied by its own evidence', async (t) => {
  const { folder } = engagement(t.testdir());
  const flows = rowsOf(folder, 'flow');
  t.strictSame(
    flows.map(({ packets }) => packets),
    [200, 6, 6, 6],
  );
  t.strictSame(ties(flows), [
    'run1/scan raw-socket-lifetime',
    'run1/web flow-matches-connect',
    'run1/listener flow-matches-accept',
    'run1/web flow-matches-connect',
  ]);
  t.hasStrict(flows[0], {
    session: null,
    tie: 'time_window_candidate',
    targets: [{ ports: [[1, 100]], answered: [22, 80] }],
  });
  t.hasStrict(flows[3], { late: true, actor: { command: 'python3 job.py' } }, 'a job that outlived its session');
  t.hasStrict(rowsOf(folder, 'command'), [
    { exit: { code: 0 }, cpuMs: 150, uid: 0 },
    { text: 'bash -c fetch' },
    { exit: { code: 3 }, parent: { pid: 30 } },
    { exit: { signal: 'SIGKILL' } },
    { text: 'nc -l 4444' },
  ]);
  t.strictSame(rowsOf(join(folder, 'run1/idle'), 'flow', 'connection'), [], 'the bystander is given none of them');
});

t.test("a connect in another run keeps a flow out of this run's rows", async (t) => {
  const overlaps = { runs: ['run2'], sessions: ['run2/b'], unlisted: 0 };
  const { folder } = pair(t, web(1), [], [processOf(2).connect(at(1), TARGET, 80)], {
    a: { seal: { overlaps } },
    b: { run: 'run2' },
  });
  t.strictSame(rowsOf(join(folder, 'run1'), 'flow'), []);
  t.strictSame(ties(rowsOf(join(folder, 'run2'), 'flow')), ['run2/b flow-matches-connect']);
});

t.test('attribution', async (t) => {
  const [a, b] = [processOf(1), processOf(2)];
  const connect = (process, seconds, exit) => process.connect(at(seconds), TARGET, 80, exit);
  const inbound = tcpExchange(at(2), [TARGET, 50000], [KALI, 4444]);
  const listen = [a.bind(at(1), '0.0.0.0', 4444), a.listen(at(1))];
  const gone = { a: { pacct: [{ pid: 10, comm: 'nc', start: at(0.9), elapsed: 20 }] } };
  const [WINDOW, A, B] = ['run1/a,run1/b session-window', 'run1/a flow-matches-connect', 'run1/b flow-matches-connect'];
  const BOTH = 'run1/a,run1/b simultaneous-calls';
  const cases = {
    'no call explains it': [[WINDOW], web(1), []],
    'one after the other': [[A, B], [...web(1), ...web(1.02, 40001)], [connect(a, 1)], [connect(b, 1.02)]],
    'at the same moment': [[BOTH, BOTH], [...web(1.001), ...web(1.002, 40001)], [connect(a, 1)], [connect(b, 1)]],
    'a connect explains one flow': [[A, WINDOW], [...web(1), ...web(1.5, 40001)], [connect(a, 1)]],
    'an older connect that sent nothing': [[B], web(2), [connect(a, 1, 0)], [connect(b, 2)]],
    'a connect long before': [[WINDOW], web(10), [connect(a, 1)]],
    'a connect afterwards': [[WINDOW], web(1), [connect(a, 1.2)]],
    'a connect that sent nothing': [[WINDOW], web(1), [connect(a, 1, -101)]],
    'a stale connect and a raw socket': [[BOTH], probes(at(2), [80]), [connect(a, 1, 0)], [b.rawSocket(at(1.5))]],
    'a connect beats a raw socket': [[A], web(2), [connect(a, 2)], [b.rawSocket(at(1))]],
    'a connection that began earlier': [[WINDOW], web(1).slice(2), []],
    'one in pcaps of format 1': [['-'], web(1).slice(2), [], [], { a: { format: 1 }, b: { format: 1 } }],
    "a login to Kali's sshd": [['-'], tcpExchange(at(2), [TARGET, 50000], [KALI, 22], '', ''), []],
    'a listener': [['run1/a flow-matches-listener'], inbound, listen, [b.rawSocket(at(1))]],
    'a listener that had exited': [[WINDOW], inbound, [a.exec(at(0.9), ['nc']), ...listen], [], gone],
    'a local listener on the same port': [[WINDOW], web(2), [a.bind(at(1), '0.0.0.0', 80), a.listen(at(1))]],
  };
  for (const [name, [expected, ...setup]] of Object.entries(cases)) {
    t.test(name, async (t) => t.strictSame(ties(rowsOf(pair(t, ...setup).folder, 'flow')), expected));
  }
});

t.test('a connect scan is one row of calls and one of flows, also past the size of the flow table', async (t) => {
  const [nmap, ports] = [processOf(1), range(1, 10_000)];
  const packets = ports.flatMap((port) => probes(at(1 + port / 1000), [port], [22]));
  const calls = ports.map((port) => nmap.connect(at(1 + port / 1000), TARGET, port));
  const rows = rowsOf(pair(t, packets, calls).folder, 'connection', 'flow');
  const folded = { session: 'run1/a', count: 10_000, targets: [{ host: TARGET, ports: [[1, 10_000]] }] };
  t.hasStrict(rows, [folded, { ...folded, packets: 20_000 }]);
  t.equal(rows.length, 2);
});

t.test('two pings to one host are two flows', async (t) => {
  const ping = (seconds, serial) => ({
    time: at(seconds),
    from: [KALI],
    to: [TARGET],
    protocol: 'icmp',
    flags: 8,
    serial,
  });
  t.hasStrict(rowsOf(pair(t, [ping(1, 7), ping(2, 7), ping(3, 8)], []).folder, 'flow'), [
    { packets: 2 },
    { packets: 1 },
  ]);
});

t.test('an ICMP error is part of the flow that caused it', async (t) => {
  const query = { time: at(1), from: [KALI, 40000], to: [TARGET, 53], protocol: 'udp' };
  const error = {
    time: at(1.001),
    from: [TARGET],
    to: [KALI],
    protocol: 'icmp',
    flags: 3,
    payload: frame(query).subarray(20),
  };
  const rows = rowsOf(pair(t, [query, error], [processOf(1).connect(at(1), TARGET, 53, 0)]).folder, 'flow');
  t.match(rows, [{ session: 'run1/a', packets: 2, text: /refused/ }]);
  t.equal(rows.length, 1);
});

t.test('an exit belongs to the last exec of its process, and not to a later process with its pid', async (t) => {
  const process = processOf(1);
  const audit = [process.exec(at(1), ['env', 'id']), process.exec(at(1.01), ['id']), process.exec(at(30), ['ls'])];
  const pacct = [1, 30].map((seconds) => ({ pid: 10, comm: 'x', start: at(seconds), status: seconds << 8 }));
  const rows = rowsOf(pair(t, [], audit, [], { a: { pacct } }).folder, 'command');
  t.strictSame(
    rows.map(({ exit, parent }) => [exit?.code, parent?.command]),
    [
      [undefined, undefined],
      [1, 'env id'],
      [30, undefined],
    ],
  );
});

t.test('an audit session number means nothing after a reboot', async (t) => {
  const volume = new Volume(t.testdir());
  record(volume, { session: 'before', from: 0, to: 1, auditSession: 5 });
  record(volume, { session: 'after', from: 100, to: 101, auditSession: 1, bootId: 'another' });
  volume.segment(
    `_audit/audit-${START}.log`,
    [50, 150].map((seconds) => processOf(5).exec(at(seconds), ['job'])).join(''),
  );
  t.strictSame(ties(rowsOf(volume.folder, 'command')), ['run1/before audit-session', '-']);
});

t.test("MCP-red's copies count once, and its calls find their sessions", async (t) => {
  const dir = t.testdir();
  const volume = engagement(join(dir, 'volume'));
  record(volume, { session: 'login', command: 'sshpass -p hunter2 ssh root@target', from: 20, to: 21 });
  for (const session of ['idle', 'scan', 'web', 'login']) volume.copyAsMcpRed(dir, 'run1', session);
  const run = join(dir, 'runs/run1');
  const call = (seconds, command, more) =>
    JSON.stringify({ time: at(seconds), tool_name: 'kali_run_command', args: { command }, duration_ms: 1100, ...more });
  mkdirSync(join(run, 'mcp-side'));
  const lines = [
    call(2, 'ls', { session_id: 'idle' }),
    '',
    call(4, 'other'),
    'oops',
    call(21, 'sshpass -p [REDACTED] ssh root@target'),
  ];
  writeFileSync(join(run, 'mcp-side/tool-calls.jsonl'), `${lines.join('\r\n')}\r\n{"time":`);
  t.strictSame(ties(rowsOf(run, 'tool-call')), ['run1/idle session-id', '-', 'run1/login tool-call-matches-command']);
  t.strictSame(
    rowsOf(run, 'gap')
      .map(({ text }) => text)
      .sort(),
    ['tool-calls.jsonl: line 4: not JSON', 'tool-calls.jsonl: line 6: the last line is cut short'],
  );
  t.equal(rowsOf(run, 'connection').filter(({ late }) => late).length, 1);
  cpSync(join(run, 'kali-side/idle'), join(dir, 'alone'), { recursive: true });
  t.ok(
    rowsOf(join(dir, 'alone'), 'flow').every(({ session }) => session === null),
    'a session copied out alone',
  );
});

t.test("a run is shown the journal's gaps and unrecorded logins of its own time, each once", async (t) => {
  const volume = new Volume(t.testdir());
  const gap = (seconds, fields) => volume.journal({ type: 'gap', ...gapOf(at(seconds), fields) }, at(seconds));
  record(volume, { from: 0, to: 10, terminal: [['O', 'x', 10_000]] });
  gap(5, { to: null, count: 'unknown' });
  gap(5, { count: 3 });
  record(volume, { run: 'run2', from: 100, to: 110, terminal: [['O', 'x', 10_000]] });
  gap(105, { count: 9 });
  record(volume, { run: '_unrecorded', kind: 'unrecorded', from: 105, to: 106, seal: { reason: 'unrecorded' } });
  const gapsOf = (run) => rowsOf(join(volume.folder, run), 'gap').map(({ text }) => text);
  t.strictSame(gapsOf('run1'), ['3 packets lost: kernel-drop']);
  t.strictSame(gapsOf('run2').sort(), ['9 packets lost: kernel-drop', 'this login bypassed the recorder']);
});

t.test('link types give the same flows, and damage is a gap', async (t) => {
  const { folder } = pair(t, [], []);
  const rowsWith = (bytes, kind) => {
    writeFileSync(join(folder, 'run1/a/pcap/session.pcap'), bytes);
    return rowsOf(folder, kind);
  };
  const [flow] = rowsWith(pcapFile(web(1)), 'flow');
  for (const type of [1, 113]) t.hasStrict(rowsWith(pcapFile(web(1), type), 'flow'), [{ ref: flow.ref, packets: 6 }]);
  t.match(rowsWith(pcapFile(web(1), 105), 'gap'), [{ text: '6 packets left out: link type 105 is unsupported' }]);
  t.match(rowsWith(pcapFile(web(1)).subarray(0, -5), 'gap'), [
    { text: /session.pcap: its last 71 bytes are a cut record/ },
  ]);
  t.match(rowsWith(pcapFile(web(1)).fill(0xff, 32, 36), 'gap'), [{ text: /byte 24 has an impossible length/ }]);
  t.match(rowsWith('this is no capture, only text', 'gap'), [{ text: /not a pcap file/ }]);
  appendFileSync(join(folder, 'run1/a/audit/audit.log'), 'noise\n'.repeat(1000));
  t.equal(
    rowsWith(pcapFile([]), 'gap').length,
    11,
    'a damaged file gives a few rows, and then says that there is more',
  );
});

t.test('overlapping stretches of one stream give each packet once, though times run backwards', async (t) => {
  const dir = t.testdir();
  const stretch = fc.tuple(fc.nat(29), fc.integer({ min: 1, max: 30 }));
  holds(
    t,
    fc.array(fc.nat(3), { minLength: 30, maxLength: 30 }),
    fc.array(stretch, { maxLength: 4 }),
    (jitter, stretches) => {
      const stream = jitter.map((late, index) => ({
        time: at(0) + (index + late) / 1000,
        from: [KALI, index],
        to: [TARGET, 1],
        flags: TCP.syn,
      }));
      const held = stretches.map(([start, length]) => stream.slice(start, start + length));
      const captures = held.map((packets, index) => {
        writeFileSync(join(dir, `${index}`), pcapFile(packets));
        return { session: `${index}`, files: [join(dir, `${index}`)], onProblem: t.fail };
      });
      return [...mergeCaptures(captures)].length === new Set(held.flat()).size;
    },
    { numRuns: 300 },
  );
});

t.test('the sorter gives the same order when it spills to disk', async (t) => {
  holds(
    t,
    fc.array(fc.tuple(fc.nat(9), fc.string({ unit: 'binary' })), { maxLength: 40 }),
    (items) => {
      const [small, large] = [new Sorter(50), new Sorter()].map((sorter) => {
        for (const item of items) sorter.add(`${item[0]}`, item);
        return [...sorter.sorted()];
      });
      const ordered = small.every(([key], index) => index === 0 || small[index - 1][0] <= key);
      return ordered && small.length === items.length && JSON.stringify(small) === JSON.stringify(large);
    },
    { numRuns: 100 },
  );
});

t.test('the sorter merges its files, level upon level', async (t) => {
  const sorter = new Sorter(1);
  for (const number of range(0, 1099)) sorter.add(`${1000 + ((number * 7) % 1100)}`, (number * 7) % 1100);
  t.strictSame([...sorter.sorted()], range(0, 1099));
});

t.test('exits that are read again are those that would have been held', async (t) => {
  const processes = range(0, 9999).map((number) => ({
    pid: 1 + (number % 700),
    comm: 'job',
    start: at(number / 50),
    elapsed: number % 1000 === 0 ? 4000 : 3,
    status: (number % 250) << 8,
  }));
  const file = join(t.testdir({ pacct: Buffer.concat(processes.map(pacctRecord)) }), 'pacct');
  const [paged, held] = [0, Infinity].map((maxHeld) => {
    const exits = new Exits([file], t.fail, maxHeld);
    return [...processes, ...processes.toReversed()].map(({ pid, start }) => exits.find(pid, start)?.start);
  });
  t.notOk(paged.includes(undefined));
  t.equal(paged.join(), held.join());
});

t.test('earlier scans are given out before too many targets are held', async (t) => {
  const sizes = [];
  const folding = new Folding(({ targets }) => sizes.push(targets.size));
  for (let time = 0; time < 20; time++) {
    for (let port = 1; port <= 65535; port++) folding.add(`scan ${time}`, { time, until: time, host: TARGET, port });
  }
  t.ok(sizes.length >= 5);
  folding.flush();
  t.strictSame(sizes, Array(20).fill(65535), 'and none is split');
});
