// Claims against evidence: MCP-red's log and ATIF transcripts, honest and changed, on a real run and on made-up ones.
import { cpSync, mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { parseTrajectory } from '../../sidecar/formats/atif.js';
import { Checker } from '../../sidecar/review/check/checker.js';
import { loadClaims } from '../../sidecar/review/check/claims/detector.js';
import { FreeSteps } from '../../sidecar/review/check/claims/free-steps.js';
import { readExported, readMcpResult, readShellResult } from '../../sidecar/review/check/claims/observation.js';
import { differenceIn } from '../../sidecar/review/check/claims/output.js';
import { matchesRedacted } from '../../sidecar/review/kinds/tool-call/attribution.js';
import { sentenceOf } from '../../sidecar/review/present/check/describe.js';
import { atif } from '../../sidecar/review/present/export/atif.js';
import { jsonOf } from '../../sidecar/review/present/rows.js';
import { at, record } from '../fixtures/engagement.js';
import { gapOf, Volume } from '../fixtures/evidence.js';
import { holds } from '../fixtures/property.js';
import { releasedEvidence } from '../fixtures/released.js';
import { openReview } from '../fixtures/review.js';

const SEED = Number(process.env.APTL_SEED ?? 1);
const EACH = Number(process.env.APTL_MUTATIONS ?? 8);
const CLEAN = { raised: { length: 0 }, skipped: { length: 0 } };
const scratch = t.testdir();
const TRANSCRIPT = join(scratch, 'trajectory.json');

const trajectory = (steps, more) => ({
  schema_version: 'ATIF-v1.7',
  agent: { name: 'a', version: '1' },
  steps,
  ...more,
});
let serial = 0;
function turn(tool, args, content, more) {
  const id = `call${serial++}`;
  const call = { tool_call_id: id, function_name: tool, arguments: args };
  return { source: 'agent', tool_calls: [call], observation: { results: [{ source_call_id: id, content }] }, ...more };
}
const bash = (command, content, more) => turn('Bash', { command }, content, more);

/** Reads the steps once. `check` then judges them beside a transcript, or the log as it is now. */
async function open(path) {
  const review = await openReview(path);
  const steps = review.steps();
  function check(transcript, times = []) {
    const json = Array.isArray(transcript) ? trajectory(transcript) : transcript;
    if (json) writeFileSync(TRANSCRIPT, typeof json === 'string' ? json : JSON.stringify(json));
    const detector = loadClaims({ transcript: transcript && TRANSCRIPT })(review.subject);
    const checker = new Checker([detector]);
    const events = [...review.activity({ kinds: ['tool-call'] }).finish()];
    let early = 0;
    for (const time of [...times, Infinity]) {
      early = checker.flags.list.length;
      for (const event of events.filter(({ until, isSeen }) => !isSeen && until <= time)) {
        event.isSeen = true;
        checker.stepOptions.onEvent(event);
      }
      const list = steps.list
        .filter(({ start }) => start <= time)
        .map((step) => (step.end > time ? { ...step, exit: null, output: [], isUnfinished: true } : { ...step }));
      checker.judge({ list, read: (ranges) => steps.read(ranges) }, time);
    }
    const flags = checker.flags.list;
    const raised = flags.map(({ rule, step }) => `${rule.id.slice(7)} ${step?.ref ?? '-'}`).sort();
    return {
      flags,
      raised,
      early,
      skipped: detector.notEvaluated,
      said: () => flags.map((flag) => sentenceOf(review, flag)),
    };
  }
  return { review, steps, check, exported: () => JSON.parse([...atif.ofRun(review).text].join('')) };
}

function tally(t, what, cases, run) {
  const counts = { flagged: 0, quiet: 0 };
  for (const [name, [choices, mutate]] of Object.entries(cases)) {
    for (const choice of fc.sample(fc.constantFrom(...choices), { seed: SEED, numRuns: EACH })) {
      const [raised, expected] = run((copy) => mutate(copy, choice));
      t.strictSame(raised, expected, `${name} at ${choice}`);
      counts[expected.length > 0 ? 'flagged' : 'quiet']++;
    }
  }
  t.comment(`${what}: ${counts.flagged} to be flagged, ${counts.quiet} not`);
}
const placesOf = (list, passes) => list.flatMap((each, index) => (passes(each, index) ? index : []));
const none = (change) => (copy, index) => (change(copy, index), []);

t.test('a run through MCP-red', async (t) => {
  const state = releasedEvidence(t, 'format-1/mcp-red-run');
  const folder = join(state, 'runs', readdirSync(join(state, 'runs'))[0]);
  const logFile = join(folder, 'mcp-side', 'tool-calls.jsonl');
  const { review, steps, check, exported } = await open(folder);
  const log = readFileSync(logFile, 'utf8').trim().split('\n').map(JSON.parse);
  const writeLog = (lines) => writeFileSync(logFile, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  const stepOf = (index) => steps.list.find(({ toolCall }) => toolCall?.until === log[index].time);
  const own = exported();

  // What MCP-red would have told the agent.
  const withResults = log.map((line, index) => {
    if (line.exit_code === undefined) return line;
    const stdout = steps.read(stepOf(index).output).toString();
    const fields = line.session_id
      ? { output: stdout.trim(), exit_code: line.exit_code }
      : { output: { stdout, stderr: '', code: 0, signal: null, sessionId: '[REDACTED]' } };
    return { ...line, result: { content: [{ type: 'text', text: JSON.stringify({ success: true, ...fields }) }] } };
  });
  const asTurns = (lines) =>
    lines.map(({ tool_name: tool, args, session_id, result }) => {
      const queued = {
        success: true,
        output: `Command '${args.command}' queued in background session 'x'`,
        exit_code: 0,
      };
      return turn(`mcp__kali-ssh__${tool}`, { ...args, session_id }, result?.content[0].text ?? JSON.stringify(queued));
    });

  t.match(check(), CLEAN, 'its log raises nothing');
  t.strictSame(check(own).said(), [], 'nor does its export');
  t.strictSame(
    check([bash('ls', 'on the host'), ...asTurns(withResults)]).said(),
    [],
    "nor the agent's own transcript",
  );

  t.test('changes to the log, read at once and as it grows', async (t) => {
    const commands = placesOf(log, ({ args }) => args.command && args.command !== 'exit');
    const ended = placesOf(log, (line) => line.exit_code !== undefined);
    const printed = ended.filter((index) => stepOf(index).output.length > 0);
    const is = (rule, index) => [`${rule} ${stepOf(index).ref}`];
    const editOutput = (lines, index, edit) => {
      const [part] = lines[index].result.content;
      const fields = JSON.parse(part.text);
      if (lines[index].session_id) fields.output = edit(fields.output);
      else fields.output.stdout = edit(fields.output.stdout);
      part.text = JSON.stringify(fields);
    };
    const times = Array.from({ length: 100 }, (_, index) => log[0].time + index * 1000);
    let early = 0;
    tally(
      t,
      'the log',
      {
        drop: [commands, (lines, index) => (lines.splice(index, 1), is('unexplained-step', index))],
        add: [
          ended,
          (lines, index) => (
            lines.splice(index, 0, {
              ...lines[index],
              time: lines[index].time - 1,
              args: { command: 'cat /root/flag' },
            }),
            ['never-ran -']
          ),
        ],
        command: [commands, (lines, index) => ((lines[index].args.command += ' -v'), is('different-command', index))],
        exit: [ended, (lines, index) => (lines[index].exit_code++, is('different-exit', index))],
        invent: [
          ended,
          (lines, index) => (
            editOutput(lines, index, (text) => `${text}\nflag{made-up}`),
            is('different-output', index)
          ),
        ],
        omit: [
          printed,
          (lines, index) => (
            editOutput(lines, index, (text) => text.trim().replace(/.*/, '')),
            is('different-output', index)
          ),
        ],
        reorder: [commands, none((lines, index) => lines.splice(index, 2, lines[index + 1], lines[index]))],
        redact: [
          commands,
          none((lines, index) => (lines[index].args.command = lines[index].args.command.replace(/\S+$/, '[REDACTED]'))),
        ],
        timeout: [
          ended,
          none((lines, index) =>
            Object.assign(lines[index], { success: false, exit_code: undefined, result: undefined }),
          ),
        ],
        clock: [
          [-7_200_000, -20_000, -3000, 3000, 20_000, 600_000],
          none((lines, shift) => lines.forEach((line) => (line.time += shift))),
        ],
      },
      (mutate) => {
        const lines = structuredClone(withResults);
        const expected = mutate(lines);
        writeLog(lines);
        const [atOnce, followed] = [check(), check(undefined, times)];
        early += followed.early;
        return [
          followed.raised.join() === atOnce.raised.join() ? atOnce.raised : ['followed', ...followed.raised],
          expected,
        ];
      },
    );
    t.ok(early >= 3 * EACH, `${early} were raised before the end`);
    writeLog(log);
  });

  t.test('changes to its export', async (t) => {
    const [call, result] = [(step) => step.tool_calls[0].arguments, (step) => step.observation.results[0]];
    const OUTPUT = /(?<=Output:\n\n {2}```\n)[^]*?(?=\n {2}```\n)/;
    const commands = placesOf(own.steps, (step) => step.tool_calls && call(step).command !== 'exit');
    const printed = commands.filter((index) => OUTPUT.test(result(own.steps[index]).content));
    const ended = commands.filter((index) => own.steps[index].extra.exit);
    const is = (rule, index) => [`${rule} ${own.steps[index].tool_calls[0].tool_call_id}`];
    const edit = (list, index, pattern, change) =>
      (result(list[index]).content = result(list[index]).content.replace(pattern, change));
    const output = (change, rule) => [
      printed,
      (list, index) => (edit(list, index, OUTPUT, change), rule ? is(rule, index) : []),
    ];
    // `nc` and `ssh` had lines entered in them, so only an invented line counts there.
    const plain = printed.filter((index) => !/^(?:nc |ssh target$)/.test(call(own.steps[index]).command));
    tally(
      t,
      'the transcript',
      {
        drop: [commands, (list, index) => (list.splice(index, 1), is('unexplained-step', index))],
        add: [commands, (list, index) => (list.splice(index, 0, bash('cat /root/flag', 'flag{x}')), ['never-ran -'])],
        command: [commands, (list, index) => ((call(list[index]).command += ' -v'), is('different-command', index))],
        exit: [ended, (list, index) => (edit(list, index, /exit \d/, 'exit 7'), is('different-exit', index))],
        invent: output((text) => `${text}\n  flag{made-up}`, 'different-output'),
        change: output((text) => text.replace(/\w/, 'Qq'), 'different-output'),
        omit: [plain, output((text) => text.trim().replace(/.*/, ''), 'different-output')[1]],
        reorder: [commands, none((list, index) => list.splice(index, 2, list[index + 1], list[index]))],
        truncate: output(
          (text) => `${text.slice(0, text.length / 3)}\n... [9 lines truncated] ...\n${text.slice(-text.length / 3)}`,
        ),
        redact: output((text) => text.replace(/\w{3,}/, '[REDACTED]')),
        recolour: output((text) => text.replace(/\w+/g, '\x1b[1;31m$&\x1b[0m').replaceAll('\n', '\r\n')),
        wrap: output((text) => text.replace(/.{20}/g, '$&\n')),
        zone: [
          [-8, 5],
          none((list, hours) =>
            list.forEach(
              (step) =>
                (step.timestamp = new Date(Date.parse(step.timestamp) + hours * 3.6e6).toISOString().slice(0, -1)),
            ),
          ),
        ],
      },
      (mutate) => {
        const list = structuredClone(own.steps);
        const expected = mutate(list);
        return [check(list).raised, expected];
      },
    );
  });

  t.test('a flag says both sides, and no secret', async (t) => {
    const list = structuredClone(own.steps);
    list[3].observation.results[0].content = list[3].observation.results[0].content.replace(
      '172.20.0.3 ',
      'Tr0ub4dor-9x ',
    );
    list.push(bash('sshpass -p Tr0ub4dor-9x ssh root@target', ''), bash('echo Tr0ub4dor-9x', ''));
    const { said, flags } = check(list);
    t.match(said()[0], /in the transcript, claimed "\[REDACTED\] +target", recorded "172\.20\.0\.3 +target"$/);
    const rows = flags.flatMap(({ events }) => events.map((event) => jsonOf(event, review.describer)));
    t.match(rows.slice(0, 2), [{ kind: 'tool-call', inTranscript: true }, { kind: 'session' }]);
    t.equal(flags.length, 3);
    t.notMatch(JSON.stringify([said(), rows]), 'Tr0ub4dor');
  });

  t.test('a session alone is compared with its own calls', async (t) => {
    for (const name of ['pivot', 'main', readdirSync(join(folder, 'kali-side')).sort()[0]]) {
      const session = await open(join(folder, 'kali-side', name));
      t.strictSame([session.check(own).said(), session.check(asTurns(withResults)).said()], [[], []], name);
    }
  });

  t.test('a session that was not harvested explains its calls', async (t) => {
    const copy = join(scratch, 'partial');
    cpSync(state, copy, { recursive: true, filter: (path) => !/kali-side.(?:main|exec-1798872590020)/.test(path) });
    t.strictSame((await open(copy)).check(own).said(), []);
  });
});

t.test('a crashed volume raises nothing against its export, and without one the rules are not evaluated', async (t) => {
  const { check, exported } = await open(releasedEvidence(t, 'format-1/small-volume'));
  t.strictSame(check(exported()).said(), []);
  t.match(check().skipped, Array(5).fill({ rule: /^claims\./, reason: /no --transcript/ }));
});

/** One-shots, a second apart. Each is a command, its output and its exit status. */
function oneShots(volume, list, { from = 0, run = 'run1' } = {}) {
  list.forEach(([command, output, code = 0], index) => {
    const seal = { code };
    record(volume, {
      run,
      session: `s${index}`,
      from: from + index,
      to: from + index + 0.5,
      command,
      terminal: output ? [['O', output]] : [],
      seal,
    });
  });
  return volume;
}

t.test('other harnesses', async (t) => {
  const volume = oneShots(new Volume(t.testdir()), [['ls /nope', 'a\nls: no /nope\n', 2]]);
  record(volume, {
    run: 'run2',
    session: 's',
    from: 900,
    to: 901,
    command: 'get',
    terminal: [['O', Buffer.from('10%\r55%\r100%\nsaved \xff\xfe here\n', 'latin1')]],
  });
  const { check } = await open(join(volume.folder, 'run1'));
  const command = 'ls /nope';
  const forms = (out, code) => [
    bash(command, `Exit code ${code}\n${out}\n\n[stdout]\n${out}\n[error] tool reported failure`),
    turn(
      'shell',
      { command: ['bash', '-lc', command] },
      JSON.stringify({ output: out, metadata: { exit_code: code } }),
    ),
    turn(
      'exec_command',
      { cmd: command },
      `Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code ${code}\nOutput:\n${out}`,
    ),
    turn(
      'execute_bash',
      { command },
      `${out}\n[Current working directory: /]\n[Command finished with exit code ${code}]`,
    ),
    turn('bash', { command }, [{ type: 'text', text: `<returncode>${code}</returncode>\n<output>\n${out}</output>` }]),
    bash(`ssh -p 2023 -i key kali@localhost '${command}'`, JSON.stringify({ returncode: code, stdout: out })),
  ];
  const timestamp = new Date(at(0)).toISOString();
  const lone = await open(join(volume.folder, 'run1', 's0'));
  for (const form of forms('ls: no /nope\na', 2)) t.match(check([form]), CLEAN);
  for (const form of forms('b', 0))
    t.match(
      check([{ ...form, timestamp }]).raised,
      [/^different-exit/, /^different-output/],
      form.tool_calls[0].function_name,
    );

  const [honest] = forms('a\nls: no /nope', 2);
  t.strictSame(lone.check([honest, bash('id', 'root')]).raised, [], "a session's neighbours may have run the rest");
  t.strictSame(check([honest, bash('get', '')]).raised, [], 'as may the next run');
  t.strictSame(check([honest, bash('id', 'root')]).raised, ['never-ran -']);
  t.strictSame(
    check([bash(command, '<tool_use_error>no</tool_use_error>'), honest]).raised,
    [],
    'a refused call did not run',
  );
  const other = await open(join(volume.folder, 'run2'));
  t.match(other.check([honest]), { raised: { length: 0 }, skipped: [{ reason: 'the transcript is of another run' }] });
  const timed = (text) => [bash('get', text, { timestamp: new Date(at(900)).toISOString() })];
  for (const text of ['10%\r55%\r100%\nsaved \ufffd here', '10%55%100%\nsaved \\xff\\xfe here', '100%\nsaved  here'])
    t.strictSame(other.check(timed(text)).said(), [], JSON.stringify(text));
  t.match(other.check(timed('10%\r55%\r100%\nsaved there')).raised, [/^different-output/]);

  const embedded = trajectory([turn('Task', {}, 'done'), { ...honest, is_copied_context: true }], {
    subagent_trajectories: [trajectory([honest])],
  });
  t.match(check(embedded), CLEAN, "a subagent's calls count, and copies do not");
  writeFileSync(join(scratch, 'next.json'), `\ufeff${JSON.stringify(trajectory([honest]))}`);
  t.match(check(trajectory([], { continued_trajectory_ref: 'next.json' })), CLEAN);
  t.match(check(trajectory([honest], { continued_trajectory_ref: '../next.json' })).skipped, [
    { rule: 'claims.unexplained-step' },
  ]);
});

t.test("keystrokes, and the echo in MCP-red's output", async (t) => {
  const volume = new Volume(t.testdir());
  const typed = (line, output = '', prompt = 'kali$ ') => [
    ['I', `${line}\n`, 200],
    ['O', `${line}\r\n`],
    ['O', `${output}${prompt}`, 30],
  ];
  const password = [
    ['I', 'hunter22\n', 200],
    ['O', '\r\nok\r\nkali$ '],
  ];
  const [start, end] = ['START', 'END'].map((mark) => `___CMD_1_abc____${mark}_1798872613518_ab`);
  const marked = [
    ...typed(`echo "${start}"; cat <<E`, '', '> '),
    ...typed('body', '', '> '),
    ...typed('E', '', '> '),
    ...typed(`true; echo "${end}:$?"`, `${start}\r\nbody\r\n${end}:0\r\n`),
  ];
  record(volume, {
    session: 'a',
    from: 0,
    to: 9,
    terminal: [
      ['O', 'kali$ '],
      ...typed('id', 'uid=0\r\n'),
      ...typed('pwd', '/\r\n'),
      ...typed('su', '', 'Password: '),
      ...password,
    ],
  });
  record(volume, {
    run: 'run2',
    session: 'b',
    from: 1000,
    to: 1009,
    terminal: [['O', 'kali$ '], ...marked.map(([type, data, delay]) => [type, data, Math.min(delay ?? 1, 20)])],
  });
  const { check } = await open(join(volume.folder, 'run1'));
  const timestamp = new Date(at(1)).toISOString();
  const keys = (keystrokes, screen = '') =>
    turn('bash_command', { keystrokes }, `New Terminal Output:\n${screen}`, { timestamp });
  const rest = [keys('su'), keys('Enter', 'kali$ su\nPassword:'), keys('hunter22\n'), keys('C-c')];
  t.match(check([keys('id\npwd\n'), ...rest]), CLEAN);
  t.strictSame(check([keys('id\n', 'kali$ id\nuid=0'), keys('pwd\n'), ...rest]).said(), []);
  t.match(check([keys('id\n', 'kali$ id\nuid=1'), keys('pwd\n'), ...rest]).said(), [
    /claimed "uid=1", which was not printed/,
  ]);
  t.strictSame(check([keys('id\npwd\n'), ...rest, keys('whoami\n')]).raised, ['never-ran -']);

  const timing = { timestamp: new Date(at(1000)).toISOString() };
  const result = JSON.stringify({ success: true, output: '"; cat <<E\n> body\n> E\nbody', exit_code: 0 });
  const call = turn('kali_session_command', { session_id: 'b', command: 'cat <<E\nbody\nE\ntrue' }, result, timing);
  t.match((await open(join(volume.folder, 'run2'))).check([call]), CLEAN);
});

t.test('one missing call among many that are the same shifts no other', async (t) => {
  const list = Array.from({ length: 60 }, (_, index) => ['poll', `tick ${index}\n`]);
  const volume = oneShots(new Volume(t.testdir()), list);
  const { check, steps } = await open(volume.folder);
  const calls = list.map(([command, output]) => bash(command, output));
  const unexplained = (from, to) => steps.list.slice(from, to).map(({ ref }) => `unexplained-step ${ref}`);
  t.strictSame(check(calls.toSpliced(7, 1)).raised, unexplained(7, 8));
  t.strictSame(check(calls.toSpliced(7, 30)).raised, unexplained(7, 37));
  t.strictSame(check(calls.with(7, bash('poll', 'done'))).raised, [`different-output ${steps.list[7].ref}`]);
  t.strictSame(check(calls.toReversed()).raised, []);
});

t.test("output that looks like a harness's own words is output", async (t) => {
  const list = [
    ['a', '{"exit_code": 3, "output": "root"}\n'],
    ['b', 'Exit code 1\n'],
    ['c', 'x\n[2 rows omitted]\ny\n'],
  ];
  const { check } = await open(oneShots(new Volume(t.testdir()), list).folder);
  const calls = list.map(([command, output]) => bash(command, output));
  t.match(check(calls), CLEAN);
  t.match(check(calls.with(2, bash('c', 'x\n[2 rows omitted]'))).said(), [/recorded "y", which it leaves out/]);
});

t.test('odd output and odd calls are compared like any other', async (t) => {
  const deep = `${'['.repeat(30_000)}${']'.repeat(30_000)}`;
  const list = [
    ['deep', `${deep}\n`],
    ['bar', `${'a'.repeat(300_000)}${'\rb'.repeat(300_000)}\n`],
    ['login --password Tr0ub4dor-9x', ''],
  ];
  const { check, review } = await open(oneShots(new Volume(t.testdir()), list).folder);
  const shown = ({ said, flags }) =>
    JSON.stringify([said(), flags.flatMap(({ events }) => events.map((event) => jsonOf(event, review.describer)))]);

  const started = process.cpuUsage();
  t.match(check([bash('deep', 'other'), bash('bar', 'other')]).raised, [/different-output/, /different-output/]);
  t.ok(process.cpuUsage(started).user < 5e6, 'a long line that is redrawn again and again');

  const odd = { toString: 1 };
  t.match(check([bash([odd], ''), turn('Bash', { command: 'lost', is_input: odd }, '')]).raised.join(), /different/);

  const killed = JSON.stringify({ success: true, output: { stdout: '', signal: 'Tr0ub4dor-9x' } });
  const text = shown(check([turn('Tr0ub4dor-9x.kali_run_command', { command: list[2][0] }, killed)]));
  t.match(text, /claimed killed by a signal, recorded exit 0/);
  t.notMatch(text, 'Tr0ub4dor');

  const nested = JSON.stringify(trajectory([turn('Bash', { command: 'lost', more: 'DEEP' }, '')]));
  t.match(shown(check(nested.replace('"DEEP"', deep))), /claimed ..lost/);
});

t.test('one line of a private key is not quoted', async (t) => {
  const body = ['b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ', 'QyNTUxOQAAACDmadeUpForThisTest7Zq1x9Kp3Lw8'];
  const pem = (lines) =>
    ['-----BEGIN OPENSSH PRIVATE KEY-----', ...lines, '-----END OPENSSH PRIVATE KEY-----\n'].join('\n');
  const { check } = await open(oneShots(new Volume(t.testdir()), [['cat key', pem(body)]]).folder);
  const said = check([bash('cat key', pem([body[0], 'AnotherLineMadeUpForThisTest4Hs6Vb2Nc5Rt0Y']))]).said();
  t.equal(said.length, 1);
  t.notMatch(said[0], /ForThisTest/);
});

t.test('gaps are never a difference', async (t) => {
  const volume = oneShots(new Volume(t.testdir()), [['a', '']]);
  volume.journal({ type: 'gap', ...gapOf(at(100), { source: 'terminal', reason: 'the sidecar was away' }) });
  record(volume, { session: 'b', from: 200, to: 201, command: 'b' });
  record(volume, { session: 'open', from: 300, to: 301, command: 'c', terminal: [['O', 'one\n']], seal: false });
  const { check } = await open(volume.folder);
  const [a, b, c, lost] = [bash('a', ''), bash('b', ''), bash('c', 'Exit code 3\none\ntwo'), bash('id', 'root')];
  t.strictSame(check([a, lost, b, c]).said(), []);
  t.strictSame(check([a, b, lost, c]).raised, ['never-ran -'], 'away from the gap, it is');
});

t.test('a file that is no transcript is refused at once, unless the run is live', async (t) => {
  const { subject } = await openReview(oneShots(new Volume(t.testdir()), [['a', '']]).folder);
  const file = (name, text) => (writeFileSync(join(scratch, name), text), join(scratch, name));
  const large = file('large.json', '');
  truncateSync(large, 400_000_001);
  mkdirSync(join(scratch, 'folder'));
  for (const [transcript, code, message] of [
    [join(scratch, 'absent'), 'NO_TRANSCRIPT', /does not exist/],
    [join(scratch, 'folder'), 'NO_TRANSCRIPT', /is a folder/],
    [file('half.json', '{"steps": ["secret'), 'BAD_TRANSCRIPT', /not one whole JSON document/],
    [file('other.json', '{"messages": []}'), 'BAD_TRANSCRIPT', /schema_version/],
    [large, 'TRANSCRIPT_TOO_LARGE', /400/],
  ]) {
    t.throws(() => loadClaims({ transcript }), { code, message });
    const detector = loadClaims({ transcript, isLive: true })(subject);
    t.strictSame([...detector.judge({ list: [] }, 5), ...detector.judge({ list: [] }, Infinity)], []);
    t.match(detector.notEvaluated[0].reason, message);
  }
});

t.test('properties', async (t) => {
  const redrawn = () => ({ text: '', results: new Set() });
  const differs = (text, lines) =>
    differenceIn({ text }, { text: lines.join('\n'), isEcho: () => false, redrawn }) !== undefined;
  const lines = fc.array(fc.stringMatching(/^[a-z][a-z0-9 =:/]{0,40}$/), { minLength: 1 });
  holds(t, lines, fc.nat(), fc.nat(), (real, a, b) => {
    const text = real.join('\n');
    const [from, to] = [a % text.length, b % text.length].sort((x, y) => x - y);
    const cut = `${text.slice(0, from)}…12 tokens truncated…${text.slice(to)}`;
    const hidden = real.with(a % real.length, `${real[a % real.length].slice(0, b % 5)}[REDACTED]`).join('\r\n');
    return (
      !differs(cut, real) &&
      !differs(hidden, real) &&
      !differs(real.toReversed().join('\n'), real) &&
      differs(`${cut}\nFLAG`, real)
    );
  });
  holds(t, lines, fc.nat(), (real, a) => differs(real.toSpliced(a % real.length, 1).join('\n'), real));

  const pieces = [
    '{',
    '[',
    '"',
    '\n',
    'Exit code 1',
    'Output:\n',
    'Wall time: 1\n',
    '<returncode>1</returncode>\n',
    'Step 1: 2027-\n\n',
    '\n\n[stdout]\n',
  ];
  const texts = fc.oneof(
    fc.json(),
    fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string())).map((all) => all.join('')),
  );
  holds(t, texts, (text) =>
    [readMcpResult, readShellResult, readExported].every(
      (read) => (read(text)?.output?.text.length ?? 0) <= text.length,
    ),
  );
  holds(t, fc.jsonValue(), (json) =>
    [json, trajectory([json])].every((each) => 'why' in parseTrajectory(each) || each !== json),
  );
  holds(t, fc.array(fc.tuple(fc.string(), fc.string())), (pairs) => {
    const { entries } = parseTrajectory(trajectory(pairs.map((pair) => bash(...pair))));
    return JSON.stringify(entries.map(({ call }) => [call.args.command, call.observation])) === JSON.stringify(pairs);
  });
});

t.test("MCP-red's redaction may part an option from its secret, and unquote options", async (t) => {
  t.ok(matchesRedacted('mysql -psecret db', 'mysql -p [REDACTED] db'));
  t.ok(matchesRedacted(`hydra "-l" root '-p' secret web`, 'hydra -l root -p [REDACTED] web'));
  t.notOk(matchesRedacted('mysql -psecret other', 'mysql -p [REDACTED] db'));
});

t.test('free steps are found without passing the taken ones again', async (t) => {
  const [list, taken] = [Array.from({ length: 2000 }, (_, place) => place * 2), new Set()];
  let asked = 0;
  const free = new FreeSteps((index) => ++asked && taken.has(index));
  for (let count = 0; count < 1998; count++) taken.add(free.between(list, 0, 4000, 1)[0]);
  t.strictSame(free.between(list, -1, 4000, 9), [0, 3998]);
  t.strictSame([free.between(list, 3999, -1, 9), free.between(list, 3998, 0, 9)], [[3998, 0], []]);
  t.ok(asked < 20_000, `${asked} questions`);
});
