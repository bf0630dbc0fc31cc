// What verify and the report say in plain words.
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inflateRawSync } from 'node:zlib';
import t from 'tap';
import { causeOf } from '../../../sidecar/evidence/verify/reasons.js';
import { summarize } from '../../../sidecar/evidence/verify/summary.js';
import { verifyPath } from '../../../sidecar/evidence/verify/verify.js';
import { writeReport } from '../../../sidecar/review/present/report/write.js';
import { cli, record } from '../../fixtures/engagement.js';
import { gapOf, iso, START, Volume } from '../../fixtures/evidence.js';
import { releasedEvidence } from '../../fixtures/released.js';
import { blocksOf, unpacked } from '../../fixtures/report.js';
import { boot, harvestOf, scratch } from '../../fixtures/store.js';

const newDir = scratch(t);
const summaryOf = async (path, options) => (await verifyPath(path, options)).summary;
const missingIn = async (path, options) => (await summaryOf(path, options)).missing.join(' ');
const at = (seconds) => START + seconds * 1000;
const during = (from, to, fields) =>
  gapOf(0, { from: iso(at(from)), to: to === null ? null : iso(at(to)), count: 'unknown', ...fields });
let ids = 0;
const journalGap = (volume, gap) => volume.journal({ type: 'gap', id: (++ids).toString(16).padStart(16, '0'), ...gap });

/** A shell that goes on through an outage of 2 s at each of `times`, as the recorder writes it. */
function outages(times, ending = 'crash', idle = 0) {
  const volume = new Volume(newDir());
  volume.session({ session: 'before', at: at(1) });
  const shell = { session: 'shell', channel: '0123456789abcdef' };
  let recording = volume.open({ ...shell, at: at(2) });
  const [reason, end] = ending === 'crash' ? ['interrupted', 'interrupted'] : ['sidecar-stopped', 'shutdown'];
  for (const time of times) {
    recording.now = at(time + 1);
    recording.gap(during(time - idle, null, { source: 'terminal', unit: 'bytes', reason })).seal({ reason: end });
    const detail = `the sidecar's last run ended by ${ending}`;
    journalGap(
      volume,
      during(time - idle, time + 1.5, { source: 'terminal', unit: 'bytes', reason: 'sidecar-down', detail }),
    );
    recording = volume.open({ ...shell, at: at(time + 2) });
    recording.gap(during(time + 0.5, time + 2, { source: 'terminal', unit: 'bytes', reason: 'sidecar-away' }));
    recording.gap(during(time + 0.5, null, { source: 'pacct', unit: 'records', reason: 'sidecar-away' }));
  }
  recording.now += 600_000;
  recording.seal();
  return volume;
}

t.test('the samples', async (t) => {
  await t.test('one crash under three names is one sentence', async (t) => {
    const verification = await verifyPath(releasedEvidence(t, 'format-1/crashed-volume'));
    t.strictSame(verification.summary.missing, [
      'The recorder crashed at 06:42:54 and was away for 3.0 s. That touched 1 session, longshell.',
      'The other 18 are whole.',
    ]);
    t.match(
      summarize(verification, true),
      /\[GAP\]\n\nCan this be trusted\?\n {2}Only if[^]*whole\.\n\nUnaltered but.*\n$/,
    );
  });
  await t.test('accounting follows the witness', async (t) => {
    t.match(await summaryOf(releasedEvidence(t, 'format-1/mcp-red-run')), {
      trust: /^Yes, as far as it is signed\. .* 6\.9 kB of the evidence has no signature/,
      missing: [
        /^The kernel's witness was not running at 06:50:02, .* 1\.1 s in system calls and process exits\. That touched 1 session/,
        'The other 17 are whole.',
      ],
    });
  });
});

t.test('outages stay apart, and a shell that goes on is one session', async (t) => {
  const touched = 'That touched 1 session, shell. The other one is whole.';
  const twice = outages([10, 600]).folder;
  const said = 'The recorder crashed twice, at 10:00:10 and 10:10:00, and was away for 4.0 s in all.';
  t.equal(await missingIn(twice), `${said} ${touched}`);
  t.match(await missingIn(join(twice, 'run1/shell')), said, 'without the journal');
  t.equal(
    await missingIn(
      outages(
        Array.from({ length: 50 }, (_, index) => 10 + index * 5),
        'SIGTERM',
      ).folder,
    ),
    `The recorder was stopped 50 times between 10:00:10 and 10:04:15, and was away for 1 min 40 s in all. ${touched}`,
  );
  t.match(
    await missingIn(outages([10], 'a restart of Kali').folder),
    /^Kali restarted at 10:00:10 and the recorder was away/,
  );
  t.match(await missingIn(outages([10, 86_400]).folder), 'at 2026-03-01 10:00:10 and 2026-03-02 10:00:00');
  const idle = outages([10, 16], 'crash', 4).folder;
  for (const path of [idle, join(idle, 'run1/shell')])
    t.match(await missingIn(path), 'crashed twice, after 10:00:06 and 10:00:12, and was away for up to 12.0 s in all.');
  const host = outages([10]);
  journalGap(host, during(9, 13, { source: 'audit', unit: 'records', reason: 'host-restarted' }));
  t.equal(
    await missingIn(host.folder),
    `The host went down at 10:00:10 and the recorder was away for 2.0 s. ${touched}`,
  );
});

