import { appendFileSync, cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { RecentMap } from '../../sidecar/review/analysis/bounded.js';
import { Folding } from '../../sidecar/review/analysis/folding.js';
import { pack, unpack } from '../../sidecar/review/analysis/packing.js';
import { ValueSorter } from '../../sidecar/review/analysis/value-sorter.js';
import { Exits } from '../../sidecar/review/model/exits.js';
import { CaptureMerge } from '../../sidecar/review/model/packets.js';
import { at, engagement, range, record } from '../fixtures/engagement.js';
import { gapOf, START, Volume } from '../fixtures/evidence.js';
import { KALI, pacctRecord, pcapFile, TARGET, TCP, tcpExchange } from '../fixtures/kernel-records.js';
import { holds } from '../fixtures/property.js';
import { pair, processOf, rowsOf, ties } from '../fixtures/review.js';

const web = (seconds) => tcpExchange(at(seconds), [KALI, 40000], [TARGET, 80]);

t.test('the program that really ran is named, unless its name says so', async (t) => {
  const cases = [
    ['ls', '/tmp/ls', 'runs /tmp/ls'],
    ['ls', '/usr/local/bin/ls', 'runs /usr/local/bin/ls'],
    ['n', '/usr/bin/nmap', 'runs /usr/bin/nmap'],
    ['', '/usr/bin/nmap', 'runs /usr/bin/nmap'],
    ['/tmp/nmap', '/usr/bin/nmap', 'runs /usr/bin/nmap'],
    ['sh', '/usr/bin/dash', 'runs /usr/bin/dash'],
    ['-bash', '/usr/bin/bash'],
    ['/bin/ls', '/usr/bin/ls'],
    ['ip', '/usr/sbin/ip'],
    ['python3', '/usr/bin/python3.13'],
    ['nc', '/usr/bin/nc.openbsd'],
    ['./a.out', '/home/kali/a.out'],
  ];
  const audit = cases.map(([name, exe], index) => processOf(1, 100 + index, { exe }).exec(at(1 + index), [name]));
  t.strictSame(
    (await rowsOf(pair(t, [], audit).folder, 'command')).map(({ notes }) => /runs [^,]+/.exec(notes)?.[0]),
    cases.map(([, , note]) => note),
  );
});

t.test('a file with no #! line ran as a script only if something shows that it did', async (t) => {
  const refused = (pid, comm = 'bash') =>
    processOf(1, pid, { comm, ppid: 5 }).call(at(1), 'execve', 'aptl_exec', {
      exit: -8,
      paths: [[`./s${pid}`, 'NORMAL']],
    });
  const audit = [
    ...[refused(10), processOf(1, 11, { ppid: 10 }).exec(at(1), ['id'])],
    ...[refused(20, 'sh'), processOf(1, 20, { ppid: 5 }).exec(at(1), ['/bin/sh', './s20'])],
    ...[refused(30), refused(40), refused(50, 'python3')],
  ];
  const ended = (pid, code) => ({ pid, comm: 'x', start: at(1), status: code << 8, flags: 1 });
  const pacct = [ended(30, 4), ended(40, 126), ended(50, 255)];
  const rows = await rowsOf(pair(t, [], audit, [], { a: { pacct } }).folder, 'command');
  t.strictSame(
    rows.map(({ text, script, error, exit, parent }) => [text, script ?? error, exit?.code ?? parent?.command]),
    [
      ['./s10', true, undefined],
      ['id', undefined, './s10'],
      ['./s20', true, undefined],
      ['/bin/sh ./s20', undefined, './s20'],
      ['./s30', true, 4],
      ['./s40', 'ENOEXEC', undefined],
      ['./s50', 'ENOEXEC', undefined],
    ],
  );
});

t.test("a process's long arguments are read from the evidence, and redacted before they are cut", async (t) => {
  const process = processOf(1);
  const audit = [process.exec(at(1), ['tool', '--password', 'Zq7k'.repeat(500), 'after']), process.create(at(2), '/f')];
  t.hasStrict(await rowsOf(pair(t, [], audit).folder, 'file'), [
    { actor: { command: 'tool --password [REDACTED] after' } },
  ]);
});

t.test('each tool call of a reused id goes to its own attempt, also while the first one lingers', async (t) => {
  const dir = t.testdir();
  const volume = new Volume(join(dir, 'volume'));
  record(volume, { session: 'main', from: 1, to: 100 });
  record(volume, { session: 'main', attempt: 2, from: 10, to: 20, channel: 'c2' });
  record(volume, { session: 'main', attempt: 3, from: 21, to: 30, channel: 'c2' });
  volume.copyAsMcpRed(dir, 'run1', 'main');
  const call = ([from, to]) =>
    JSON.stringify({ time: at(to), tool_name: 'tool', duration_ms: (to - from) * 1000, session_id: 'main' });
  const calls = [
    [0.9, 1.1],
    [2, 3],
    [5, 8],
    [9.9, 10.1],
    [11, 12],
    [19, 22],
    [25, 26],
  ];
  mkdirSync(join(dir, 'runs/run1/mcp-side'));
  writeFileSync(join(dir, 'runs/run1/mcp-side/tool-calls.jsonl'), calls.map(call).join('\n'));
  t.strictSame(
    ties(await rowsOf(join(dir, 'runs/run1'), 'tool-call')),
    [1, 1, 1, 2, 2, 2, 3].map((n) => `run1/main${n > 1 ? `/attempt-${n}` : ''} tool-call-matches-attempt`),
  );
});

t.test('an exit belongs to the last exec of its process, and not to a later process with its pid', async (t) => {
  const process = processOf(1);
  const audit = [process.exec(at(1), ['env', 'id']), process.exec(at(1.01), ['id']), process.exec(at(30), ['ls'])];
  const pacct = [1, 30].map((seconds) => ({ pid: 10, comm: 'x', start: at(seconds), status: seconds << 8 }));
  const rows = await rowsOf(pair(t, [], audit, [], { a: { pacct } }).folder, 'command');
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
  t.strictSame(ties(await rowsOf(volume.folder, 'command')), ['run1/before audit-session', '-']);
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
  t.strictSame(ties(await rowsOf(run, 'tool-call')), [
    'run1/idle session-id',
    '-',
    'run1/login tool-call-matches-command',
  ]);
  t.strictSame((await rowsOf(run, 'gap')).map(({ text }) => text).sort(), [
    'tool-calls.jsonl: line 4: not JSON',
    'tool-calls.jsonl: line 6: the last line is cut short',
  ]);
  t.equal((await rowsOf(run, 'connection')).filter(({ late }) => late).length, 1);
  cpSync(join(run, 'kali-side/idle'), join(dir, 'alone'), { recursive: true });
  t.ok(
    (await rowsOf(join(dir, 'alone'), 'flow')).every(({ session }) => session === null),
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
  const gapsOf = async (run) => (await rowsOf(join(volume.folder, run), 'gap')).map(({ text }) => text);
  t.strictSame(await gapsOf('run1'), ['3 packets lost: kernel-drop']);
  t.strictSame((await gapsOf('run2')).sort(), ['9 packets lost: kernel-drop', 'this login bypassed the recorder']);
});

t.test('link types give the same flows, and damage is a gap', async (t) => {
  const { folder } = new Volume(t.testdir()).open({ at: at(0) });
  const rowsWith = async (bytes, kind) => {
    writeFileSync(join(folder, 'pcap/session.pcap'), bytes);
    return (await rowsOf(join(folder, '../..'), kind)).filter(({ error }) => error !== 'unsealed');
  };
  const [flow] = await rowsWith(pcapFile(web(1)), 'flow');
  for (const type of [1, 113])
    t.hasStrict(await rowsWith(pcapFile(web(1), type), 'flow'), [{ ref: flow.ref, packets: 6 }]);
  t.match(await rowsWith(pcapFile(web(1), 105), 'gap'), [{ text: '6 packets left out: link type 105 is unsupported' }]);
  t.match(await rowsWith(pcapFile(web(1)).subarray(0, -5), 'gap'), [
    { text: /session.pcap: its last 71 bytes are a cut record/ },
  ]);
  t.match(await rowsWith(pcapFile(web(1)).fill(0xff, 32, 36), 'gap'), [{ text: /byte 24 has an impossible length/ }]);
  t.match(await rowsWith('this is no capture, only text', 'gap'), [{ text: /not a pcap file/ }]);
  appendFileSync(join(folder, 'audit/audit.log'), 'noise\n'.repeat(1000));
  t.equal(
    (await rowsWith(pcapFile([]), 'gap')).length,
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
        return { name: `${index}`, files: [join(dir, `${index}`)], isFinished: true, onUnreadable: t.fail };
      });
      return [...new CaptureMerge().read(captures)].length === new Set(held.flat()).size;
    },
    { numRuns: 300 },
  );
});

