import { appendFileSync, cpSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { locate, sessionOf, unownedFiles } from '../../sidecar/evidence/locate.js';
import { readSessionCopy, readToolCalls } from '../../sidecar/evidence/readers/mcp.js';
import { isComplete, pcapFiles } from '../../sidecar/evidence/session.js';
import { readTerminal, TerminalReader } from '../../sidecar/evidence/readers/terminal.js';
import { Volume } from '../fixtures/evidence.js';
import { holds } from '../fixtures/property.js';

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
  t.same(locate(copy).sessions.map(isComplete), [true, false]);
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
  t.match(sessionOf(locate(folder)), { problem: /manifest.json/, opening: { command: 'id' } });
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
  holds(
    t,
    fc.nat(80),
    fc.nat(contents[1].length),
    (...cuts) => {
      files.forEach((file, index) => truncateSync(file, cuts[index]));
      const reader = new TerminalReader(recording.folder);
      const before = shown(reader.events());
      files.forEach((file, index) => appendFileSync(file, contents[index].subarray(cuts[index])));
      return JSON.stringify([...before, ...shown(reader.events())]) === JSON.stringify(whole);
    },
    { numRuns: 50 },
  );

  recording.append('pty/timing', 'O 1 x\n');
  t.throws(() => [...readTerminal(recording.folder)], { code: 'BAD_TIMING', message: /timing:7 / });
});

t.test("MCP-red's files", async (t) => {
  const dir = t.testdir();
  const call = JSON.stringify({ time: 5, tool_name: 'run', agent_name: 'red', args: {}, duration_ms: 1, signal: null });
  writeFileSync(
    join(dir, 'tool-calls.jsonl'),
    `\ufeff${call}\r\n\r\nsecret\r\n{"time":"x"}\n${call}\n${call.slice(0, 9)}`,
  );
  const problems = [];
  const report = (file, line, why) => problems.push(`${file.slice(dir.length + 1)}:${line}: ${why}`);
  t.same(
    [...readToolCalls(dir, report)].map(({ line }) => line),
    [1, 5],
  );
  t.match(problems, ['tool-calls.jsonl:3: not JSON', /^tool-calls.jsonl:4: time/, /:6: the last line is cut short/]);

  mkdirSync(join(dir, 'sessions'));
  writeFileSync(join(dir, 'sessions/a.jsonl'), '{"ts":1,"dir":"out","b64":"aGk="}');
  t.same([...readSessionCopy(dir, 'a', report)], [{ ts: 1, dir: 'out', bytes: Buffer.from('hi'), line: 1 }]);
  t.same([...readSessionCopy(dir, 'absent', report)], []);
});
