import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { runCli } from '../fixtures/lab.js';
import { releasedEvidence } from '../fixtures/released.js';

const json = async (...args) => JSON.parse((await runCli([...args, '--json'])).stdout);
const jsonLines = async (...args) => (await runCli([...args, '--json'])).stdout.trim().split('\n').map(JSON.parse);

const RELEASED = {
  'format-1/small-volume': { verdict: 'intact', sessions: 4, files: 31 },
  'format-1/crashed-volume': { verdict: 'incomplete', sessions: 20, files: 146 },
  'format-1/mcp-red-run': { verdict: 'incomplete', sessions: 18, files: 132 },
};

for (const [name, { verdict, sessions, files }] of Object.entries(RELEASED)) {
  t.test(`${name} keeps its verdict, and every verb reads it`, async (t) => {
    const folder = releasedEvidence(t, name);
    t.match(await json('verify', folder), { verdict, sessions: { length: sessions }, files });
    const path = name.endsWith('run') ? join(folder, 'runs', readdirSync(join(folder, 'runs'))[0]) : folder;
    t.equal((await jsonLines('ls', path)).length, sessions);
    t.equal((await jsonLines('timeline', path, '--kind', 'session')).length, sessions);
    const report = join(folder, '../report.html');
    t.match(await runCli(['report', path, '-o', report]), { exitCode: 0 });
    t.ok(statSync(report).size > 0);
  });
}

t.test('all four sources of format 1 give what was done', async (t) => {
  const volume = releasedEvidence(t, 'format-1/small-volume');
  const rows = await jsonLines('timeline', volume);
  const expected = [
    { kind: 'command', session: 'fixture/fetch', text: 'mv /tmp/page /tmp/kept', exit: { code: 0 } },
    { kind: 'file', session: 'fixture/fetch', text: 'rename /tmp/page -> /tmp/kept' },
    { kind: 'connection', session: 'fixture/fetch', text: 'connect 172.30.1.20:80' },
    { kind: 'flow', session: 'fixture/fetch', packets: 10, bytes: 1057 },
    { kind: 'command', session: 'fixture/fetch/attempt-2', text: 'tr a-z A-Z' },
    { kind: 'flow', protocol: 'icmp', packets: 2 },
    { kind: 'command', session: 'fixture/late', text: 'curl -s -o /dev/null http://target/late', exit: { code: 0 } },
    { kind: 'flow', session: 'fixture/late', packets: 10, bytes: 968 },
  ];
  const fits = (actual, wanted) =>
    typeof wanted === 'object'
      ? Object.keys(wanted).every((key) => fits(actual?.[key], wanted[key]))
      : actual === wanted;
  t.strictSame(
    expected.filter((wanted) => !rows.some((row) => fits(row, wanted))),
    [],
  );

  const exported = async (session, format) =>
    (await runCli(['export', join(volume, 'fixture', session), '--format', format], { encoding: 'buffer' })).stdout;
  const text = async (session) => Buffer.from(await exported(session, 'text')).toString();
  t.match(await text('shell'), /\$ echo typed-\$\(\(6\*7\)\)\ntyped-42\n[^]*1 packets transmitted/);
  t.match(await text('fetch'), 'to-stderr');
  t.match(await text('fetch/attempt-2'), 'SECOND ATTEMPT');
  t.ok(readFileSync(join(volume, 'fixture/fetch/pcap/session.pcap')).equals(await exported('fetch', 'pcap')));
});