t.test('the last line counts sessions as the summary does', async (t) => {
  t.match(
    summarize(await verifyPath(outages([10]).folder), true),
    /touched 1 session.*\n.*other one is[^]*: 2 sessions,/,
  );
});

t.test('a crash of the real store', async (t) => {
  const first = await boot(newDir());
  first.record('run1', 'done');
  first.open('run1', 'cut').print('hello').checkpoint();
  await first.settle();
  const second = await boot(first.killedInto(newDir()));
  await Promise.all([first, second].map(({ volume }) => volume.close('SIGTERM')));
  t.match(
    await missingIn(second.root),
    /^The recorder crashed at [^,]* That touched 1 session, cut\. The other one is whole\.$/,
  );
});

t.test('each cause has a sentence', async (t) => {
  const said = async (options, change = () => {}) => {
    const volume = new Volume(newDir());
    volume.session({ session: 'a', at: at(1) });
    volume.session({ session: 'b', at: at(5), ...options });
    return missingIn((await change(volume)) ?? volume.folder);
  };
  const rest = 'That touched 1 session, b. The other one is whole.';
  t.equal(await said({}), 'Nothing is missing. All 2 sessions are whole.');
  t.equal(
    await said({ gaps: [during(5, 7, { reason: 'solar-flare' })] }),
    `The recorder reported "solar-flare" at 10:00:05, which left a gap of 2.0 s in packets. ${rest}`,
  );
  t.match(await said({ gaps: [during(5, 7, { reason: 'constructor' })] }), 'reported "constructor"');
  t.match(
    await said({ gaps: [during(5, 6, { reason: 'size-limit', source: 'terminal', unit: 'bytes', count: 2500 })] }),
    'size limit at 10:00:05, which left a gap of 1.0 s in terminal output (2.5 kB).',
  );
  const dropped = (from, count) => during(from, 7, { count });
  const inJournal = (count) => (volume) => void journalGap(volume, dropped(5, count));
  t.match(await said({ gaps: [dropped(5, 1204)] }, inJournal(1204)), 'in packets (1,204 packets).', 'not added up');
  t.match(await said({ gaps: [dropped(6, 4)] }, inJournal(9)), 'in packets (at least 9 packets).');
  t.match(await said({ gaps: [dropped(5, 4), during(50, 51, { count: 3 })] }), 'gaps in packets (7 packets),');
  const pacct = { reason: 'no-audit', source: 'pacct', unit: 'records' };
  const lost = { reason: 'kernel-lost', source: 'audit', unit: 'records' };
  t.match(
    await said({ gaps: [during(5, 6, lost), during(5, 6, pacct), during(50, 51, pacct)] }),
    /^The host dropped audit records at 10:00:05, .* and process exits\. .* audit was not working at 10:00:50/,
  );
  t.match(await said({ seal: false }), /^1 session \(b\) had not been sealed .* The other one is whole\.$/);
  t.match(await said({ seal: { reason: 'wrapper-lost' } }), /^The wrapper .* was killed at 10:00:05/);
  t.match(
    await said({
      run: '_unrecorded',
      kind: 'unrecorded',
      gaps: [during(5, null, { source: 'terminal', unit: 'bytes', reason: 'unrecorded-login' })],
      seal: { reason: 'unrecorded' },
    }),
    /^A login bypassed the recorder at 10:00:05.* That touched 1 session, _unrecorded\/b\./,
  );
  const unharvested = async ({ folder }) => {
    const state = newDir();
    await harvestOf(folder, { run: 'run1' }, state);
    rmSync(join(state, 'runs/run1/kali-side/b'), { recursive: true });
    return state;
  };
  t.match(
    await said({}, unharvested),
    /^This copy lacks all or part of 1 session \(b\).* The one that is here is whole\.$/,
  );
});

