// What holds for every verb: the types around redaction, trust in the evidence, and following it as it grows.
import { appendFileSync, cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import t from 'tap';
import ts from 'typescript';
import { FILES } from '../../sidecar/evidence/layout.js';
import { KIND_NAMES } from '../../sidecar/review/kinds/list.js';
import { at, cli, engagement, probes, range } from '../fixtures/engagement.js';
import { PCAP_HEADER, START, Volume } from '../fixtures/evidence.js';
import { KALI, pacctRecord, pcapFile, TARGET, tcpExchange } from '../fixtures/kernel-records.js';
import { openReview, processOf, rowsOf, shown } from '../fixtures/review.js';

const source = (path) => fileURLToPath(new URL(`../../sidecar/review/${path}.js`, import.meta.url));

t.test('redacted text can be printed, and no other can', async (t) => {
  const prelude = [
    `import { warn, writeOut } from '${source('present/output')}';`,
    `import { Blocks } from '${source('present/report/blocks')}';`,
    `import { htmlText, join, jsonLine, own, plural, shorten, words } from '${source('redact/words')}';`,
    `import type { Redacted } from '${source('redact/redacted')}';`,
    'declare const raw: string, redacted: Redacted;',
    "warn(words`${redacted} ${own('a')} ${plural(1, 'gap')} ${jsonLine({ a: [redacted, 1] })} ${htmlText(redacted)}`);",
  ];
  const shortcuts = [
    'warn(raw);',
    'warn(own(raw));',
    'warn(own(`a ${raw}`));',
    'warn(words`${raw}`);',
    'warn(redacted + raw);',
    'warn(shorten(raw, 5));',
    'warn(plural(1, raw));',
    'warn(join([redacted], raw));',
    'warn(jsonLine({ a: [{ b: raw }] }));',
    'writeOut({ text: [raw] });',
    'writeOut({ rawEvidence: [raw] });',
    'htmlText(raw);',
    'new Blocks().add(raw);',
    'new Blocks().addJson({ a: raw });',
  ];
  const file = join(t.testdir({ 'uses.mts': [...prelude, ...shortcuts].join('\n') }), 'uses.mts');
  const options = { strict: true, noEmit: true, module: ts.ModuleKind.NodeNext, skipLibCheck: true, types: ['node'] };
  const program = ts.createProgram([file], options);
  const lines = program
    .getSemanticDiagnostics(program.getSourceFile(file))
    .map(({ file, start }) => file.getLineAndCharacterOfPosition(start).line - prelude.length);
  t.strictSame(lines, [...shortcuts.keys()]);
});

t.test('each event points to its first record', async (t) => {
  const review = await openReview(engagement(t.testdir()).folder);
  const events = [...review.activity({ kinds: ['command', 'connection', 'file', 'flow'] }).finish()];
  t.ok(events.length > 15);
  for (const { source, ref, time, at } of events) {
    const bytes = readFileSync(at.file).subarray(at.offset);
    if (source === 'audit') t.match(bytes.toString('latin1', 0, 60), `:${ref.split('-')[2]}): `);
    else t.equal(bytes.readUInt32LE(0) * 1e6 + bytes.readUInt32LE(4), Math.round(time * 1000));
  }
});

t.test('review believes no more than verify', async (t) => {
  const forged = processOf(3, 99).exec(at(3.5), ['forged']);
  const altered = async (t, alter) => {
    const { folder } = engagement(t.testdir());
    alter((file) => join(folder, file));
    const rows = await rowsOf(folder, 'command', 'flow', 'gap');
    return { folder, rows, texts: rows.map(({ text }) => text).join('\n') };
  };
  t.test('bytes after a seal are not read', async (t) => {
    const { folder, rows, texts } = await altered(t, (path) => {
      appendFileSync(path('run1/web/audit/audit.log'), forged);
      writeFileSync(path('run1/web/pcap/session.pcap1'), pcapFile(tcpExchange(at(3.5), [KALI, 1], ['10.9.9.9', 2])));
    });
    t.notMatch(texts, /forged|10\.9\.9\.9/);
    t.match(texts, /ALTERED: run1\/web\/audit\/audit.log has \d+ bytes, but was sealed with/);
    t.strictSame(new Set(rows.flatMap(({ altered, session }) => (altered ? session : []))), new Set(['run1/web']));
    t.match(cli(['ls', folder]), { status: 0, stdout: / web .* altered /, stderr: /ALTERED/ });
  });
  t.test('what comes from a changed file is marked, also for one session', async (t) => {
    const { folder } = await altered(t, (path) => {
      const file = path(`_audit/audit-${START}.log`);
      writeFileSync(file, readFileSync(file, 'latin1').replace('0016', '0017'));
    });
    t.match((await rowsOf(join(folder, 'run1/web'), 'connection')).at(-1), { text: /:23$/, altered: true });
  });
  t.test('a session that was deleted is a gap', async (t) => {
    const { texts } = await altered(t, (path) => rmSync(path('run1/scan'), { recursive: true }));
    t.match(texts, 'ALTERED: run1/scan: was sealed and never pruned, but is gone');
  });
  t.test('a longer copy that contradicts the journal is passed over', async (t) => {
    const { folder } = await altered(t, (path) => {
      cpSync(path('_audit'), path('run1/idle/_global/audit'), { recursive: true });
      writeFileSync(path(`run1/idle/_global/audit/audit-${START}.log`), forged.repeat(3));
    });
    const rows = await rowsOf(folder, 'command', 'connection');
    t.notMatch(rows.map(({ text }) => text).join(), 'forged');
    t.equal(rows.filter(({ late }) => late).length, 1);
  });
});

/** What three overlapping sessions and a job write, as `[seconds, write]`. */
function script(volume) {
  const steps = [];
  volume.segment('_audit/audit-1.log', '').segment('_proc-acct/pacct-1', '');
  for (const ses of range(1, 3)) {
    const start = ses * 4;
    let recording;
    const write = (seconds, file, data) => steps.push([start + seconds, () => recording.append(file, data)]);
    const packets = (seconds, list) => write(seconds, FILES.pcap, pcapFile(list).subarray(PCAP_HEADER.length));
    const exit = (pid, from, to) =>
      pacctRecord({ pid, comm: 'x', start: at(start + from), elapsed: (to - from) * 100 });
    const [shell, curl, nmap, job] = range(0, 3).map((n) => processOf(ses, ses * 10 + n, { ppid: n && ses * 10 }));
    steps.push([start, () => (recording = volume.open({ session: `s${ses}`, at: at(start), auditSession: ses }))]);
    write(0.1, FILES.audit, shell.exec(at(start + 0.1), ['bash']) + job.exec(at(start + 0.1), ['job']));
    write(1, FILES.audit, curl.exec(at(start + 1), ['curl']) + curl.connect(at(start + 1), TARGET, 80));
    packets(1.2, tcpExchange(at(start + 1.001), [KALI, 40000 + ses], [TARGET, 80]));
    write(1.5, FILES.audit, curl.create(at(start + 1.5), `/tmp/${ses}`));
    write(2, FILES.pacct, exit(ses * 10 + 1, 1, 2));
    write(2.5, FILES.audit, nmap.exec(at(start + 2.5), ['nmap']) + nmap.rawSocket(at(start + 2.5)));
    packets(3, probes(at(start + 2.8), range(ses * 100, ses * 100 + 9)));
    packets(5, probes(at(start + 4.8), range(ses * 100 + 10, ses * 100 + 19)));
    write(5.5, FILES.pacct, exit(ses * 10 + 2, 2.5, 5.5));
    write(6, FILES.pacct, exit(ses * 10, 0.1, 6));
    steps.push([
      start + 6,
      () =>
        Object.assign(recording, { now: at(start + 6) })
          .gap({})
          .seal(),
    ]);
    steps.push([start + 7, () => volume.segment('_audit/audit-1.log', job.create(at(start + 7), '/tmp/late'))]);
    steps.push([start + 8, () => volume.segment('_proc-acct/pacct-1', exit(ses * 10 + 3, 0.1, 8))]);
  }
  return steps.sort(([a], [b]) => a - b);
}

t.test('following a volume as it grows gives the events of one read at its end', async (t) => {
  const plans = fc.sample(fc.array(fc.boolean(), { minLength: 40, maxLength: 40 }), { seed: 13, numRuns: 4 });
  for (const [number, looks] of [Array(40).fill(true), ...plans].entries()) {
    t.test(`plan ${number}`, async (t) => {
      const volume = new Volume(t.testdir());
      const steps = script(volume);
      const review = await openReview(volume.folder);
      const activity = review.activity({ kinds: KIND_NAMES });
      const followed = [];
      const take = (events) => followed.push(...[...events].map((event) => shown(event, review)));
      const update = (seconds) => {
        review.subject.update();
        take(activity.catchUp(at(seconds)));
      };
      for (const [index, [seconds, write]] of steps.entries()) {
        write();
        if (looks[index]) update(seconds);
      }
      t.ok(
        followed.some(({ text }) => text === 'curl'),
        'a command comes once it has exited',
      );
      update(1000);
      t.equal(activity.completeUpTo, at(998.5));
      t.strictSame([...activity.finish()], [], 'and nothing waits for the end');
      const byRef = (rows) => rows.toSorted((a, b) => a.ref.localeCompare(b.ref));
      t.strictSame(byRef(followed), byRef(await rowsOf(volume.folder, ...KIND_NAMES)));
      t.equal(followed.filter(({ basis }) => basis === 'flow-from-only-socket').length, 3);
    });
  }
});
