// The steps of a report: what is written of them, and which parts of their text the page draws.
import { deepStrictEqual } from 'node:assert';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { FILES } from '../../sidecar/evidence/layout.js';
import { fold, offsetsOf } from '../../sidecar/review/present/report/page/search/fold.js';
import { Texts } from '../../sidecar/review/present/report/page/search/texts.js';
import * as pieces from '../../sidecar/review/present/report/page/story/pieces.js';
import { Packer } from '../../sidecar/review/present/report/story/packer.js';
import { at, cli, range, record } from '../fixtures/engagement.js';
import { Volume } from '../fixtures/evidence.js';
import { holds } from '../fixtures/property.js';
import { releasedEvidence } from '../fixtures/released.js';
import { runDataFrom } from '../fixtures/report-data.js';
import { processOf } from '../fixtures/review.js';

async function written(path, limits) {
  const { run, texts } = await runDataFrom(path, { story: limits });
  const read = ({ ranges }) => ranges.map(([block, from, to]) => texts[block].slice(from, to)).join('');
  const find = (start) => run.story.steps.find(({ command }) => command.startsWith(start));
  return { ...run.story, read, find };
}

const numbered = (count) => range(1, count).map((number) => `line ${number} of the output`);
const prints = (lines) => lines.map((line) => ['O', `${line}\n`, 0]);
const notesOf = ({ notes = [] }) => notes.map(({ text }) => text);

t.test('a crash is told where it fell, and its shell is one', async (t) => {
  const { find, read, shells, steps } = await written(join(releasedEvidence(t, 'format-1/crashed-volume'), 'eval7'));
  const cut = find('for i in 1 2 3');
  t.match(notesOf(cut), [/^Cut by a gap\. The recorder crashed\. This step may lack: output, /, /during this step/]);
  t.equal(read(cut.output), 'tick 1\ntick 2\ntick 4\ntick 5\ntick 6');
  t.equal(shells[cut.shell].name, 'longshell');
  t.equal(shells[cut.shell].restarts[0].from, Date.parse('2027-01-02T06:42:56.421Z'), 'its last checkpoint');
  t.equal(steps[steps.indexOf(cut) + 1].shell, cut.shell);
  t.match(find('head -3'), { host: '172.30.1.20 (target)', parent: steps.indexOf(find('nc -lvn')) });
  t.match(find('sudo nmap').kinds, ['command', 'connection', 'file', 'flow']);
  t.match(read(find('sudo nmap').summary), /^ran\tsudo, .*nmap\nfile\tcreate \/tmp\/scan.txt\n/);
});

t.test('a step without output says whether it printed none', async (t) => {
  const volume = new Volume(t.testdir());
  record(volume, { session: 'a', command: 'quiet', from: 0, to: 1 });
  const gaps = [{ source: 'terminal', reason: 'disk-full', unit: 'bytes' }];
  record(volume, { session: 'b', command: 'lost', from: 2, to: 3, gaps });
  const { folder } = record(volume, { session: 'c', command: 'changed', from: 4, to: 5 });
  writeFileSync(join(folder, FILES.audit), `${readFileSync(join(folder, FILES.audit))}\n`);
  const { find } = await written(volume.folder);
  t.match(find('quiet'), { noOutput: 'Printed nothing.', notes: undefined });
  t.match(find('lost'), { noOutput: /^No output was recorded/, notes: [{ text: /The disk was full/ }] });
  t.match(find('changed'), { noOutput: /altered/, isAltered: true, notes: [{ level: 'bad', details: [/ALTERED/] }] });
});

t.test('an output is whole across blocks, and controls are escapes', async (t) => {
  const volume = new Volume(t.testdir());
  const lines = numbered(60_000);
  const chunks = range(0, 59).map((index) => lines.slice(index * 1000, (index + 1) * 1000).join('\n'));
  record(volume, { session: 'a', command: 'long \u202e\x1b\n\tnext', from: 0, to: 1, terminal: prints(chunks) });
  record(volume, { session: 'b', command: 'short', from: 2, to: 3, terminal: [['O', 'no line end']] });
  const { find, read } = await written(volume.folder);
  t.equal(find('long').command, 'long \\u202e\\x1b\n\tnext');
  t.ok(read(find('long').output) === lines.join('\n'));
  t.strictSame([find('long').output.lines, find('short').output.lines], [60_000, 1]);
  t.ok(find('long').output.ranges.length > 1);
  t.equal(read(find('short').output), 'no line end');
});

t.test('texts come back whole wherever a block ends, and no block has half a character', async (t) => {
  const piece = fc.tuple(fc.constantFrom('\n', 'a', '🐉', 'b\n'), fc.constantFrom(0, 1, 124_999, 125_000, 250_000));
  function comeBack(given) {
    const blocks = [];
    const packer = new Packer({ add: (text) => blocks.push(text) - 1 });
    const texts = given.map((pieces) => pieces.map(([unit, count]) => unit.repeat(count)));
    const stored = texts.map((pieces) => (pieces.forEach((each) => packer.append(each)), packer.end()));
    packer.flush();
    const read = ({ ranges }) => ranges.map(([block, from, to]) => blocks[block].slice(from, to)).join('');
    const isSame = (text, index) => (text ? read(stored[index]) === text.replace(/\n$/, '') : !stored[index]);
    return blocks.every((block) => block.isWellFormed()) && texts.map((pieces) => pieces.join('')).every(isSame);
  }
  holds(t, fc.array(fc.array(piece, { maxLength: 3 }), { maxLength: 3 }), comeBack, { numRuns: 40 });
});