t.test('every reason in the docs has words of its own', async (t) => {
  const tables = { 'evidence-format': 'Reason', packets: 'Gap', 'audit-completeness': 'Reason' };
  for (const [page, heading] of Object.entries(tables)) {
    const text = readFileSync(new URL(`../../../docs/${page}.md`, import.meta.url), 'utf8');
    const rows = text
      .slice(text.indexOf(`\n| ${heading} |`))
      .split('\n\n')[0]
      .split('\n')
      .slice(3);
    const reasons = rows
      .flatMap((row) => row.split('|')[1].match(/(?<=`)[a-z-]+(?=`)/g))
      .filter((each) => each !== 'health');
    t.ok(reasons.length > 5, page);
    t.strictSame(
      reasons.filter((reason) => causeOf(reason).startsWith('"')),
      [],
      page,
    );
  }
});

t.test('nothing that was altered or is unconfirmed is called whole', async (t) => {
  const volume = new Volume(newDir());
  for (const session of ['a', 'b']) volume.session({ session });
  const keyFile = newDir();
  writeFileSync(keyFile, volume.pem);
  t.match(await summaryOf(volume.folder, { keyFile }), { trust: /^Yes\. / });
  writeFileSync(keyFile, new Volume(newDir()).pem);
  const unconfirmed = await summaryOf(volume.folder, { keyFile });
  t.match(unconfirmed.trust, /^Not confirmed\. It was signed by a key that you do not trust/);
  t.strictSame(unconfirmed.missing, ['No gap was recorded.']);

  appendFileSync(join(volume.folder, 'run1/a/pty/typescript'), 'x');
  t.match(await summaryOf(volume.folder), {
    trust: /^No\. It was altered after it was signed\. a\/pty\/typescript has/,
    missing: ['No gap was recorded. The other one is whole.'],
  });
  rmSync(join(volume.folder, '_journal/journal.jsonl'));
  t.notMatch(await missingIn(volume.folder), /whole|Nothing is missing/);
});

/** The table's data, and a function that gives a row's run. */
function reportOf(t, path, options = [], status = 0) {
  const file = `${newDir()}.html`;
  t.equal(cli(['report', path, '-o', file, ...options]).status, status, `report ${options.join(' ')}`);
  return { file, ...dataOf(file) };
}

function dataOf(file) {
  const html = readFileSync(file, 'utf8');
  const block = (id) =>
    JSON.parse(inflateRawSync(Buffer.from(html.split(`id="b${id}">`)[1].split('<')[0], 'base64')).toString());
  return { report: block(/data-report="(\d+)"/.exec(html)[1]), runOf: (row) => block(row.block) };
}

t.test('the report of several runs', async (t) => {
  const volume = new Volume(newDir());
  record(volume, { run: 'calm', command: 'cat notes', from: 0, to: 1, terminal: [['O', 'try Vq7madeUpSecret\n']] });
  record(volume, { run: 'tells', command: 'sshpass -p Vq7madeUpSecret ssh target', from: 2, to: 3 });
  record(volume, { run: 'worst', command: 'id', from: 4, to: 5, terminal: [['O', 'root\n']] });
  const state = newDir();
  await harvestOf(volume.folder, {}, state);
  appendFileSync(join(state, 'runs/worst/kali-side/s1/pty/typescript'), 'x');

  const { file, report, runOf } = reportOf(t, state);
  t.match(report, { isList: true, runs: { length: 3, 0: { id: 'worst', tone: 'altered' } } });
  t.match(runOf(report.runs[0]).top, {
    altered: [{ says: /^s1\/pty\/typescript/, steps: { first: [0] } }],
    lacksScope: true,
  });
  t.match(unpacked(file), 'try [REDACTED]');
  t.notMatch(unpacked(file), 'Vq7madeUpSecret');
  t.ok(
    blocksOf(file).some((block) => /^preact \S+ \(MIT\)[^]*Copyright/m.test(block)),
    'it has the licences',
  );
  reportOf(t, state, ['--fail-on', 'high'], 1);

  await writeReport(state, file, { detectorsOf: () => [], failOn: 'high' }, 1);
  const [, calm, tells] = dataOf(file).report.runs;
  t.strictSame([calm.absence, tells.block], [undefined, undefined]);
  t.match(tells.absence, { says: 'left out', command: `aptl-capture report ${state}/runs/tells -o run.html` });

  for (const run of ['tells', 'worst']) rmSync(join(volume.folder, run), { recursive: true });
  t.match(reportOf(t, volume.folder).report, {
    isList: false,
    runs: [{ id: 'calm', verdict: 'Intact, no trusted key', tone: 'doubt' }],
    volume: { isAltered: true, says: [/^tells\/s1: was sealed and never pruned, but is gone; worst/] },
  });
});
