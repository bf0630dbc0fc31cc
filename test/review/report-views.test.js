// What the report's files, network, timeline and playback are drawn from. test/report drives them in a browser.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inflateRawSync } from 'node:zlib';
import t from 'tap';
import { Hosts } from '../../sidecar/review/present/report/network/hosts.js';
import { entriesOf, pathsOf, sortRows } from '../../sidecar/review/present/report/page/files/folders.js';
import { peersOf, withSweepsFolded } from '../../sidecar/review/present/report/page/network/peers.js';
import { summaryOf } from '../../sidecar/review/present/report/page/network/summary.js';
import { Scale } from '../../sidecar/review/present/report/page/timeline/scale.js';
import { busyRun, sweptHost } from '../fixtures/busy-run.js';
import { cli, range } from '../fixtures/engagement.js';
import { KALI, TARGET } from '../fixtures/kernel-records.js';
import { runDataFrom } from '../fixtures/report-data.js';
import { writeReport } from '../fixtures/report.js';
import { RESOLVER } from '../fixtures/wire.js';

const dir = t.testdir();
const [UNTARRED, SWEPT] = [300, 1200];
const evidence = join(
  busyRun(join(dir, 'volume'), { untarred: UNTARRED, swept: SWEPT, floodLines: 4100 }).folder,
  'busy',
);
const html = readFileSync(await writeReport(evidence, join(dir, 'busy.html'), '--scope', TARGET), 'utf8');
const text = (id) => inflateRawSync(Buffer.from(html.match(` id="b${id}">([^<]*)`)[1], 'base64')).toString();
const json = (id) => JSON.parse(text(id));
const run = json(json(html.match(/data-report="(\d+)"/)[1]).runs[0].block);
const stepOf = (start) => run.story.steps.findIndex(({ command }) => command.startsWith(start));

t.test('files', async (t) => {
  const [changed, failed, other] = ['changed', 'failed', 'other'].map((name) =>
    sortRows(run.files.blocks[name].flatMap(json)),
  );
  const said = (rows) => rows.map(([path, action, , , details]) => `${action} ${path} ${details?.note ?? ''}`.trim());
  t.equal(run.files.count, UNTARRED + 5, 'a rename counts once, and what changed nothing not at all');
  t.strictSame(said(failed), ['write /etc/shadow failed: EACCES']);
  t.match(said(other), [/^chown \/dev\/pts\/3 .*a terminal/, /^chroot \/mnt/, /^io_uring no file/]);
  t.strictSame(said(changed.filter((row) => row[1] === 'rename')), [
    'rename /tmp/new from /tmp/old',
    'rename /tmp/old to /tmp/new',
  ]);
  t.match(changed[0], ['/etc/cron.d/job', 'create', Number, stepOf('edit'), { flag: { ref: /^flag-/ } }]);

  const entries = entriesOf(pathsOf(changed));
  t.strictSame(
    entries.map(({ name, paths }) => (paths ? `${name} ${paths.length}` : name)),
    [
      '/etc/cron.d/job',
      '/home/kali/after-untar',
      `/opt/src/lib/ ${UNTARRED}`,
      '/opt/src/lib/d7/patched.c',
      '/tmp/<b>\u202e\n',
      '/tmp/new',
      '/tmp/old',
    ],
    'an untar is one row, and hides nothing that another step did in its folder',
  );
});

t.test('the cap on files cuts only the step that did the most, and keeps what it did elsewhere', async (t) => {
  const folder = join(busyRun(t.testdir(), { swept: 1 }).folder, 'busy');
  const { run, texts } = await runDataFrom(folder, { files: { calls: 100, rare: 50 } });
  const { blocks, count, cap } = run.files;
  const paths = blocks.changed.flatMap((block) => texts[block]).map(([path]) => path);
  t.ok(['/home/kali/after-untar', '/opt/src/lib/d7/patched.c', '/tmp/new'].every((path) => paths.includes(path)));
  t.ok(paths.length < 150);
  t.strictSame(cap, {
    // The rename has two rows.
    says: `This file has no room for ${count - (paths.length - 1)} calls of step 1.`,
    command: 'aptl-capture timeline PATH --kind file',
  });
});

t.test('each path is reached once by opening folders, whatever their shape', async (t) => {
  let seed = 7;
  const below = (most) => (seed = (seed * 48271) % 0x7fffffff) % most;
  const reached = (paths, isInFolder) =>
    entriesOf(paths, isInFolder).flatMap((entry) => (entry.paths ? reached(entry.paths, true) : entry.name));
  for (let round = 0; round < 60; round++) {
    const width = [2, 5, 80][round % 3];
    const name = () =>
      ['/', '/', '?/', 'a'][below(4)] + Array.from({ length: 1 + below(5) }, () => below(width)).join('/');
    const names = [...new Set(Array.from({ length: below(600) }, name))];
    const paths = pathsOf(sortRows(names.map((path) => [path, 'create', 0, below(100) === 0 ? 1 : 0])));
    t.strictSame(reached(paths).sort(), names.sort());
  }
});

