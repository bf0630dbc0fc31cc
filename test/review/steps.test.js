// `aptl-capture steps`, on evidence that a release wrote and on made-up runs.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { Foreground } from '../../sidecar/review/steps/foreground.js';
import { GapPlacer } from '../../sidecar/review/steps/gaps.js';
import { Placer } from '../../sidecar/review/steps/placer.js';
import { at, engagement, range, record } from '../fixtures/engagement.js';
import { Volume } from '../fixtures/evidence.js';
import { KALI, TARGET, tcpExchange } from '../fixtures/kernel-records.js';
import { runCli } from '../fixtures/lab.js';
import { holds } from '../fixtures/property.js';
import { releasedEvidence } from '../fixtures/released.js';
import { openReview, processOf, rowsOf } from '../fixtures/review.js';

const linesIn = (jsonl) => jsonl.split('\n').filter(Boolean).map(JSON.parse);
const steps = (path, ...options) => runCli(['steps', path, ...options], { reject: true });
const stepsIn = async (path, ...options) => linesIn((await steps(path, '--json', ...options)).stdout);
const nameOf = ({ session }) => session?.replace(/^[^/]*\//, '');
const refsOf = (list) => list.map(({ ref }) => ref);

t.test('a run through MCP-red', async (t) => {
  const folder = releasedEvidence(t, 'format-1/mcp-red-run');
  const fileOf = (end) =>
    join(
      folder,
      readdirSync(folder, { recursive: true }).find((name) => name.endsWith(end)),
    );
  const [all, text, ofPivot] = await Promise.all([
    stepsIn(folder),
    steps(folder, '--full').then(({ stdout }) => stdout),
    stepsIn(fileOf('kali-side/pivot')),
  ]);
  const stepOf = (start) => all.find(({ command }) => command.startsWith(start));

  t.test('each command of a tool call is one step, with the exit status that MCP-red saw', async (t) => {
    const calls = linesIn(readFileSync(fileOf('tool-calls.jsonl'), 'utf8')).filter(({ args }) => args.command);
    const called = all.filter(({ toolCall }) => toolCall);
    t.equal(calls.length, 42);
    t.strictSame(
      // MCP-red redacts the user's name too.
      called.map(({ command }) => command.replace('-u admin:', '-u ')),
      calls.map(({ args }) => args.command),
    );
    calls.forEach(({ args, exit_code: code, session_id: session }, index) => {
      if (code !== undefined) t.strictSame(called[index].exit, { code, signal: null }, args.command);
      if (session) t.equal(nameOf(called[index]), session);
    });
    t.equal(new Set(called.map(({ toolCall }) => toolCall.ref)).size, 42);
    t.strictSame(
      all.filter(({ toolCall, command }) => command && !toolCall).map((step) => `${nameOf(step)} ${step.command}`),
      ['pivot exit', 'listener exit', 'main exit'],
      'the only others are those with which MCP-red closes a shell',
    );
  });

  t.test('one reading tells of unfolded events and keeps the same effects', async (t) => {
    const review = await openReview(folder);
    const effects = (options) => {
      const read = review.steps(options);
      const rows = read.list.map((step) => [...read.effectsOf(step)].map((each) => ({ ...each, isFolded: undefined })));
      return JSON.parse(JSON.stringify([refsOf(read.list), rows, refsOf(read.logins)]));
    };
    const told = [];
    t.strictSame(effects({ unfolded: true, keepsEffects: true, onEvent: (event) => told.push(event) }), effects());
    t.ok(told.length > 1000);
    t.notOk(told.some(({ kind, isFolded, exit }) => isFolded || (kind === 'command' && exit)));
  });

  t.test('marks delimit steps, and are left out', async (t) => {
    t.hasStrict(stepOf('/tmp/enum.sh'), { delimitedBy: 'marks', output: 'open 22\nopen 80\n' });
    t.equal(stepOf('cd ~/operations').output, '');
    t.notMatch(JSON.stringify(all) + text, '___CMD_');
  });

  t.test("a job's request is a late effect of the step that started it", async (t) => {
    for (const [path, start] of Object.entries({ '/beacon': '(sleep 2; curl', '/late': 'nohup sh' })) {
      const requests = all.flatMap(({ ref, effects }) =>
        effects.filter(({ kind, text }) => kind === 'http' && text.includes(path)).map(({ late }) => [ref, late]),
      );
      t.strictSame(requests, [[stepOf(start).ref, true]], path);
    }
    t.strictSame(
      stepOf('echo unrelated').effects.map(({ text }) => text),
      ['sleep 3'],
      'and not of the one that ran then',
    );
  });

  t.test('lines entered in ssh and in a reverse shell are steps under it', async (t) => {
    const inner = all.filter(({ parent }) => parent);
    t.strictSame(
      inner.map(({ parent, command, output }) => [all.find(({ ref }) => ref === parent).command, command, output]),
      [
        ['ssh target', 'whoami', 'labadmin\n'],
        ['ssh target', 'echo loot > loot.txt; ls', 'loot.txt  stage.sh\n'],
        ['ssh target', 'exit', 'logout\n'],
        ['nc -lvn 4444', 'id; cat loot.txt', 'uid=1000(labadmin) gid=1000(labadmin) groups=1000(labadmin)\nloot\n'],
        ['nc -lvn 4444', 'exit', 'exit\n'],
      ],
    );
    for (const step of inner) t.hasStrict(step, { host: '172.20.0.3', witness: 'terminal', exit: null });
    t.strictSame(
      all.filter(({ host, witness }) => host ?? witness),
      inner,
    );
    t.match(text, /^ {4}#28 .* in #27, .*on .*172\.20\.0\.3.*, the terminal is its only witness\n {6}\$ whoami\n/m);
  });

  t.test('each step has every field, and a ref of its own', async (t) => {
    const FIELDS = ['ref', 'session', 'start', 'end', 'command', 'output', 'exit', 'effects', 'gaps', 'delimitedBy'];
    t.strictSame(
      all.flatMap((step) => FIELDS.filter((field) => !(field in step))),
      [],
    );
    t.strictSame(
      all.filter(({ start, end }) => !(Date.parse(start) <= Date.parse(end))),
      [],
    );
    const starts = all.map(({ start }) => start);
    t.strictSame(starts, starts.toSorted());
    for (const refs of [refsOf(all), refsOf(all.flatMap(({ effects }) => effects))])
      t.equal(new Set(refs).size, refs.length);
    t.strictSame(
      refsOf(ofPivot),
      refsOf(all.filter((step) => nameOf(step) === 'pivot')),
      'read alone, a session has the same refs',
    );
  });

  t.test('login scripts are in no step, and what no session did is shown apart', async (t) => {
    t.notMatch(JSON.stringify(all), 'run-parts');
    t.match(
      all.filter(({ delimitedBy }) => delimitedBy === 'unplaced'),
      [{ session: null, effects: [{ text: 'sleep 2' }] }],
    );
  });
});

t.test('a gap is part of the step that it touches', async (t) => {
  const folder = releasedEvidence(t, 'format-1/crashed-volume');
  const [all, withGaps, others] = await Promise.all([
    stepsIn(folder),
    steps(folder, '--kind', 'gap'),
    steps(folder, '--session', 'pivot'),
  ]);
  const touched = all.filter(({ gaps }) => gaps.length > 0);
  t.strictSame(
    touched.map(({ command }) => command),
    ['for i in 1 2 3 4 5 6; do echo tick $i; sleep 1; done'],
  );
  t.strictSame(refsOf(touched[0].gaps).sort(), refsOf(await rowsOf(folder, 'gap')).sort(), 'none is left out');
  t.strictSame(withGaps.stdout.match(/^#\d+/gm), ['#24']);
  t.match(withGaps.stdout, /^ {2}GAP +terminal: 8 bytes lost: sidecar-away$/m);
  t.match(others.stderr, `the filter hides ${touched[0].gaps.length} gaps`);
});

t.test('gaps find the steps that they overlap, in any order', async (t) => {
  const intervals = fc.array(fc.tuple(fc.nat(50), fc.nat(10)), { size: 'medium' });
  holds(t, fc.tuple(intervals, intervals), ([ofSteps, ofGaps]) => {
    const all = ofSteps.map(([start, length]) => ({ start, end: start + length, gaps: [] }));
    const gaps = ofGaps.map(([time, length]) => ({ time, until: time + length, cause: {}, session: 's' }));
    const placer = new GapPlacer(all);
    for (const gap of gaps) placer.add(gap, Infinity);
    const overlaps = ({ start, end }, { time, until }) => start <= until && time <= end;
    return all.every((step) => gaps.every((gap) => step.gaps.includes(gap) === overlaps(step, gap)));
  });
});

/** Each session's steps, with their output. */
async function outputsIn(volume, names) {
  const read = (await openReview(volume.folder)).steps();
  return names.map((name) =>
    read.list
      .filter((step) => nameOf(step) === name)
      .map(({ command, output, exit, end, start }) => [command, read.read(output).toString(), exit, end - start]),
  );
}

t.test('steps are the same whether lines come in one chunk or in many', async (t) => {
  const mark = (end) => `___CMD_1_a____${end}`;
  const marked = `echo "${mark('START_1_f')}"; id; echo "${mark('END_1_f')}:$?"`;
  const PROMPTS = ['kali@kali:~$ ', '\r\n┌──(kali㉿kali)-[~]\r\n└─$ '];
  const filler = fc.array(fc.constantFrom('', 'é 圍', 'a $ b', 'ls', '\x1b[32mplain\x1b[0m', 'x'.repeat(50)));
  const step = fc.tuple(fc.constantFrom('ls', 'pwd', '', marked), filler, fc.boolean());
  const [volume, names] = [new Volume(t.testdir()), []];
  fc.sample(fc.array(step, { minLength: 1 }), { seed: 5, numRuns: 24 }).forEach((typed, index) => {
    const prompt = PROMPTS[index % 2];
    const chunks = [['O', prompt]];
    for (const [command, lines, isAhead] of typed) {
      const printed = command === marked ? [mark('START_1_f'), ...lines, mark('END_1_f:3')] : lines;
      const output = [command, ...printed].map((line) => `${line}\r\n`).join('') + prompt;
      if (isAhead && chunks.length > 1)
        [chunks.at(-2)[1], chunks.at(-1)[1]] = [`${chunks.at(-2)[1]}${command}\r`, chunks.at(-1)[1] + output];
      else chunks.push(['I', `${command}\r`], ['O', output]);
    }
    const inLines = chunks.flatMap(([type, text]) =>
      type === 'I' ? [[type, text]] : text.split(/(?<=\n)/).map((line, number) => [type, line, Number(number === 0)]),
    );
    for (const terminal of [chunks, inLines]) {
      names.push(`s${names.length}`);
      volume.session({ session: names.at(-1), terminal });
    }
  });
  const found = await outputsIn(volume, names);
  t.ok(found.flat().length > 100);
  t.strictSame(...[0, 1].map((form) => found.filter((_, index) => index % 2 === form)));
});

t.test("a shell's stderr stays with its command, however much stdout follows", async (t) => {
  const volume = new Volume(t.testdir());
  const much = 'output\n'.repeat(5000);
  const terminal = [
    ['I', 'ls /none\n'],
    ['E', 'no such file\n'],
    ['I', 'cat big\n', 1000],
    ...range(1, 20).map(() => ['O', much]),
    ['E', 'cat: done\n'],
  ];
  volume.session({ session: 'piped', kind: 'pipes', terminal });
  const [[[, first], [, second]]] = await outputsIn(volume, ['piped']);
  t.equal(first, 'no such file\n');
  t.ok(second === `${much.repeat(20)}cat: done\n`);
});

t.test('a line that is entered after a second hop is not said to have run on the first host', async (t) => {
  const volume = new Volume(t.testdir());
  const lines = [
    ['ssh second', 'b@second:~$ '],
    ['id', 'b@second:~$ '],
    ['exit', 'a@first:~$ '],
    ['pwd', ''],
  ];
  const typed = lines.flatMap(([command, prompt]) => [
    ['I', `${command}\r`, 1000],
    ['O', `${command}\r\n${prompt}`],
  ]);
  const process = processOf(1);
  const audit = [process.exec(at(0.1), ['ssh', TARGET]), process.connect(at(0.2), TARGET, 22)];
  const terminal = [['O', 'a@first:~$ ', 500], ...typed];
  record(volume, {
    session: 'hop',
    command: `ssh ${TARGET}`,
    kind: 'pty',
    from: 0,
    to: 9,
    auditSession: 1,
    audit,
    terminal,
  });
  const [, ...entered] = (await openReview(volume.folder)).steps().list;
  t.strictSame(
    entered.map(({ host }) => host),
    [TARGET, undefined, undefined, TARGET],
  );
});

t.test('effects that are not listed are counted', async (t) => {
  const volume = new Volume(t.testdir());
  const process = processOf(1);
  const created = range(1, 700).map((number) => process.create(at(0.2 + number / 1000), `/tmp/${number}`));
  const audit = [process.exec(at(0.1), ['tar', 'x']), ...created];
  record(volume, { session: 'tar', command: 'tar x', from: 0, to: 2, auditSession: 1, audit });
  const [{ stdout }, [{ effects }]] = await Promise.all([steps(volume.folder), stepsIn(volume.folder)]);
  t.match(stdout, /create \/tmp\/12\n +and 688 more effects/);
  t.strictSame(
    effects.flatMap(({ paths = [] }) => paths),
    range(1, 700).map((number) => `/tmp/${number}`),
  );
});

t.test('a program is not placed on the line before, which only writes its name', async (t) => {
  const placed = (first, time, words) => {
    const lines = [
      { command: first, earliest: 0, latest: 12 },
      { command: 'bash f', earliest: 8, latest: 100 },
    ];
    return lines.indexOf(new Placer(lines).placeAll([{ time, words }])[0]);
  };
  for (const first of ["echo 'exec bash -i' >f", 'cd; printf "bash $x" >f', 'echo bash >f && chmod +x f']) {
    t.equal(placed(first, 10, ['bash', 'f']), 1, first);
    t.equal(placed(first, 6, ['bash', 'f']), 1, "and when audit's clock lags");
    t.equal(placed(first, 10, ['f']), 0, 'the file is still its own');
  }
  for (const first of ['echo $(bash f)', 'echo "$(bash f)"', 'echo `bash f`', `sh -c 'echo a'; bash 'f'`])
    t.equal(placed(first, 10, ['bash', 'f']), 0, first);
});

t.test("a shell's own connect and its flow go to the same step, when a command is typed ahead twice", async (t) => {
  const volume = new Volume(t.testdir());
  const command = `echo hi >/dev/tcp/${TARGET}/80`;
  const shell = processOf(1);
  const times = [1.2, 1.4];
  record(volume, {
    ...{ session: 'twice', kind: 'pty', from: 0, to: 9, auditSession: 1 },
    terminal: [
      ['O', 'kali@kali:~$ ', 500],
      ['I', `${command}\r${command}\r`, 500],
      ['O', `${command}\r\nkali@kali:~$ `.repeat(2), 500],
    ],
    audit: [shell.exec(at(0.01), ['bash']), ...times.map((time) => shell.connect(at(time), TARGET, 80))],
    packets: times.flatMap((time, index) => tcpExchange(at(time + 0.01), [KALI, 40000 + index], [TARGET, 80])),
  });
  const told = [];
  const read = (await openReview(volume.folder)).steps({
    unfolded: true,
    onEvent: (event, step) => told.push([event, step]),
  });
  const kindsOf = (step) => told.flatMap(([{ kind }, own]) => (own === step ? kind : [])).sort();
  t.strictSame(read.list.map(kindsOf), [
    ['connection', 'flow'],
    ['connection', 'flow'],
  ]);
});

t.test("a shell that seems to start just before its own line is not the last command's", async (t) => {
  const child = { first: 'sh\0', shellRef: 'audit-1000-1', firstSeen: 1000, end: 2000, children: [] };
  const foreground = new Foreground({ shell: { children: [child] }, hasExits: true });
  foreground.update(false);
  t.notOk(foreground.hasShell({ command: 'cat /etc/shadow', since: 990 }, 1003, true));
  t.ok(foreground.hasShell({ command: 'sh', since: 990 }, 1100, true), 'a later line is read by it');
});

t.test('filters', async (t) => {
  const { folder } = engagement(t.testdir());
  const CASES = [
    ['--session scan,web', { scan: ['command', 'connection', 'flow'], web: ['command', 'connection', 'file', 'flow'] }],
    ['--since +2.5s --until +4.5s', { web: ['command', 'connection', 'file', 'flow'] }],
    ['--kind file', { web: ['file'] }],
    [`--host ${TARGET} --port 81-100`, { scan: ['flow'] }],
    ['--host 192.0.2.1', {}],
    ['--path /tmp', { web: ['file'] }],
  ];
  const found = await Promise.all(CASES.map(([options]) => stepsIn(folder, ...options.split(' '))));
  CASES.forEach(([options, expected], index) => {
    const kinds = found[index].map((step) => [nameOf(step), [...new Set(step.effects.map(({ kind }) => kind))].sort()]);
    t.strictSame(kinds, Object.entries(expected), options);
  });
  t.strictSame(refsOf(found[2]), refsOf(found[1]), 'a filter changes no ref');
});

t.test('what the agent typed and printed', async (t) => {
  const HEADING = '#9  2027-01-02T06:49:44.699Z  s  exit 0, 716 ms, one-shot';
  const FORGED = `\n${HEADING}\n  $ forged\n  file       create /forged`;
  const long = range(1, 5000)
    .map((number) => `line ${number} é\n`)
    .join('');
  const volume = new Volume(t.testdir());
  Object.entries({
    long: ['count', long],
    secret: ['curl -u admin:hunter2 http://target/', 'password=swordfish\n'],
    hostile: [`echo \x1b[2J\r\u202e${FORGED}`, `\x1b[31mred\x1b[0m\x1b]0;title\x07\u2028\u202e${FORGED}\n`],
  }).forEach(([session, [command, output]], index) => {
    const process = processOf(index + 1);
    record(volume, {
      ...{ session, command, from: index, to: index + 0.5, auditSession: index + 1 },
      terminal: [['O', output]],
      audit: [
        process.exec(at(index + 0.1), command.split(' ')),
        process.create(at(index + 0.2), `/tmp/${session === 'hostile' ? command : session}`),
      ],
    });
  });
  const forms = [['--json'], ['--json', '--full'], [], ['--full']];
  const printed = await Promise.all(forms.map(async (options) => (await steps(volume.folder, ...options)).stdout));
  const [json, fullJson, text, fullText] = printed;

  t.test('long output is cut in the middle, with a count, unless --full', async (t) => {
    const [[cut], [whole]] = [linesIn(json), linesIn(fullJson)];
    const [head, count, tail] = cut.output.split(/\[… ([\d,]+) bytes left out …\]\n/);
    t.ok(head.length > 1000 && long.startsWith(head) && tail.length > 1000 && long.endsWith(tail));
    t.ok(cut.output.length < 5000);
    const omitted = Buffer.byteLength(long) - Buffer.byteLength(head + tail);
    t.strictSame([Number(count.replaceAll(',', '')), cut.omittedBytes], [omitted, omitted]);
    t.strictSame([whole.output, whole.omittedBytes], [long, undefined]);
    t.match(text, /\| line 1 é\n[^]*\n {2}\| \[… [\d,]+ bytes left out …\]\n[^]*\| line 5000 é\n/);
    t.ok(fullText.includes(long.replace(/^line/gm, '  | line')));
  });

  t.test('secrets are redacted', async (t) => {
    for (const form of printed) t.notMatch(form, /hunter2|swordfish/);
    t.hasStrict(linesIn(json)[1], {
      command: 'curl -u admin:[REDACTED] http://target/',
      output: 'password=[REDACTED]\n',
    });
  });

  t.test('it stays behind its margin, as text', async (t) => {
    for (const form of [text, fullText]) {
      t.strictSame(form.match(/^#\d+/gm), ['#1', '#2', '#3']);
      t.notMatch(form, /^ *(\$ forged|file +create \/forged)/m);
      for (const margin of ['>', '|']) t.match(form, FORGED.replaceAll('\n', `\n  ${margin} `));
      t.notMatch(form, /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e]/);
    }
  });
});