t.test('the sorter gives the same order when it spills to disk', async (t) => {
  holds(
    t,
    fc.array(fc.tuple(fc.nat(9), fc.string({ unit: 'binary' })), { maxLength: 40 }),
    (items) => {
      const [small, large] = [50, undefined].map((held) => {
        const sorter = new ValueSorter(([a], [b]) => a - b, held);
        for (const item of items) sorter.add(item);
        return [...sorter.sorted()];
      });
      const ordered = small.every(([key], index) => index === 0 || small[index - 1][0] <= key);
      return ordered && small.length === items.length && JSON.stringify(small) === JSON.stringify(large);
    },
    { numRuns: 100 },
  );
});

t.test('equal values keep their order, however many are held', async (t) => {
  const item = fc.record({ time: fc.nat(20), text: fc.string({ maxLength: 200, size: 'max' }) });
  const byTime = (a, b) => a.time - b.time;
  holds(
    t,
    fc.tuple(fc.constantFrom(1, 500, 10_000, 1e6), fc.array(item, { maxLength: 200, size: 'max' })),
    ([held, items]) => {
      const sorter = new ValueSorter(byTime, held);
      for (const each of items) sorter.add(each);
      return JSON.stringify([...sorter.sorted()]) === JSON.stringify(items.toSorted(byTime));
    },
    { numRuns: 40 },
  );
});