t.test('a limit cuts only the largest, and its command shows the rest', async (t) => {
  const volume = new Volume(t.testdir());
  const shell = processOf(1);
  const paths = range(1, 40).map((number) => `/d${number}/f`);
  const audit = [shell.login(at(0)), ...paths.map((path, index) => shell.create(at(0.1 + index / 100), path))];
  const terminal = prints(numbered(1000));
  record(volume, { session: 'big', command: 'big', from: 0, to: 1, auditSession: 1, audit, terminal });
  record(volume, { session: 'small', command: 'small', from: 0, to: 1, terminal: prints(numbered(100)) });
  const { find, read } = await written(volume.folder, { fileOutputBytes: 10_000, stepEffects: 20 });
  const { output, effects } = find('big');
  t.equal(find('small').output.cap, undefined);
  t.match(read(output), /^line 1 of[^]*bytes left out[^]*line 1000 of the output$/);
  t.match(read(effects), /^file\tcreate \/d1\/f[^]*20 effects left out[^]*\/d40\/f/);
  t.notMatch(read(output) + read(effects), /line 500 |\/d20\//);
  t.equal(effects.cap.command, output.cap.command);
  const { stdout } = cli(output.cap.command.replace('PATH', volume.folder).split(' ').slice(1));
  t.match(stdout, /line 500 of[^]*\/d20\/f/);
  t.notMatch(stdout, 'small');
});

const sourceOf = (text) => ({
  length: text.length,
  lines: text.split('\n').length,
  read: async (from, to) => text.slice(from, to),
});
const excerpt = async (lines) =>
  (await pieces.excerptOf(sourceOf(lines.join('\n')), pieces.OUTPUT_FOLDING)).map(({ text, folds }) => text ?? [folds]);

t.test('long output and noise fold, with counts', async (t) => {
  t.strictSame(await excerpt(numbered(40)), [numbered(40).join('\n')]);
  t.match(await excerpt(numbered(41)), [/line 20 of the output$/, ['17 more lines'], /^line 38 /]);
  t.strictSame(await excerpt(['a', ...Array(9).fill('~'), 'b']), ['a\n~', ['8 lines like that one'], 'b']);
  t.match(await excerpt(Array(100_000).fill('y')), ['y', ['99,995 more lines'], 'y\ny\ny\ny']);
  t.match(await excerpt(['x'.repeat(1e6)]), [String, ['998,000 more characters'], String]);
});

t.test('whatever is drawn is the text at its offset, and the pages leave nothing out', async (t) => {
  const repeated = fc.tuple(fc.constantFrom('\n', 'ab\n', 'x', '🐉', 'SF:1\n'), fc.constantFrom(1, 7, 900, 21_000));
  const texts = fc
    .array(repeated, { minLength: 1, maxLength: 6 })
    .map((all) => all.map(([a, n]) => a.repeat(n)).join(''));
  const isDrawn = async (text) => {
    const source = sourceOf(text);
    const numbers = range(0, pieces.pageCountOf(source) - 1);
    const pages = (await Promise.all(numbers.map((page) => pieces.pageOf(source, page)))).flat();
    const drawn = [...pages, ...(await pieces.excerptOf(source, pieces.OUTPUT_FOLDING))].filter((each) => each.text);
    const starts = await Promise.all(pages.map((page) => pieces.pageAt(source, page.at)));
    const between = (page, index) => text.slice(page.at + page.text.length, pages[index + 1]?.at);
    return (
      drawn.every((each) => text.startsWith(each.text, each.at) && each.text.isWellFormed()) &&
      pages.every((page, index) => /^\n?$/.test(between(page, index)) && starts[index] === index)
    );
  };
  await t.resolves(fc.assert(fc.asyncProperty(texts, isDrawn), { seed: 1, numRuns: 150 }));
});

t.test('the search ignores case, and takes its query literally', async (t) => {
  const offsets = (query, text) => [...offsetsOf(fold(query), text)];
  t.strictSame(offsets('GRÖ', 'İİ größe 😀 Größe'), [3, 12]);
  t.strictSame(offsets('οδος', 'ΟΔΟΣ ΟΔΟΣΑ'), [0, 5]);
  t.strictSame(offsets('.*', 'abc .* [.*]'), [4, 8]);
  t.strictSame(offsets('aa', 'aaaaa'), [0, 2]);
  const characters = Array.from({ length: 0x20000 }, (_, point) => String.fromCodePoint(point));
  t.strictSame(
    characters.filter((character) => fold(character).length !== character.length),
    [],
    'no character moves another',
  );
});

t.test("the search's worker counts and locates the matches that the page marks", async (t) => {
  const unit = fc.constantFrom(...'aaaAAb `\x00ÄäİΣς\ufeff😀');
  const steps = fc.array(fc.array(fc.string({ unit, maxLength: 200, size: 'max' }), { maxLength: 3 }), {
    maxLength: 4,
  });
  const query = fc.string({ unit, minLength: 1, maxLength: 3 }).map(fold);
  function agrees(steps, query, isAskedFirst) {
    const texts = new Texts(steps.length);
    if (isAskedFirst) texts.count(query);
    steps.forEach((contents, step) => contents.forEach((content, name) => texts.add(step, name, content)));
    if (!isAskedFirst) texts.count(query);
    for (const [step, contents] of steps.entries()) {
      const marked = contents.flatMap((content, name) => [...offsetsOf(query, content)].map((at) => ({ name, at })));
      const located = Array.from({ length: texts.counts[step] + 1 }, (_, nth) => texts.locate(query, step, nth + 1));
      deepStrictEqual(located, [...marked, undefined]);
    }
  }
  holds(t, steps, query, fc.boolean(), agrees, { numRuns: 500 });
});
