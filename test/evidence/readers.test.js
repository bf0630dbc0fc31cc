import {
  appendFileSync,
  cpSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { locate, sessionOf, unownedFiles } from '../../sidecar/evidence/locate.js';
import { AuditReader } from '../../sidecar/evidence/readers/audit.js';
import { readSessionCopy, ToolCallReader } from '../../sidecar/evidence/readers/mcp.js';
import { PacctReader } from '../../sidecar/evidence/readers/pacct.js';
import { PcapReader } from '../../sidecar/evidence/readers/pcap.js';
import { endedCleanly, pcapFiles } from '../../sidecar/evidence/session.js';
import { readTerminal, TerminalReader } from '../../sidecar/evidence/readers/terminal.js';
import { Volume } from '../fixtures/evidence.js';
import { auditProcess, KALI, pacctRecord, pcapFile, TARGET, tcpExchange } from '../fixtures/kernel-records.js';
import { cutAt, cuts, holds } from '../fixtures/property.js';

const labels = (path) => locate(path).sessions.map(({ label }) => label);
const shown = (events) => [...events].map((event) => [event.kind, event.atUs, String(event.bytes ?? event.cols)]);

t.test('every layout is recognised', async (t) => {
  const dir = t.testdir();
  const volume = new Volume(join(dir, 'volume'));
  volume.session();
  volume.session({ attempt: 2, seal: false });
  volume.session({ run: 'run2' });
  volume.session({ run: '_unrecorded', session: 'ses-4-1', kind: 'unrecorded' });
  const state = join(dir, 'state');
  const copy = volume.copyAsMcpRed(state, 'run1', 's1');
  writeFileSync(join(state, 'runs/run1/manifest.json'), '{"apt":"l"}');
  cpSync(copy, join(dir, 'lone'), { recursive: true });

  const both = ['run1/s1', 'run1/s1/attempt-2'];
  t.same(labels(volume.folder), [...both, 'run2/s1', '_unrecorded/ses-4-1']);
  t.same(labels(join(volume.folder, 'run1')), [...both, '_unrecorded/ses-4-1']);
  for (const path of ['', 'runs', 'runs/run1', 'runs/run1/kali-side', 'runs/run1/kali-side/s1', '../lone']) {
    t.same(labels(join(state, path)), both, path);
  }
  t.same(labels(join(copy, 'attempt-2')), [both[1]]);
  t.equal(locate(copy).stateDir, state);
  t.same(locate(copy).sessions.map(endedCleanly), [true, false]);
  t.throws(() => locate(join(dir, 'absent')), { code: 'NO_EVIDENCE' });
  t.throws(() => locate(join(copy, 'pty')), { code: 'NO_EVIDENCE' });
  t.throws(() => sessionOf(locate(state)), { code: 'NOT_A_SESSION' });
});

t.test('a session named like part of a layout is still a session', async (t) => {
  const volume = new Volume(join(t.testdir(), 'volume'));
  const names = ['kali-side', '_journal', '_audit', '_global', 'attempt-2', 'events.jsonl', 'pty', 'runs'];
  for (const session of names) volume.session({ session });
  const expected = names.map((name) => `run1/${name}`);
  t.same(labels(join(volume.folder, 'run1')), expected);
  t.same(
    names.flatMap((name) => labels(join(volume.folder, 'run1', name))),
    expected,
  );
});

t.test('a damaged session is reported', async (t) => {
  const { folder } = new Volume(t.testdir()).session({ command: 'id' });
  writeFileSync(join(folder, 'manifest.json'), '{');
  t.match(sessionOf(locate(folder)), { unreadable: /manifest.json/, opening: { command: 'id' } });
});

t.test('repeated copies count once, and segments sort by number', async (t) => {
  const dir = t.testdir();
  const volume = new Volume(join(dir, 'volume'));
  const copies = ['a', 'b'].map((session) => {
    volume.segment('_audit/audit-1.log', 'line\n');
    volume.session({ session, files: { 'pcap/session.pcap10': '', 'pcap/session.pcap9': '' } });
    return volume.copyAsMcpRed(dir, 'run1', session);
  });
  t.same(unownedFiles(locate(dir)), { audit: [join(copies[1], '_global/audit/audit-1.log')], pacct: [], packets: [] });
  t.same(
    pcapFiles(copies[0]),
    ['', 9, 10].map((index) => join(copies[0], `pcap/session.pcap${index}`)),
  );
});

t.test('the terminal reader', async (t) => {
  const steps = [
    ['O', 'Password: ', 500],
    ['H', 'x\r'],
    ['S', [100, 30]],
    ['E', 'no\n'],
    ['O', 'z'.repeat(300_000)],
  ];
  const recording = new Volume(t.testdir()).open().terminal(steps);
  const whole = shown(readTerminal(recording.folder));
  t.same(whole.slice(0, 4), [
    ['output', 500_000, 'Password: '],
    ['input', 501_000, 'x\r'],
    ['resize', 502_000, '100'],
    ['error', 503_000, 'no\n'],
  ]);
  t.same(
    [...readTerminal(recording.folder)].map((event) => Boolean(event.hidden)),
    [false, true, false, false, false],
  );

  const files = ['pty/typescript', 'pty/timing'].map((file) => join(recording.folder, file));
  const contents = files.map((file) => readFileSync(file));
  const offsets = (limitOf) => [...readTerminal(recording.folder, limitOf)].flatMap(({ offset }) => offset ?? []);
  const expected = ['Password', 'x\r', 'no\n', 'zz'].map((text) => contents[0].indexOf(text));
  t.same([offsets(), offsets(() => 1000)], [expected, expected.slice(0, 3)]);
  holds(
    t,
    fc.nat(80),
    fc.nat(contents[1].length),
    (...lengths) => {
      files.forEach((file, index) => truncateSync(file, lengths[index]));
      const reader = new TerminalReader(recording.folder);
      const before = shown(reader.events());
      files.forEach((file, index) => appendFileSync(file, contents[index].subarray(lengths[index])));
      return JSON.stringify([...before, ...shown(reader.events())]) === JSON.stringify(whole);
    },
    { numRuns: 50 },
  );

  recording.append('pty/timing', 'O 1 x\n');
  t.throws(() => [...readTerminal(recording.folder)], { code: 'BAD_TIMING', message: /timing:10 / });
});

t.test("MCP-red's files", async (t) => {
  const dir = t.testdir();
  const call = JSON.stringify({ time: 5, tool_name: 'run', agent_name: 'red', args: {}, duration_ms: 1, signal: null });
  writeFileSync(
    join(dir, 'tool-calls.jsonl'),
    `\ufeff${call}\r\n\r\nsecret\r\n{"time":"x"}\n${call}\n${call.slice(0, 9)}`,
  );
  const reports = [];
  const report = (file, line, why) => reports.push(`${file.slice(dir.length + 1)}:${line}: ${why}`);
  t.same(
    [...new ToolCallReader(dir, report).finish()].map(({ line }) => line),
    [1, 5],
  );
  t.match(reports, ['tool-calls.jsonl:3: not JSON', /^tool-calls.jsonl:4: time/, /:6: the last line is cut short/]);

  mkdirSync(join(dir, 'sessions'));
  writeFileSync(join(dir, 'sessions/a.jsonl'), '{"ts":1,"dir":"out","b64":"aGk="}');
  t.same([...readSessionCopy(dir, 'a', report)], [{ ts: 1, dir: 'out', bytes: Buffer.from('hi'), line: 1 }]);
  t.same([...readSessionCopy(dir, 'absent', report)], []);
});

const shell = auditProcess({ ses: 1, pid: 10 });
const log = [1, 2, 3].map((time) => shell.exec(time * 1000, ['id', `-${time}`])).join('not a record\n');
const secondLine = log.indexOf('\n') + 1;
const exits = [3, 2, 3].map((version, pid) => pacctRecord({ pid, comm: 'id', start: 0, version }));
const capture = pcapFile(tcpExchange(1000, [KALI, 40000], [TARGET, 80]));
const toolCall = JSON.stringify({ time: 5, tool_name: 'r\u00e9', duration_ms: 1 });

/** For each reader: its files, how many records and reports they give, and the first two records' offsets. */
const RESUMING = [
  [
    AuditReader,
    { a: log.slice(0, secondLine), b: `${log.slice(secondLine)}type=SYS` },
    3,
    4,
    [0, log.indexOf('not a') - secondLine + 13],
  ],
  [PacctReader, { a: Buffer.concat([...exits, Buffer.alloc(9)]), b: Buffer.concat(exits) }, 4, 3, [0, 128]],
  [
    PcapReader,
    { a: capture.subarray(0, -1), b: 'not a capture, and long enough to tell', c: capture },
    11,
    2,
    [24, 100],
  ],
  [
    ToolCallReader,
    { 'tool-calls.jsonl': `${toolCall}\n{\n${toolCall}\n${toolCall}` },
    3,
    1,
    [0, Buffer.byteLength(toolCall) + 3],
  ],
];

for (const [Reader, contents, recordCount, reportCount, offsets] of RESUMING) {
  t.test(`${Reader.name} resumes`, async (t) => {
    const dir = t.testdir({ _archive: {} });
    const names = Object.keys(contents);
    const isSegmented = Reader !== ToolCallReader;

    /** `feed` writes the files, and calls `read` with how many records to take at most. */
    function readWhile(feed, limitOf) {
      const [records, reports] = [[], []];
      const report = (file, ...why) => reports.push([basename(file), ...why]);
      const reader = isSegmented ? new Reader(report, limitOf) : new Reader(dir, report, limitOf);
      const keep = ({ at, file = at.file, offset = at.offset, chunk, ...record }) => {
        // Where a packet lies in its chunk depends on how the file was read.
        const packet = chunk && { bytes: chunk.subarray(record.start, record.end), start: 0, end: 0 };
        return records.push({ ...record, ...packet, file: basename(file), offset });
      };
      for (const name of names) for (const folder of ['', '_archive']) rmSync(join(dir, folder, name), { force: true });
      feed((files, most = Infinity) => {
        for (const record of reader.read(files)) if (keep(record) && --most === 0) break;
      });
      for (const record of reader.finish()) keep(record);
      return { records, reports: reports.sort() };
    }
    const atOnce = (length) => (read) => {
      for (const name of names) writeFileSync(join(dir, name), Buffer.from(contents[name]).subarray(0, length));
      read(names.map((name) => join(dir, name)));
    };
    const whole = readWhile(atOnce());
    t.same([whole.records.length, whole.reports.length], [recordCount, reportCount]);
    t.same(
      whole.records.slice(0, 2).map(({ offset }) => offset),
      offsets,
    );

    const inSteps = (shares, most) => (read) => {
      const files = [];
      for (const name of names) {
        files.push(join(dir, name));
        for (const piece of cutAt(Buffer.from(contents[name]), shares)) {
          if (!isSegmented || piece.length > 0) read([...files], most);
          appendFileSync(files.at(-1), piece);
        }
        if (!isSegmented) continue;
        renameSync(files.at(-1), join(dir, '_archive', name));
        read([...files, join(dir, 'listed before the move')], most);
        files[files.length - 1] = join(dir, '_archive', name);
      }
      read(files, most);
    };
    const few = { numRuns: 40 };
    const most = fc.constantFrom(1, Infinity);
    holds(t, cuts, most, (...steps) => isDeepStrictEqual(readWhile(inSteps(...steps)), whole), few);
    const isLikeACutFile = (limit) =>
      isDeepStrictEqual(
        readWhile(atOnce(), () => limit),
        readWhile(atOnce(limit)),
      );
    holds(t, fc.nat(600), isLikeACutFile, few);
  });
}

t.test('a segment is followed while a later one exists, as when each run has its own', async (t) => {
  const event = Buffer.from(shell.exec(1000, ['id']));
  for (const [Reader, before, added] of [
    [AuditReader, event, event],
    [PacctReader, exits[0], exits[0]],
    [PcapReader, capture.subarray(0, 100), capture.subarray(24, 100)],
  ]) {
    const dir = t.testdir({ a: before, b: before });
    const reader = new Reader(t.fail);
    const read = (...names) =>
      [...reader.read(names.map((name) => join(dir, name)))].map((record) => basename((record.at ?? record).file));
    t.same(read('a', 'b'), ['a', 'b']);
    appendFileSync(join(dir, 'a'), added);
    t.same([read('a', 'b'), read('b'), read('a', 'b'), [...reader.finish()]], [['a'], [], [], []], Reader.name);
  }
});

t.test('an audit line that is too long is reported, and the next is read', async (t) => {
  const dir = t.testdir({ a: `${'x'.repeat(3_000_000)}\n${shell.exec(1000, ['id'])}` });
  const reports = [];
  const events = [...new AuditReader((_file, why) => reports.push(why)).readAll([join(dir, 'a')])];
  t.same([events.map(({ at }) => at.offset), reports], [[3_000_001], ['line 1 is not an audit record']]);
});