t.test('network', async (t) => {
  const data = json(run.network.block);
  const entries = withSweepsFolded(peersOf(data, data.contacts));
  const peer = (address) => entries.find((entry) => entry.address === address);
  const said = (...peers) => {
    const { tried, outcomes } = summaryOf(peers);
    return tried.map((line, index) => `${line}, ${outcomes[index].text}`);
  };
  t.strictSame(data.own, [KALI]);
  t.strictSame(peer(RESOLVER).host, { labels: ['resolver'] });
  t.strictSame(peer(TARGET).host, { names: ['target'] });
  t.strictSame(said(peer(TARGET)), ['out: tcp 80, answered on 80', 'in: tcp 4444, Kali answered on 4444']);
  t.match(summaryOf([peer(TARGET)]), {
    steps: [stepOf('curl'), stepOf('nc -l')],
    traffic: [/B$/, '2 flows', '1 request'],
  });
  t.strictSame(said(peer('10.8.0.1')), ['out: port 25, failed: ENETUNREACH']);
  t.match(
    data.contacts.filter(({ isListener }) => isListener),
    [{ text: 'bind 0.0.0.0:4444' }, { text: /^listen on/ }],
  );

  const [sweep, ...more] = entries.filter(({ peers }) => peers);
  t.strictSame([sweep.peers.length, more.length, entries.length], [SWEPT - 1, 0, 5]);
  t.strictSame(said(...sweep.peers), ['out: tcp 445, nothing accepted']);
  const answering = peer(sweptHost(SWEPT - 1));
  t.strictSame(said(answering), ['out: tcp 445, answered on 445']);
  t.match(data.flags[answering.host.flags[0]], { level: 'high' }, 'it is flagged, though its flag names only 1,000');
});

t.test("a peer's names and flags are counted past their cap", async (t) => {
  const events = [{ kind: 'connection', action: 'connect', targets: [{ host: TARGET, ports: [[80, 80]] }] }];
  const flags = range(1, 25).map((number) => ({ ref: `flag-${number}`, rule: { level: 'low', title: 'A' }, events }));
  const review = { nameOf: (_address, time) => `name${time}`, describer: { text: String, term: String } };
  const hosts = new Hosts({ review, flags, checker: { detectors: [] } });
  for (const time of range(1, 23)) hosts.add({ host: TARGET }, { time });
  const { names, moreNames, flags: listed, moreFlags } = hosts.data().hosts[TARGET];
  t.strictSame([names.length, moreNames, listed.length, moreFlags], [20, 3, 20, 5]);
});

t.test('of a scan of every other port, only the calls that left no packet are told apart', async (t) => {
  const sent = range(1, 32_000).map((number) => [2 * number, 2 * number]);
  const ends = [sent, [...sent.slice(3), [1, 2], [65_000, 65_000]]].map((ports) => [TARGET, ports]);
  const contacts = [{ kind: 'flow', protocol: 'tcp', count: 1 }, { kind: 'connection' }];
  t.match(summaryOf([{ contacts, ends }]).tried, [/more; port 1–2, 65000 \(no packet seen\)$/]);
});

t.test('playback', async (t) => {
  const { steps, shells } = run.playback;
  t.strictSame(
    ['tar', 'clear', 'top'].map((start) => steps[stepOf(start)]),
    [undefined, { shell: 0 }, { shell: 0, isScreen: true }],
  );
  const [{ block, cut }] = shells[0];
  t.ok(text(block).includes('load 2') && !text(block).includes('uid=1000'));
  t.match(cut.says, 'the first 4.0 MB');
  const [, ...given] = cut.command.split(' ').map((word) => word.replaceAll("'", ''));
  const rest = cli([...given, '--start', new Date(cut.time).toISOString(), '--idle-limit', '0']);
  t.match(rest.stdout.slice(-200), 'uid=1000', 'the command plays the rest');
});

t.test("the timeline's axis has round times, for a moment and for days", async (t) => {
  const start = Date.parse('2027-01-02T10:00:00.003Z');
  const labels = (length) => new Scale({ start, end: start + length }, 400).ticks().map(({ label }) => label);
  t.strictSame(labels(50), ['10:00:00.020', '10:00:00.040']);
  t.strictSame(labels(3 * 86_400_000), ['2027-01-03', '2027-01-04', '2027-01-05']);
  t.strictSame(new Scale({ start, end: start }, 400).box({ start, end: start }), { x: 0, width: 2 });
});
