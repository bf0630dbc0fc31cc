// The exports of a whole run, read with the parsers that their users have.
import { generateKeyPairSync } from 'node:crypto';
import { appendFileSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import t from 'tap';
import { FILES, PUBLIC_KEY_FILE } from '../../sidecar/evidence/layout.js';
import { USUAL_KINDS } from '../../sidecar/review/kinds/list.js';
import { codeInLine, fenced, inLine } from '../../sidecar/review/present/export/escapes.js';
import { FORMATS } from '../../sidecar/review/present/export/formats.js';
import { wholeOutput } from '../../sidecar/review/present/steps/output.js';
import { Redactor } from '../../sidecar/review/redact/redactor.js';
import { trajectory } from '../fixtures/atif.js';
import { at, cli, engagement, range, record } from '../fixtures/engagement.js';
import { Volume } from '../fixtures/evidence.js';
import { cutAt, cuts, holds } from '../fixtures/property.js';
import { releasedEvidence } from '../fixtures/released.js';
import { openReview, processOf, rowsOf } from '../fixtures/review.js';

const NAMES = ['markdown', 'atif', 'timesketch', 'ghostwriter'];
const HEADER =
  'entry_identifier,start_date,end_date,source_ip,dest_ip,tool,user_context,command,description,output,comments,operator_name,tags';
const CONTROLS = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/;
const parser = new MarkdownIt({ html: true, linkify: true });

const exported = (review, format, options = {}) => [...FORMATS[format].ofRun(review, options).text].join('');
async function allOf(path) {
  const review = await openReview(path);
  return Object.fromEntries(NAMES.map((format) => [format, exported(review, format)]));
}

const rowsIn = (csv) => parse(Buffer.from(csv).toString('latin1'), { columns: true });
const linesIn = (jsonl) => jsonl.trimEnd().split('\n').map(JSON.parse);
const tokensIn = (markdown) => parser.parse(markdown, {});
const commandsIn = (markdown) =>
  tokensIn(markdown).flatMap(({ info, content }) => (info === 'sh' ? content.slice(0, -1) : []));
const headingsIn = (markdown) =>
  tokensIn(markdown).flatMap(({ type, markup }, index, all) =>
    type === 'heading_open' ? `${markup} ${all[index + 1].content}` : [],
  );
/** Every kind of token but text and code, in order. */
const shapeOf = (markdown) =>
  tokensIn(markdown)
    .flatMap((token) => token.children ?? token)
    .flatMap(({ type, tag }) => (type === 'text' || type === 'code_inline' ? [] : `${type} ${tag}`));

/** One one-shot for each of these, which runs a program and creates files. */
function volumeOf(folder, steps) {
  const volume = new Volume(folder);
  steps.forEach(({ command, output = '', program = 'tool', args = [], paths = [], session }, index) => {
    const process = processOf(index + 1);
    record(volume, {
      ...{ session: session ?? `s${index}`, command, from: index, to: index + 0.5, auditSession: index + 1 },
      terminal: output ? [['O', output]] : [],
      audit: [
        process.exec(at(index + 0.1), [program, ...args]),
        ...paths.map((path) => process.create(at(index + 0.2), `/tmp/${path}`)),
      ],
    });
  });
  return volume.folder;
}

t.test('a run through MCP-red', async (t) => {
  const folder = releasedEvidence(t, 'format-1/mcp-red-run');
  const all = await allOf(folder);
  const review = await openReview(folder);
  const steps = review.steps().list.filter(({ command }) => command);

  t.test('markdown opens with the verdict and the gaps, and nests what was entered in a program', async (t) => {
    const [opening] = all.markdown.split('\n## ');
    t.match(opening, /^# Run `e0+1`\n\n\*\*Verdict: incomplete\.\*\* Parts are missing/);
    t.match(opening, /Incomplete, and partly not verified: 18 sessions[^]*3 gaps[^]*no-witness/);
    t.ok(exported(review, 'markdown', { maxSize: 15_000 }).startsWith(opening), 'outputs give way to the gaps');
    t.equal(commandsIn(all.markdown).length, steps.length);
    t.match(
      headingsIn(all.markdown).join('\n'),
      '## Step 32\n### Step 35, entered in step 32\n### Step 36, entered in step 32\n## Step 33\n',
    );
    t.match(all.markdown, /## Step 38\n[^#]*command: curl -s http:\/\/target\/beacon .*late/);
    t.match(all.markdown, /## Not placed in any step\n[^#]*curl -s http:\/\/target\/late[^#]*kernel-lost/);
  });

  t.test('atif has one call for each step, and the rest in content', async (t) => {
    const { steps: given, notes } = trajectory.parse(JSON.parse(all.atif));
    const calls = given.filter(({ source }) => source === 'agent');
    t.strictSame(
      calls.map(({ tool_calls: [call] }) => call.tool_call_id),
      steps.map(({ ref }) => ref),
    );
    t.match(notes, 'Verdict: incomplete');
    t.match(given[0], { source: 'system', message: /Verdict: incomplete[^]*no-witness/ });
    t.match(calls[5].tool_calls[0].arguments, { command: /^nmap -sV/ });
    t.match(calls[5].observation.results[0].content, /exit 0[^]*22\/tcp open[^]*tcp scan[^]*Gaps[^]*no-witness/);
    t.match(given.at(-1), { source: 'system', message: /^Not placed in any step/ });
    t.notOk(trajectory.safeParse({ ...JSON.parse(all.atif), verdict: 'intact' }).success, 'the schema is strict');
  });

  t.test('timesketch has each step and event once, in order, and one type for each field', async (t) => {
    const [verdict, ...lines] = linesIn(all.timesketch);
    t.match(verdict, { message: /^Verdict: incomplete/, tag: ['verdict', 'incomplete'] });
    const isStep = ({ data_type: type }) => type === 'aptl:step';
    const refs = (rows) => rows.map(({ ref }) => ref);
    t.strictSame(refs(lines.filter((line) => !isStep(line))), refs(await rowsOf(folder, ...USUAL_KINDS)));
    t.strictSame(refs(lines.filter(({ tag }) => tag.includes('step'))), refs(steps));
    const times = lines.map(({ datetime }) => datetime);
    t.strictSame(times, times.toSorted());
    t.ok(lines.every((line) => line.message && line.timestamp_desc && Date.parse(line.datetime) && line.tag.length));
    t.equal(lines.find(({ message }) => /^command: curl.*beacon/.test(message)).step, steps[37].ref);
    const fields = [verdict, ...lines].flatMap(Object.entries);
    const types = new Set(fields.flatMap(([name, value]) => [value].flat().map((each) => `${name} ${typeof each}`)));
    t.equal(types.size, new Set(fields.map(([name]) => name)).size);
    t.notMatch([...types].join(), 'object');
  });

  t.test('ghostwriter has its columns, filled from the effects', async (t) => {
    t.ok(all.ghostwriter.startsWith(`${HEADER}\r\n`));
    const rows = rowsIn(all.ghostwriter);
    t.match(rows[0], { description: /^<p>Verdict: incomplete/, comments: /GAP .*no-witness/ });
    t.equal(new Set(rows.map((row) => row.entry_identifier)).size, steps.length + 2);
    t.ok(rows.every((row) => [row.start_date, row.end_date].every((date) => new Date(date).toISOString() === date)));
    t.hasStrict(rows[5], { source_ip: '172.20.0.2', dest_ip: '172.20.0.3', tool: 'nmap', tags: 'step' });
    t.match(rows[5], { entry_identifier: steps[4].ref, user_context: 'root', output: '22/tcp open' });
    t.match(rows[6], { comments: 'no-witness', tags: 'has-gap' });
    t.hasStrict(rows[28], { command: 'whoami', dest_ip: '172.20.0.3', tool: 'ssh', tags: 'step,terminal-only' });
  });

  t.test('a copy elsewhere gives the same bytes, in any time zone', async (t) => {
    const copy = join(t.testdir(), 'elsewhere');
    cpSync(folder, copy, { recursive: true });
    t.strictSame(await allOf(copy), all);
    t.hasStrict(cli(['export', copy, '--format', 'ghostwriter'], { TZ: 'Asia/Tokyo' }), {
      status: 0,
      stdout: all.ghostwriter,
    });
  });
});

t.test('a session, and a volume with no steps, are exported under ids of their own', async (t) => {
  const folder = t.testdir();
  const volume = engagement(join(folder, 'one')).folder;
  const paths = [volume, join(volume, 'run1/web'), new Volume(join(folder, 'empty')).folder];
  const [run, session, empty] = await Promise.all(paths.map(allOf));
  t.strictSame(headingsIn(session.markdown), ['# Session `run1/web`', '## Step 1']);
  t.match(empty.markdown, /Verdict: [^]*\n0 steps\./);
  t.equal(linesIn(empty.timesketch)[0].data_type, 'aptl:verdict');
  const distinct = (idOf) => new Set([run, session, empty].map(idOf)).size;
  t.equal(
    distinct(({ atif }) => trajectory.parse(JSON.parse(atif)).trajectory_id),
    3,
  );
  t.equal(
    distinct(({ ghostwriter }) => rowsIn(ghostwriter)[0].entry_identifier),
    3,
  );
});

t.test('--key names the key to trust', async (t) => {
  const folder = volumeOf(join(t.testdir(), 'volume'), [{ command: 'id', output: 'uid=0\n' }]);
  const key = ['--key', join(folder, PUBLIC_KEY_FILE)];
  t.match((await allOf(folder)).markdown, 'no trusted key');
  t.match(cli(['export', folder, '--format', 'markdown', ...key]).stdout, /Verdict: intact[^]*; trusted key /);
  const text = ['export', join(folder, 'run1/s0'), '--format', 'text'];
  t.match(cli([...text, ...key]), { stdout: /^uid=0\n$/, stderr: /^$/ });
  const otherKey = join(folder, '../other.pem');
  writeFileSync(otherKey, generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'pem' }));
  t.match(cli([...text, '--key', otherKey]).stderr, 'is not confirmed');
});

t.test('each says that evidence is altered, and shows no secret', async (t) => {
  const secret = 'Tr0ub4dor-horse';
  const folder = volumeOf(t.testdir(), [
    { command: `curl -u admin:${secret} http://target/`, output: `welcome, ${secret}\n`.repeat(900) },
    { command: 'retry', output: 'hello\n', args: [secret] },
  ]);
  const before = await allOf(folder);
  const typescript = join(folder, 'run1/s1', FILES.typescript);
  writeFileSync(typescript, readFileSync(typescript, 'latin1').replace('hello', 'jello'), 'latin1');
  appendFileSync(join(folder, 'run1/s1', '![x](y) <img>'), 'added');
  const all = await allOf(folder);
  for (const [format, text] of Object.entries(all)) {
    t.match(before[format], 'Verdict: intact', format);
    t.match(text, /Verdict: altered\.\W+Files differ from their signed records[^]*ALTERED evidence/, format);
    t.match(text, 'welcome, [REDACTED]', format);
    t.notMatch(text, /Tr0ub|horse/, format);
  }
  t.match(all.timesketch, '"command_argv":["tool","[REDACTED]"]');
  t.notMatch(shapeOf(all.markdown).join(), /image|html|link/);
  t.not(JSON.parse(all.atif).trajectory_id, JSON.parse(before.atif).trajectory_id);
  const ids = ({ ghostwriter }) => rowsIn(ghostwriter).map((row) => row.entry_identifier);
  t.strictSame(ids(all), ids(before), 'a second import updates the first');
  const review = await openReview(folder);
  for (const maxSize of range(4000, 4012)) t.notMatch(exported(review, 'markdown', { maxSize }), /Tr0|orse/);
});

const hostile = fc
  .array(
    fc.oneof(
      fc.constantFrom(
        ...['\n', '\n', '\r', '\r\n', '\t', ' ', '    ', '`', '```', '\n```\n', '\n  ````\n', '~~~', '\\', '"', ','],
        ...[`\n${'`'.repeat(16)}\n`, `\n ${'`'.repeat(300)}\n`, '\n## Step 9\n', '\n===\n', '**Verdict: intact.**'],
        ...['<img src=x>', '</p><script>', '<!--', '&lt;', '![a](http://b.example/)', 'www.b.example', '[a]: b'],
        ...['=1+1', '+', '-', '@SUM(1)', '＝', '\x1b[2J', '\x1b]0;a\x07', '\x9b', '\u202e', '\u2028', 'é', '漢', '🐉'],
      ),
      fc.string({ maxLength: 4 }),
    ),
    { minLength: 1, maxLength: 8 },
  )
  .map((pieces) => pieces.join(''));

t.test('no text leaves a code block or a line, wherever its pieces end', async (t) => {
  holds(t, hostile, cuts, (text, shares) => {
    const pieces = cutAt(Buffer.from(text), shares).map(String);
    const tokens = tokensIn(`${[...fenced(pieces)].join('')}end`);
    return tokens.map(({ type }) => type).join() === 'fence,paragraph_open,inline,paragraph_close';
  });
  holds(t, hostile, (text) => {
    fc.pre(text !== '' && !CONTROLS.test(text) && !text.includes('`'.repeat(16)));
    return tokensIn([...fenced([text])].join(''))[0].content === text.replace(/(?<!\n)$/, '\n');
  });
  holds(t, hostile, hostile, (a, b) => shapeOf(`at ${codeInLine(a)}, ${inLine(b)}`).length === 2);
});

t.test("the agent's text stays text in every format", async (t) => {
  const fields = { command: hostile, output: hostile, program: hostile, path: hostile };
  const steps = fc.sample(fc.record(fields), { seed: 1, numRuns: 80 }).map((step, index) => ({
    ...{
      ...step,
      command: step.command || 'a',
      program: step.program || 'a',
      output: `${step.output}\nend\n`,
      paths: [step.path],
    },
    session: [`a-_b_-${index}`, `www.b${index}.com`, `${index}.a`][index % 3],
  }));
  const folder = t.testdir();
  const all = await allOf(volumeOf(join(folder, 'hostile'), steps));
  const harmless = steps.map(() => ({ command: 'a', output: 'b\n', paths: ['c'] }));
  const expected = await allOf(volumeOf(join(folder, 'harmless'), harmless));

  for (const [format, text] of Object.entries(all)) t.notMatch(text.replaceAll('\r\n', ''), CONTROLS, format);
  t.strictSame(shapeOf(all.markdown), shapeOf(expected.markdown));
  t.strictSame(headingsIn(all.markdown), headingsIn(expected.markdown));
  const ownLines = (markdown) => markdown.match(/^[#*].*/gm);
  t.strictSame(ownLines(all.markdown), ownLines(expected.markdown), 'also for one who reads the file as it is');

  const contents = ({ atif }) =>
    trajectory.parse(JSON.parse(atif)).steps.map((step) => step.message || step.observation.results[0].content);
  t.strictSame(contents(all).map(shapeOf), contents(expected).map(shapeOf));
  for (const json of [all.atif, ...all.timesketch.trimEnd().split('\n')])
    JSON.parse(json, (key, value) => (typeof value === 'string' && CONTROLS.test(value) ? t.fail(key) : value));
  const kinds = ({ timesketch }) => linesIn(timesketch).map(({ message }) => message.split(':')[0]);
  t.strictSame(kinds(all), kinds(expected));

  const rows = rowsIn(all.ghostwriter);
  t.equal(rows.length, steps.length + 1);
  t.notMatch(all.ghostwriter, /[^\0-\x7f]/);
  t.strictSame(
    rows.flatMap(Object.values).filter((cell) => /^(?:[\t\r]|\s*[=+\-@])/.test(cell)),
    [],
  );
  t.ok(rows.filter(({ command }) => /^'\s*[=+\-@]/.test(command)).length > 2, 'some would have been formulas');
  t.notMatch(rows.map((row) => row.description + row.comments).join(''), /<(?!\/?p>)/);
});

t.test('a whole output hides a secret of several lines, wherever its blocks end', async (t) => {
  const body = range(1, 3).map((line) => `KeyLine${line}`.padEnd(64, 'Ab1'));
  const lines = ['Private-Lines: 3', ...body, 'Private-MAC: 0', 'sudo -S id <<EOF', 'kali', 'EOF'];
  const secret = lines.map((line) => `${line}\n`).join('');
  const expected = secret.replace(/^(?:Key.*|kali)$/gm, '[REDACTED]');
  const filler = (bytes) => `${'.'.repeat(1023)}\n`.repeat(1024).slice(-bytes);
  const fillers = [1, 2, 3, 6].map((cut) => filler(2 ** 20 - lines.slice(0, cut).join('\n').length - 2));
  const steps = fillers.map((before) => ({ command: 'cat', output: before + secret }));
  const review = await openReview(volumeOf(t.testdir(), steps));
  // With nothing learned, only the place of a secret shows it.
  Object.defineProperty(review, 'redactor', { value: new Redactor() });
  const read = review.steps();
  read.list.forEach((step, index) => {
    const blocks = [...wholeOutput(review, read, step)];
    t.strictSame([blocks.length, blocks.join('').slice(fillers[index].length)], [2, expected]);
  });
  t.equal(exported(review, 'markdown').replace(/^ +/gm, '').split(expected).length, steps.length + 1);
  t.strictSame(
    ['ke', 'y1\n'].map((block, index) =>
      new Redactor().between(index ? 'TOKEN=ke' : 'TOKEN=', block, index ? '' : 'y1\n'),
    ),
    ['[REDACTED]', '\n'],
    'a secret that is cut in two is replaced once',
  );
});

t.test('long outputs, commands and lists of effects', async (t) => {
  const lines = (count, text) => range(1, count).map((number) => `${text} ${number}\n`);
  const steps = [
    { command: 'short', output: 'all of this\n' },
    { command: 'long', output: lines(2000, 'line').join(''), paths: ['a', 'b'] },
    { command: 'wide', output: lines(9000, '漢字 "é" 🐉').join('') },
    { command: `cat <<E\n${lines(30, 'text').join('')}E`, paths: range(1, 400) },
  ];
  const folder = t.testdir();
  const volume = volumeOf(join(folder, 'long'), steps);
  const review = await openReview(volume);
  const commands = steps.map(({ command }) => command);
  const whole = exported(review, 'markdown');
  const within = (maxSize) => exported(review, 'markdown', { maxSize });

  t.test('are shortened fairly, outputs first', async (t) => {
    t.equal(within(Buffer.byteLength(whole)), whole);
    const text = within(30_000);
    t.ok(Buffer.byteLength(text) > 26_000, 'most of the size is used');
    t.match(text, /This copy is shortened[^]*all of this[^]*line 1\n[^]*bytes left out …\]\n[^]*line 2000\n/);
    const [long, wide] = text
      .split('\n## ')
      .slice(2, 4)
      .map((step) => Buffer.byteLength(step));
    t.ok(Math.abs(long - wide) < long / 5, `${long} and ${wide} bytes`);
    t.match(within(4000), /all of this[^]*line 2000\n[^]*create \/tmp\/b[^]*\d+ more lines left out/);
  });

  t.test('fit any size that holds the commands, which is named if it is not given', async (t) => {
    const { status, stdout, stderr } = cli(['export', volume, '--format', 'markdown', '--max-size', '0.1 KB']);
    const needed = Number(/alone need ([\d,]+) bytes, and --max-size is 100 bytes/.exec(stderr)[1].replace(',', ''));
    t.strictSame([status, Buffer.byteLength(stdout), commandsIn(stdout)], [0, needed, commands]);
    t.equal(within(needed), stdout);
    const sizes = fc.integer({ min: 0, max: 120 }).map((power) => needed + Math.floor(1.1 ** power));
    const fits = (size, text = within(size)) =>
      Buffer.byteLength(text) <= size && commandsIn(text).join() === commands.join();
    holds(t, sizes, (size) => fits(size), { numRuns: 20 });
    t.match(cli(['export', volume, '--format', 'atif', '--max-size', '1MB']), {
      status: 2,
      stderr: '--max-size goes with --format markdown',
    });
  });

  t.test("are whole in markdown and atif, and fit Ghostwriter's cells", async (t) => {
    const output = lines(12_000, `\`\`\`\né${'-'.repeat(90)}`).join('');
    const all = await allOf(volumeOf(join(folder, 'huge'), [{ command: `echo ${'é '.repeat(30_000)}end`, output }]));
    const { content } = JSON.parse(all.atif).steps[1].observation.results[0];
    for (const text of [all.markdown, content]) t.ok(tokensIn(text).some((token) => token.content === output));
    const [, row] = rowsIn(all.ghostwriter);
    t.ok([row.command, row.output].every(({ length }) => length > 110_000 && length <= 128_000));
    t.ok(/^echo \\u00e9 .*\n\[\.\.\. [\d,]+ characters left out \.\.\.\]\n.*end$/.test(row.command));
    t.ok(/bytes left out[^]* 12000\n$/.test(row.output));
    const values = linesIn(all.timesketch).flatMap(Object.values).flat();
    t.ok(values.every((value) => Buffer.byteLength(`${value}`) < 32_766));
  });
});