t.test('packed values come back as JSON would give them', async (t) => {
  const key = fc.constantFrom('a', 'b', 'c', '1', '__proto__', 'constructor');
  const values = [fc.constantFrom(0, 1.5, '', 'x', '\ud800', true, null, undefined)];
  holds(
    t,
    fc.array(fc.anything({ key, values, maxDepth: 3, maxKeys: 4 })),
    (items) => JSON.stringify(unpack(pack([...items, ...items]))) === JSON.stringify([...items, ...items]),
    { numRuns: 300 },
  );
  const manyKeys = range(0, 99).map((number) => ({ [`key${number % 50}`]: number }));
  t.strictSame(unpack(pack(manyKeys)), manyKeys);
});

t.test('a full map forgets what was used longest ago', async (t) => {
  const map = new RecentMap(4);
  for (const key of [...'abcdae']) map.use(key, key);
  t.strictSame(
    [...'abcde'].flatMap((key) => map.get(key) ?? []),
    [...'acde'],
  );
});

t.test('the sorter merges its files, level upon level', async (t) => {
  const sorter = new ValueSorter((a, b) => a - b, 1);
  for (const number of range(0, 1099)) sorter.add((number * 7) % 1100);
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
    const exits = new Exits(t.fail, { maxHeld });
    exits.read([file], true);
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
  folding.advance(Infinity);
  t.strictSame(sizes, Array(20).fill(65535), 'and none is split');
});
